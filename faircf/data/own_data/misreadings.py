"""Signs that a table of ratings or clicks means something other than what was read from it."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from faircf._util.arrays import Bools, Floats
from faircf.data.column_names import is_outcome
from faircf.data.io.cells import are_flags
from faircf.data.io.table import Table
from faircf.errors import InputError

ADJACENCY_HINT = (
    "If each line is a user and then all their items, as in LightGCN's files, pass --ratings-format "
    "adjacency --feedback implicit."
)
_FEWEST_ROWS = 20  # fewer show no pattern
_MOST_ODD_IDS = 3
_MOST_KINDS = 10  # of events
_GAP = 200  # times as far from the median as any rating before it


def unread_click_column_notes(table: Table, read: Collection[int], flag: str, may_ask: bool) -> list[str]:
    """Notes on unread columns that may say which rows are clicks, where every row would count as one.

    With `may_ask`, yes or no under the name of an outcome is an InputError, which names `flag` as the answer.
    """
    notes = []
    for position, name in enumerate(table.names):
        if position in read or len(texts := _plain_texts(table, position)) < 2:
            continue
        fix = f"If it marks the clicks, pass {flag} {name!r}."
        if are_flags(texts):
            says = "says yes or no for each row"
            if may_ask and is_outcome(name):
                finding = f"{table.name}: the column {name!r} {says}."
                raise InputError(f"{finding} {fix} If every row is a click, pass {flag} ''.")
        elif is_outcome(name) and texts.str.fullmatch("0([.,]0+)?").any():
            says = "is 0 in some rows"
        elif is_outcome(name) and len(texts) <= _MOST_KINDS and texts.str.contains("[a-zA-Z]").any():
            says = f"has the values {', '.join(repr(text[:40]) for text in sorted(texts))}"
            fix = "Remove the rows that are not."
        else:
            continue
        notes.append(
            f"{table.name}: the column {name!r} {says}. "
            f"It was not read, so every row counts as a click. {fix}"
        )
    return notes


def _plain_texts(table: Table, position: int) -> pd.Index:
    try:
        return table.distinct(position)
    except InputError:  # lists, or other nested values
        return pd.Index([], dtype=str)


def odd_ids_note(table: Table, kind: str, ids: pd.Categorical) -> list[str]:
    """Point out a few words among numeric ids, such as NA or #REF!, which may stand for many lost ids."""
    used = ids.categories[np.bincount(ids.codes, minlength=len(ids.categories)) > 0]
    odd = used[~used.str.fullmatch("[0-9]+")]
    if not 0 < len(odd) <= _MOST_ODD_IDS or len(used) < _FEWEST_ROWS:
        return []
    return [
        f"{table.name}: the {kind} ids are numbers, but for {', '.join(repr(text[:40]) for text in odd)} in "
        f"{ids.isin(odd).sum():,} row(s). Each was read as one {kind}. If it means no id, empty those cells."
    ]


def check_not_adjacency(table: Table) -> None:
    """Refuse lines of a user and all their items, which at equal lengths would pass for a table."""
    if table.has_header or len(table.names) < 3 or len(table) < _FEWEST_ROWS:
        return
    if len(table.distinct(0)) == len(table):
        raise InputError(
            f"{table.name} has no header, and no user has more than one line. {ADJACENCY_HINT} "
            "If each line is one rating, pass --item-column 2."
        )


def check_not_item_lists(table: Table, user: pd.Categorical, item: pd.Categorical) -> None:
    """Refuse cells that hold all of a user's items, which would pass for one item's id."""
    if len(table) < _FEWEST_ROWS or np.bincount(user.codes).max() > 1:
        return
    if np.asarray(item.categories.str.contains("[ ,;]"))[item.codes].mean() > 0.5:
        raise InputError(
            f"{table.name} has one row for each user, and items such as {item[0][:40]!r}. {ADJACENCY_HINT} "
            "If each is one item, name their column with --item-column."
        )


def is_off_the_scale(value: Floats) -> Bools:
    """Mark the few ratings beyond a vast gap, as 1e9 is among 1 to 5.

    Counts have a long tail, but no such gap.
    """
    if len(value) < _FEWEST_ROWS:
        return np.zeros(len(value), dtype=bool)
    distance = np.abs(value - np.median(value))
    outer = np.unique(distance[distance >= np.quantile(distance, 0.9, method="lower")])
    before_gap = outer[:-1][(outer[:-1] > 0) & (outer[1:] > _GAP * outer[:-1])]
    return distance > before_gap.min(initial=np.inf)


def far_ratings_note(value: Floats) -> list[str]:
    """Point out outlying ratings, which may be a shifted cell, or a code such as 99 for no rating."""
    low, high = np.quantile(value, [0.02, 0.98])
    is_far = (value < low - 3 * (high - low)) | (value > high + 3 * (high - low)) if low < high else False
    is_far = is_far | np.isin(value, _no_rating_codes(np.unique(value)))
    if not is_far.any():
        return []
    far, low, high = value[is_far], value[~is_far].min(), value[~is_far].max()
    return [
        f"{len(far):,} rating(s), such as {far[np.argmax(np.abs(far))]:g}, lie far outside the others' "
        f"{low:g} to {high:g}, and will rule the RMSE. To leave them out, pass --allowed-range "
        f"'rating={low:g}:{high:g}'. If the values are counts, pass --feedback implicit."
    ]


def _no_rating_codes(distinct: Floats) -> list[float]:
    """The highest or lowest value where it stands apart, however common: 99 or -1 beside 1 to 5."""
    if len(distinct) < 4:
        return []
    lowest, low, high, highest = distinct[[0, 1, -2, -1]]
    apart = {
        highest: highest - high > 3 * (high - lowest),
        lowest: low - lowest > 3 * (highest - low) or lowest < 0 < low <= -lowest,
    }
    return [code for code in apart if apart[code]]
