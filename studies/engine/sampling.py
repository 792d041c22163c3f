"""The next point to try, as a pure function of the trials so far. It touches no store.

Optuna's seeded samplers repeat themselves after a restart. Here the sampler is built afresh for each
point, from the history and from a seed that depends on the trial's number, so a resume changes nothing.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
import optuna
from optuna import samplers
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from faircf._util.threads import limit_threads
from faircf.hyperparameters.sampling_axes import axis_ends, from_axis, to_axis
from faircf.hyperparameters.search_space import Space
from studies.engine.quick_gp import QuickGPSampler

_STARTUP_TRIALS = 8
_POPULATION = 8  # NSGA-II is random search until its first population is full
_DRAWS_FROM_THE_SAMPLER = 8
_DRAWS_FOR_A_NEW_POINT = 500


@dataclass(frozen=True)
class Observation:
    """A point that was tried. `costs` is None if it failed or is still running."""

    params: Mapping[str, float]
    costs: Sequence[float] | None = None  # lower is better
    excess: Mapping[str, float] = field(default_factory=dict)  # by constraint; 0 or less where it is met
    running: bool = False


def suggest(
    space: Space, history: Sequence[Observation], *, objectives: int, sampler: str, seed: int, trial: int
) -> dict[str, float] | None:
    """A point that is not in `history`, or None if the space has no more."""
    taken = [dict(seen.params) for seen in history]
    for start in space.starts:
        if start not in taken:
            return dict(start)
    seeds = np.random.SeedSequence([seed, trial]).generate_state(2).tolist()
    # The workers have the cores, and threads that wait for one would make the GP's small steps crawl.
    with limit_threads(1) if sampler == "gp" else nullcontext(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="optuna|studies")
        informed = _replayed(space, history, objectives, _sampler(sampler, seeds[0]))
        point = _new_point(informed, space, taken, _DRAWS_FROM_THE_SAMPLER)
        if point is None and space.free:
            # A sampler that has settled on a corner can keep offering old points; chance then takes over.
            blind = _replayed(space, (), objectives, _sampler("random", seeds[1]))
            point = _new_point(blind, space, taken, _DRAWS_FOR_A_NEW_POINT)
    return point


def _new_point(
    study: optuna.Study, space: Space, taken: Sequence[Mapping[str, float]], draws: int
) -> dict[str, float] | None:
    for _ in range(draws):
        drawn = study.ask(_distributions(space)).params
        point = space.fixed | {name: from_axis(free, drawn[name]) for name, free in space.free.items()}
        if point not in taken:
            return {name: point[name] for name in space.hyperparameters}
    return None


def _sampler(name: str, seed: int) -> samplers.BaseSampler:
    if name == "tpe":
        return samplers.TPESampler(seed=seed, n_startup_trials=_STARTUP_TRIALS, multivariate=True)
    if name == "gp":
        return QuickGPSampler(seed=seed, n_startup_trials=_STARTUP_TRIALS)
    if name == "nsga2":
        return samplers.NSGAIISampler(seed=seed, population_size=_POPULATION)
    return samplers.RandomSampler(seed)


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    found: dict[str, BaseDistribution] = {}
    for name, hyperparameter in space.free.items():
        low, high = axis_ends(hyperparameter)
        log = hyperparameter.log and low > 0
        if hyperparameter.integer:
            found[name] = IntDistribution(int(low), int(high), log)
        else:
            found[name] = FloatDistribution(low, high, log)
    return found


def _replayed(
    space: Space, history: Sequence[Observation], objectives: int, sampler: samplers.BaseSampler
) -> optuna.Study:
    """An Optuna study in memory that has been told the history."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(directions=["minimize"] * objectives, sampler=sampler)
    measured = [seen for seen in history if seen.costs is not None]
    # Samplers ignore failed trials and would keep going back, so a failure counts as the worst seen.
    worst, worst_excess = None, {}
    if measured:
        worst = np.max([seen.costs for seen in measured if seen.costs], axis=0).tolist()
        worst_excess = {bound: max(seen.excess[bound] for seen in measured) for bound in measured[0].excess}
    distributions = _distributions(space)
    for seen in history:
        costs = seen.costs or worst
        if costs is None and not seen.running:
            continue
        params = {
            name: to_axis(free, seen.params.get(name, free.default)) for name, free in space.free.items()
        }
        study.add_trial(
            optuna.trial.create_trial(
                state=optuna.trial.TrialState.RUNNING,
                params=params,
                distributions=distributions,
                constraints=dict(seen.excess or worst_excess),
            )
        )
        if not seen.running:
            added = study.get_trials(deepcopy=False)[-1]
            if isinstance(sampler, samplers.NSGAIISampler):
                sampler.get_trial_generation(study, added)  # marks the trial as one of its population
            study.tell(added.number, costs)
    return study
