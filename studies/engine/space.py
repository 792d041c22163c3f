"""Where the search looks: a range or a fixed value for each of a method's knobs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from faircf.errors import InputError
from faircf.knobs import Knob

# A knob that can be switched off gets this share of its axis, below `low`, where it is 0. Unlike a
# categorical switch, that keeps the space one box, which every sampler can model.
_SHARE_OFF = 0.2


def narrowed(knob: Knob, name: str, text: str) -> Knob:
    """The knob with the range that the user wrote as VALUE or LOW:HIGH."""
    try:
        numbers = [float(part) for part in text.split(":", 1)]
    except ValueError:
        raise InputError(f"{name} must be a number or LOW:HIGH, not {text!r}.") from None
    low, high = knob.check(name, numbers[0]), knob.check(name, numbers[-1])
    if low > high:
        raise InputError(f"{name} runs from {low:g} down to {high:g}. Write LOW:HIGH.")
    if low == 0 < high and knob.log and not knob.integer:
        return replace(knob, low=min(knob.low, high / 100), high=high, switchable=True)
    return replace(knob, low=low, high=high, log=knob.log and low > 0, switchable=False)


def holds(knob: Knob, value: float) -> bool:
    return knob.low <= value <= knob.high or (knob.switchable and value == 0)


def axis(knob: Knob) -> tuple[float, float]:
    """The ends of the axis that a sampler draws from, on the knob's own scale."""
    if not knob.switchable:
        return knob.low, knob.high
    stretch = _SHARE_OFF / (1 - _SHARE_OFF)
    if knob.integer:
        return (knob.low - 1 if knob.low > 1 else 0), knob.high
    if knob.log:
        return knob.low * (knob.low / knob.high) ** stretch, knob.high
    return knob.low - (knob.high - knob.low) * stretch, knob.high


def from_axis(knob: Knob, position: float) -> float:
    if position < knob.low and knob.switchable:
        return 0 if knob.integer else 0.0
    # Three digits are finer than any knob's effect, and short enough to type into `train`.
    rounded = round(position) if knob.integer else float(f"{position:.3g}")
    return knob.check("", min(max(rounded, knob.low), knob.high))


def to_axis(knob: Knob, value: float) -> float:
    low, high = axis(knob)
    if value == 0 and knob.switchable and not knob.integer:
        return math.sqrt(low * knob.low) if knob.log else (low + knob.low) / 2
    return min(max(value, low), high)


@dataclass(frozen=True)
class Space:
    """One method's knobs, and the settings to try before the sampler takes over."""

    knobs: Mapping[str, Knob]
    starts: Sequence[Mapping[str, float]] = field(default_factory=tuple)

    @classmethod
    def within(
        cls, knobs: Mapping[str, Knob], ranges: Mapping[str, str], starts: Sequence[Mapping[str, float]] = ()
    ) -> "Space":
        """The space under the user's ranges. A start takes their fixed values, and must lie in the rest."""
        given = {name: narrowed(knobs[name], name, text) for name, text in ranges.items() if name in knobs}
        space = cls({**knobs, **given})
        fixed = {name: value for name, value in space.fixed.items() if name in given}
        inside = []
        for start in starts:
            values = {**start, **fixed}
            point = {name: knob.check(name, values.get(name, knob.default)) for name, knob in knobs.items()}
            if all(holds(knob, point[name]) for name, knob in given.items()):
                inside.append(point)
        return replace(space, starts=inside)

    def fixed_at(self, values: Mapping[str, float]) -> "Space":
        """What is left to search once some knobs have these values. They must lie within the space."""
        knobs = dict(self.knobs)
        for name, value in values.items():
            if name not in knobs:
                raise InputError(f"There is no knob {name}. There are: {', '.join(knobs) or 'none'}.")
            knob, value = knobs[name], knobs[name].check(name, value)
            if not (holds(knob, value) or any(start[name] == value for start in self.starts)):
                raise InputError(
                    f"{name} is {value:g}, and the study's range is {knob.low:g} to {knob.high:g}."
                )
            knobs[name] = replace(knob, low=value, high=value, switchable=False)
        return Space(knobs)

    @property
    def free(self) -> dict[str, Knob]:
        return {name: k for name, k in self.knobs.items() if k.low < k.high or k.switchable}

    @property
    def fixed(self) -> dict[str, float]:
        return {name: k.check(name, k.low) for name, k in self.knobs.items() if name not in self.free}
