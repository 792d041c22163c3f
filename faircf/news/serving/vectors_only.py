"""Serving a stored trial that has user and item vectors, but no encoders.npz."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from faircf.recommender import Recommender
from faircf.serving.bundle import bundle
from faircf.serving.model import ServedModel
from faircf.serving.rated import Rated


def from_vectors(model: Recommender, clicks: Path) -> ServedModel:
    """Serve the vectors. The file `clicks` says which items each reader's lists must leave out."""
    with np.load(clicks) as stored:
        user_ids, starts, items = stored["user_ids"], stored["starts"], stored["items"]
    everyone = sparse.csr_array(
        (np.ones(len(items), bool), items, starts), (len(user_ids), len(model.item_ids))
    )
    clicked = everyone[pd.Index(user_ids).get_indexer(model.user_ids)]
    return bundle(model, Rated(clicked.indptr, clicked.indices, np.full(len(model.item_ids), "")))
