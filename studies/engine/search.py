"""A whole study: the references, the search, and the confirmation of its leading points."""

import time
from collections.abc import Sequence
from itertools import count
from statistics import median

from studies.core.leaders import leaders
from studies.core.records import COMPLETE
from studies.core.study import Study
from studies.engine.coordinator import Coordinator, coordinate
from studies.engine.options import RunOptions
from studies.engine.problem import Job, Problem
from studies.engine.sampling import Observation, suggest

_CONFIRMATION_IN_TRIALS = 3  # about what a new base, training and the full audit cost
_MOST_TIME_FOR_CONFIRMATION = 1 / 3


def search(problem: Problem, options: RunOptions, *, quiet: bool = False) -> Study:
    """Run the study, or resume it, up to the total that the options ask for."""
    deadline = time.monotonic() + options.seconds if options.seconds else None
    with coordinate(problem, options, quiet=quiet) as coordinator:
        study, total = coordinator.study, options.total

        def source(running: Sequence[Job]) -> Job | None:
            late = deadline is not None and time.monotonic() >= deadline - _time_to_confirm(coordinator)
            return next_job(coordinator.study, problem, running, 0 if late else total)

        left = None if total is None else max(0, len(study.manifest.references) + total - len(study.records))
        coordinator.work("Search", source, left, deadline)
        if deadline is None and total and len(coordinator.study.searched) < total:
            coordinator.display.say("Every setting within the given ranges has been tried.")
        if jobs := confirmation_jobs(coordinator.study, options):
            coordinator.work_through("Confirmation", jobs, deadline)
    return coordinator.study


def next_job(study: Study, problem: Problem, running: Sequence[Job], total: int | None) -> Job | None:
    """The job for the lowest free trial number: a reference, or a point of the method with the fewest."""
    references = study.manifest.references
    taken = {record.trial for record in study.records} | {job.trial for job in running}
    trial = next(number for number in count() if number not in taken)
    if trial < len(references):
        return Job(trial, references[trial], {}, problem.seed)
    # A number below a finished trial's was interrupted, and is run whatever the total.
    if total is not None and trial >= len(references) + total and trial > max(taken, default=0):
        return None
    histories = {method: _history(study, method, running) for method in problem.spaces}
    for method in sorted(histories, key=lambda name: len(histories[name])):
        params = suggest(
            problem.spaces[method],
            histories[method],
            objectives=len(study.manifest.objectives),
            sampler=problem.sampler,
            seed=problem.seed,
            trial=trial,
        )
        if params is not None:
            # Every trial has the study's seed, so that trials differ by their settings alone.
            return Job(trial, method, params, problem.seed)
    return None


def confirmation_jobs(study: Study, options: RunOptions) -> list[Job]:
    """The leading points on new seeds, with the unfair model as the control that attackers must beat."""
    points = leaders(study, options.confirm)
    points[1:1] = study.references[:1] if points else []
    return [
        Job(record.trial, record.method, record.params, record.seed + offset, confirming=True)
        for offset in range(1, options.confirm_seeds + 1)
        for record in points
    ]


def _history(study: Study, method: str, running: Sequence[Job]) -> list[Observation]:
    history = [
        Observation(
            record.params,
            study.costs([record])[0].tolist(),
            {str(bound): bound.excess(record.metrics) for bound in study.constraints},
        )
        if record.state == COMPLETE
        else Observation(record.params)
        for record in study.searched
        if record.method == method
    ]
    return history + [Observation(job.params, running=True) for job in running if job.method == method]


def _time_to_confirm(coordinator: Coordinator) -> float:
    options, searched = coordinator.options, coordinator.study.searched
    if not (options.confirm and options.seconds and searched):
        return 0.0
    each = _CONFIRMATION_IN_TRIALS * median(record.seconds for record in searched)
    needed = each * max(1, options.confirmations / coordinator.slots())
    return min(needed, _MOST_TIME_FOR_CONFIRMATION * options.seconds)
