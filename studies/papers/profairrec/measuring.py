"""Measuring the rows: for each backbone a study, with its search and then its seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from faircf.news.data.split import NewsSplit
from studies.core.records import Record
from studies.domains.news.options import TrainingOptions
from studies.domains.news.problem import METHODS, backbone_problem, spaces_of
from studies.domains.news.trial import PLAIN, POPULAR, PROFAIRREC, RANDOM
from studies.engine.coordinator import Coordinator, coordinate
from studies.engine.options import RunOptions
from studies.engine.problem import Job, Problem
from studies.papers.profairrec import plan
from studies.papers.profairrec.plan import ABLATIONS, MAIN, Row, Wanted


class Setting(NamedTuple):
    method: str
    params: Mapping[str, float]


@dataclass(frozen=True)
class Measurements:
    search: dict[str, list[Record]]  # on NRMS, by method; the plain backbone and random ranking too
    rows: dict[Row, list[Record]]  # a record for each seed


def measure(
    split: NewsSplit, name: str, wanted: Wanted, training: TrainingOptions, options: RunOptions
) -> Measurements:
    rows = list(dict.fromkeys(row for part in wanted.parts for row in plan.rows_of(part)))
    # The search's seed is the one that a chosen setting was lucky on, so it is not among those reported.
    seeds = range(training.seed + 1, training.seed + 1 + wanted.seeds)
    searches: dict[str, dict[str, list[Record]]] = {}
    found: dict[Row, list[Record]] = {}
    for backbone in dict.fromkeys([MAIN, *(row.backbone for row in rows)]):
        here = [row for row in rows if row.backbone == backbone]
        searched = [method for method in METHODS if Row(backbone, method) in here]
        if backbone == MAIN and "tradeoff" in wanted.parts:
            searched = list(METHODS)
        # A study trains the plain backbone on its own seed first, and most have nothing to search.
        first = training if backbone == MAIN else replace(training, seed=seeds[0])
        problem = _problem(split, name, backbone, first, bool(options.scheduler))
        with coordinate(problem, options) as coordinator:
            search = searches[backbone] = _search(coordinator, searched, wanted.trials, training.seed)
            chosen = {method: plan.choose(search[method], search[PLAIN][0]).params for method in searched}
            settings = [
                Setting(row.method, {**chosen.get(row.method, {}), **ABLATIONS.get(row.ablation, {})})
                for row in here
            ]
            by_seed = [_run(coordinator, settings, seed) for seed in seeds]
            found |= {row: [records[index] for records in by_seed] for index, row in enumerate(here)}
    return Measurements(searches[MAIN], found)


def _search(
    coordinator: Coordinator, methods: Sequence[str], trials: int, seed: int
) -> dict[str, list[Record]]:
    """Each method's grid, after the references that it is judged against."""
    problem = coordinator.problem
    settings = [Setting(method, {}) for method in problem.manifest.references[:2] if methods]
    for method in methods:
        settings += [Setting(method, point) for point in plan.grid(problem.spaces[method].knobs, trials)]
    records = _run(coordinator, settings, seed)
    return {method: [r for r in records if r.method == method] for method, _ in settings}


def _run(coordinator: Coordinator, settings: Sequence[Setting], seed: int) -> list[Record]:
    """Each setting's record on this seed. Its first seed is a trial, and the others confirm that."""
    trials = coordinator.study.records
    free = (number for number in count() if all(record.trial != number for record in trials))
    jobs = []
    for setting in settings:
        first = next((record for record in trials if (record.method, record.params) == setting), None)
        jobs.append(
            Job(first.trial if first else next(free), *setting, seed, bool(first and first.seed != seed))
        )
    coordinator.work_through(f"Seed {seed}", jobs)
    done = {(r.trial, r.seed): r for r in [*coordinator.study.records, *coordinator.study.confirmations]}
    return [done[job.trial, seed] for job in jobs]


def _problem(split: NewsSplit, name: str, backbone: str, training: TrainingOptions, cluster: bool) -> Problem:
    with_profairrec = Row(backbone, PROFAIRREC) in plan.rows_of("backbones")
    methods = list(METHODS) if backbone == MAIN else [PROFAIRREC] * with_profairrec
    problem = backbone_problem(split, backbone, spaces_of(methods, {}), training, cluster)
    manifest = replace(
        problem.manifest,
        name=f"{name}-{backbone}",
        kind="reproduce",
        references=[PLAIN, RANDOM, POPULAR] if backbone == MAIN else [PLAIN],
        knobs=[*problem.manifest.knobs, "biased", "serve_fair"],
        description=f"Runs for ProFairRec's tables and figures. {problem.manifest.description} "
        "Metrics that start with `confirmed_` are means over further seeds.",
    )
    return replace(problem, manifest=manifest)
