"""Embeddings made anywhere, once they are read: vectors and biases by id."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from faircf._util.arrays import Floats, Texts
from faircf.errors import InputError
from faircf.model_io.arrays import checked_side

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


def check_width(kind: str, width: int) -> None:
    if width > MAX_WIDTH:
        raise InputError(f"The {kind} vectors have {width:,} dimensions, and the limit is {MAX_WIDTH:,}.")
