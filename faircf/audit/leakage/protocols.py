"""How an attack surface is attacked: which attackers are trained, on whom, and on whom they are scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from faircf._util.arrays import Bools, Floats
from faircf.audit.interfaces import Attacker
from faircf.audit.leakage.attack import Attack, attack
from faircf.audit.leakage.attackers.panels import LIGHT, PAPER, QUICK, WIDE, Panel, plugin_panel, sparse_panel
from faircf.audit.leakage.folds import Folds, few_labels, halves, stratified_folds, with_training_users
from faircf.data.types import UNLABELLED, Attribute
from faircf.metrics.outputs import AuditInputs
from faircf.metrics.parity import membership
from faircf.metrics.surfaces import Surface

_MIN_RATERS = 5
_COMPONENTS = 48
Plugins = Sequence[type[Attacker]]  # the user's attackers, which join the built-in panels


def attack_surface(
    surface: Surface,
    inputs: AuditInputs,
    attribute: Attribute,
    folds: Folds,
    *,
    seed: int,
    full: bool,
    plugins: Plugins = (),
) -> Attack:
    """Attack one surface for one attribute. `folds` divide the users whose label is not hidden."""
    features, hidden = surface.features(inputs), inputs.split.hidden
    main = {**(WIDE if full else QUICK), **plugin_panel(plugins)}
    light = {**LIGHT, **plugin_panel(plugins)}
    match surface.protocol:
        case "vectors":
            return attack(features, folds, main, seed)
        case "light":
            return attack(features, folds, light, seed)
        case "lists":
            return on_lists(features, folds, seed, full, plugins)
        case "histories":
            return attack(features, folds, sparse_panel(1, 10), seed)
        case "hidden":
            return _on_hidden(features, attribute, hidden, main, seed, full)
        case "20pct_labels":
            return attack(features, few_labels(folds, 5, seed), light, seed)
        case "5pct_labels":
            return attack(features, few_labels(folds, 20, seed), light, seed)
        case "items":
            labels = _item_labels(inputs.histories, attribute.without(hidden))
            return attack(features, stratified_folds(labels, seed), light, seed)
        case "paper":
            one_split = replace(folds, train=folds.train[:1], test=folds.test[:1])
            return attack(features, one_split, PAPER, seed, standardised=False)


def on_lists(lists: sparse.csr_array, folds: Folds, seed: int, full: bool, plugins: Plugins = ()) -> Attack:
    """`lists` is (users, items), with 1 where the item is in the user's list. No score is seen."""
    readers = plugin_panel(attacker for attacker in plugins if attacker.reads_lists)
    if not full:
        return attack(lists, folds, {**sparse_panel(0.01, 0.1), **readers}, seed)
    panel = {f"{name}_on_components": QUICK[name] for name in ("mlp", "trees")}
    linear = attack(lists, folds, {**sparse_panel(0.001, 0.01, 0.1, 1), **readers}, seed)
    return linear.joined(attack(_components(lists, seed), folds, panel, seed))


def _on_hidden(
    vectors: Floats, attribute: Attribute, hidden: Bools, panel: Panel, seed: int, full: bool
) -> Attack:
    """Score the hidden users, with attackers trained among them and attackers trained on the labelled users.

    A search is scored on one half of the hidden users and never sees the other half's labels. The full
    audit is scored on that other half, and its attackers learn from the search's half too.
    """
    search, confirmation = halves(attribute, hidden)
    folds = stratified_folds(confirmation if full else search, seed)
    among_hidden = with_training_users(folds, search, seed) if full else folds
    inside = attack(vectors, among_hidden, panel, seed)

    n_scored = len(folds.users)
    everyone = np.ones((1, n_scored), bool)
    all_scored = replace(folds, train=~everyone, test=everyone)
    from_labelled = with_training_users(all_scored, attribute.without(hidden), seed)
    scores = {}
    for name, learnt in attack(vectors, from_labelled, panel, seed).scores.items():
        scores[f"{name}_on_labelled"] = np.zeros_like(inside.scores[name])
        scores[f"{name}_on_labelled"][:, :n_scored] = learnt[:, :n_scored]
    return inside.joined(Attack(among_hidden, scores, frozenset(scores)))


def _item_labels(histories: sparse.csr_array, attribute: Attribute) -> Attribute:
    """Label each item with the group that is most over-represented among its training raters."""
    raters = histories.T @ membership(attribute.codes)
    leaning = (raters / raters.sum(axis=0).clip(1)).argmax(axis=1)
    groups = np.unique(attribute.codes[attribute.labelled])
    return replace(attribute, codes=np.where(raters.sum(axis=1) >= _MIN_RATERS, groups[leaning], UNLABELLED))


def _components(lists: sparse.csr_array, seed: int) -> Floats:
    """Each user's place, (users, components), along the directions in which the lists vary most."""
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(lists, min(_COMPONENTS, *lists.shape), n_iter=3, random_state=seed % 2**32)[0]
