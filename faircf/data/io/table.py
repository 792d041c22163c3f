"""A table that has been read, whatever its format: columns found by name, and errors that name the line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from faircf._util.arrays import Bools, Floats, Ints
from faircf.data.column_names import Names, plain
from faircf.data.io.cells import CellError, parse_click_counts, parse_numbers, parse_times, unformat_ids
from faircf.errors import InputError

_SPACES = " \t\r\n\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
EXPLODE_HINT = "Give each value its own row, as pandas' DataFrame.explode does."
_SCIENTIFIC = r"[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+"  # as in 9.78E+12


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a table as they were read, with the line that each row came from."""

    name: str
    names: Sequence[str]  # "1", "2"... where there is no header
    columns: Sequence[pa.ChunkedArray | None]  # None for a column that was not asked for
    lines: Ints  # (rows,) where each row starts in its source
    unit: str = "row"
    has_header: bool = True
    decimal: str | None = "."  # the mark that the format implies, if any
    # What was left out or changed. Reading cells adds to it.
    counts: dict[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()
    _texts: dict[int, pd.Categorical] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        """Name a row's file and line, for a message."""
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def find(self, names: Names, flag: str) -> int | None:
        """The position of the column that has one of these names."""
        for tier in names:
            found = [position for position, name in enumerate(self.names) if plain(name) in tier]
            if len(found) > 1:
                both = " and ".join(repr(self.names[position]) for position in found)
                same = len({plain(self.names[position]) for position in found}) == 1
                fix = "Rename or remove one." if same else f"Choose one with {flag}."
                raise InputError(f"{self.name} has the columns {both}, and either could be meant. {fix}")
            if found:
                return found[0]
        return None

    def missing_column_error(self, what: str, fix: str) -> InputError:
        listed = ", ".join(name[:40] or "(no name)" for name in self.names[:40]) or "none"
        columns = (
            f"Its columns are: {listed}"
            if self.has_header
            else f"It has no header, so its columns are {listed}"
        )
        return InputError(f"{self.name} has no column {what}. {columns}. {fix}")

    def text(self, position: int) -> pd.Categorical:
        """A column as text without surrounding spaces. An empty cell is ""."""
        if position not in self._texts:
            self._texts[position] = self._tidy(position)
        return self._texts[position]

    def distinct(self, position: int) -> pd.Index:
        """A column's distinct texts as they were read, with an empty one for an empty cell.

        A column that was skipped has none.
        """
        if self.columns[position] is None:
            return pd.Index([], dtype=str)
        column, raw = self._dictionary(position)
        texts = raw.take(column.indices.unique()).fill_null("")
        return pd.Index(texts.to_pandas())

    def _dictionary(self, position: int) -> tuple[pa.DictionaryArray, pa.Array]:
        try:
            column = _encoded(self.columns[position])
            return column, _as_text(column.dictionary)
        except pa.ArrowException as error:
            holds = "neither text nor numbers."
            if is_list(self.columns[position]):
                holds = f"lists. {EXPLODE_HINT}"
            raise InputError(f"{self.name}: the column {self.names[position]!r} holds {holds}") from error

    def _tidy(self, position: int) -> pd.Categorical:
        column, raw = self._dictionary(position)
        codes = column.indices.fill_null(len(raw)).to_numpy()
        raw = pa.concat_arrays([raw.fill_null(""), pa.array([""], raw.type)])
        tidy = pc.utf8_normalize(pc.utf8_trim(raw, _SPACES), "NFC")
        # ="007" is how exports keep a spreadsheet from dropping the zeros.
        tidy = pc.replace_substring_regex(tidy, '^="([^"]*)"$', r"\1")
        if (changed := pc.not_equal(raw, tidy).to_numpy(zero_copy_only=False)).any():
            self.counts["cells_trimmed"] = self.counts.get("cells_trimmed", 0) + int(changed[codes].sum())
        merged = tidy.dictionary_encode()
        return pd.Categorical.from_codes(
            merged.indices.to_numpy()[codes], pd.Index(merged.dictionary.to_pandas())
        )

    def ids(self, position: int) -> pd.Categorical:
        """A column of ids. They are text, unless a program has evidently formatted them all as numbers."""
        column = self.text(position)
        if (whole := unformat_ids(column.categories)) is not None:
            self.counts["ids_read_as_whole_numbers"] = int((whole != column.categories).sum())
            column = column.rename_categories(whole)
        rounded = np.asarray(column.categories.str.fullmatch(_SCIENTIFIC))
        if rounded.any():
            cause = "is an id that was rounded as if it were a number. Export the column as text"
            raise self.cell_error(position, column, rounded[column.codes], cause)
        return column

    def first_place(self, position: int, text: str) -> str:
        """Name the file and line where a column first holds this text."""
        return self.where(int(np.argmax(self.text(position) == text)))

    def numbers(self, position: int, decimal: str | None = None, rows: Bools | None = None) -> Floats:
        """A column, or these rows of it, as float64. An empty cell is NaN."""
        return self._parse(position, rows, partial(parse_numbers, decimal=decimal, usual=self.decimal))

    def click_counts(self, position: int, decimal: str | None = None, rows: Bools | None = None) -> Floats:
        return self._parse(position, rows, partial(parse_click_counts, decimal=decimal, usual=self.decimal))

    def times(
        self, position: int, layout: str | None, decimal: str | None, rows: Bools | None = None
    ) -> Floats:
        return self._parse(position, rows, partial(parse_times, layout=layout, decimal=decimal))

    def _parse(self, position: int, rows: Bools | None, parse: Callable[[pd.Index], Floats]) -> Floats:
        column = self.text(position)
        codes = column.codes if rows is None else column.codes[rows]
        used = np.bincount(codes, minlength=len(column.categories)) > 0
        try:
            return parse(column.categories.where(used, ""))[codes]
        except CellError as error:
            wrong = error.wrong[column.codes] & (True if rows is None else rows)
            raise self.cell_error(position, column, wrong, str(error)) from None

    def cell_error(self, position: int, column: pd.Categorical, wrong: Bools, cause: str) -> InputError:
        """The error for the first of the wrong rows."""
        row = int(np.argmax(wrong))
        return InputError(
            f"{self.where(row)}: {column[row][:60]!r} in the column {self.names[position]!r} {cause}."
        )


def is_list(column: pa.ChunkedArray | None) -> bool:
    kinds = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return column is not None and isinstance(column.type, kinds)


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    if pa.types.is_null(column.type) or not len(column):
        column = pa.chunked_array([pa.nulls(len(column), pa.string())])
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
    return column.dictionary_encode().combine_chunks()


def _as_text(values: pa.Array) -> pa.Array:
    """A whole number is written without ".0": an empty cell is enough to turn a column of ids into floats."""
    text = values.cast(pa.large_string())
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False).astype(float)
        whole = (np.abs(numbers) < 2**53) & (numbers == np.round(numbers))
        text = pc.if_else(whole, pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(text.type), text)
        text = pc.if_else(np.isnan(numbers), "", text)
    return text
