"""A method's settings: each is a dataclass field that also states where the search looks."""

import math
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from faircf.errors import InputError

_LARGEST_COUNT = 10_000


@dataclass(frozen=True)
class Hyperparameter:
    """One numeric setting. `low` and `high` bound the default search, not the values allowed."""

    default: float
    low: float
    high: float
    log: bool = True
    integer: bool = False
    switchable: bool = False  # the search also tries 0, which no log scale holds

    def check(self, name: str, value: float) -> float:
        """The value as the method wants it, or an InputError that says why it cannot be used."""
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
    """Declare a field of a method's dataclass that a study searches.

    Args:
        default: Its value unless one is given. An int makes the knob a whole number.
        low: The lower end of the default search.
        high: The upper end.
        log: Search on a log scale.
        switchable: Also try 0, which no log scale holds.

    Returns:
        A dataclass field.
    """
    described = Hyperparameter(default, low, high, log, isinstance(default, int), switchable)
    return field(default=default, metadata={"knob": described})


def fixed(default: float) -> Any:
    """Declare a field that the search leaves alone unless the user gives it a range.

    Args:
        default: Its value unless one is given.

    Returns:
        A dataclass field.
    """
    return knob(default, default, default, log=False)


def declared_hyperparameters(method: type) -> dict[str, Hyperparameter]:
    return {f.name: f.metadata["knob"] for f in fields(method) if "knob" in f.metadata}
