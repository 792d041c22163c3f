"""A model that was trained elsewhere, once it is read: checked vectors and biases by id."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from faircf._util.arrays import Floats, Texts
from faircf.errors import InputError
from faircf.repairs.reranker import Reranker

Note: TypeAlias = Callable[[str], None]  # takes a sentence for the user
MAX_WIDTH = 2048
FORMAT_VERSION = 2  # of embeddings.npz; one without a re-ranker is still written as 1
RERANKER_PREFIX = "reranker_"  # of its arrays in that file
_LARGEST = 1e15  # products of two such values still fit float32


@dataclass(frozen=True, eq=False)
class Vectors:
    """The vectors and biases of a model's users, or of its items."""

    ids: Texts  # (rows,)
    factors: Floats  # (rows, dim)
    bias: Floats  # (rows,), 0 where none was given
    key: str = ""  # their name in a file of named arrays

    @classmethod
    def checked(cls, kind: str, ids: Texts, factors: Floats, bias: Floats | None = None) -> "Vectors":
        check_width(kind, factors.shape[1] if factors.ndim == 2 else 0)
        return cls(*checked_arrays(kind, ids, factors, bias))


@dataclass(frozen=True, eq=False)
class ImportedModel:
    """A model from a file or another library. It may lack the item vectors and the constant `mu`."""

    users: Vectors
    items: Vectors | None = None
    mu: float | None = None
    reranker: Reranker | None = None
    layers: tuple[str, ...] = ()  # the file's arrays whose names speak of a graph or a tower


def check_width(kind: str, width: int) -> None:
    if width > MAX_WIDTH:
        raise InputError(f"The {kind} vectors have {width:,} dimensions, and the limit is {MAX_WIDTH:,}.")


def checked_arrays(kind: str, ids: Any, factors: Any, bias: Any = None) -> tuple[Texts, Floats, Floats]:
    """Check arrays as other libraries hold them, and return ids as text, vectors and biases.

    The shapes are (rows,), (rows, dim) and (rows,). No float is rounded.
    """
    ids, factors = as_ids(kind, ids), _as_numbers(kind, factors)
    bias = np.zeros(ids.shape, factors.dtype) if bias is None else _as_numbers(kind, bias)
    bias = bias[:, 0] if bias.shape[1:] == (1,) else bias  # as torch's nn.Embedding(n, 1) has them
    if factors.ndim != 2 or len(factors) != len(ids) or bias.shape != ids.shape:
        raise InputError(
            f"There must be one vector and one bias for each {kind}, but the ids have shape {ids.shape}, "
            f"the vectors {factors.shape} and the biases {bias.shape}."
        )
    if not factors.size:
        raise InputError(f"The {kind} vectors hold no numbers.")
    check_distinct(kind, ids)
    check_values(kind, ids, factors, bias)
    return ids, factors, bias


def check_format(stored: Mapping[str, Any]) -> None:
    """Refuse an embeddings.npz that a later faircf wrote."""
    if (version := int(stored.get("format_version", FORMAT_VERSION))) > FORMAT_VERSION:
        raise ValueError(f"its format is version {version}; upgrade faircf")


def stored_reranker(stored: Mapping[str, Any]) -> Reranker | None:
    """The re-ranker among the arrays of an embeddings.npz, if there is one."""
    has_one = f"{RERANKER_PREFIX}format_version" in stored
    return Reranker.from_arrays(stored, RERANKER_PREFIX) if has_one else None


def as_ids(kind: str, values: Any) -> Texts:
    """Turn ids into text. A whole number has no decimal point, as in the data."""
    ids = as_array(values)
    ids = ids[:, 0] if ids.shape[1:] == (1,) else ids
    if ids.ndim != 1:
        raise InputError(f"The {kind} ids must be a list, with one for each row, in the order of the rows.")
    if ids.dtype.kind == "f" and (np.abs(ids) < 2**53).all() and (ids == ids.round()).all():
        ids = ids.astype(np.int64)
    return np.char.decode(ids, "utf-8", "replace") if ids.dtype.kind == "S" else ids.astype(str)


def check_distinct(kind: str, ids: Texts) -> None:
    if len(set(ids.tolist())) < len(ids):
        [(name, count)] = Counter(ids.tolist()).most_common(1)
        raise InputError(f"The embeddings have {count} vectors for {kind} {name!r}.")


def check_values(kind: str, ids: Texts, factors: Floats, bias: Floats) -> None:
    sound = (np.abs(factors) < np.float32(_LARGEST)).all(axis=1) & (np.abs(bias) < np.float32(_LARGEST))
    if not sound.all():
        is_missing = np.isnan(factors).any() or np.isnan(bias).any()
        way_on = (
            f" If the model never saw those {kind}s, --missing-values zero reads their NaN as 0, as "
            "numpy.nan_to_num does. Rows of zeros are counted, and do not dilute a leak."
        )
        raise InputError(
            f"The vector or bias of {kind} {str(ids[~sound][0])!r} has a value that is missing, infinite "
            f"or above {_LARGEST:g}. That is so for {(~sound).sum():,} of {len(ids):,} {kind}s."
            + (way_on if is_missing else "")
        )


def _as_numbers(kind: str, values: Any) -> Floats:
    numbers = as_array(values)
    if numbers.dtype.kind not in "fiub":
        raise InputError(f"The {kind} vectors or biases hold no numbers, or not as many in every row.")
    return numbers.astype(np.promote_types(numbers.dtype, np.float32), copy=False)


def as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):  # a torch tensor, which may be on a GPU or in a type that NumPy lacks
        is_narrow = values.is_floating_point() and values.element_size() < 4
        return (values.float() if is_narrow else values).numpy(force=True)
    try:
        return np.asarray(values)
    except ValueError:  # rows of different lengths
        return np.array(None)
