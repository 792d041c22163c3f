"""What a re-ranker works on: for each request, its candidates from best to worst."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf.errors import InputError
from faircf.news.data.ragged import Ragged
from faircf.news.data.split import Catalogue

DEPTH = 50  # places that are re-ranked; the rest keep the model's order
PAGE = 10  # FairRec and TFROM share out this many places at a time, so that every cut-off is fair


@dataclass(frozen=True, eq=False)
class Pools:
    bounds: Ints  # (requests + 1,) where each request's candidates start
    items: Ints  # (candidates,) int32
    scores: Floats  # (candidates,) float32, in standard deviations of the model's scores
    history: Ragged  # each request's clicked items

    def first(self) -> Ints:
        """(requests, DEPTH) positions of the model's own choices, and -1 past a pool's end."""
        places = self.bounds[:-1, None] + np.arange(DEPTH)
        return np.where(places < self.bounds[1:, None], places, -1)


@dataclass(frozen=True, eq=False)
class Supply:
    """What a re-ranker may know of the items."""

    provider: Ints  # (items,) from 0; the items without one share a code
    protected: Bools  # (items,)
    category: Ints  # (items,) 0 for none

    @classmethod
    def of(cls, catalogue: Catalogue, protected: Bools) -> "Supply":
        return cls(catalogue.provider.astype(np.int64) + 1, protected, catalogue.content.category)

    def followed_by(self, more: "Supply") -> "Supply":
        return Supply(*(np.append(own, vars(more)[name]) for name, own in vars(self).items()))


class Reranker(Protocol):
    # Whether it must see the whole catalogue, rather than each user's best items and best protected items.
    whole_catalogue: ClassVar[bool]

    def choose(self, pools: Pools, supply: Supply, seed: int) -> Ints:
        """Like `pools.first()`, but its own choices."""


def check_share(alpha: float) -> None:
    if not 0 <= alpha <= 1:
        raise InputError(f"alpha is a share of the exposure, from 0 to 1, not {alpha:g}.")


def offered(items: Ints, count: int) -> Floats:
    """(items,) each one's share of all the candidates. Over the whole catalogue the shares are equal."""
    # In blocks, since bincount makes a 64-bit copy of its input.
    blocks = np.array_split(items, len(items) // 2**22 + 1)
    return sum((np.bincount(block, minlength=count) for block in blocks), np.zeros(count)) / len(items)
