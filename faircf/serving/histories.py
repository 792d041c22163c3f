"""What new users have rated, as `recommend` is told it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from faircf.data import DataOptions
from faircf.data.own_ratings import read_ratings
from faircf.data.pairs import Kind, merge_repeats
from faircf.errors import InputError

History = dict[str, dict[str, float]]  # user -> item -> rating, oldest first


def read_histories(
    rated: Sequence[str], users: list[str], file: Path | None, options: DataOptions
) -> tuple[History, list[str]]:
    """The ratings by user, and notes on how the file was read."""
    typed = _from_flags(rated, users, options.feedback == "implicit")
    return _from_file(file, options, typed) if file else (typed, [])


def _from_flags(rated: Sequence[str], users: list[str], implicit: bool) -> History:
    if rated and len(users) > 1:
        raise InputError("--rated describes one user. For several, pass --ratings FILE.")
    given = defaultdict(list)
    for text in rated:
        item, _, rating = (text, "", "1") if implicit else text.rpartition("=")
        try:
            value = float(rating)
        except ValueError:
            value = math.nan
        if not item or not math.isfinite(value):
            raise InputError(f"--rated takes ITEM=RATING, as in 1193=5, not {text!r}.")
        given[item.strip()].append(value)
    means = {item: sum(values) / len(values) for item, values in given.items()}
    return {users[0] if users else "new": means} if means else {}


def _from_file(path: Path, options: DataOptions, given: History) -> tuple[History, list[str]]:
    rows = read_ratings(path, options, "--ratings")
    if not len(rows.value):
        raise InputError(f"{path} has no ratings.")
    history: History = defaultdict(dict, given)
    kind: Kind = "click" if options.feedback == "implicit" else "rating"
    user, users = pd.factorize(rows.user)
    item, items = pd.factorize(rows.item)
    merged = merge_repeats(user, item, rows.value, kind, rows.time).ratings  # as in training
    pairs = zip(users[merged.user], items[merged.item], strict=True)
    values = dict(zip(pairs, merged.value.tolist(), strict=True))
    # Oldest first, since a news model reads clicks in order.
    order = np.arange(len(user)) if rows.time is None else np.argsort(rows.time, kind="stable")
    for one, rated in zip(users[user[order]], items[item[order]], strict=True):
        history[one][rated] = values[one, rated]
    return dict(history), [*rows.table.notes, *rows.notes]
