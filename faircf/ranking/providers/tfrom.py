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
    """`alpha` is the share of all exposure that is budgeted by providers' sizes. The paper's is 1.

    At 1, each provider with ten items or more gets its share of the first ten places' exposure, to within
    one first place. That exposure is discounted by place and ER's is not, so ER can pass 1.
    """

    alpha: float = knob(1.0, 0.02, 1.0, log=False)
    whole_catalogue: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_alpha(self.alpha)

    def choose(self, candidates: Candidates, item_features: ItemFeatures, seed: int) -> Ints:
        chosen, taken = candidates.top_positions(), np.zeros(len(candidates.items), bool)
        shares = np.bincount(
            item_features.provider, candidate_shares(candidates.items, len(item_features.provider))
        )
        # Scores may be negative, so a user's gain is measured from their worst candidate.
        worst = candidates.scores[candidates.bounds[1:] - 1]
        ideal = np.maximum(
            np.where(chosen >= 0, candidates.scores[chosen] - worst[:, None], 0) @ EXPOSURE, 1e-12
        )
        quality, order = np.zeros(len(chosen)), np.random.default_rng(seed).permutation(len(chosen))
        for first in range(0, DEPTH, PAGE):
            total = (chosen[:, first : first + PAGE] >= 0).sum(axis=0) @ EXPOSURE[first : first + PAGE]
            # The last entry is the common budget, which a provider draws on once its own is spent.
            budgets = np.append(self.alpha * total * shares, (1 - self.alpha) * total)
            for place in range(first, first + PAGE):
                turns = order[np.argsort(quality[order], kind="stable")]
                column = chosen[:, place]
                _fill(
                    column,
                    turns,
                    EXPOSURE[place],
                    budgets,
                    taken,
                    candidates.bounds,
                    candidates.items,
                    item_features.provider,
                )
                quality += (
                    np.where(column >= 0, candidates.scores[column] - worst, 0) * EXPOSURE[place] / ideal
                )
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
