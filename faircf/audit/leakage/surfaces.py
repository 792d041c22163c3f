"""The ways in: what an attacker might get hold of, and how each is attacked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from faircf._util.arrays import Bools, Floats
from faircf.audit.interfaces import Attacker
from faircf.audit.leakage.attack import Attack, attack
from faircf.audit.leakage.attackers.panels import LIGHT, QUICK, WIDE, own_panel, sparse_panel
from faircf.audit.leakage.attackers.paper import paper_mlp
from faircf.audit.leakage.folds import Folds, few_labels, halves, stratified_folds, with_teachers
from faircf.data.types import UNLABELLED, Attribute
from faircf.metrics.parity import membership

_MIN_RATERS = 5
_COMPONENTS = 48
Own = Sequence[type[Attacker]]  # the user's attackers, which join each panel


def on_vectors(vectors: Floats, folds: Folds, seed: int, full: bool, own: Own = ()) -> Attack:
    return attack(vectors, folds, {**(WIDE if full else QUICK), **own_panel(own)}, seed)


def on_lists(lists: sparse.csr_array, folds: Folds, seed: int, full: bool, own: Own = ()) -> Attack:
    """`lists` is (users, items), 1 where the item is in the user's top 50. No score is seen."""
    readers = own_panel(attacker for attacker in own if attacker.reads_lists)
    if not full:
        return attack(lists, folds, {**sparse_panel(0.01, 0.1), **readers}, seed)
    panel = {f"{name}_on_components": QUICK[name] for name in ("mlp", "trees")}
    linear = attack(lists, folds, {**sparse_panel(0.001, 0.01, 0.1, 1), **readers}, seed)
    return linear.joined(attack(_components(lists, seed), folds, panel, seed))


def on_hidden(
    vectors: Floats, attribute: Attribute, hidden: Bools, seed: int, full: bool, own: Own = ()
) -> Attack:
    """Attackers trained among the hidden users, and attackers trained on the labelled ones.

    A search is scored on one half of the hidden users and never sees the other half's labels. The full
    audit is scored on that other half, and its attackers learn from the search's half too.
    """
    search, confirmation = halves(attribute, hidden)
    panel = {**(WIDE if full else QUICK), **own_panel(own)}
    folds = stratified_folds(confirmation if full else search, seed)
    among = with_teachers(folds, search, seed) if full else folds
    inside = attack(vectors, among, panel, seed)

    everyone = np.ones((1, len(folds.users)), bool)
    across = with_teachers(replace(folds, train=~everyone, test=everyone), attribute.without(hidden), seed)
    scores = {}
    for name, learnt in attack(vectors, across, panel, seed).scores.items():
        scores[f"{name}_on_labelled"] = np.zeros_like(inside.scores[name])
        scores[f"{name}_on_labelled"][:, : len(folds.users)] = learnt[:, : len(folds.users)]
    return inside.joined(Attack(among, scores, frozenset(scores)))


def on_few_labels(vectors: Floats, folds: Folds, parts: int, seed: int, own: Own = ()) -> Attack:
    return attack(vectors, few_labels(folds, parts, seed), {**LIGHT, **own_panel(own)}, seed)


def on_rated_items(
    seen: sparse.csr_array, item_vectors: Floats, folds: Folds, seed: int, own: Own = ()
) -> Attack:
    """A user as the mean vector of the items they rated: the paper's argument for filtering items."""
    means = seen @ item_vectors / np.maximum(np.diff(seen.indptr), 1)[:, None]
    return attack(means, folds, {**LIGHT, **own_panel(own)}, seed)


def on_items(
    seen: sparse.csr_array, item_vectors: Floats, attribute: Attribute, seed: int, own: Own = ()
) -> Attack:
    """Items labelled with the group that is most over-represented among their training raters."""
    members = membership(attribute.codes)
    raters = seen.T @ members
    leaning = (raters / raters.sum(axis=0).clip(1)).argmax(axis=1)
    groups = np.unique(attribute.codes[attribute.labelled])
    labels = replace(
        attribute, codes=np.where(raters.sum(axis=1) >= _MIN_RATERS, groups[leaning], UNLABELLED)
    )
    return attack(item_vectors, stratified_folds(labels, seed), {**LIGHT, **own_panel(own)}, seed)


def on_histories(seen: sparse.csr_array, folds: Folds, seed: int) -> Attack:
    """Which items each user rated in training, with rows scaled to length 1. It involves no model."""
    lengths = np.sqrt(np.maximum(np.diff(seen.indptr), 1)).astype(np.float32)
    return attack(sparse.csr_array(sparse.diags_array(1 / lengths) @ seen), folds, sparse_panel(1, 10), seed)


def as_in_paper(user_factors: Floats, folds: Folds, seed: int) -> Attack:
    """One 80/20 split, on vectors that are not standardised and lack the bias."""
    folds = replace(folds, train=folds.train[:1], test=folds.test[:1])
    return Attack(
        folds, {"paper_mlp": paper_mlp(user_factors[folds.users], folds.targets, folds.train, seed)}
    )


def _components(lists: sparse.csr_array, seed: int) -> Floats:
    """(users, components) along which the lists vary most."""
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(lists, min(_COMPONENTS, *lists.shape), n_iter=3, random_state=seed % 2**32)[0]
