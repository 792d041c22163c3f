"""The geometry of a front. Points are rows of `costs`, (points, objectives), where lower is better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faircf._util.arrays import Bools, Floats
from studies.core.dominance import cost_of, spans, unbeaten

_MARGIN = 0.1
_LEVELLED_OFF = 0.01
_FEWEST_TO_JUDGE = 12


def costs_of(metrics: Sequence[Mapping[str, float]], objectives: Mapping[str, str]) -> Floats:
    """The objectives of each point, with the sign turned on those that are maximised."""
    costs = np.array([cost_of(point, objectives) for point in metrics], dtype=np.float64)
    return costs.reshape(len(metrics), len(objectives))


def undominated(costs: Floats) -> Bools:
    return np.array(unbeaten(costs.tolist()), dtype=bool)


def attained(fronts: Sequence[Floats], count: int) -> Floats:
    """The corners of what at least `count` of these two-objective fronts reach, by rising first cost.

    This is known as an empirical attainment surface.
    """
    corners: list[tuple[float, float]] = []
    for bound in np.unique(np.concatenate([front[:, 0] for front in fronts])):
        reached = sorted(front[front[:, 0] <= bound, 1].min(initial=np.inf) for front in fronts)[count - 1]
        if reached < (corners[-1][1] if corners else np.inf):
            corners.append((bound, reached))
    return np.array(corners).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Scale:
    """Makes objectives comparable: 0 is the better of the two references, and 1 the worse.

    It does not depend on the trials, so all methods, samplers and seeds are measured alike.
    """

    best: Floats  # (objectives,)
    span: Floats  # (objectives,)

    @classmethod
    def between(cls, references: Floats) -> "Scale":
        return cls(references.min(axis=0), np.array(spans(references.tolist()), dtype=np.float64))

    @property
    def reference_point(self) -> Floats:
        """A tenth of the span past the worse reference, so that matching it still counts for something."""
        return self.best + (1 + _MARGIN) * self.span

    def hypervolume(self, costs: Floats) -> float:
        """The volume that the points dominate. One point as good as the better reference in all has 1."""
        import moocore

        if not len(costs):
            return 0.0
        unit = (costs - self.best) / (self.span * (1 + _MARGIN))
        return float(moocore.hypervolume(unit, ref=np.ones(len(self.best))))


def more_trials(volumes: list[float]) -> str:
    """Whether the hypervolume, after each trial, was still growing at the end."""
    if len(volumes) < _FEWEST_TO_JUDGE:
        return f"With only {len(volumes)} trials it is too early to tell. Run more."
    if not volumes[-1]:
        return "No trial has yet come within the references' range. Run more, or change the ranges searched."
    last = len(volumes) // 3
    gain = 1 - volumes[-last - 1] / volumes[-1]
    told = f"The last {last} trials added {100 * gain:.1f} % of the hypervolume."
    return f"Probably not. {told}" if gain < _LEVELLED_OFF else f"They may well. {told}"
