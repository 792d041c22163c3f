"""Optuna's GP sampler, with a cheaper way to maximise the acquisition function.

This goes round Optuna's public API, and earns its place: `python -m benchmarks.gp_search` measures 3 CPU
seconds for the 20 modelled points of a default study, against 52 with GPSampler as it comes. The workers wait
for each point. GPSampler has no arguments for its effort, so tests check the private names that are used
here, and that the points found are as promising as its own.
"""

from typing import Any

import numpy as np
from optuna.samplers import GPSampler

from faircf._util.arrays import Floats

_POSTERIOR_DRAWS = 16
_FIRST_POINTS = 512
_LEADERS_NEIGHBOURS, _LEADERS_STEP = 32, 0.15  # further first points, around each of the best trials
_KEPT, _NEIGHBOURS = 8, 12  # the best points so far, and the new ones around each
_FIRST_STEP, _LAST_STEP = 0.5, 0.04  # how far those lie, as a share of an axis


class QuickGPSampler(GPSampler):
    def __init__(self, *, seed: int, n_startup_trials: int) -> None:
        super().__init__(seed=seed, n_startup_trials=n_startup_trials)
        self._n_qmc_samples_ehvi = _POSTERIOR_DRAWS

    def sample_relative(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        import torch

        # Optuna keeps its tensors on the CPU with a slow Python hook on each torch call.
        # With all such hooks off, torch uses the CPU anyway.
        with torch._C.DisableTorchFunction():
            return super().sample_relative(*arguments, **options)

    def _optimize_acqf(self, acqf: Any, best_params: Floats | None) -> Floats:
        """Search at random around the best points so far, with shrinking steps, in place of gradient ascent.

        A call of the acquisition function costs far more than a further point in it, so points go in batches.
        """
        space, rng = acqf.search_space, self._rng.rng
        grids = dict(zip(space.discrete_indices, space.get_choices_of_discrete_params(), strict=True))
        points = space.sample_normalized_params(_FIRST_POINTS, rng)
        if best_params is not None:
            leaders = best_params.repeat(_LEADERS_NEIGHBOURS, axis=0)
            points = np.vstack([points, _moved(leaders, _LEADERS_STEP, grids, rng)])
        acquisition = acqf.eval_acqf_no_grad(points)
        rounds = max(5, space.dim**2 // 3)  # about what it takes to match gradients
        for step in np.geomspace(_FIRST_STEP, _LAST_STEP, rounds):
            best = np.argsort(-acquisition, kind="stable")[:_KEPT]
            near = _moved(points[best].repeat(_NEIGHBOURS, axis=0), step, grids, rng)
            points = np.vstack([points[best], near])
            acquisition = np.concatenate([acquisition[best], acqf.eval_acqf_no_grad(near)])
        return points[acquisition.argmax()]


def _moved(points: Floats, step: float, grids: dict[int, Floats], rng: np.random.RandomState) -> Floats:
    """Move each point along about half of its axes. It stays in the unit cube, and on any axis's grid."""
    moved = np.clip(points + rng.normal(0, step, points.shape), 0, 1)
    for axis, grid in grids.items():
        midpoints = (grid[:-1] + grid[1:]) / 2
        moved[:, axis] = grid[np.searchsorted(midpoints, moved[:, axis])]
    return np.where(rng.random(points.shape) < 0.5, moved, points)
