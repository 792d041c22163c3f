"""Cells as numbers and as times. Where a cell can be read in two ways, the user is asked which."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from faircf._util.arrays import Bools, Floats

NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "\\n", "-", "–", "—", "?")
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
# Only where a cell marks a click: elsewhere F is a gender or a grade.
_MARKS = dict.fromkeys(("y", "t", "ja", "wahr"), "1") | dict.fromkeys(("n", "f", "nein", "falsch"), "0")
_FLAG = re.compile("|".join([r"|(?:-1|0|1)(?:[.,]0+)?|na|nan|null|none", *_TRUTHS, *_MARKS]), re.IGNORECASE)
# What every id of a column must match, and what is then replaced by what.
_ID_FORMATS: tuple[tuple[str, str, Any], ...] = (
    ("[0-9]+(?:[.,]00?)?", "[.,].*", ""),
    *((f"[0-9]{{1,3}}(?:[{marks}][0-9]{{3}})*", f"[{marks}]", "") for marks in (",", ".", " '’\u00a0\u202f")),
    (r"[0-9]+|[1-9]e\+0[5-9]", r"e\+0.", lambda match: "0" * int(match[0][-1])),
)


class CellError(ValueError):
    """A cell cannot be parsed. `wrong` marks the texts at fault, so that the caller can name the line."""

    def __init__(self, wrong: Bools, cause: str) -> None:
        super().__init__(cause)
        self.wrong = wrong


def are_flags(texts: Iterable[str]) -> bool:
    """Whether every text is empty or says yes or no, as 0, 1, -1 or a word."""
    return all(_FLAG.fullmatch(text.strip()) for text in texts)


def parse_numbers(texts: pd.Index, decimal: str | None, usual: str | None = None) -> Floats:
    """Parse texts as numbers, with NaN for an empty cell.

    `decimal` is the decimal mark that the user named, and `usual` the one that the file's format implies.
    """
    cells = pd.Series(texts).str.normalize("NFKC").str.lower().str.replace("−", "-").replace(_TRUTHS)
    given = ~cells.isin(NO_VALUE).to_numpy()
    if decimal:
        values = _read_numbers(cells, decimal)
    else:
        values = _choose_decimal_mark(_read_numbers(cells, "."), _read_numbers(cells, ","), usual)
    if (wrong := given & ~np.isfinite(values)).any():
        raise CellError(wrong, "is not a number" + (f" with the decimal mark {decimal!r}" if decimal else ""))
    return values


def parse_click_counts(texts: pd.Index, decimal: str | None, usual: str | None = None) -> Floats:
    """Counts of clicks, which may also be written as Y and N, or as PostgreSQL's t and f."""
    return parse_numbers(pd.Index(pd.Series(texts).str.lower().replace(_MARKS)), decimal, usual)


def _read_numbers(cells: pd.Series, mark: str) -> Floats:
    thousands = "[" + ("," if mark == "." else ".") + " '’]"
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+|[0-9]+)"
    valid = cells.str.fullmatch(rf"[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?")
    digits = cells.where(valid).str.replace(thousands, "", regex=True).str.replace(",", ".")
    return digits.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


def _choose_decimal_mark(point: Floats, comma: Floats, usual: str | None) -> Floats:
    """Choose between a column's readings with a decimal point and with a decimal comma."""
    no_point, no_comma = np.isnan(point), np.isnan(comma)
    ambiguous = ~no_point & ~no_comma & (point != comma)
    shows_point, shows_comma = (no_comma & ~no_point).any(), (no_point & ~no_comma).any()
    # The column's other cells settle what 1,234 means. Failing that, the format settles 1.234 alone.
    implied = usual == "." and not shows_comma and (np.abs(point) < np.abs(comma))[ambiguous].all()
    if ambiguous.any() and shows_point == shows_comma and not implied:
        raise CellError(
            ambiguous, "can be read in two ways. Pass --decimal . or --decimal , to name the mark"
        )
    return np.where(no_point | (ambiguous & shows_comma), comma, point)


def unformat_ids(ids: pd.Index) -> pd.Index | None:
    """The ids as plain digits if the whole column is written as 7.0, as 1,007 or as R's 1e+05; else None."""
    for whole, old, new in _ID_FORMATS:
        if ids.str.fullmatch(f"(?:{whole})?").all() and ids.str.contains(old).any():
            digits = ids.str.replace(old, new, regex=True)
            return digits if digits.is_unique else None
    return None


def parse_times(texts: pd.Index, layout: str | None, decimal: str | None) -> Floats:
    """Parse texts as times: numbers stay as they are, dates become seconds, and an empty cell is NaN."""
    cells = pd.Series(texts).mask(texts.str.lower().isin(NO_VALUE))
    given = cells.notna().to_numpy()
    if not given.any():
        return np.full(len(texts), np.nan)
    if layout is None and cells.dropna().str.fullmatch(r"-?[0-9]+(?:[.,][0-9]+)?(?:e\+?[0-9]+)?").all():
        return parse_numbers(texts, decimal, usual=".")
    readings = [
        _read_times(cells, each) for each in ([layout] if layout else _layouts(cells.dropna().iloc[0]))
    ]
    whole = [reading for reading in readings if not np.isnan(reading[given]).any()]
    if not whole:
        best = min(readings, key=lambda reading: np.isnan(reading).sum())
        cause = (
            f"does not fit --time-format {layout!r}"
            if layout
            else "is not written in a known way, or not like the others"
        )
        raise CellError(
            given & np.isnan(best), f"{cause}. Correct it, or pass a --time-format such as '%d/%m/%Y'"
        )
    if (ambiguous := given & (whole[0] != whole[-1])).any():
        raise CellError(
            ambiguous,
            "may have the day or the month first. Pass a --time-format such as '%d/%m/%Y' or '%m/%d/%Y'",
        )
    return whole[0]


def _layouts(example: str) -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        guesses = {guess_datetime_format(example, dayfirst=first) for first in (True, False)}
    # Nobody writes the year and then the day, nor the month first between dots.
    found = {guess for guess in guesses if guess and not guess.startswith(("%Y-", "%Y/%d", "%Y.%d", "%m."))}
    return sorted(found) or ["ISO8601"]


def _read_times(cells: pd.Series, layout: str) -> Floats:
    try:
        times = pd.to_datetime(cells, format=layout, utc=True, errors="coerce")
    except ValueError as error:
        raise CellError(
            cells.notna().to_numpy(), f"cannot be read with that --time-format: {error}"
        ) from error
    return (times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()
