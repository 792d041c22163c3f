"""The CPU time that the default sampler takes over a study, beside Optuna's unchanged GPSampler.

    python -m benchmarks.gp_search

Both propose a point after the same histories, of FairCF's hyperparameters on a made-up trade-off.
"""

import time
from collections.abc import Mapping
from unittest.mock import patch

import numpy as np
from optuna.samplers import GPSampler

from faircf.hyperparameters.search_space import Space
from faircf.methods import hyperparameters
from studies.engine import sampling
from studies.engine.quick_gp import QuickGPSampler
from studies.engine.sampling import Observation, suggest

_FIRST_MODELLED, _TRIALS = 8, 28  # the default study's FairCF trials, of which the first are random


def costs(params: Mapping[str, float], rng: np.random.Generator) -> list[float]:
    """Like RMSE, the attacker's AUC and Fairness@50: a stronger penalty costs accuracy and leaks less."""
    strength = np.log1p(params["beta"] * params["d1_steps"] ** 0.5)
    rmse = 0.84 + 0.01 * strength + 0.002 * np.log1p(params["gamma"])
    auc = 0.5 + 0.3 * np.exp(-2 * strength)
    parity = 0.01 / (1 + strength + np.log1p(params["gamma"]))
    return [float(cost * rng.normal(1, 0.002)) for cost in (rmse, auc, parity)]


def propose(space: Space, history: list[Observation], sampler: type[GPSampler]) -> tuple[dict, float]:
    """The next point, and the CPU seconds that it took."""
    with patch.object(sampling, "QuickGPSampler", sampler):
        began = time.process_time()
        point = suggest(space, history, objectives=3, sampler="gp", seed=0, trial=len(history))
    assert point is not None
    return point, time.process_time() - began


def main() -> None:
    space, rng = Space(hyperparameters("faircf", ["gender"])), np.random.default_rng(0)
    history: list[Observation] = []
    while len(history) < _TRIALS:
        point, _ = propose(space, history, QuickGPSampler)  # this pass also pays for the imports
        history.append(Observation(point, costs(point, rng)))
    for sampler in (QuickGPSampler, GPSampler):
        seconds = [propose(space, history[:done], sampler)[1] for done in range(_FIRST_MODELLED, _TRIALS)]
        print(f"{sampler.__name__}: {sum(seconds):.1f} CPU seconds for {len(seconds)} points")


if __name__ == "__main__":
    main()
