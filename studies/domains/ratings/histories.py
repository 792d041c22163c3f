"""What new users have rated, as `recommend` is told it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from faircf.data import DataOptions
from faircf.data.own_ratings import read_ratings
from faircf.errors import InputError
from studies.shipping.recommendations import History


def read_histories(
    rated: Sequence[str], users: list[str], file: Path | None, options: DataOptions
) -> tuple[History, list[str]]:
    """The ratings by user, and notes on how the file was read."""
    typed = _from_flags(rated, users, options.feedback == "implicit")
    return _from_file(file, options, typed) if file else (typed, [])


def _from_flags(rated: Sequence[str], users: list[str], implicit: bool) -> History:
    if rated and len(users) > 1:
        raise InputError("--rated describes one user. For several, pass --ratings FILE.")
    given = {}
    for text in rated:
        item, _, rating = (text, "", "1") if implicit else text.rpartition("=")
        try:
            given[item.strip()] = float(rating)
        except ValueError:
            item = ""
        if not item or not math.isfinite(given[item.strip()]):
            raise InputError(f"--rated takes ITEM=RATING, as in 1193=5, not {text!r}.")
    return {users[0] if users else "new": given} if given else {}


def _from_file(path: Path, options: DataOptions, given: History) -> tuple[History, list[str]]:
    rows = read_ratings(path, options, "--ratings")
    if not len(rows.value):
        raise InputError(f"{path} has no ratings.")
    history: History = defaultdict(dict, given)
    table = pd.DataFrame({"user": rows.user, "item": rows.item, "value": rows.value, "time": rows.time})
    # As in training, the latest rating of a pair stands.
    for user, item, value, _ in table.sort_values("time", kind="stable").itertuples(index=False):
        history[user][item] = value
    return dict(history), rows.notes
