"""Training a study's chosen setting again: on its own split, or on all ratings for the model that ships."""

import hashlib
import io
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

from faircf.audit import METRICS, evaluate
from faircf.audit.names import family
from faircf.bases import TrainedBase, fit_base
from faircf.data import DataOptions, Split, all_ratings, fingerprint, load_split, save_split
from faircf.errors import InputError
from faircf.recommender import Recommender
from studies.choosing.choice import Choice
from studies.choosing.origin import ORIGIN, Origin
from studies.core.files import replacing, to_json
from studies.core.records import AUDIT, EMBEDDINGS, Record
from studies.core.study import Study
from studies.domains.ratings import pictures
from studies.domains.ratings.new_labels import with_new_labels
from studies.domains.ratings.options import ModelOptions
from studies.domains.ratings.problem import training_problem
from studies.domains.ratings.trial import Shared, base_file, run_trial
from studies.engine.coordinator import coordinate
from studies.engine.options import RunOptions, StoreOptions
from studies.engine.problem import Job, Outcome, Problem


def retrain(
    choice: Choice, stores: StoreOptions, *, refit: bool, new: DataOptions, seed: int | None, device: str
) -> tuple[Study, Record]:
    """Add the trial to a folder beside the study's. A refit takes in `new.ratings` and `new.users`."""
    source, record = choice.study, choice.point.record
    settings = source.manifest.settings
    if refit and settings["recipe"] == "paper":
        raise InputError(
            "The paper's recipe stops on validation ratings, so it cannot be refitted on them all."
        )
    split = load_split(source.folder)
    refit = refit or not len(split.valid)
    split = all_ratings(split, new.ratings, new) if refit else split
    if new.users is not None:
        split = with_new_labels(split, new, settings["hide_labels"])
    model = ModelOptions(
        method=record.method,
        set=tuple(f"{knob}={value}" for knob, value in record.params.items()),
        seed=record.seed if seed is None else seed,
        device=device,
        **{name: settings[name] for name in ("base", "recipe", "layer_attention", "rounds")},
    )
    has_new = new.ratings is not None or new.users is not None
    problem, params = _problem(choice, split, model, _origin(choice, refit), stores.name, has_new)
    options = RunOptions(**{f.name: getattr(stores, f.name) for f in fields(StoreOptions)}, jobs=1)
    with coordinate(problem, options) as coordinator:
        job = Job(len(coordinator.study.records), record.method, params, model.seed)
        coordinator.work_through("Training", [job])
    return coordinator.study, coordinator.study.record(job.trial)


def _origin(choice: Choice, refit: bool) -> Origin:
    """A refit of a refit still answers to the study's bounds."""
    if earlier := Origin.read(choice.study, choice.trial):
        return replace(earlier, refit=refit)
    point = choice.point
    limits = [str(bound.against({**point.confirmed_base, **point.base})) for bound in choice.rule.bounds]
    return Origin(choice.study.name, choice.trial, choice.reason, limits, point.figures, refit)


def _problem(
    choice: Choice, split: Split, model: ModelOptions, origin: Origin, name: str | None, has_new: bool
) -> tuple[Problem, dict[str, float]]:
    source = choice.study
    # Other data or another seed means another base, and so another folder.
    plain = not has_new and source.name == origin.study and model.seed == choice.point.record.seed
    digest = hashlib.sha256(f"{fingerprint(split)} {model.seed}".encode()).hexdigest()[:6]
    name = (
        name
        or f"{origin.study[:100]}-{'refit' if origin.refit else 'retrain'}{'' if plain else f'-{digest}'}"
    )
    kept = {
        f.name: source.manifest.settings[f.name]
        for f in fields(DataOptions)
        if f.name in source.manifest.settings
    }
    problem, params = training_problem(split, DataOptions(**kept), model, name)

    def measurable(metric: str) -> bool:
        return not (origin.refit and METRICS[family(metric)].held_out)

    manifest = replace(
        problem.manifest,
        objectives={metric: way for metric, way in problem.manifest.objectives.items() if measurable(metric)},
        settings=problem.manifest.settings | {"from": origin.study},
        knobs=source.manifest.knobs,
        description=f"Chosen in {origin.study}, and trained {'on all ratings' if origin.refit else 'again'}.",
    )
    metrics = tuple(limit.metric for limit in origin.constraints if measurable(limit.metric))
    prepare = partial(_prepare, source=source, split=split, model=model, metrics=metrics, refit=origin.refit)
    return replace(problem, manifest=manifest, prepare=prepare, trial=partial(_trial, origin=origin)), params


def _prepare(
    folder: Path, source: Study, split: Split, model: ModelOptions, metrics: tuple[str, ...], refit: bool
) -> Shared:
    if not base_file(folder).exists():
        base = TrainedBase.load(base_file(source.folder))
        if refit or model.seed != source.manifest.settings["seed"]:
            base = fit_base(split.for_training(), model.base, seed=model.seed, device=model.device, like=base)
        save_split(split, folder)
        with replacing(base_file(folder)) as draft:
            base.save(draft)
    return Shared(split, TrainedBase.load(base_file(folder)), model, metrics)


def _trial(shared: Shared, job: Job, origin: Origin) -> Outcome:
    outcome = run_trial(shared, job)
    metrics, files = outcome.metrics, {**outcome.files, ORIGIN: origin.to_json()}
    if origin.refit:
        # This is the model that ships, and no confirmation will follow.
        model = Recommender.load(io.BytesIO(files[EMBEDDINGS]))
        audit = evaluate(
            model, shared.split, seed=job.seed, full=True, extra=shared.metrics, device=shared.model.device
        )
        metrics = audit.metrics
        files[AUDIT] = to_json(audit.details, indent=None)
        files["attackers.png"] = pictures.attackers(audit.details, shared.split.caveat)
    return replace(outcome, metrics=metrics, files=files)
