"""One trial: make the base fair, audit what it serves, and draw it."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from faircf import methods
from faircf.audit import evaluate
from faircf.audit.names import family
from faircf.bases import TrainedBase, fit_base
from faircf.data import Split, save_split
from faircf.data.types import TrainingData
from studies.core.files import replacing, to_json
from studies.core.records import AUDIT, CACHE, EMBEDDINGS
from studies.domains.pictures import curves_png
from studies.domains.ratings import pictures
from studies.domains.ratings.options import ModelOptions
from studies.engine.problem import Job, Outcome

# These take most of the full audit's time, and no choice rests on them, so one new seed is enough.
_FIRST_SEED_ONLY = ("auc_histories", "auc_rated_items", "auc_items", "auc_5pct_labels", "auc_20pct_labels")


@dataclass(frozen=True, eq=False)
class Shared:
    """What every trial of a study starts from."""

    split: Split
    base: TrainedBase
    model: ModelOptions
    metrics: tuple[str, ...] = ()  # those that the search needs, beyond the quick audit's
    _reseeded: dict[int, TrainedBase] = field(default_factory=dict)

    def base_for(self, seed: int) -> TrainedBase:
        """The base trained from this seed, with the regularisation that validation chose once."""
        if seed == self.model.seed:
            return self.base
        if seed not in self._reseeded:
            self._reseeded.clear()  # jobs come seed by seed
            self._reseeded[seed] = fit_base(
                self.split.for_training(),
                self.model.base,
                seed=seed,
                device=self.model.device,
                like=self.base,
            )
        return self._reseeded[seed]


def base_file(folder: Path) -> Path:
    return folder / CACHE / "base.npz"


def prepare(
    folder: Path,
    split: Split,
    model: ModelOptions,
    metrics: tuple[str, ...],
    train_base: Callable[[TrainingData, str], TrainedBase],
) -> Shared:
    """Save the split and train the base, unless an earlier run of the study has."""
    if not base_file(folder).exists():
        save_split(split, folder)
        base = train_base(split.for_training(), model.base)
        with replacing(base_file(folder)) as draft:
            base.save(draft)
    return Shared(split, TrainedBase.load(base_file(folder)), model, metrics)


def run_trial(shared: Shared, job: Job, full: bool = False) -> Outcome:
    split, model, base = shared.split, shared.model, shared.base_for(job.seed)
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
    later_seed = job.confirming and job.seed > model.seed + 1
    audit = evaluate(
        fit.recommender,
        split,
        seed=job.seed,
        full=full or job.confirming,
        extra=shared.metrics,
        skip=[way for way in _FIRST_SEED_ONLY if later_seed and way not in map(family, shared.metrics)],
        device=model.device,
    )
    files = {AUDIT: to_json(audit.details, indent=None)}
    if job.confirming:
        return Outcome(audit.metrics, files=files)
    embeddings = io.BytesIO()
    fit.recommender.save(embeddings)
    files[EMBEDDINGS] = embeddings.getvalue()
    files["attackers.png"] = pictures.attackers(audit.details, split.caveat)
    files["users.png"] = pictures.users(base.recommender, fit.recommender, split)
    if fit.curves:
        files["curves.png"] = curves_png(fit.curves, split.caveat)
    return Outcome(audit.metrics, fit.curves, files, base.params)
