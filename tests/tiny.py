"""A tiny synthetic data set as two CSV files, for quick end-to-end tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from faircf.data import all_ratings, generate


def tiny_frames(n_users=300, n_items=100, n_ratings=6000, seed=0):
    """DataFrames of ratings (user, item, rating) and of users (user, gender, age). Ids are u1... and i1..."""
    split = all_ratings(generate(n_users, n_items, n_ratings, seed))
    users, items, rows = np.char.add("u", split.user_ids), np.char.add("i", split.item_ids), split.train
    ratings = pd.DataFrame(
        {"user": users[rows.user], "item": items[rows.item], "rating": rows.value.astype(int)}
    )
    labels = {each.name: np.array(each.groups)[each.codes] for each in split.protected + split.unprotected}
    return ratings, pd.DataFrame({"user": users, **labels})


def numbered_frames(*size):
    """The same with ids that are numbers from 1."""
    ratings, users = tiny_frames(*size)
    for frame, column in ((ratings, "user"), (ratings, "item"), (users, "user")):
        frame[column] = frame[column].str[1:].astype(int)
    return ratings, users


def write_tiny(folder, **size):
    """Write ratings.csv and users.csv into the folder, and return their two paths."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = Path(folder, "ratings.csv"), Path(folder, "users.csv")
    for frame, path in zip(tiny_frames(**size), paths, strict=True):
        frame.to_csv(path, index=False)
    return paths
