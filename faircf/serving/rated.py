"""Each user's rated items and the items' titles: all that serving needs of a split, and quicker to load."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from faircf._util.arrays import Ints, Texts

if TYPE_CHECKING:
    from faircf.data.types import Split


class Rated(NamedTuple):
    starts: Ints  # (users + 1,) where each user's part of `items` starts
    items: Ints
    titles: Texts  # (items,), empty where there is none

    @classmethod
    def of(cls, split: "Split") -> "Rated":
        """Collect the pairs of all parts of the split, so that held-out items are not recommended either."""
        pairs = split.rated()
        titles = np.full(split.n_items, "") if split.titles is None else split.titles
        return cls(pairs.indptr, pairs.indices, titles)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, starts=self.starts, items=self.items, titles=self.titles)

    @classmethod
    def load(cls, path: Path) -> "Rated":
        with np.load(path, allow_pickle=False) as stored:
            return cls(**stored)
