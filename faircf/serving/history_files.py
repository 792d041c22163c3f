"""New users' histories, read from a table. This loads pandas, which `--rated` does without."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from faircf.data import DataOptions
from faircf.data.own_data.ratings import read_ratings
from faircf.data.pairs import Kind, merge_repeats
from faircf.errors import InputError
from faircf.serving.histories import History


def read_histories(path: Path, options: DataOptions, given: History) -> tuple[History, list[str]]:
    """The ratings by user, after those `given`, and notes on how the file was read."""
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
