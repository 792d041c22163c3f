"""Declaring a hyperparameter: a field of a method's dataclass, with its default and its search range."""

import math
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from faircf.errors import InputError

_LARGEST_COUNT = 10_000


@dataclass(frozen=True)
class Hyperparameter:
    """A numeric hyperparameter. `low` and `high` bound the default search, not the values allowed."""

    default: float
    low: float
    high: float
    log: bool = True
    integer: bool = False
    switchable: bool = False  # the search also tries 0, which no log scale holds

    def check(self, name: str, value: float) -> float:
        """Return the value as an int or a float, or raise an InputError that says why it cannot be used."""
        if not isinstance(value, Real):
            raise InputError(f"{name} must be a number, not {value!r}.")
        if not math.isfinite(value) or value < 0:
            raise InputError(f"{name} must be a finite number of 0 or more, not {value}.")
        if self.integer and value != int(value):
            raise InputError(f"{name} must be a whole number, not {value}.")
        if self.integer and value > _LARGEST_COUNT:
            raise InputError(f"{name} must be at most {_LARGEST_COUNT:,}, not {value:,.0f}.")
        return int(value) if self.integer else float(value)


def knob(default: float, low: float, high: float, *, log: bool = True, switchable: bool = False) -> Any:
    """Declare a hyperparameter that a study searches, as a field of a method's dataclass.

    Args:
        default: Its value unless one is given. An int makes the hyperparameter a whole number.
        low: The lower end of the default search.
        high: The upper end.
        log: Search on a log scale.
        switchable: Also try 0, which no log scale holds.

    Returns:
        A dataclass field.
    """
    described = Hyperparameter(default, low, high, log, isinstance(default, int), switchable)
    return field(default=default, metadata={"hyperparameter": described})


def fixed(default: float) -> Any:
    """Declare a hyperparameter that the search leaves alone unless the user gives it a range.

    Args:
        default: Its value unless one is given.

    Returns:
        A dataclass field.
    """
    return knob(default, default, default, log=False)


def declared_hyperparameters(method: type) -> dict[str, Hyperparameter]:
    return {f.name: f.metadata["hyperparameter"] for f in fields(method) if "hyperparameter" in f.metadata}
