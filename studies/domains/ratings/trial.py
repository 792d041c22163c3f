"""One trial: make the base fair, audit what it serves, and draw it."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from faircf import methods
from faircf.audit import Audit, evaluate
from faircf.audit.accuracy import predictions, rmse
from faircf.audit.names import family
from faircf.bases import TrainedBase
from faircf.data import Split, load_split, save_split
from faircf.data.types import TrainingData
from faircf.files import cached, replacing, write_file
from faircf.methods.holding import holding_weight
from faircf.plots.curves import curves_png
from faircf.plots.leaks import attackers_png, users_png
from faircf.recommender import Recommender
from faircf.training.axes import in_space_of
from studies.core.files import read_json, to_json
from studies.core.records import AUDIT, CACHE, EMBEDDINGS, trial_folder
from studies.domains.ratings.options import ModelOptions
from studies.engine.problem import Job, Outcome

# These take most of the full audit's time, and no choice rests on them, so one new seed is enough.
_SLOW_ATTACKS = ("auc_histories", "auc_rated_items", "auc_items", "auc_5pct_labels", "auc_20pct_labels")
_REFERENCES = "references.json"
TrainBase = Callable[[TrainingData], TrainedBase]


@dataclass(frozen=True, eq=False)
class Shared:
    """What every trial of a study starts from."""

    split: Split
    base: TrainedBase
    model: ModelOptions
    metrics: tuple[str, ...] = ()  # those that the search needs, beyond the quick audit's
    references: dict[str, dict[str, float]] | None = None
    full_audit: bool = True  # for confirmations; if False they get the quick one, as trials do
    _reseeded: dict[int, TrainedBase] = field(default_factory=dict)

    @property
    def is_refit(self) -> bool:
        """Nothing is held out, since this is the model that ships. No confirmation will follow."""
        return not len(self.split.valid) + len(self.split.test)

    def base_for(self, seed: int) -> TrainedBase:
        """The base trained from this seed, with the regularisation that validation chose once."""
        if seed == self.model.seed:
            return self.base
        if seed not in self._reseeded:
            self._reseeded.clear()  # jobs come seed by seed
            reseeded = replace(self.model, seed=seed)
            self._reseeded[seed] = reseeded.train_base(self.split.for_training(), like=self.base)
        return self._reseeded[seed]


def base_file(folder: Path) -> Path:
    return folder / CACHE / "base.npz"


def prepare(
    folder: Path,
    split: Split,
    model: ModelOptions,
    metrics: tuple[str, ...],
    train_base: TrainBase,
    single: bool,
) -> Shared:
    """Save the split and train the base, unless an earlier run has. A `single` training has no references."""
    # Where a study's first trial has measured the base, the later ones must start from that very base.
    base = _cached_base(folder, any_version=not single and trial_folder(folder, 0).exists())
    if base is None or cached(folder, load_split) is None:
        save_split(split, folder)
    if base is None:
        (folder / CACHE / _REFERENCES).unlink(missing_ok=True)
        with replacing(base_file(folder)) as draft:
            train_base(split.for_training()).save(draft)
        base = TrainedBase.load(base_file(folder))
    shared = Shared(split, base, model, metrics)
    return replace(shared, references=_references(folder / CACHE / _REFERENCES, shared)) if single else shared


def _cached_base(folder: Path, any_version: bool) -> TrainedBase | None:
    """None if it is absent, damaged, or from a version that trained differently."""
    base = cached(base_file(folder), TrainedBase.load)
    return base if base and (any_version or base.training_version == methods.TRAINING_VERSION) else None


def _references(cache: Path, shared: Shared) -> dict[str, dict[str, float]]:
    """The base's metrics, from the audit that the trial gets, and the RMSE of biases only."""
    if found := cached(cache, read_json):
        return found
    split, base, model = shared.split, shared.base, shared.model
    found = {"none": _audit(base.recommender, shared, model.seed, shared.is_refit, brief=True).metrics}
    if split.feedback == "explicit" and len(split.valid):
        biases = methods.fit(split.for_training(), base, "biases", {}, device=model.device).recommender
        error = rmse(predictions(biases, split, split.valid), split.valid, split.n_users)
        found["biases"] = {"rmse": error.value}
    write_file(cache, to_json(found))
    return found


def _audit(served: Recommender, shared: Shared, seed: int, full: bool, brief: bool) -> Audit:
    needed, device = [family(metric) for metric in shared.metrics], shared.model.device
    skip = [way for way in _SLOW_ATTACKS if brief and way not in needed]
    return evaluate(
        served, shared.split, seed=seed, full=full, extra=shared.metrics, skip=skip, device=device
    )


def run_trial(
    shared: Shared, job: Job, auc_lists: float | None = None, space: Recommender | None = None
) -> Outcome:
    """A refit holds its lists to the leak `auc_lists`, and is turned to the `space` of an earlier model."""
    split, model, base = shared.split, shared.model, shared.base_for(job.seed)
    data = split.for_training()
    train = partial(
        methods.fit,
        data,
        base,
        job.method,
        job.params,
        device=model.device,
        recipe=model.recipe,
        rounds=model.rounds,
    )
    weight = holding_weight(data, train, auc_lists, job.seed) if auc_lists else 0.0
    fit = train(seed=job.seed, list_weight=weight)
    if space and not base.is_given:
        fit = replace(fit, recommender=in_space_of(fit.recommender, space))
    is_later_seed = job.seed > model.seed + 1
    is_full = (job.confirming and shared.full_audit) or shared.is_refit
    audit = _audit(fit.recommender, shared, job.seed, is_full, brief=is_later_seed)
    files, guaranteed = {AUDIT: to_json(audit.details, indent=None)}, methods.is_guaranteed(job.method)
    if job.confirming:
        return Outcome(audit.metrics, fit.curves, files, base.params, guaranteed)
    embeddings = io.BytesIO()
    fit.recommender.save(embeddings)
    files[EMBEDDINGS] = embeddings.getvalue()
    files["attackers.png"] = attackers_png(audit.details, split.caveat)
    files["users.png"] = users_png(base.recommender, fit.recommender, split)
    if fit.curves:
        files["curves.png"] = curves_png(fit.curves, split.caveat)
    facts = {**base.params, "list_weight": weight} if weight else base.params
    return Outcome(audit.metrics, fit.curves, files, facts, guaranteed, shared.references)
