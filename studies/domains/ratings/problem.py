"""From a user's settings to the problem that the engine solves. All is checked here, before any training."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

from faircf import methods
from faircf.audit.names import check_metric, direction
from faircf.bases import check_base
from faircf.data import DataOptions, Split, describe, estimate_memory
from faircf.errors import InputError
from faircf.training.model import check_recipe
from studies.core.files import to_json
from studies.core.naming import canonical, slug
from studies.core.records import Manifest
from studies.domains.devices import base_device
from studies.domains.ratings.options import NAMED_KNOBS, PATHS, ModelOptions, SearchOptions
from studies.domains.ratings.trial import prepare, run_trial
from studies.engine.problem import Problem
from studies.engine.space import Space

_COLUMNS = [
    "base",
    *NAMED_KNOBS,
    "rmse",
    "auc",
    "fairness_at_50",
    "ndcg_at_10",
    "test_rmse",
    "test_ndcg_at_10",
]
# The fingerprint already tells when the data differs. These are kept to say how.
_DATA_SETTINGS = ("dataset", "bins", "hide_labels", "split_by", "split_seed")
_JOBS_ON_A_GPU = 4  # each worker holds its own CUDA context and copy of the data there


def study_problem(
    split: Split,
    data: DataOptions,
    model: ModelOptions,
    search: SearchOptions,
    name: str | None,
    cluster: bool,
) -> Problem:
    """The search of `faircf pareto`."""
    attributes = [attribute.name for attribute in split.protected]
    if both := [method for method in model.methods if method in methods.REFERENCES]:
        raise InputError(f"{both[0]} is a reference, which every study has. Leave it out of --method.")
    ranges = model.ranges(attributes)
    spaces = {
        method: Space.within(
            methods.knobs(method, attributes),
            ranges,
            methods.starting_points(method, split.name, model.base, attributes),
        )
        for method in model.methods
    }
    known = dict.fromkeys(knob for space in spaces.values() for knob in space.knobs)
    if unknown := [knob for knob in ranges if knob not in known]:
        raise InputError(f"{model.method} has no knob {unknown[0]}. There are: {', '.join(known) or 'none'}.")

    objectives = search.objective_names(split.feedback)
    wanted = tuple(dict.fromkeys([*objectives, *(bound.metric for bound in search.constraints)]))
    for metric in wanted:
        if metric.startswith("test_"):
            raise InputError(f"The search may not see test ratings. Use {metric.removeprefix('test_')}.")
        check_metric(metric, split)

    def searched(model: ModelOptions, search: SearchOptions) -> dict[str, Any]:
        return {
            "methods": model.methods,
            **{f"range_{knob}": canonical(text) for knob, text in model.ranges(attributes).items()},
            "objectives": search.objective_names(split.feedback),
            "constraints": sorted(map(str, search.constraints)),
            "sampler": search.sampler,
        }

    settings, usual = searched(model, search), searched(ModelOptions(), SearchOptions())
    problem = _problem(split, data, model, wanted, cluster)
    varied = [k for k in known if k in ranges or any(k in space.free for space in spaces.values())]
    manifest = replace(
        problem.manifest,
        name=name
        or _default_name(split, data, model, {k: v for k, v in settings.items() if v != usual.get(k)}),
        objectives={metric: direction(metric) for metric in objectives},
        settings=problem.manifest.settings | settings,
        constraints=settings["constraints"],
        knobs=_in_order(varied),
        description=f"The Pareto front of {', '.join(objectives)} for {', '.join(model.methods)}. "
        f"{problem.manifest.description} Runs on the front are tagged `on_front = true`. Trials 0 and 1 are "
        "references: the unfair base, and biases only. Metrics are on validation ratings unless their names "
        "start with `test_`; `confirmed_` ones come from new seeds and the full audit.",
    )
    return replace(problem, manifest=manifest, spaces=spaces, sampler=search.sampler)


def training_problem(
    split: Split, data: DataOptions, model: ModelOptions, name: str | None
) -> tuple[Problem, dict[str, float]]:
    """The folder that `faircf train` adds a trial to, and that trial's knobs."""
    if len(model.methods) > 1:
        raise InputError("train takes one --method. To compare several, use `faircf pareto`.")
    attributes, given = [attribute.name for attribute in split.protected], {}
    for knob, text in model.ranges(attributes).items():
        try:
            given[knob] = float(text)
        except ValueError:
            raise InputError(
                f"train takes one number for {knob}, not {text!r}. Ranges are for pareto."
            ) from None
    params = methods.settle(model.methods[0], attributes, given)
    problem = _problem(split, data, model, ("auc_lists",), cluster=False)
    free = Space(methods.knobs(model.methods[0], attributes)).free
    manifest = replace(
        problem.manifest,
        name=name or _default_name(split, data, model, {}, "-train"),
        kind="train",
        knobs=_in_order([knob for knob in params if knob in given or knob in free]),
        description=f"Settings trained one at a time. {problem.manifest.description}",
    )
    return replace(problem, manifest=manifest), params


def _problem(
    split: Split, data: DataOptions, model: ModelOptions, metrics: tuple[str, ...], cluster: bool
) -> Problem:
    check_base(model.base, model.layer_attention)
    check_recipe(model.recipe, split.feedback)
    device = base_device(model.device, cluster)
    about = describe(split)
    if split.hidden.any():  # labels are hidden in order to measure this
        metrics = (*metrics, "auc_hidden")
    settings = {name: getattr(data, name) for name in _DATA_SETTINGS} | {
        "attribute": about["protected"],
        "feedback": split.feedback,
        "data_fingerprint": about["fingerprint"],
        **_training(model),
        "base": model.base,
    }
    manifest = Manifest(
        name="",
        kind="pareto",
        objectives={name: direction(name) for name in SearchOptions().objective_names(split.feedback)},
        methods=model.methods,
        references=list(methods.REFERENCES),
        settings=settings,
        labels={"base": model.base},
        columns=_COLUMNS,
        dataset=split.name,
        caveat=split.caveat,
        data=about,
        description=f"The base is {model.base}, protecting {' and '.join(about['protected'])}, on "
        f"{slug(split.name)}{f' ({split.caveat} data)' if split.caveat else ''}: {about['users']:,} users, "
        f"{about['items']:,} items and {about['ratings']:,} ratings.",
    )
    return Problem(
        manifest,
        partial(prepare, split=split, model=model, metrics=metrics, device=device),
        run_trial,
        seed=model.seed,
        files={"data.json": to_json(about)},
        worker_bytes=estimate_memory(split),
        most_jobs=None if model.device == "cpu" else _JOBS_ON_A_GPU,
        imports=[run_trial.__module__],
        user_modules=[name.partition(":")[0] for name in (model.base, *model.methods) if ":" in name],
    )


def _training(model: ModelOptions) -> dict[str, Any]:
    return {name: getattr(model, name) for name in ("recipe", "layer_attention", "rounds", "seed")}


def _in_order(knobs: list[str]) -> list[str]:
    return list(dict.fromkeys([*(knob for knob in NAMED_KNOBS if knob in knobs), *knobs]))


def _default_name(
    split: Split, data: DataOptions, model: ModelOptions, unusual: Mapping[str, Any], suffix: str = ""
) -> str:
    """Where the files are, and how they are written, is no part of the name."""
    named = ("dataset", "attribute", "encoding", "decimal", *PATHS)
    given = {f.name: getattr(data, f.name) for f in fields(data) if f.name not in named} | _training(model)
    usual = asdict(DataOptions()) | asdict(ModelOptions())
    other = {name: value for name, value in given.items() if value != usual[name]} | dict(unusual)
    parts = [split.name, model.base, *(attribute.name for attribute in split.protected)]
    name = "-".join(map(slug, parts))[:100] + suffix
    digest = hashlib.sha256(json.dumps(other, sort_keys=True).encode()).hexdigest()[:6]
    return f"{name}-{digest}" if other else name
