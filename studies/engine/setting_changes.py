"""Which settings may change when a study is resumed: only those that widen its search space."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from studies.core.records import Manifest
from studies.engine.problem import Problem

# Keys of a manifest's settings.
METHODS = "methods"
RANGE = "range_"  # followed by a hyperparameter's name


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
    before = {"command": began.kind, **began.settings}
    now = {"command": problem.manifest.kind, **problem.manifest.settings}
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
    hyperparameter = name.removeprefix(RANGE)
    searched = _ends(was) if was else _declared_ends(hyperparameter, before.get(METHODS, []), problem)
    ends = [*_ends(now), *searched]
    if (min(ends), max(ends)) == _ends(now):
        return Change(name, was, now, True)
    return Change(name, was, now, False, f" (a range can only widen, as to {min(ends):g}:{max(ends):g})")


def _ends(text: str) -> tuple[float, ...]:
    numbers = [float(part) for part in text.split(":")]
    return numbers[0], numbers[-1]


def _declared_ends(name: str, methods: list[str], problem: Problem) -> tuple[float, ...]:
    """The ends of this hyperparameter's default range in each of these methods that has it."""
    ends: list[float] = []
    for method in methods:
        space = problem.spaces.get(method)
        if space is not None and name in space.declared:
            declared = space.declared[name]
            ends += [0 if declared.switchable else declared.low, declared.high]
    return tuple(ends)


def _shown(value: object) -> str:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return "not set" if value in (None, "") else str(value)
