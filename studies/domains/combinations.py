"""Flags that take a list, such as --seed 0,1,2, and the study that each combination stands for."""

from collections.abc import Collection, Mapping
from itertools import product
from typing import Any

from faircf._util.checks import flag_of, names_in
from faircf.errors import InputError
from studies.core.naming import slug

_SEED = "seed"


def combinations(flags: Mapping[str, Any], several: Collection[str]) -> list[dict[str, Any]]:
    """The flags of each study. A --name is followed by the values that vary, as in NAME-pmf-seed-1."""
    lists = {flag: _values(flag, flags[flag]) for flag in several if flag in flags}
    each = [{**flags, **dict(zip(lists, values, strict=True))} for values in product(*lists.values())]
    if name := flags.get("name"):
        varied = [flag for flag, values in lists.items() if len(values) > 1]
        for one in each:
            parts = [f"seed-{one[flag]}" if flag == _SEED else slug(one[flag]) for flag in varied]
            one["name"] = "-".join([name, *parts])
    return each


def _values(flag: str, given: object) -> list[Any]:
    if not (values := names_in(None if given is None else str(given))):
        raise InputError(f"{flag_of(flag)} is empty.")
    if flag != _SEED:
        return values
    try:
        return list(dict.fromkeys(map(int, values)))
    except ValueError:
        raise InputError(f"--seed takes a whole number, or several as 0,1,2, not {given!r}.") from None
