"""MMR, xQuAD and OFAiR. Each fills one list at a time with the candidate of the best score and novelty.

`strength` is (1 − λ) / λ in the slides' formulas: the score, in standard deviations, that novelty is worth.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from faircf._kernels.compiler import compiled_strictly
from faircf._util.arrays import Floats, Ints
from faircf._util.ragged import Ragged
from faircf.hyperparameters.declaration import knob
from faircf.ranking.providers.candidates import Candidates, ItemFeatures

_UNPROTECTED_WEIGHT = 0.01  # OFAiR's α / 100


@dataclass(frozen=True)
class MMR:
    """Subtracts the summed cosine to the items already listed, over provider and provider's group."""

    strength: float = knob(0.2, 0.01, 10.0)
    whole_catalogue: ClassVar[bool] = False

    def choose(self, candidates: Candidates, item_features: ItemFeatures, seed: int) -> Ints:
        return _diversify(candidates, item_features, self.strength)


@dataclass(frozen=True)
class XQuAD:
    """Adds a bonus for each aspect, provider or provider's group, that no listed item covers yet."""

    strength: float = knob(1.0, 0.05, 20.0)
    whole_catalogue: ClassVar[bool] = False

    def choose(self, candidates: Candidates, item_features: ItemFeatures, seed: int) -> Ints:
        return _diversify(candidates, item_features, self.strength, penalise_once=True)


@dataclass(frozen=True)
class OFAiR:
    """MMR with a weighted cosine: protected values weigh more, as do features a user's clicks vary in."""

    strength: float = knob(0.2, 0.01, 10.0)
    whole_catalogue: ClassVar[bool] = False

    def choose(self, candidates: Candidates, item_features: ItemFeatures, seed: int) -> Ints:
        providers, categories = (
            entropy(candidates.history, codes) for codes in (item_features.provider, item_features.category)
        )
        # Few users have clicked a protected item, so their openness to the group is that to providers.
        tolerance = np.column_stack([providers, providers, categories])
        weights = np.full((len(item_features.provider), 3), _UNPROTECTED_WEIGHT)
        weights[item_features.protected, :2] = 1
        weights[item_features.category == 0, 2] = 0
        return _diversify(candidates, item_features, self.strength, weights=weights, tolerance=tolerance)


def entropy(history: Ragged, codes: Ints) -> Floats:
    """The entropy, in bits, of the codes of each request's clicked items."""
    # One integer holds the request in its high bits and the code in its low ones.
    pairs, counts = np.unique(history.row_indices() << 32 | codes[history.flat()], return_counts=True)
    request = pairs >> 32
    shares = counts / history.lengths[request]
    return np.bincount(request, -shares * np.log2(shares), len(history)).astype(np.float64)


def _diversify(
    candidates: Candidates,
    item_features: ItemFeatures,
    strength: float,
    penalise_once: bool = False,
    weights: Floats | None = None,
    tolerance: Floats | None = None,
) -> Ints:
    """Re-rank greedily, with a penalty for each feature that a candidate shares with a listed item.

    The features are the provider, whether it is protected, and the category. OFAiR weighs them by item
    (`weights`) and by user (`tolerance`); otherwise the first two count equally. With `penalise_once`, a
    feature costs a candidate only the first time that it is shared, which is xQuAD's coverage.
    """
    codes = np.column_stack([item_features.provider, item_features.protected, item_features.category]).astype(
        np.int64
    )
    if weights is None or tolerance is None:
        weights, tolerance = np.ones(codes.shape), np.tile([1.0, 1.0, 0.0], (len(candidates.history), 1))
    chosen = candidates.top_positions()
    _fill(
        chosen,
        candidates.bounds,
        candidates.items,
        candidates.scores,
        codes,
        weights,
        tolerance,
        float(strength),
        penalise_once,
    )
    return chosen


@compiled_strictly
def _fill(
    chosen: Ints,
    bounds: Ints,
    items: Ints,
    scores: Floats,
    codes: Ints,
    weights: Floats,
    tolerance: Floats,
    strength: float,
    penalise_once: bool,
) -> None:
    for request in range(len(chosen)):
        start, stop = bounds[request], bounds[request + 1]
        values = codes[items[start:stop]]
        # Each candidate's weighted one-hot vector, scaled to length 1, so that a product is a cosine.
        unit = weights[items[start:stop]] * tolerance[request]
        for i in range(len(unit)):
            length = max(unit[i, 0] + unit[i, 1] + unit[i, 2], 1e-12)
            for feature in range(3):
                unit[i, feature] = np.sqrt(unit[i, feature] / length)
        objective = scores[start:stop].astype(np.float64)
        covered = np.zeros(values.shape, np.bool_)
        for place in range(min(chosen.shape[1], stop - start)):
            best = objective.argmax()
            chosen[request, place], objective[best] = start + best, -np.inf
            for i in range(len(objective)):
                for feature in range(3):
                    if values[i, feature] == values[best, feature] and not covered[i, feature]:
                        objective[i] -= strength * unit[i, feature] * unit[best, feature]
                        covered[i, feature] = penalise_once
