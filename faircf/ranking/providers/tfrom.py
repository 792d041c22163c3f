"""TFROM, offline (Wu et al. 2021): providers have budgets of exposure; the worst-served user picks first."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from faircf._kernels.compiler import compiled_strictly
from faircf._util.arrays import Bools, Floats, Ints
from faircf.hyperparameters.declaration import knob
from faircf.ranking.providers.candidates import (
    DEPTH,
    PAGE,
    Candidates,
    ItemFeatures,
    candidate_shares,
    check_alpha,
)

EXPOSURE = 1 / np.log2(np.arange(DEPTH) + 2)  # of each place


@dataclass(frozen=True)
class TFROM:
    """TFROM budgets the share `alpha` of all exposure by providers' sizes. The paper's share is 1.

    At 1, each provider with ten items or more gets its share of the first ten places' exposure, to within
    one first place. That exposure is discounted by place and ER's is not, so ER can pass 1.
    """

    alpha: float = knob(1.0, 0.02, 1.0, log=False)
    whole_catalogue: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_alpha(self.alpha)

    def choose(self, candidates: Candidates, item_features: ItemFeatures, seed: int) -> Ints:
        bounds, items, scores = candidates.bounds, candidates.items, candidates.scores
        provider = item_features.provider
        chosen, taken = candidates.top_positions(), np.zeros(len(items), bool)
        provider_shares = np.bincount(provider, candidate_shares(items, len(provider)))
        # Scores may be negative, so a user's gain is measured from their worst candidate.
        worst = scores[bounds[1:] - 1]
        ideal_gains = np.where(chosen >= 0, scores[chosen] - worst[:, None], 0)
        ideal_dcg = np.maximum(ideal_gains @ EXPOSURE, 1e-12)
        ndcg = np.zeros(len(chosen))  # of each user's list so far
        shuffled = np.random.default_rng(seed).permutation(len(chosen))
        for first in range(0, DEPTH, PAGE):
            page = slice(first, first + PAGE)
            total = (chosen[:, page] >= 0).sum(axis=0) @ EXPOSURE[page]
            # The last entry is the common budget, which a provider draws on once its own is spent.
            budgets = np.append(self.alpha * total * provider_shares, (1 - self.alpha) * total)
            for place in range(first, first + PAGE):
                turns = shuffled[np.argsort(ndcg[shuffled], kind="stable")]
                column = chosen[:, place]
                _fill(column, turns, EXPOSURE[place], budgets, taken, bounds, items, provider)
                gains = np.where(column >= 0, scores[column] - worst, 0)
                ndcg += gains * EXPOSURE[place] / ideal_dcg
        return chosen


@compiled_strictly
def _fill(
    column: Ints,
    turns: Ints,
    exposure: float,
    budgets: Floats,
    taken: Bools,
    bounds: Ints,
    items: Ints,
    provider: Ints,
) -> None:
    """Each user in turn gets their best item whose provider can pay for this place.

    If none can, the place goes to the provider that has most left, so that budgets are overdrawn evenly.
    """
    needed = exposure - 1e-9
    for user in turns:
        if column[user] < 0:
            continue
        best, most = -1, -np.inf
        enough = min(needed, budgets[:-1].max())
        for at in range(bounds[user], bounds[user + 1]):
            if not taken[at] and budgets[provider[items[at]]] > most:
                best, most = at, budgets[provider[items[at]]]
                if most >= enough or budgets[-1] >= needed:
                    break
        payer = -1 if most < needed <= budgets[-1] else provider[items[best]]
        budgets[payer] -= exposure
        column[user], taken[best] = best, True
