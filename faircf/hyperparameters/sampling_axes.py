"""A knob as an axis that a sampler draws from, and the value that a place on it stands for."""

import math

from faircf.hyperparameters.declaration import Hyperparameter

# A knob that can be switched off gets this share of its axis, below `low`, where it is 0. Unlike a
# categorical switch, that keeps the space one box, which every sampler can model.
_SHARE_OFF = 0.2


def axis_ends(knob: Hyperparameter) -> tuple[float, float]:
    """The ends of the axis that a sampler draws from, on the knob's own scale."""
    if not knob.switchable:
        return knob.low, knob.high
    stretch = _SHARE_OFF / (1 - _SHARE_OFF)
    if knob.integer:
        return (knob.low - 1 if knob.low > 1 else 0), knob.high
    if knob.log:
        return knob.low * (knob.low / knob.high) ** stretch, knob.high
    return knob.low - (knob.high - knob.low) * stretch, knob.high


def from_axis(knob: Hyperparameter, position: float) -> float:
    if position < knob.low and knob.switchable:
        return 0 if knob.integer else 0.0
    # Three digits are finer than any knob's effect, and short enough to type into `train`.
    rounded = round(position) if knob.integer else float(f"{position:.3g}")
    return knob.check("", min(max(rounded, knob.low), knob.high))


def to_axis(knob: Hyperparameter, value: float) -> float:
    low, high = axis_ends(knob)
    if value == 0 and knob.switchable and not knob.integer:
        return math.sqrt(low * knob.low) if knob.log else (low + knob.low) / 2
    return min(max(value, low), high)
