"""Converting hyperparameters to Optuna's parameters, and back.

A log scale cannot hold 0. So a hyperparameter that can be switched off, such as gamma, is two parameters:
`gamma>0`, true or false, and `gamma`, which a trial has only where that is true.
"""

from collections.abc import Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from faircf.hyperparameters.search_space import Space

_IS_ON = ">0"


def to_optuna(
    settings: Mapping[str, Any], spaces: Mapping[str, Space], stored: Mapping[str, BaseDistribution]
) -> tuple[dict[str, Any], dict[str, BaseDistribution]]:
    """The parameters and distributions for a trial's method and hyperparameters.

    Optuna allows a name one kind of distribution, so those `stored` by earlier trials set the kind.
    A value that its kind cannot hold is left out.
    """
    params, distributions = dict(settings), {}
    for name, value in settings.items():
        if name == "method":
            distributions[name] = stored.get(name) or CategoricalDistribution(list(spaces))
            continue
        distributions[name] = scale = _distribution(name, value, spaces, stored.get(name))
        is_switchable = any(
            name in space.hyperparameters and space.hyperparameters[name].switchable
            for space in spaces.values()
        )
        if getattr(scale, "log", False) and (is_switchable or value == 0):
            params[name + _IS_ON] = value > 0
            distributions[name + _IS_ON] = stored.get(name + _IS_ON) or CategoricalDistribution([False, True])
    held = [name for name, value in params.items() if _holds(distributions[name], value)]
    return {name: params[name] for name in held}, {name: distributions[name] for name in held}


def from_optuna(params: Mapping[str, Any]) -> dict[str, Any]:
    """The method and hyperparameters that these parameters stand for."""
    settings = dict(params)
    for switch, is_on in params.items():
        name = switch.removesuffix(_IS_ON)
        if name != switch and (name in params or not is_on):
            del settings[switch]
            settings.setdefault(name, 0)
    return settings


def widened(name: str, stored: BaseDistribution, spaces: Mapping[str, Space]) -> BaseDistribution:
    """An earlier trial's distribution, with the methods or the range that the study has gained since."""
    if isinstance(stored, FloatDistribution | IntDistribution):
        return _distribution(name, stored.low, spaces, stored)
    if name == "method" and isinstance(stored, CategoricalDistribution):
        # A value is stored as its position, so new choices go last.
        return CategoricalDistribution(list(dict.fromkeys([*stored.choices, *spaces])))
    return stored


def _distribution(
    name: str, value: float, spaces: Mapping[str, Space], stored: BaseDistribution | None
) -> BaseDistribution:
    """One distribution that covers this hyperparameter in every method and starting point.

    Optuna's importances leave out a parameter whose range varies between trials.
    """
    having = [space for space in spaces.values() if name in space.hyperparameters]
    declared = [space.hyperparameters[name] for space in having]
    values = [value, *(start[name] for space in having for start in space.starts)]
    for each in declared:
        values += [each.low, each.high]
        if each.switchable:
            values.append(0)
    if isinstance(stored, FloatDistribution | IntDistribution):
        is_integer, is_log = isinstance(stored, IntDistribution), stored.log
        values += [stored.low, stored.high]
    elif stored is not None:
        return stored
    else:
        is_integer = bool(declared) and all(each.integer for each in declared)
        is_log = bool(declared) and all(each.log and each.low > 0 for each in declared)
    if is_log:
        values = [each for each in values if each > 0]
    low, high = min(values), max(values)
    if is_integer:
        lowest_allowed = 1 if is_log else 0
        return IntDistribution(max(int(low), lowest_allowed), int(high), is_log)
    return FloatDistribution(low, high, is_log)


def _holds(distribution: BaseDistribution, value: Any) -> bool:
    if isinstance(distribution, FloatDistribution | IntDistribution):
        fits = isinstance(distribution, FloatDistribution) or value == int(value)
        return fits and distribution.low <= value <= distribution.high
    return isinstance(distribution, CategoricalDistribution) and value in distribution.choices
