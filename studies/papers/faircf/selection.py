"""Where a row's setting is looked for, and the rule that picks it. Neither sees test ratings."""

from collections.abc import Sequence
from dataclasses import replace

from faircf import methods
from faircf.methods.registry import flat_name
from studies.core.records import COMPLETE, Record
from studies.engine.space import Space
from studies.papers.faircf.plan import Row

RMSE_ALLOWANCE = 0.02
# A handful of trials cannot cover the range of a study, so they get the part that is of use on validation.
_RANGES = {"beta": "0.05:0.5", "gamma": "0.1:5", "d1_steps": "5:12", "d2_steps": "2:5"}
# With few users the discriminator learns them by heart, and the same weights over-correct.
_FEW_USERS, _RANGES_FOR_FEW = 3000, _RANGES | {"beta": "0.01:0.2", "d1_steps": "3:10"}
_PARITY_METHODS = ("nips-non", "nips-pop")


def space(method: str, attributes: Sequence[str], n_users: int) -> Space:
    """The method's defaults, and then its ranges."""
    ranges = {} if method in _PARITY_METHODS else _RANGES_FOR_FEW if n_users < _FEW_USERS else _RANGES
    flat = {flat_name(knob, name, attributes): text for name in attributes for knob, text in ranges.items()}
    within = Space.within(methods.knobs(method, attributes), flat)
    return replace(within, starts=[methods.settle(method, attributes, {})])


def fixed_setting(row: Row, recipe: str) -> dict[str, float]:
    """The setting of a row that is not searched: Table 2's under the paper's recipe, else the defaults."""
    dataset, base, attributes, _ = row.group
    given = methods.paper_setting(row.method, dataset, base, attributes) if recipe == "paper" else {}
    if row.weight is not None:
        given |= {"beta": row.weight, "gamma": row.weight}
    return methods.settle(row.method, attributes, given)


def chosen(trials: Sequence[Record], base: Record) -> Record:
    """Of the trials within the allowance of the base's validation RMSE, the best at what the method is for.

    If none is within it, the most accurate. If all failed, the first, for its error.
    """
    complete = [trial for trial in trials if trial.state == COMPLETE]
    limit = (1 + RMSE_ALLOWANCE) * base.metrics["rmse"]
    if accurate := [trial for trial in complete if trial.metrics["rmse"] <= limit]:
        aim = "fairness_at_all" if accurate[0].method in _PARITY_METHODS else "auc"
        return min(accurate, key=lambda trial: trial.metrics[aim])
    return min(complete, key=lambda trial: trial.metrics["rmse"], default=trials[0])
