"""An item-kNN's candidates on synthetic clicks, as a recommender without vectors would log them."""

from functools import cache

import numpy as np
import pandas as pd

from tests.tiny import tiny_frames


@cache
def knn_case(n_users=1200, n_candidates=60):
    """The clicks that it knew, held-out clicks, the users, and each user's best unclicked items."""
    ratings, users = tiny_frames(n_users, 200, 30 * n_users)
    is_known = np.random.default_rng(0).random(len(ratings)) < 0.8
    clicks, held_out = (ratings.loc[rows, ["user", "item"]] for rows in (is_known, ~is_known))
    seen = pd.crosstab(clicks.user, clicks.item).clip(upper=1)
    unit = seen / np.sqrt(seen.sum())
    scores = (seen @ (unit.T @ unit)).mask(seen > 0).rename_axis(columns="item").stack().dropna()
    best = scores.sort_values(ascending=False).groupby(level="user").head(n_candidates)
    return clicks, held_out, users[["user", "gender"]], best.rename("score").reset_index()
