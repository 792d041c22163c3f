"""Who provides each item, and which providers are protected. Ratings and news share these"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf.data.column_names import plain
from faircf.data.types import Split
from faircf.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_SHARE = 0.5
FEW_PROTECTED = 100  # items
_SMOOTHING = 1000
_NO_PROVIDER = ("na", "n/a", "#n/a", "nan", "null", "unknown", "?", "-")
_STAND_INS = ("category", "subcategory", "section", "genre", "topic")
# The quotes and dashes that a word processor puts in make no new provider.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")


def check_share(share: float) -> None:
    if not 0 < share < 1:
        raise InputError(f"--protected-share is between 0 and 1, as in 0.3, not {share}.")


def least_popular(clicks: Floats | Ints, items: Floats | Ints, share: float) -> Bools:
    """Mark the least popular `share` of the providers: at least one, and never all.

    Popularity is clicks / (items + 1000), as ProFairRec's authors rank them.
    """
    order = np.argsort(clicks / (items + _SMOOTHING), kind="stable")
    count = min(max(int(share * len(order) + 1e-9), 1), len(order) - 1)
    return np.isin(np.arange(len(order)), order[:count])


def coded_names(cells: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """Code names from 1, with 0 for an empty cell, and return the codes and the names.

    Spellings that differ only in case, spacing or a last dot are one name.
    """
    key = {cell: " ".join(normalize("NFKC", cell).casefold().split()).rstrip(".") for cell in set(cells)}
    keys = sorted(set(key.values()) - {""})
    position = {each: index for index, each in enumerate(["", *keys])}
    # The commonest spelling comes last, and so is the one that stays.
    counts = Counter(cells)
    spelling = {key[cell]: cell for cell in sorted(counts, key=lambda cell: (counts[cell], cell))}
    codes = np.array([position[key[cell]] for cell in cells], np.int32)
    return codes, tuple(spelling[each] for each in keys)


def blank_missing_providers(providers: Sequence[str]) -> list[str]:
    return ["" if name.casefold() in _NO_PROVIDER else name for name in providers]


def is_stand_in(column: str | None) -> bool:
    """Whether a column that was given as the provider is really a category, such as the genre."""
    return plain(column or "") in _STAND_INS


def as_stand_in(column: str, caveat: str) -> tuple[str, str]:
    """Word the caveat and the note for data whose providers are a stand-in."""
    column = column.lower()
    note = f"The {column} is a stand-in for the provider, so these results say nothing of real providers."
    return f"{column} as stand-in for provider, {caveat or 'real'}", note


def with_providers(split: Split, providers: "pd.Series | None", share: float, required: bool) -> Split:
    """Mark the items of the least popular providers as protected. Only items with ratings count.

    `providers` is indexed by item id, and named after its column. With fewer than two providers, exposure is
    not measured; that is an error if they are `required`, or if `share` is not the default.
    """
    if providers is None:
        if share != DEFAULT_SHARE:
            raise InputError("--protected-share needs providers: a column of --items (--provider-column).")
        return split
    column = str(providers.name)
    cells = providers.reindex(split.item_ids, fill_value="").str.translate(_AS_TYPED).tolist()
    codes, names = coded_names(blank_missing_providers(cells))
    if len(names) < 2:
        found = f"only {names[0]!r}" if names else "none"
        cause = f"It takes two providers, and the rated items have {found} in the column {column!r}."
        if required or share != DEFAULT_SHARE:
            raise InputError(f"Exposure cannot be measured. {cause}")
        return _with_notes(split, f"Exposure is not measured. {cause}")

    ratings = np.bincount(codes[split.train.item], minlength=len(names) + 1)
    items = np.bincount(codes, minlength=len(names) + 1)
    chosen = least_popular(ratings[1:], items[1:], share)
    marks = np.append(False, chosen)[codes]
    notes = [
        f"{column} names {len(names):,} providers. The {chosen.sum():,} least popular are protected, with "
        f"{marks.sum():,} of the {len(marks):,} items."
    ]
    if items[0]:
        notes.append(f"{items[0]:,} item(s) have no provider, and count as unprotected.")
    if marks.sum() < FEW_PROTECTED:
        notes.append("With so few protected items, their exposure is mostly chance.")
    if is_stand_in(column):
        caveat, note = as_stand_in(column, split.caveat)
        split, notes = replace(split, caveat=caveat), [*notes, note]
    record = {
        "column": column,
        "count": len(names),
        "protected_share": share,
        "protected": int(chosen.sum()),
        "protected_items": int(marks.sum()),
        "fingerprint": hashlib.sha256(marks.tobytes()).hexdigest()[:16],
    }
    return _with_notes(
        replace(split, protected_items=marks, record={**split.record, "providers": record}), *notes
    )


def _with_notes(split: Split, *notes: str) -> Split:
    return replace(split, record={**split.record, "notes": [*split.record["notes"], *notes]})
