"""Mapping a hyperparameter's values to and from the one interval that a sampler draws from."""

import math

from faircf.hyperparameters.declaration import Hyperparameter

# A hyperparameter that can be switched off gets this share of its axis, below `low`, where it is 0.
# Unlike a categorical switch, that keeps the space one box, which every sampler can model.
_SHARE_OFF = 0.2


def axis_ends(hyperparameter: Hyperparameter) -> tuple[float, float]:
    """Return the ends of the sampler's axis, on the hyperparameter's own scale."""
    low, high = hyperparameter.low, hyperparameter.high
    if not hyperparameter.switchable:
        return low, high
    if hyperparameter.integer:
        return (low - 1 if low > 1 else 0), high
    stretch = _SHARE_OFF / (1 - _SHARE_OFF)
    if hyperparameter.log:
        return low * (low / high) ** stretch, high
    return low - (high - low) * stretch, high


def from_axis(hyperparameter: Hyperparameter, position: float) -> float:
    if position < hyperparameter.low and hyperparameter.switchable:
        return 0 if hyperparameter.integer else 0.0
    # Three digits are finer than any effect on training, and short enough to type into `train`.
    rounded = round(position) if hyperparameter.integer else float(f"{position:.3g}")
    return hyperparameter.check("", min(max(rounded, hyperparameter.low), hyperparameter.high))


def to_axis(hyperparameter: Hyperparameter, value: float) -> float:
    low, high = axis_ends(hyperparameter)
    if value == 0 and hyperparameter.switchable and not hyperparameter.integer:
        return math.sqrt(low * hyperparameter.low) if hyperparameter.log else (low + hyperparameter.low) / 2
    return min(max(value, low), high)
