"""The trial functions: one for a row of a table, and one that watches a base overfit."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock

from faircf.audit import evaluate
from faircf.audit.names import CUTOFFS
from faircf.bases import TrainedBase, fit_base
from faircf.bases.overfitting import overfit
from faircf.data import Split
from faircf.recommender import Recommender
from studies.core.files import cached, replacing
from studies.domains.ratings import trial as ratings
from studies.domains.ratings.options import ModelOptions
from studies.engine.problem import Job, Outcome
from studies.papers.faircf.plan import PAPER, Group, Row, table_rows

_FIGURE_4_EPOCHS, _WATCHED_EVERY = 40, 5


@dataclass(frozen=True, eq=False)
class Shared:
    group: Group
    split: Split
    model: ModelOptions
    reported: range  # the seeds whose figures are shown
    bases: dict[int, TrainedBase] = field(default_factory=dict)  # by seed


def prepare(shared: Shared, base_files: Mapping[int, Path], cluster: bool, folder: Path) -> Shared:
    """Train each seed's base unless its file is there. The first seed's chooses the regularisation."""
    split, model, bases = shared.split, shared.model, shared.bases
    for seed, path in base_files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # another table's study may want the same base
            if not cached(path, TrainedBase.load):
                base = fit_base(
                    split.for_training(),
                    model.base,
                    seed=seed,
                    device="cpu" if cluster else model.device,
                    recipe=model.recipe,
                    layer_attention=model.layer_attention,
                    like=bases.get(model.seed),
                )
                with replacing(path) as draft:
                    base.save(draft)
        bases[seed] = TrainedBase.load(path)
    if bases:  # the other commands look for the split and the base in the study's own folder
        ratings.prepare(folder, split, model, (), lambda *_: bases[model.seed], single=False)
    return shared


def run_row(shared: Shared, job: Job) -> Outcome:
    """A study's trial. Its audit is the quick one, and for a reported seed what the paper shows as well."""
    shown = ["paper_auc", *(f"{kind}_at_{k}" for kind in ("fairness", "paper_fairness") for k in CUTOFFS)]
    if shared.group.dataset == "lastfm360k":
        shown += ["sampled_paper_fairness_at_50", "sampled_fairness_at_all"]
    if Row(shared.group, job.method) in table_rows("6"):
        shown += ["auc_gender", "paper_auc_gender", "auc_age", "paper_micro_f1_age"]
    metrics = tuple(shown) if job.seed in shared.reported else ()
    base, model = shared.bases[job.seed], replace(shared.model, seed=job.seed)
    return ratings.run_trial(ratings.Shared(shared.split, base, model, metrics, full_audit=False), job)


def watch_base(shared: Shared, job: Job) -> Outcome:
    """Figure 4. The first epoch is audited too, since a base has learnt most of what it will by the fifth."""
    split, model, epochs = shared.split, shared.model, shared.model.rounds or _FIGURE_4_EPOCHS
    watched, curves = list(PAPER["figures"]["4"]["measures"]), defaultdict(list)
    last: dict[str, float] = {}

    def watch(epoch: int, served: Recommender) -> None:
        if epoch in (1, epochs) or epoch % _WATCHED_EVERY == 0:
            last.update(evaluate(served, split, seed=job.seed, extra=watched, device=model.device).metrics)
            for name in watched:
                curves[f"{name}_by_epoch"].append((epoch, last[name]))

    overfit(split.for_training(), model.base, epochs, watch, seed=job.seed, device=model.device)
    return Outcome(last, dict(curves))
