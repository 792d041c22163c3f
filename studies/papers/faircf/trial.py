"""The trial functions: one for a row of a table, and one that watches a base overfit."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from faircf import methods
from faircf.audit import evaluate
from faircf.audit.names import CUTOFFS
from faircf.bases import TrainedBase, fit_base
from faircf.bases.overfitting import overfit
from faircf.data import Split, save_split
from faircf.recommender import Recommender
from studies.core.files import replacing, to_json
from studies.core.records import AUDIT, EMBEDDINGS
from studies.domains.ratings.options import ModelOptions
from studies.domains.ratings.published import TABLE_6
from studies.domains.ratings.trial import base_file
from studies.engine.problem import Job, Outcome
from studies.papers.faircf.plan import Group

FIGURE_4_EPOCHS = 40
_WATCHED_EVERY = 5
_WATCHED = ("rmse", "auc", "fairness_at_50", "paper_auc", "paper_fairness_at_50")


@dataclass(frozen=True, eq=False)
class Shared:
    group: Group
    split: Split
    model: ModelOptions
    bases: Mapping[int, TrainedBase]  # by seed
    searched: bool  # if so, only the seeds after the search are reported, and they alone get `extras`


def prepare(
    folder: Path,
    *,
    group: Group,
    split: Split,
    model: ModelOptions,
    searched: bool,
    base_files: Mapping[int, Path],
    device: str,
) -> Shared:
    """Train each seed's base unless its file is there. The first seed's chooses the regularisation."""
    bases: dict[int, TrainedBase] = {}
    for seed, path in base_files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # another table's study may want the same base
            if not path.exists():
                base = fit_base(
                    split.for_training(),
                    model.base,
                    seed=seed,
                    device=device,
                    recipe=model.recipe,
                    layer_attention=model.layer_attention,
                    like=bases.get(model.seed),
                )
                with replacing(path) as draft:
                    base.save(draft)
        bases[seed] = TrainedBase.load(path)
    # The other commands look for the split and the base in the study's own folder.
    if bases and not base_file(folder).exists():
        save_split(split, folder)
        with replacing(base_file(folder)) as draft:
            bases[model.seed].save(draft)
    return Shared(group, split, model, bases, searched)


def extras(group: Group, method: str) -> Sequence[str]:
    """What the paper's tables and figures need of this row, beyond the quick audit."""
    names = ["paper_auc", *(f"{kind}_at_{k}" for kind in ("fairness", "paper_fairness") for k in CUTOFFS)]
    if group.dataset == "lastfm360k":
        names += ["sampled_paper_fairness_at_50", "sampled_fairness_at_all"]
    in_table_6 = any(method == listed for listed, _ in TABLE_6[group.base])
    if group.dataset == "ml1m" and group.purpose == "tables" and in_table_6:
        names += ["auc_gender", "paper_auc_gender", "auc_age", "paper_micro_f1_age"]
    return names


def run_row(shared: Shared, job: Job) -> Outcome:
    split, model, base = shared.split, shared.model, shared.bases[job.seed]
    fit = methods.fit(
        split.for_training(),
        base,
        job.method,
        job.params,
        seed=job.seed,
        device=model.device,
        recipe=model.recipe,
        rounds=model.rounds,
    )
    extra = extras(shared.group, job.method) if job.confirming or not shared.searched else ()
    audit = evaluate(fit.recommender, split, seed=job.seed, extra=extra, device=model.device)
    files = {AUDIT: to_json(audit.details, indent=None)}
    if not job.confirming:
        embeddings = io.BytesIO()
        fit.recommender.save(embeddings)
        files[EMBEDDINGS] = embeddings.getvalue()
    return Outcome(audit.metrics, fit.curves, files, base.params)


def watch_base(shared: Shared, job: Job) -> Outcome:
    """Figure 4. The first epoch is audited too, since a base has learnt most of what it will by the fifth."""
    split, model, epochs = shared.split, shared.model, shared.model.rounds or FIGURE_4_EPOCHS
    curves: dict[str, list[tuple[int, float]]] = defaultdict(list)
    last: dict[str, float] = {}

    def watch(epoch: int, recommender: Recommender) -> None:
        if epoch in (1, epochs) or epoch % _WATCHED_EVERY == 0:
            last.update(
                evaluate(recommender, split, seed=job.seed, extra=_WATCHED, device=model.device).metrics
            )
            for name in _WATCHED:
                curves[f"{name}_by_epoch"].append((epoch, last[name]))

    overfit(split.for_training(), model.base, epochs, watch, seed=job.seed, device=model.device)
    return Outcome(last, dict(curves))
