"""The built-in attackers, and the panels in which they attack together."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from faircf._util.arrays import Bools, Floats
from faircf.audit.interfaces import Attacker, name_of
from faircf.audit.leakage.attackers.discriminants import least_squares, quadratic
from faircf.audit.leakage.attackers.kernel import kernel_svm
from faircf.audit.leakage.attackers.logistic import logistic, sparse_logistic
from faircf.audit.leakage.attackers.mlp import mlp
from faircf.audit.leakage.attackers.paper import paper_mlp
from faircf.audit.leakage.attackers.trees import boosted_trees

Panel = Mapping[str, Attacker]
PLUGIN_PREFIX = "own_"


class BuiltIn(Attacker):
    """An attacker whose function fits all folds and groups in one call, so that they share work."""

    def __init__(self, fit: Callable[..., Floats], **hyperparameters: float) -> None:
        self._fit, self._hyperparameters = fit, hyperparameters

    def scores_by_fold(self, features: Any, targets: Bools, train: Bools, seed: int) -> Floats:
        return self._fit(features, targets, train, seed, **self._hyperparameters)

    def scores(self, known: Any, members: Bools, everyone: Any, seed: int) -> Floats:
        stack = sparse.vstack if sparse.issparse(known) else np.vstack
        is_known = np.arange(len(members) + everyone.shape[0]) < len(members)
        targets = np.pad(members, (0, everyone.shape[0]))[:, None]
        return self.scores_by_fold(stack([known, everyone]), targets, is_known[None], seed)[0, ~is_known, 0]


QUICK: Panel = {
    "logistic": BuiltIn(logistic),
    "mlp": BuiltIn(mlp),
    "trees": BuiltIn(boosted_trees),
    "kernel": BuiltIn(kernel_svm),
}

# Each family at further settings. The best of them counts, which no choice among them could beat.
WIDE: Panel = {
    **QUICK,
    "logistic_strong_penalty": BuiltIn(logistic, c=0.001),
    "least_squares": BuiltIn(least_squares),
    "quadratic": BuiltIn(quadratic),
    "mlp_wide": BuiltIn(mlp, hidden=128, epochs=30, rate=0.005, shrink=0.6),
    "trees_shallow": BuiltIn(boosted_trees, trees=150, leaves=5, rate=0.07, subsample=0.5),
    "kernel_sharp": BuiltIn(kernel_svm, sharpness=4.0, c=3.0),
}

# For the attack surfaces that only put the main ones in context.
LIGHT: Panel = {name: WIDE[name] for name in ("logistic", "logistic_strong_penalty", "mlp")}

# These fit any number of groups at the price of one.
MANY_GROUPS: Panel = {name: WIDE[name] for name in ("least_squares", "mlp")}

PAPER: Panel = {"paper_mlp": BuiltIn(paper_mlp)}


def plugin_panel(attackers: Iterable[type[Attacker]]) -> Panel:
    """The user's attackers, under names that no built-in one has, so that they only ever add to a panel."""
    return {PLUGIN_PREFIX + name_of(attacker): attacker() for attacker in attackers}


def sparse_panel(*cs: float) -> Panel:
    """Logistic regression on sparse features, at each of these inverse penalties."""
    return {f"logistic_c_{c:g}": BuiltIn(sparse_logistic, c=c) for c in cs}
