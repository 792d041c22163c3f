"""What a domain gives the engine, and what passes between coordinator and worker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faircf._util.method_names import RERANKED, has_reranker
from faircf.hyperparameters.search_space import Space
from studies.core.domain import Domain
from studies.core.records import Manifest

SAMPLERS = ("tpe", "gp", "nsga2", "random")
DEFAULT_SAMPLER = "gp"


@dataclass(frozen=True)
class Job:
    """One setting to train and audit."""

    trial: int
    method: str
    params: Mapping[str, Any]
    seed: int
    confirming: bool = False  # a finished trial again, with a new seed and the full audit


@dataclass(frozen=True)
class Queue:
    """What the user has put into Optuna's study, by trial number."""

    enqueued: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)  # the settings asked for
    taken: frozenset[int] = frozenset()  # trials that were added or refused, which we do not run


@dataclass(frozen=True)
class Outcome:
    """All that a trial yields. Its files go to MLflow, so they must hold no user's label."""

    metrics: Mapping[str, float]
    curves: Mapping[str, Sequence[tuple[int, float]]] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)  # JSON values, logged as parameters
    guaranteed: bool = False
    references: dict[str, dict[str, float]] | None = None  # as in Record


# A pure, module-level function of what `Problem.prepare` returned and of the job.
# It raises DivergedError to fail the trial, and InputError to stop the study.
TrialFunction = Callable[[Any, Job], Outcome]


@dataclass(frozen=True)
class Problem:
    manifest: Manifest
    # Gets the study's folder, where it may cache, and returns what every trial shares. It runs
    # in the coordinator with all the cores, and only when there is a trial to run.
    prepare: Callable[[Path], Any]
    trial: TrialFunction
    spaces: Mapping[str, Space] = field(default_factory=dict)  # by method
    seed: int = 0
    sampler: str = DEFAULT_SAMPLER
    files: Mapping[str, bytes] = field(default_factory=dict)  # for the study's folder and parent run
    worker_bytes: int = 2**30  # what a worker needs at its peak, for the default of --jobs
    on_gpu: bool = False
    imports: Sequence[str] = ()  # modules that a worker loads while it waits for `prepare`
    warm_ups: Sequence[Callable[[], None]] = ()  # what it then runs, so that its first trial need not
    user_modules: Sequence[str] = ()  # the user's own, which a cluster's workers are sent
    enqueued: Sequence[Mapping[str, Any]] = ()  # settings to try before the sampler's points
    late_settings: Sequence[str] = ()  # settings that a resumed study may gain without being refused
    reranks: bool = False  # whether its last trials are its leading points again, followed by the re-ranker
    domain: Domain = field(kw_only=True)

    @property
    def all_spaces(self) -> dict[str, Space]:
        """The spaces of all the methods that a trial may have, whether they are searched or not."""
        plain = [method for method in self.spaces if self.reranks and not has_reranker(method)]
        reranked = {method + RERANKED: self.spaces[method] for method in plain}
        return {**self.spaces, **reranked, **self.spaces}
