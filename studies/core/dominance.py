"""Comparing points by their costs, where lower is better. In plain Python, so that `choose` starts sooner."""

import math
from collections.abc import Mapping, Sequence
from operator import le, lt

Cost = Sequence[float]  # by objective


def cost_of(metrics: Mapping[str, float], objectives: Mapping[str, str]) -> list[float]:
    """The point's objectives, with the sign turned on those that are maximised."""
    return [metrics[name] * (1.0 if goal == "minimize" else -1.0) for name, goal in objectives.items()]


def beats(cost: Cost, other: Cost) -> bool:
    """Whether `other` is no better in any objective, and worse in one."""
    return all(map(le, cost, other)) and any(map(lt, cost, other))


def unbeaten(costs: Sequence[Cost]) -> list[bool]:
    # In sorted order a point can be beaten only by an earlier one, and then also by one on the front.
    front: list[Cost] = []
    for cost in sorted(set(map(tuple, costs))):
        if not any(beats(other, cost) for other in reversed(front)):
            front.append(cost)
    kept = set(front)
    return [tuple(cost) in kept for cost in costs]


def spans(references: Sequence[Cost]) -> list[float]:
    """Each objective's unit: the range of the references, or their size where they agree."""
    return [max(values) - min(values) or abs(values[0]) or 1.0 for values in zip(*references, strict=True)]


def distances_to_ideal(costs: Sequence[Cost], units: Sequence[float]) -> list[float]:
    """How far each point is from the best that any of them reaches in each objective.

    The nearest point is the knee.
    """
    ideal = [min(values) for values in zip(*costs, strict=True)]
    return [
        math.hypot(*((value - best) / unit for value, best, unit in zip(cost, ideal, units, strict=True)))
        for cost in costs
    ]
