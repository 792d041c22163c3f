"""From a user's settings to the problem that the engine solves. All is checked here, before any training."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from faircf.errors import InputError
from faircf.knobs import declared_knobs
from faircf.news.audit.names import check_metric, direction
from faircf.news.data.options import NewsDataOptions
from faircf.news.data.split import NewsSplit
from faircf.news.data.summary import describe, knowledge_note
from faircf.news.models.backbones import FAIR_BACKBONES, check_backbone
from faircf.news.profairrec import PAPER_SETTING, ProFairRec
from faircf.news.rerank import RERANKERS
from studies.core.files import to_json
from studies.core.naming import canonical, slug
from studies.core.records import Manifest
from studies.domains.devices import base_device
from studies.domains.news.options import (
    OBJECTIVES,
    WEIGHTS,
    MethodOptions,
    NewsSearchOptions,
    TrainingOptions,
    names_in,
)
from studies.domains.news.trial import PLAIN, PROFAIRREC, RANDOM, prepare, run_trial
from studies.engine.problem import Problem
from studies.engine.space import Space

METHODS: dict[str, Any] = {PROFAIRREC: ProFairRec, **RERANKERS}
_FIGURES = ("click_auc", "mrr", "ndcg_at_10", "er_at_10", "rnd_at_10", "provider_attacker_auc")
_COLUMNS = ["backbone", *WEIGHTS, *_FIGURES, "test_click_auc", "test_er_at_10", "test_rnd_at_10"]
_JOBS_ON_A_GPU = 4
_BYTES_FOR_A_CANDIDATE = 9  # in the pools of a re-ranker that sees the whole catalogue


def study_problem(
    split: NewsSplit,
    data: NewsDataOptions,
    chosen: MethodOptions,
    training: TrainingOptions,
    search: NewsSearchOptions,
    cluster: bool,
) -> Problem:
    """The search of `faircf news`, under its default name."""
    backbone, ranges = chosen.backbone.strip().lower(), chosen.ranges
    spaces = spaces_of(_methods(chosen.method, backbone), ranges)
    objectives = names_in(search.objectives or "") or list(OBJECTIVES)
    for bound in search.constraints:
        check_metric(bound.metric)
    searched = {
        "methods": list(spaces),
        **{f"range_{knob}": canonical(text) for knob, text in ranges.items()},
        "objectives": objectives,
        "constraints": sorted(map(str, search.constraints)),
        "sampler": search.sampler,
    }
    usual = {"methods": [PROFAIRREC], "objectives": list(OBJECTIVES), "constraints": []}
    usual_settings: dict[str, Any] = usual | {"sampler": NewsSearchOptions.sampler}
    unusual = {name: value for name, value in searched.items() if value != usual_settings.get(name)}
    problem = backbone_problem(split, backbone, spaces, training, cluster)
    manifest = replace(
        problem.manifest,
        name=default_name(f"{slug(split.name)}-{backbone}-providers", data, training, unusual),
        objectives={name: direction(name) for name in objectives},
        settings=problem.manifest.settings | searched,
        constraints=sorted(map(str, search.constraints)),
        knobs=list(dict.fromkeys([*problem.manifest.knobs, *ranges])),
        description=f"The Pareto front of {', '.join(objectives)} for {', '.join(spaces)}. "
        f"{problem.manifest.description} Runs on the front are tagged `on_front = true`. Trials 0 and 1 are "
        "references: the plain backbone, and random ranking. Metrics are on validation impressions unless "
        "their names start with `test_`; `confirmed_` ones come from new seeds.",
    )
    return replace(problem, manifest=manifest, sampler=search.sampler)


def backbone_problem(
    split: NewsSplit, backbone: str, spaces: Mapping[str, Space], training: TrainingOptions, cluster: bool
) -> Problem:
    """Trials of these methods on one backbone. The caller names the study."""
    chosen, about = check_backbone(backbone, PROFAIRREC in spaces), describe(split, training.protected_share)
    if chosen.uses_entities and (note := knowledge_note(split)):
        about["notes"].append(f"{chosen.label} {note}.")
    manifest = Manifest(
        name="",
        kind="news",
        objectives={name: direction(name) for name in OBJECTIVES},
        methods=list(spaces),
        references=[PLAIN, RANDOM],
        settings={"data_fingerprint": about["fingerprint"], "backbone": backbone, **_settings(training)},
        labels={"backbone": backbone},
        columns=_COLUMNS,
        knobs=list(dict.fromkeys(knob for space in spaces.values() for knob in space.free)),
        dataset=split.name,
        caveat=split.caveat,
        data=about,
        description=f"The backbone is {chosen.label}, on {slug(split.name)}"
        f"{f' ({split.caveat} data)' if split.caveat else ''}: {about['users']:,} users, and "
        f"{about['items']:,} items from {about['providers']:,} providers, of whom the least popular "
        f"{training.protected_share:.0%} are protected.",
    )
    whole = any(getattr(METHODS[method], "whole_catalogue", False) for method in spaces)
    candidates = whole * min(training.exposure_users, about["users"]) * about["items"]
    device = base_device(training.device, cluster)
    return Problem(
        manifest,
        partial(prepare, split=split, backbone=backbone, training=training, device=device),
        run_trial,
        spaces,
        training.seed,
        files={"data.json": to_json(about)},
        worker_bytes=2**30 + 2**24 * training.sizes.dim + _BYTES_FOR_A_CANDIDATE * candidates,
        most_jobs=None if training.device == "cpu" else _JOBS_ON_A_GPU,
        imports=[run_trial.__module__],
    )


def spaces_of(methods: Sequence[str], ranges: Mapping[str, str]) -> dict[str, Space]:
    spaces = {}
    for method in methods:
        starts = [{}, PAPER_SETTING] if method == PROFAIRREC else [{}]
        spaces[method] = Space.within(declared_knobs(METHODS[method]), ranges, starts)
        build: Callable[..., object] = METHODS[method]
        build(**{name: knob.high for name, knob in spaces[method].knobs.items()})  # refuses a range too wide
    known = dict.fromkeys(knob for space in spaces.values() for knob in space.knobs)
    if unknown := [knob for knob in ranges if knob not in known]:
        raise InputError(f"{','.join(methods)} has no knob {unknown[0]}. There are: {', '.join(known)}.")
    return spaces


def default_name(stem: str, data: NewsDataOptions, training: TrainingOptions, more: Mapping[str, Any]) -> str:
    """The stem, and a hash of the settings that are not the defaults. Where the files are is not one."""
    usual = _settings(TrainingOptions())
    other = {name: value for name, value in _settings(training).items() if value != usual[name]} | dict(more)
    read = {
        "providers": data.providers is not None,
        "provider_column": data.provider_column,
        "word_vectors": data.word_vectors and data.word_vectors.replace("\\", "/").split("/")[-1],
        "split_seed": data.split_seed,
    }
    other |= {name: value for name, value in read.items() if value}
    digest = hashlib.sha256(json.dumps(other, sort_keys=True).encode()).hexdigest()[:6]
    return f"{stem}-{digest}" if other else stem


def _settings(training: TrainingOptions) -> dict[str, Any]:
    protocol = ("protected_share", "exposure_users", "eval_impressions", "seed")
    return asdict(training.sizes) | {name: getattr(training, name) for name in protocol}


def _methods(text: str, backbone: str) -> list[str]:
    if (methods := names_in(text)) == ["all"]:
        return [name for name in METHODS if name != PROFAIRREC or backbone in FAIR_BACKBONES]
    if unknown := [name for name in methods or [""] if name not in METHODS]:
        raise InputError(
            f"Unknown method {unknown[0]!r}. Use {', '.join(METHODS)} or all. "
            "The plain backbone and random ranking are in every study."
        )
    return methods
