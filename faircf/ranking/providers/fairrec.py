"""FairRec (Patro et al. 2020): users take turns to pick from a limited stock of copies of each item."""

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


@dataclass(frozen=True)
class FairRec:
    """FairRec keeps for each item the share `alpha` of its maximin exposure, users × places / items.

    On the first ten places, no user envies another by more than one item. With ℓ = ⌊alpha × 10 × users /
    items⌋, all but a share ℓ / (users + 1) of the items are shown ℓ times, and all at least once if ℓ ≥ 1.
    Where the paper's ℓ would be 0, the fractions add up to copies that go to items at random.
    """

    alpha: float = knob(0.5, 0.02, 1.0, log=False)
    whole_catalogue: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_alpha(self.alpha)

    def choose(self, candidates: Candidates, item_features: ItemFeatures, seed: int) -> Ints:
        rng = np.random.default_rng(seed)
        chosen, taken = candidates.top_positions(), np.zeros(len(candidates.items), bool)
        shares = candidate_shares(candidates.items, len(item_features.provider))
        turns = rng.permutation(len(chosen))
        for first in range(0, DEPTH, PAGE):
            page = chosen[:, first : first + PAGE]
            exists = page >= 0
            copies = _whole_copies(self.alpha * exists.sum() * shares, rng)
            _share_out(page, taken, candidates.bounds, candidates.items, copies, turns)
            # A page is a set, shown in the order of the model's scores. Empty places sort last.
            by_score = np.sort(np.where(exists, page, len(taken)), axis=1)
            page[exists] = by_score[exists]
        return chosen


def _whole_copies(owed: Floats, rng: np.random.Generator) -> Ints:
    """Round the exposure that each item is owed to whole copies.

    The paper rounds down, which leaves nothing where items outnumber places. Here the fractions add up to
    whole copies, which go to items at random.
    """
    order = rng.permutation(len(owed))
    running_total = np.floor(np.cumsum(owed[order]) + 1e-6)
    copies = np.empty(len(owed), np.int64)
    copies[order] = np.diff(running_total, prepend=0)
    return copies


@compiled_strictly
def _share_out(page: Ints, taken: Bools, bounds: Ints, items: Ints, copies: Ints, turns: Ints) -> None:
    """Fill a page by round robin. A user who finds no copy left takes their best remaining item instead.

    Over the whole catalogue all the others then do so too, as in the paper, or they could envy that user.
    """
    reached, left = bounds[:-1].copy(), copies.sum()
    for place in range(page.shape[1]):
        for user in turns:
            if page[user, place] < 0:
                continue
            # Copies only ever run out, so what a user has passed over stays out of reach.
            at, stop = reached[user], bounds[user + 1]
            while left and at < stop and (taken[at] or not copies[items[at]]):
                at += 1
            reached[user] = at
            if left and at < stop:
                copies[items[at]] -= 1
                left -= 1
            else:
                at = bounds[user]
                if stop - at == len(copies):
                    left = 0
                while taken[at]:
                    at += 1
            page[user, place], taken[at] = at, True
