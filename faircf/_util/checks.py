"""Checks that the dataclasses of settings share. A message names the field as its flag."""

from faircf.errors import InputError


def flag_of(argument: str) -> str:
    return f"--{argument.replace('_', '-')}"


def check_at_least(settings: object, **least: int) -> None:
    """Check that each named field is at least its bound, or is None."""
    for name, bound in least.items():
        if (value := getattr(settings, name)) is not None and value < bound:
            raise InputError(f"{flag_of(name)} must be at least {bound}, not {value}.")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**31:
        raise InputError(f"--seed must be from 0 to {2**31 - 1}, not {seed}.")


def names_in(text: str | None) -> list[str]:
    """Split a comma-separated list of names, without blanks or repeats."""
    return list(dict.fromkeys(name.strip() for name in (text or "").split(",") if name.strip()))
