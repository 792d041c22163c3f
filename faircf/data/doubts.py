"""Signs that a table of ratings or clicks means something other than what was read from it."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from faircf.arrays import Bools, Floats
from faircf.data.cells import are_flags
from faircf.data.columns import attribute_name
from faircf.data.table import Table
from faircf.errors import InputError

ADJACENCY_HINT = (
    "If each line is a user and then all their items, as in LightGCN's files, pass --ratings-format "
    "adjacency --feedback implicit."
)
# Names that speak of what the user did, unlike `is_weekend` or `premium`.
_OUTCOME = re.compile(
    r"[ck]lick|purchas|bought|kauf|conver|liked|watched|played|viewed|opened|ordered|accept|engage|interact"
    r"|respon[sd]|outcome|target|label|reward|relevan|positive|feedback|(^|_)(is_?)?(y|buy|like|view|read)$"
)
_FEWEST_ROWS = 20  # fewer show no pattern
_MOST_ODD_IDS = 3
_GAP = 200  # times as far from the median as any rating before it


def unread_flags(table: Table, read: Collection[int], flag: str, may_ask: bool) -> list[str]:
    """Notes on the columns of 0 and 1 that were not read, where every row would count as a click.

    With `may_ask`, one that is named like an outcome is an InputError, which names `flag` as the answer.
    """
    notes = []
    for position, name in enumerate(table.names):
        if position in read or not _says_yes_and_no(table, position):
            continue
        doubt = f"{table.name}: the column {name!r} says yes or no for each row."
        fix = f"If it marks the clicks, pass {flag} {name!r}."
        if may_ask and _OUTCOME.search(attribute_name(name)):
            raise InputError(f"{doubt} {fix} If every row is a click, pass {flag} ''.")
        notes.append(f"{doubt} It was not read, so every row counts as a click. {fix}")
    return notes


def _says_yes_and_no(table: Table, position: int) -> bool:
    try:
        texts = table.distinct(position)
    except InputError:  # lists, or other nested values
        return False
    return len(texts) > 1 and are_flags(texts)


def odd_ids_note(table: Table, kind: str, ids: pd.Categorical) -> list[str]:
    """A few words among ids that are numbers, such as NA or #REF!, may each stand for many lost ids."""
    used = ids.categories[np.bincount(ids.codes, minlength=len(ids.categories)) > 0]
    odd = used[~used.str.fullmatch("[0-9]+")]
    if not 0 < len(odd) <= _MOST_ODD_IDS or len(used) < _FEWEST_ROWS:
        return []
    return [
        f"{table.name}: the {kind} ids are numbers, but for {', '.join(repr(text[:40]) for text in odd)} in "
        f"{ids.isin(odd).sum():,} row(s). Each was read as one {kind}. If it means no id, empty those cells."
    ]


def check_not_adjacency(table: Table) -> None:
    """Lines of equal length, each a user and their items, would pass for a table without a header."""
    if table.has_header or len(table.names) < 3 or len(table) < _FEWEST_ROWS:
        return
    if len(table.distinct(0)) == len(table):
        raise InputError(
            f"{table.name} has no header, and no user has more than one line. {ADJACENCY_HINT} "
            "If each line is one rating, pass --item-column 2."
        )


def off_the_scale(value: Floats) -> Bools:
    """The few ratings beyond a vast gap, as 1e9 is among 1 to 5. Counts have a long tail, but no such gap."""
    if len(value) < _FEWEST_ROWS:
        return np.zeros(len(value), dtype=bool)
    distance = np.abs(value - np.median(value))
    outer = np.unique(distance[distance >= np.quantile(distance, 0.9, method="lower")])
    before_gap = outer[:-1][(outer[:-1] > 0) & (outer[1:] > _GAP * outer[:-1])]
    return distance > before_gap.min(initial=np.inf)


def far_ratings_note(value: Floats) -> list[str]:
    """A code for "no rating" such as 99, or a shifted cell, would otherwise pass for a rating."""
    low, high = np.quantile(value, [0.02, 0.98])
    far = value[(value < low - 3 * (high - low)) | (value > high + 3 * (high - low))]
    if low == high or not len(far):
        return []
    return [
        f"{len(far):,} rating(s), such as {far[np.argmax(np.abs(far))]:g}, lie far outside the usual "
        f"{low:g} to {high:g}, and will rule the RMSE. To leave them out, pass --allowed-range "
        "'rating=LOW:HIGH'. If the values are counts, pass --feedback implicit."
    ]
