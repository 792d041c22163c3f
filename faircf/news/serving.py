"""From a news model's stored vectors to the served model, which leaves out what each reader has clicked."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from faircf.news.data.split import NewsSplit
from faircf.recommender import Recommender
from faircf.serving.model import ServedModel

NEW_READERS = "A news model folds no new reader in: their clicks only leave items out."
LIMITS = (
    "Each reader's vector is as of their last impression, and the catalogue is the study's own. Later clicks "
    "and articles take a new study.",
    "The model holds which items each reader has clicked, so keep its files as private as the clicks.",
)


def save_clicks(split: NewsSplit, path: Path) -> None:
    """Write which items each reader has clicked, held-out clicks included."""
    behaviour = split.behaviour
    users, items = [], []
    for part in (behaviour.train, behaviour.valid, behaviour.test):
        for block in part.blocks():
            users.append(block.user[block.shown.owners()[block.labels()]])
            items.append(block.shown.flat()[block.labels()])
        # A history also holds the clicks from before the first impression.
        for block in part[part.latest()].blocks():
            users.append(block.user[block.history.owners()])
            items.append(block.history.flat())
    user, item = np.concatenate(users), np.concatenate(items)
    shape = len(behaviour.user_ids), len(split.catalogue)
    clicked = sparse.csr_array((np.ones(len(user), bool), (user, item)), shape)
    with path.open("wb") as file:
        np.savez_compressed(file, user_ids=behaviour.user_ids, starts=clicked.indptr, items=clicked.indices)


def bundle(model: Recommender, clicks: Path) -> ServedModel:
    """`clicks` is what `save_clicks` wrote of the split that the model was trained on."""
    with np.load(clicks) as stored:
        user_ids, starts, items = stored["user_ids"], stored["starts"], stored["items"]
    everyone = sparse.csr_array(
        (np.ones(len(items), bool), items, starts), (len(user_ids), len(model.item_ids))
    )
    clicked = everyone[pd.Index(user_ids).get_indexer(model.user_ids)]
    return ServedModel(
        model.user_ids,
        model.item_ids,
        np.column_stack([model.user_factors, model.user_bias]),
        model.item_factors,
        model.item_bias,
        model.mu,
        np.array(model.rating_range, np.float32),
        clicked.indptr,
        clicked.indices,
        np.full(len(model.item_ids), ""),
    )
