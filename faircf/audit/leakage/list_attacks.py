"""The attacks on ranked lists. No score is seen."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import sparse

from faircf._util.arrays import Floats
from faircf.audit.interfaces import Attacker
from faircf.audit.leakage.attack import Attack, attack
from faircf.audit.leakage.attackers.panels import QUICK, Panel, plugin_panel, sparse_panel
from faircf.audit.leakage.folds import Folds
from faircf.ranking.top_k import Lists

_COMPONENTS = 48
_PLUGIN_LENGTH = 50
_COMMON_PER_PLACE, _FEWEST_COMMON = 3, 50
# Each view of a served list: its length, whether the order is seen, and the attackers that are not linear.
# Those named `on_items` see which common items are listed, and the others the lists' main components. The
# re-ranker fits nothing at 5, 27 or 60 places, and nothing that weighs places.
_VIEWS = (
    (5, False, ()),
    (10, False, ("kernel_on_items",)),
    (27, False, ("trees",)),
    (50, False, ("mlp",)),
    (60, False, ("kernel",)),
    (100, False, ("kernel_on_items",)),
    (100, True, ("trees", "mlp")),
)


def on_served_lists(
    lists: Lists, n_items: int, folds: Folds, seed: int, plugins: Sequence[type[Attacker]]
) -> Attack:
    """Attack the lists at several lengths and in order, with linear and non-linear attackers."""
    attacks = []
    for length, in_order, non_linear in _VIEWS:
        first = lists.first(length)
        shown = first.by_place(n_items) if in_order else first.matrix(n_items)
        view = f"top_{length}_in_order" if in_order else f"top_{length}"
        readers = _list_readers(plugins) if length == _PLUGIN_LENGTH else {}
        linear = sparse_panel(0.03, 1) if in_order or length <= 10 else sparse_panel(0.005, 0.1)
        attacks.append(attack(shown, folds, {**_named(linear, view), **readers}, seed))
        if panel := {f"{name}_on_components": QUICK[name] for name in non_linear if name in QUICK}:
            attacks.append(attack(_components(shown, seed), folds, _named(panel, view), seed))
        if "kernel_on_items" in non_linear:
            panel = _named({"kernel_on_items": QUICK["kernel"]}, view)
            attacks.append(attack(_common_items(shown, length), folds, panel, seed, standardised=False))
    return reduce(Attack.joined, attacks)


def on_top_50(
    lists: Lists, n_items: int, folds: Folds, seed: int, plugins: Sequence[type[Attacker]]
) -> Attack:
    """The cheap attack that every trial of a search gets: linear, on one unordered length."""
    return attack(lists.matrix(n_items), folds, {**sparse_panel(0.01, 0.1), **_list_readers(plugins)}, seed)


def _list_readers(plugins: Sequence[type[Attacker]]) -> Panel:
    return plugin_panel(attacker for attacker in plugins if attacker.reads_lists)


def _named(panel: Panel, view: str) -> dict[str, Attacker]:
    return {f"{name}_{view}": attacker for name, attacker in panel.items()}


def _components(shown: sparse.csr_array, seed: int) -> Floats:
    """Each user's place, (users, components), along the directions in which the lists vary most."""
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(shown, min(_COMPONENTS, *shown.shape), n_iter=3, random_state=seed % 2**32)[0]


def _common_items(shown: sparse.csr_array, length: int) -> Floats:
    """The columns of the most listed items, centred and scaled together, as an RBF kernel would have them."""
    common = np.argsort(-shown.sum(axis=0), kind="stable")[: _COMMON_PER_PLACE * length + _FEWEST_COMMON]
    columns = shown[:, common].toarray()
    columns -= columns.mean(axis=0)
    return columns / (columns.std() or np.float32(1))
