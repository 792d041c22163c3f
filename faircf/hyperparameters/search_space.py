"""Where the search looks: a range or a fixed value for each of a method's knobs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from faircf.errors import InputError
from faircf.hyperparameters.declaration import Hyperparameter


def narrowed(knob: Hyperparameter, name: str, text: str) -> Hyperparameter:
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


def holds(knob: Hyperparameter, value: float) -> bool:
    return knob.low <= value <= knob.high or (knob.switchable and value == 0)


@dataclass(frozen=True)
class Space:
    """One method's knobs, and the settings to try before the sampler takes over."""

    hyperparameters: Mapping[str, Hyperparameter]
    starts: Sequence[Mapping[str, float]] = field(default_factory=tuple)
    declared: Mapping[str, Hyperparameter] = field(
        default_factory=dict
    )  # the knobs without the user's ranges

    @classmethod
    def within(
        cls,
        knobs: Mapping[str, Hyperparameter],
        ranges: Mapping[str, str],
        starts: Sequence[Mapping[str, float]] = (),
    ) -> "Space":
        """The space under the user's ranges. A start takes their fixed values, and must lie in the rest."""
        given = {name: narrowed(knobs[name], name, text) for name, text in ranges.items() if name in knobs}
        space = cls({**knobs, **given}, declared=knobs)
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
        knobs = dict(self.hyperparameters)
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
    def free(self) -> dict[str, Hyperparameter]:
        return {name: k for name, k in self.hyperparameters.items() if k.low < k.high or k.switchable}

    @property
    def fixed(self) -> dict[str, float]:
        return {
            name: k.check(name, k.low) for name, k in self.hyperparameters.items() if name not in self.free
        }


def with_set(flagged: Mapping[str, str], settings: Sequence[str], own_flags: Sequence[str]) -> dict[str, str]:
    """The ranges from the knobs' own flags, and those from --set."""
    given = dict(flagged)
    for setting in settings:
        name, equals, text = setting.partition("=")
        name = name.strip().replace("-", "_")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE or NAME=LOW:HIGH, not {setting!r}.")
        if name in own_flags and name in given:
            raise InputError(f"{name} is given twice.")
        given[name] = text
    return given


def check_names(spaces: Mapping[str, Space], given: Collection[str]) -> None:
    known = dict.fromkeys(knob for space in spaces.values() for knob in space.hyperparameters)
    if unknown := [knob for knob in given if knob not in known]:
        raise InputError(
            f"{','.join(spaces)} has no knob {unknown[0]}. There are: {', '.join(known) or 'none'}."
        )
