"""The flags that say where a model's user vectors, or its item vectors, are to be found."""

from dataclasses import dataclass

import numpy as np

from faircf._util.arrays import Floats, Texts
from faircf.data import DataOptions, column_names
from faircf.errors import InputError
from faircf.model_io.vectors import Note, Vectors


@dataclass(frozen=True)
class VectorFlags:
    """The values of --user-key, --user-bias and --user-ids, or of the same three for items."""

    kind: str  # "user" or "item"
    key: str | None
    bias: str | None
    ids: str | None
    first_id: int | None
    options: DataOptions
    note: Note
    missing_as_zero: bool = False

    def __post_init__(self) -> None:
        for flag, value in (("key", self.key), ("bias", self.bias), ("ids", self.ids)):
            if value is not None and not isinstance(value, str) and not hasattr(value, "__fspath__"):
                raise InputError(
                    f"{self.kind}_{flag} is a name or a path, not a {type(value).__name__}. "
                    "For arrays in memory, use Recommender.from_arrays."
                )

    @property
    def named(self) -> bool:
        """Whether any of the three flags was given."""
        return (self.key, self.bias, self.ids) != (None, None, None)

    @property
    def ids_advice(self) -> str:
        return f"Pass them as --{self.kind}-ids FILE, or --first-id 0 (or 1) if they are the row numbers."

    def checked(self, ids: Texts, factors: Floats, bias: Floats | None) -> Vectors:
        """Check the vectors, after putting zeros for missing values if that was asked for."""
        if self.missing_as_zero:
            factors, bias = (
                self._filled(factors, "vectors"),
                bias if bias is None else self._filled(bias, "biases"),
            )
        return Vectors.checked(self.kind, ids, factors, bias)

    def _filled(self, values: Floats, what: str) -> Floats:
        if values.dtype.kind != "f" or not (missing := np.isnan(values)).any():
            return values
        rows = missing.reshape(len(values), -1).any(axis=1)
        self.note(f"{rows.sum():,} of {len(values):,} {self.kind} {what} have missing values, read as zeros.")
        return np.where(missing, 0, values)

    @property
    def id_names(self) -> column_names.Names:
        """The names that a column of these ids may have."""
        usual = column_names.USER if self.kind == "user" else column_names.ITEM
        return [
            *column_names.given_names(getattr(self.options, f"{self.kind}_column"), usual),
            *column_names.ID,
        ]
