"""One trial: the re-ranker at some strength, audited on users whom its fit never saw."""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from faircf._util.method_names import RERANKER
from faircf.audit.additions import AuditOptions
from faircf.audit.given_lists import GivenLists
from faircf.pipeline.list_fitting import TrialRun, audited, fit_list_repair, repaired, unrepaired
from faircf.repairs.lists import ListRepair
from faircf.repairs.reranker import NO_ITEM
from studies.core.files import to_json
from studies.core.records import AUDIT, REPAIR
from studies.domains.lists.domain import COMMON
from studies.engine.problem import Job, Outcome


@dataclass(frozen=True, eq=False)
class Setup:
    """What every trial starts from. The prices are fitted once, since a trial only scales them."""

    given: GivenLists
    audit: AuditOptions
    metrics: tuple[str, ...]  # those that the search needs
    repair: ListRepair  # fitted on all the users, which is what a trial keeps
    before: dict[str, float]  # the base's metrics
    runs: dict[int, TrialRun] = field(default_factory=dict)  # by seed

    def run_for(self, seed: int) -> TrialRun:
        if seed not in self.runs:
            self.runs.clear()  # jobs come seed by seed
            self.runs[seed] = TrialRun.of(self.given, self.repair.length, seed)
        return self.runs[seed]


def prepare(
    folder: Path, given: GivenLists, k: int, audit: AuditOptions, metrics: tuple[str, ...], seed: int
) -> Setup:
    run = TrialRun.of(given, k, seed)
    before = audited(unrepaired(run.unseen, k), audit.load(), seed, False, metrics).metrics
    return Setup(given, audit, metrics, fit_list_repair(given, k, seed), before, {seed: run})


def run_trial(setup: Setup, job: Job) -> Outcome:
    run, strength = setup.run_for(job.seed), job.params.get("strength", 0.0)
    if job.method == RERANKER:
        lists = repaired(run.unseen, run.repair.at_strength(strength))
    else:
        lists = unrepaired(run.unseen, run.repair.length)
        lists = _one_list_for_all(lists) if job.method == COMMON else lists
    audit = audited(lists, setup.audit.load(), job.seed, job.confirming, setup.metrics)
    files = {AUDIT: to_json(audit.details, indent=None)}
    if job.method == RERANKER and not job.confirming:
        stated = {**audit.metrics, "before": setup.before}
        replace(setup.repair.at_strength(strength), metrics=stated).dump(content := io.BytesIO())
        files[REPAIR] = content.getvalue()
    return Outcome(audit.metrics, files=files)


def _one_list_for_all(given: GivenLists) -> GivenLists:
    items = given.lists.items
    common = np.argsort(-np.bincount(items[items != NO_ITEM]), kind="stable")[: items.shape[1]]
    return replace(given, lists=replace(given.lists, items=np.tile(common, (len(items), 1))))
