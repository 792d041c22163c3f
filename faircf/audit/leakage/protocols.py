"""How an attack surface is attacked: which attackers are trained, on whom, and on whom they are scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from faircf._util.arrays import Bools, Floats
from faircf.audit.interfaces import Attacker
from faircf.audit.leakage.attack import Attack, attack, standardise
from faircf.audit.leakage.attackers.panels import LIGHT, PAPER, QUICK, WIDE, Panel, plugin_panel, sparse_panel
from faircf.audit.leakage.folds import Folds, few_labels, halves, stratified_folds, with_training_users
from faircf.audit.leakage.list_attacks import on_served_lists, on_top_50
from faircf.data.types import UNLABELLED, Attribute
from faircf.metrics.outputs import AuditInputs
from faircf.metrics.parity import membership
from faircf.metrics.surfaces import Surface

_MIN_RATERS = 5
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
    features, hidden, n_items = surface.features(inputs), inputs.split.hidden, inputs.split.n_items
    main = {**(WIDE if full else QUICK), **plugin_panel(plugins)}
    light = {**LIGHT, **plugin_panel(plugins)}
    match surface.protocol:
        case "vectors":
            return attack(features, folds, main, seed)
        case "light":
            return attack(features, folds, light, seed)
        case "lists":
            return on_served_lists(features, n_items, folds, seed, plugins)
        case "hidden_lists":
            # As with their vectors, a search is scored on one half of them, and the full audit on the other.
            among_hidden = stratified_folds(halves(attribute, hidden)[full], seed)
            return on_served_lists(features, n_items, among_hidden, seed, plugins)
        case "top_50":
            return on_top_50(features, n_items, folds, seed, plugins)
        case "with_histories":
            return _with_histories(features, inputs.unit_histories(), folds, light, seed)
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


def _with_histories(
    vectors: Floats, histories: sparse.csr_array, folds: Folds, panel: Panel, seed: int
) -> Attack:
    """Attack the vectors alone, and beside the histories with a small and a large weight on them."""
    result, columns = attack(vectors, folds, panel, seed), standardise(vectors)
    for weight, c in ((0.03, 1), (0.1, 10)):
        both = sparse.hstack([histories, sparse.csr_array(weight * columns)], format="csr")
        linear = {f"{name}_with_histories": attacker for name, attacker in sparse_panel(c).items()}
        result = result.joined(attack(both, folds, linear, seed))
    return result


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
