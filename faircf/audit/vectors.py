"""Embeddings made anywhere, once they are read: vectors and biases by id."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from faircf.arrays import Floats, Texts
from faircf.data.types import Split
from faircf.errors import InputError
from faircf.recommender import Recommender
from faircf.sides import checked_side

Note: TypeAlias = Callable[[str], None]  # takes a sentence for the user
MAX_WIDTH = 2048


@dataclass(frozen=True, eq=False)
class Vectors:
    ids: Texts  # (rows,)
    factors: Floats  # (rows, dim)
    bias: Floats  # (rows,), 0 where none was given

    @classmethod
    def checked(cls, kind: str, ids: Texts, factors: Floats, bias: Floats | None = None) -> "Vectors":
        check_width(kind, factors.shape[1] if factors.ndim == 2 else 0)
        return cls(*checked_side(kind, ids, factors, bias))


@dataclass(frozen=True, eq=False)
class Embeddings:
    users: Vectors
    items: Vectors | None = None
    mu: float | None = None

    def recommender(self, split: Split, note: Note) -> Recommender:
        """The whole model, in its own order of rows, on the scale of the split's ratings."""
        users, items, values = self.users, self.items, split.train.value
        if items is None:
            raise InputError("This takes item vectors too. Pass --item-embeddings FILE, or --item-key NAME.")
        if self.mu is None and split.feedback == "explicit":
            note("Scores were read as user · item + biases. If the model adds a mean rating, pass --mu.")
        return Recommender.from_arrays(
            users.factors,
            items.factors,
            user_ids=users.ids,
            item_ids=items.ids,
            user_bias=users.bias,
            item_bias=items.bias,
            mu=self.mu or 0,
            rating_range=(float(np.min(values)), float(np.max(values))) if len(values) else (0.0, 1.0),
        )


def check_width(kind: str, width: int) -> None:
    if width > MAX_WIDTH:
        raise InputError(f"The {kind} vectors have {width:,} dimensions, and the limit is {MAX_WIDTH:,}.")
