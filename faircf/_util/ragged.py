"""Rows of unequal length over one flat array."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faircf._util.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row i is `values[start[i]:stop[i]]`. Rows may overlap, so taking some copies no values."""

    values: Ints
    start: Ints  # (rows,) int64
    stop: Ints

    @classmethod
    def of_lengths(cls, values: Ints, lengths: Ints) -> "Ragged":
        """Cut `values` into consecutive rows of these lengths."""
        stop = np.cumsum(lengths, dtype=np.int64)
        return cls(values, stop - lengths, stop)

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        """The rows of several arrays, one after another, with no values but those that they use."""
        values, lengths = [part.flat() for part in parts], [part.lengths for part in parts]
        return cls.of_lengths(np.concatenate(values), np.concatenate(lengths))

    @classmethod
    def of_rows(cls, rows: Sequence[Ints]) -> "Ragged":
        lengths = np.fromiter(map(len, rows), np.int64)
        return cls.of_lengths(np.concatenate([np.zeros(0, np.int64), *rows]), lengths)

    def row(self, index: int) -> Ints:
        return self.values[self.start[index] : self.stop[index]]

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Ragged":
        return Ragged(self.values, self.start[rows], self.stop[rows])

    @property
    def lengths(self) -> Ints:
        return self.stop - self.start

    def last(self, count: int) -> "Ragged":
        """The last `count` values of each row."""
        return Ragged(self.values, np.maximum(self.start, self.stop - count), self.stop)

    def row_indices(self) -> Ints:
        """The row of each entry of `flat`."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def offsets(self) -> Ints:
        """The place within its row of each entry of `flat`."""
        lengths = self.lengths
        return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)

    def value_indices(self) -> Ints:
        """Where in `values` each entry of `flat` is."""
        return np.repeat(self.start, self.lengths) + self.offsets()

    def flat(self) -> Ints:
        """The rows, one after another."""
        return self.values[self.value_indices()]

    def padded(self, fill: int) -> tuple[Ints, Bools]:
        """(rows, longest) values with `fill` after each row's end, and where the values are."""
        mask = np.arange(max(1, self.lengths.max(initial=0))) < self.lengths[:, None]
        table = np.full(mask.shape, fill, np.int64)
        table[mask] = self.flat()
        return table, mask
