"""Holding a refit's lists to the leak that its setting was chosen at.

A list leaves out what its user has rated. With all ratings in, more is left out, and the same setting
leaks more. So a refit adds as much of the list term as makes up for that.
"""

from collections.abc import Callable, Mapping

from faircf.audit.leakage.folds import stratified_folds
from faircf.audit.leakage.protocols import on_lists
from faircf.data.types import TrainingData
from faircf.methods.faircf_lists import K
from faircf.methods.fitting import Fit
from faircf.ranking.top_k import top_k
from faircf.training.graph import Graph

_WEIGHTS = (0.0, 0.003, 0.008, 0.02, 0.05, 0.12)
_MARGIN = 0.01  # about the standard error of an audit
_MOST_RISE = 0.02  # of a leak, from the chosen point to its refit, that passes without a word


def holding_weight(data: TrainingData, train: Callable[..., Fit], auc_lists: float, seed: int) -> float:
    """The least `list_weight` that brings the lists down to `auc_lists`, or as near as any does.

    `train` is `fit`, lacking only `seed` and `list_weight`. The weights are rehearsed on another seed, so
    that neither the model that ships nor the folds that audit it had a say.
    """
    seen, rehearsal, leaks = Graph(data, "cpu").edges, seed + 1, {}
    folds = [stratified_folds(attribute, rehearsal) for attribute in data.protected]
    for weight in _WEIGHTS:
        fitted = train(seed=rehearsal, list_weight=weight)
        if not fitted.curves:  # the method does not train, so it has no term to add one to
            return 0.0
        lists = top_k(fitted.recommender, seen, K).matrix(data.n_items)
        leaks[weight] = max(on_lists(lists, each, rehearsal, full=True).auc for each in folds)
        if leaks[weight] <= auc_lists + _MARGIN:
            return weight
    return min(weight for weight, leak in leaks.items() if leak <= min(leaks.values()) + _MARGIN)


def about_leaks(
    refit: Mapping[str, float], chosen: Mapping[str, float], guaranteed: bool, held: bool
) -> list[str]:
    """On the leaks that rose from the chosen figures, and on the list term if the refit was `held` by it."""
    said = [
        f"Its {name} is {refit[name]:.3f}, up from the {chosen[name]:.3f} that it was chosen on."
        for name in (("auc_lists",) if guaranteed else ("auc", "auc_lists"))
        if name in chosen and refit[name] > chosen[name] + _MOST_RISE
    ]
    if held:
        said.append("Longer histories make lists leak more, so a term holds them. Its cost is not measured.")
    return said
