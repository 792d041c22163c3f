"""A method's search space: a range or a fixed value for each of its hyperparameters."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from faircf.errors import InputError
from faircf.hyperparameters.declaration import Hyperparameter


def narrowed(hyperparameter: Hyperparameter, name: str, text: str) -> Hyperparameter:
    """Give the hyperparameter the range that the user wrote as VALUE or LOW:HIGH."""
    try:
        numbers = [float(part) for part in text.split(":", 1)]
    except ValueError:
        raise InputError(f"{name} must be a number or LOW:HIGH, not {text!r}.") from None
    low, high = hyperparameter.check(name, numbers[0]), hyperparameter.check(name, numbers[-1])
    if low > high:
        raise InputError(f"{name} runs from {low:g} down to {high:g}. Write LOW:HIGH.")
    if low == 0 < high and hyperparameter.log and not hyperparameter.integer:  # a log scale cannot reach 0
        return replace(hyperparameter, low=min(hyperparameter.low, high / 100), high=high, switchable=True)
    return replace(hyperparameter, low=low, high=high, log=hyperparameter.log and low > 0, switchable=False)


def holds(hyperparameter: Hyperparameter, value: float) -> bool:
    return hyperparameter.low <= value <= hyperparameter.high or (hyperparameter.switchable and value == 0)


@dataclass(frozen=True)
class Space:
    """One method's hyperparameters, and the settings to try before the sampler takes over."""

    hyperparameters: Mapping[str, Hyperparameter]
    starts: Sequence[Mapping[str, float]] = field(default_factory=tuple)
    declared: Mapping[str, Hyperparameter] = field(default_factory=dict)  # without the user's ranges

    @classmethod
    def within(
        cls,
        declared: Mapping[str, Hyperparameter],
        ranges: Mapping[str, str],
        starts: Sequence[Mapping[str, float]] = (),
    ) -> "Space":
        """Apply the user's ranges. Starts take the fixed values, and are dropped if outside a range."""
        given = {
            name: narrowed(declared[name], name, text) for name, text in ranges.items() if name in declared
        }
        space = cls({**declared, **given}, declared=declared)
        fixed = {name: value for name, value in space.fixed.items() if name in given}
        inside = []
        for start in starts:
            values = {**start, **fixed}
            point = {name: one.check(name, values.get(name, one.default)) for name, one in declared.items()}
            if all(holds(one, point[name]) for name, one in given.items()):
                inside.append(point)
        return replace(space, starts=inside)

    def fixed_at(self, values: Mapping[str, float]) -> "Space":
        """Fix some hyperparameters at values within the space, and return what is left to search."""
        hyperparameters = dict(self.hyperparameters)
        for name, value in values.items():
            if name not in hyperparameters:
                known = ", ".join(hyperparameters) or "none"
                raise InputError(f"There is no hyperparameter {name}. There are: {known}.")
            hyperparameter = hyperparameters[name]
            value = hyperparameter.check(name, value)
            if not (holds(hyperparameter, value) or any(start[name] == value for start in self.starts)):
                low, high = hyperparameter.low, hyperparameter.high
                raise InputError(f"{name} is {value:g}, and the study's range is {low:g} to {high:g}.")
            hyperparameters[name] = replace(hyperparameter, low=value, high=value, switchable=False)
        return Space(hyperparameters)

    @property
    def free(self) -> dict[str, Hyperparameter]:
        return {name: k for name, k in self.hyperparameters.items() if k.low < k.high or k.switchable}

    @property
    def fixed(self) -> dict[str, float]:
        return {
            name: k.check(name, k.low) for name, k in self.hyperparameters.items() if name not in self.free
        }


def with_set(flagged: Mapping[str, str], settings: Sequence[str], own_flags: Sequence[str]) -> dict[str, str]:
    """Add the ranges from --set to those from the hyperparameters' own flags, such as --beta."""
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
    known = dict.fromkeys(name for space in spaces.values() for name in space.hyperparameters)
    if unknown := [name for name in given if name not in known]:
        methods, listed = ",".join(spaces), ", ".join(known) or "none"
        raise InputError(f"{methods} has no hyperparameter {unknown[0]}. There are: {listed}.")
