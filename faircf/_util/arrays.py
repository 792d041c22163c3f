"""Names for the kinds of array that cross module boundaries, and two views of a sparse matrix's rows."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy import sparse

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.str_]


def rows_of(matrix: "sparse.csr_array") -> list[Ints]:
    """The columns that are stored in each row."""
    columns = matrix.indices
    return [columns[start:end] for start, end in pairwise(matrix.indptr.tolist())]


def unit_rows(matrix: "sparse.csr_array") -> "sparse.csr_array":
    """A matrix of ones, with each row scaled to length 1."""
    counts, scaled = np.diff(matrix.indptr), matrix.astype(np.float32)
    scaled.data = np.repeat(1 / np.sqrt(counts.clip(1)).astype(np.float32), counts)
    return scaled
