"""The served model of a trial that kept its vectors but not its encoders, as earlier releases did."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from faircf.recommender import Recommender
from faircf.serving.model import ServedModel


def bundle(model: Recommender, clicks: Path) -> ServedModel:
    """`clicks` holds which items each reader has clicked, so that lists leave them out."""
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
