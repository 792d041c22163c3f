"""The trial functions: one for a row of a table, and one that watches a base overfit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock

from faircf._util.files import cached, replacing
from faircf.bases import TrainedBase
from faircf.data import Split
from faircf.metrics.names import CUTOFFS
from faircf.pipeline.model_options import ModelOptions
from faircf.pipeline.overfitting import audit_by_epoch
from faircf.pipeline.trials import Setup
from studies.domains.ratings import trial as ratings
from studies.engine.problem import Job, Outcome
from studies.papers.faircf.plan import PAPER, Group, Row, table_rows


@dataclass(frozen=True, eq=False)
class Shared:
    group: Group
    split: Split
    model: ModelOptions
    reported: range  # the seeds whose metrics are shown
    bases: dict[int, TrainedBase] = field(default_factory=dict)  # by seed


def prepare(shared: Shared, base_files: Mapping[int, Path], cluster: bool, folder: Path) -> Shared:
    """Train each seed's base unless its file is there. The first seed's chooses the regularisation."""
    split, model, bases = shared.split, shared.model, shared.bases
    for seed, path in base_files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # another table's study may want the same base
            if not cached(path, TrainedBase.load):
                reseeded = replace(model, seed=seed, device="cpu" if cluster else model.device)
                with replacing(path) as draft:
                    reseeded.train_base(split.for_training(), like=bases.get(model.seed)).save(draft)
        bases[seed] = TrainedBase.load(path)
    if bases:  # the other commands look for the split and the base in the study's own folder
        ratings.prepare(folder, split, model, (), lambda _: bases[model.seed], single=False)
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
    return ratings.run_trial(Setup(shared.split, base, model, metrics, full_audit=False), job)


def watch_base(shared: Shared, job: Job) -> Outcome:
    """Figure 4."""
    model, figure = shared.model, PAPER["figures"]["4"]
    epochs, watched = model.rounds or figure["epochs"], list(figure["measures"])
    audits = audit_by_epoch(shared.split, model.base, epochs, watched, seed=job.seed, device=model.device)
    curves = {f"{name}_by_epoch": [(epoch, audits[epoch][name]) for epoch in audits] for name in watched}
    return Outcome(audits[epochs], curves)
