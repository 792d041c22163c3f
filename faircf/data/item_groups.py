"""Which of a split's items are protected: those of the providers with the fewest training ratings."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from faircf.data import providers as rules
from faircf.data.settings import DataSettings
from faircf.data.types import Split
from faircf.errors import InputError

# The quotes and dashes that a word processor puts in make no new provider.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")


def with_providers(split: Split, providers: pd.Series | None, options: DataSettings) -> Split:
    """`providers` is by item id, and named after its column. Only the items that have ratings count."""
    share = options.protected_share
    if providers is None:
        if share != rules.DEFAULT_SHARE:
            raise InputError("--protected-share needs providers: a column of --items (--provider-column).")
        return split
    column = str(providers.name)
    cells = providers.reindex(split.item_ids, fill_value="").str.translate(_AS_TYPED).tolist()
    codes, names = rules.coded_names(rules.without_blanks(cells))
    if len(names) < 2:
        found = f"only {names[0]!r}" if names else "none"
        cause = f"It takes two providers, and the rated items have {found} in the column {column!r}."
        if options.provider_column or share != rules.DEFAULT_SHARE:
            raise InputError(f"Exposure cannot be measured. {cause}")
        return _noted(split, f"Exposure is not measured. {cause}")

    ratings, items = (
        np.bincount(each, minlength=len(names) + 1) for each in (codes[split.train.item], codes)
    )
    chosen = rules.least_popular(ratings[1:], items[1:], share)
    marks = np.append(False, chosen)[codes]
    notes = [
        f"{column} names {len(names):,} providers. The {chosen.sum():,} least popular are protected, with "
        f"{marks.sum():,} of the {len(marks):,} items."
    ]
    if items[0]:
        notes.append(f"{items[0]:,} item(s) have no provider, and count as unprotected.")
    if marks.sum() < rules.FEW_PROTECTED:
        notes.append("With so few protected items, their exposure is mostly chance.")
    if rules.is_stand_in(column):
        caveat, note = rules.as_stand_in(column, split.caveat)
        split, notes = replace(split, caveat=caveat), [*notes, note]
    record = {
        "column": column,
        "count": len(names),
        "protected_share": share,
        "protected": int(chosen.sum()),
        "protected_items": int(marks.sum()),
        "fingerprint": hashlib.sha256(marks.tobytes()).hexdigest()[:16],
    }
    return _noted(replace(split, protected_items=marks, record={**split.record, "providers": record}), *notes)


def _noted(split: Split, *notes: str) -> Split:
    return replace(split, record={**split.record, "notes": [*split.record["notes"], *notes]})
