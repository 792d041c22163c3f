"""Classifiers that try to read a user's group from what a recommender exposes.

Each takes `features` (users, width), `targets` (users, groups) of one group against the rest, `train`
(folds, users) and a seed. For each fold it learns from that fold's training users alone, and it returns
every user's scores, (folds, users, groups). All folds are fitted in one call, so that they share work.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from faircf._util.arrays import Bools, Floats
from faircf.audit import interfaces
from faircf.audit.leakage.attackers.discriminants import least_squares, quadratic
from faircf.audit.leakage.attackers.kernel import kernel_svm
from faircf.audit.leakage.attackers.logistic import logistic
from faircf.audit.leakage.attackers.mlp import mlp
from faircf.audit.leakage.attackers.sparse_logistic import sparse_logistic
from faircf.audit.leakage.attackers.trees import boosted_trees

Attacker = Callable[[Any, Bools, Bools, int], Floats]
Panel = Mapping[str, Attacker]
OWN = "own_"

QUICK: Panel = {"logistic": logistic, "mlp": mlp, "trees": boosted_trees, "kernel": kernel_svm}

# Each family at further settings. The best of them counts, which no choice among them could beat.
WIDE: Panel = {
    **QUICK,
    "logistic_strong_penalty": partial(logistic, c=0.001),
    "least_squares": least_squares,
    "quadratic": quadratic,
    "mlp_wide": partial(mlp, hidden=128, epochs=30, rate=0.005, shrink=0.6),
    "trees_shallow": partial(boosted_trees, trees=150, leaves=5, rate=0.07, subsample=0.5),
    "kernel_sharp": partial(kernel_svm, sharpness=4.0, c=3.0),
}

# For the ways in that only put the main figures in context.
LIGHT: Panel = {"logistic": logistic, "logistic_strong_penalty": WIDE["logistic_strong_penalty"], "mlp": mlp}

# These fit any number of groups at the price of one.
MANY_GROUPS: Panel = {"least_squares": least_squares, "mlp": mlp}


def own_panel(attackers: Iterable[type[interfaces.Attacker]]) -> Panel:
    """The user's own, under names that no built-in attacker has, so that they only ever add to a panel."""
    return {
        OWN + interfaces.name_of(attacker): partial(interfaces.over_folds, attacker) for attacker in attackers
    }


def sparse_panel(*cs: float) -> Panel:
    return {f"logistic_c_{c:g}": partial(sparse_logistic, c=c) for c in cs}
