"""Measuring rows: a study searches for each method's setting, and then trains that on several seeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any, NamedTuple

from faircf.metrics.bounds import Constraint
from studies.core.files import read_json
from studies.core.records import COMPLETE, CURVES, Record, confirmation_folder
from studies.core.study import Study
from studies.engine.coordinator import Coordinator, coordinate
from studies.engine.problem import Job, Problem
from studies.engine.search_options import RunOptions


class Setting(NamedTuple):
    method: str
    params: Mapping[str, float]


@dataclass(frozen=True)
class Plan:
    """One study of a reproduction."""

    name: str
    problem: Problem
    rows: Mapping[Any, Setting]  # by the paper's own key. A row's values override the chosen ones.
    seeds: range  # those reported. The search has the one before, since a chosen setting was lucky on it.
    search: Sequence[Setting]  # the first is the unfair model
    choose: Callable[[Sequence[Record], Record], Record]  # gets a method's trials, and the unfair model's


@dataclass(frozen=True)
class Measured:
    """A row: one setting's record on each seed."""

    study: Study
    records: Sequence[Record]

    @property
    def trial(self) -> Record:
        return self.study.record(self.records[0].trial)

    @property
    def seeds(self) -> list[int]:
        return [record.seed for record in self.records if record.state == COMPLETE]

    @property
    def errors(self) -> list[str]:
        return [f"seed {record.seed} {record.error}" for record in self.records if record.error]

    def values(self, metric: str) -> list[float]:
        return [record.metrics[metric] for record in self.records if metric in record.metrics]

    def curve(self, name: str) -> dict[int, list[float]]:
        """At each step of training, the seeds' values."""
        number = self.trial.trial
        folders = {seed: confirmation_folder(self.study.folder, number, seed) for seed in self.seeds}
        folders[self.trial.seed] = self.study.trial_folder(number)
        curves = [dict(read_json(folders[seed] / CURVES)["curves"][name]) for seed in self.seeds]
        return {step: [curve[step] for curve in curves] for step in (curves[0] if curves else ())}


def measure(plan: Plan, options: RunOptions) -> tuple[dict[Any, Measured], dict[str, list[Record]]]:
    """Run what the study still lacks. Returns the rows, and the search's trials by method."""
    about = f"A study for a paper's tables and figures. {plan.problem.manifest.description}"
    about += " Metrics that start with `confirmed_` are means over further seeds."
    manifest = replace(plan.problem.manifest, name=plan.name, kind="reproduce", description=about)
    with coordinate(replace(plan.problem, manifest=manifest), options) as coordinator:
        searched = [record for (record,) in _train(coordinator, plan.search, [plan.seeds[0] - 1])]
        tried = {method: [r for r in searched if r.method == method] for method, _ in plan.search}
        chosen = {method: plan.choose(trials, searched[0]).params for method, trials in tried.items()}
        settings = [Setting(method, {**chosen.get(method, {}), **own}) for method, own in plan.rows.values()]
        by_row = zip(plan.rows, _train(coordinator, settings, plan.seeds), strict=True)
    return {row: Measured(coordinator.study, records) for row, records in by_row}, tried


def fairest(trials: Sequence[Record], accuracy: Constraint, unfairness: str, tie: float = 0) -> Record:
    """Of the trials that are accurate enough, the least unfair. Those within `tie` standard errors tie.

    Of those that tie, or of all if none is accurate enough, the most accurate. If all failed, the first.
    """
    left, error = [trial for trial in trials if trial.state == COMPLETE], f"{unfairness}_se"
    if accurate := [trial for trial in left if accuracy.excess(trial.metrics) <= 0]:
        lowest = min(trial.metrics[unfairness] for trial in accurate)
        left = [t for t in accurate if t.metrics[unfairness] - tie * t.metrics.get(error, 0) <= lowest]
    return min(left, key=lambda trial: accuracy.excess(trial.metrics), default=trials[0])


def _train(coordinator: Coordinator, settings: Sequence[Setting], seeds: Sequence[int]) -> list[list[Record]]:
    """Each setting's record on each seed. Its first seed is a trial, and the others confirm that."""
    known: list[Record | Job] = list(coordinator.study.records)
    free = (number for number in count() if all(run.trial != number for run in known))

    def trial_of(setting: Setting) -> Record | Job:
        for run in known:
            if (run.method, run.params) == setting:
                return run
        known.append(Job(next(free), *setting, seeds[0]))
        return known[-1]

    trials = list(map(trial_of, settings))
    coordinator.work_through("Trials", [run for run in known if isinstance(run, Job)])
    again = [(seed, run) for seed, run in product(seeds, trials) if seed != run.seed]
    jobs = [Job(run.trial, run.method, run.params, seed, confirming=True) for seed, run in again]
    coordinator.work_through("Seeds", jobs)
    done = {(r.trial, r.seed): r for r in [*coordinator.study.records, *coordinator.study.confirmations]}
    return [[done[run.trial, seed] for seed in seeds] for run in trials]
