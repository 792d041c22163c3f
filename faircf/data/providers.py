"""Who provides each item, and which providers are protected. Ratings and news share these rules."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf.data.column_names import plain
from faircf.errors import InputError

DEFAULT_SHARE = 0.5
FEW_PROTECTED = 100  # items
_SMOOTHING = 1000
_NO_PROVIDER = ("na", "n/a", "#n/a", "nan", "null", "unknown", "?", "-")
_STAND_INS = ("category", "subcategory", "section", "genre", "topic")


def check_share(share: float) -> None:
    if not 0 < share < 1:
        raise InputError(f"--protected-share is between 0 and 1, as in 0.3, not {share}.")


def least_popular(clicks: Floats | Ints, items: Floats | Ints, share: float) -> Bools:
    """(providers,) the last `share` by clicks / (items + 1000), as ProFairRec's authors rank them.

    That is at least one provider, and never all.
    """
    order = np.argsort(clicks / (items + _SMOOTHING), kind="stable")
    count = min(max(int(share * len(order) + 1e-9), 1), len(order) - 1)
    return np.isin(np.arange(len(order)), order[:count])


def coded_names(cells: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """Codes from 1, with 0 for an empty cell, and the names. Case, spacing or a last dot make no new one."""
    key = {cell: " ".join(normalize("NFKC", cell).casefold().split()).rstrip(".") for cell in set(cells)}
    keys = sorted(set(key.values()) - {""})
    position = {each: index for index, each in enumerate(["", *keys])}
    # The commonest spelling comes last, and so is the one that stays.
    spelling = {key[cell]: cell for cell, _ in sorted(Counter(cells).items(), key=lambda pair: pair[::-1])}
    return np.array([position[key[cell]] for cell in cells], np.int32), tuple(map(spelling.__getitem__, keys))


def without_blanks(providers: Sequence[str]) -> list[str]:
    return ["" if name.casefold() in _NO_PROVIDER else name for name in providers]


def is_stand_in(column: str | None) -> bool:
    return plain(column or "") in _STAND_INS


def as_stand_in(column: str, caveat: str) -> tuple[str, str]:
    """The caveat and the note of data whose providers are read from such a column."""
    column = column.lower()
    note = f"The {column} is a stand-in for the provider, so these figures say nothing of real providers."
    return f"{column} as stand-in for provider, {caveat or 'real'}", note
