"""Which settings a study may change as it goes on: those that only add places to look."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from studies.core.records import Manifest
from studies.engine.problem import Problem

METHODS, RANGE = "methods", "range_"  # among a manifest's settings; a knob's name follows the second


class Change(NamedTuple):
    setting: str
    before: Any
    now: Any
    widens: bool
    advice: str = ""

    def __str__(self) -> str:
        if self.setting == "data_fingerprint":
            return "the data or its split is not the same"
        if self.setting.startswith(RANGE):
            before, now = (value or "the default" for value in (self.before, self.now))
            return (
                f"the range of {self.setting.removeprefix(RANGE)} was {before} and is now {now}{self.advice}"
            )
        return f"{self.setting} was {_shown(self.before)} and is now {_shown(self.now)}{self.advice}"


def changes(began: Manifest, problem: Problem) -> list[Change]:
    """Every setting in which the problem differs from the stored study."""
    before, now = ({"command": each.kind, **each.settings} for each in (began, problem.manifest))
    now = json.loads(json.dumps(now))  # as it would be stored, with lists for tuples
    changed = [name for name in {**before, **now} if before.get(name) != now.get(name)]
    changed = [name for name in changed if name in before or name not in problem.late_settings]
    return [_judged(name, before, now.get(name), problem) for name in changed]


def _judged(name: str, before: Mapping[str, Any], now: Any, problem: Problem) -> Change:
    was = before.get(name)
    if name == METHODS and was and now:
        widens = set(was) <= set(now)
        return Change(name, was, now, widens, "" if widens else " (methods can only be added)")
    if not (name.startswith(RANGE) and now):
        return Change(name, was, now, False)
    knob = name.removeprefix(RANGE)
    searched = _ends(was) if was else _declared_ends(knob, before.get(METHODS, []), problem)
    ends = [*_ends(now), *searched]
    if (min(ends), max(ends)) == _ends(now):
        return Change(name, was, now, True)
    return Change(name, was, now, False, f" (a range can only widen, as to {min(ends):g}:{max(ends):g})")


def _ends(text: str) -> tuple[float, ...]:
    numbers = [float(part) for part in text.split(":")]
    return numbers[0], numbers[-1]


def _declared_ends(name: str, methods: list[str], problem: Problem) -> tuple[float, ...]:
    """Where these methods search a knob that the user leaves alone. Empty if none of them has it."""
    declared = [problem.spaces[method].declared for method in methods if method in problem.spaces]
    knobs = [each[name] for each in declared if name in each]
    return tuple(end for knob in knobs for end in (0 if knob.switchable else knob.low, knob.high))


def _shown(value: object) -> str:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return "not set" if value in (None, "") else str(value)
