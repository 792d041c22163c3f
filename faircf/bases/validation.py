"""The figure that a base's regularisation is chosen by."""

import numpy as np

from faircf.data.types import Ratings
from faircf.metrics.accuracy import list_quality
from faircf.metrics.names import USUAL_K
from faircf.ranking.top_k import top_k
from faircf.recommender import Recommender, part_of_model
from faircf.training.curves import validation_rmse
from faircf.training.graph import Graph

_RANKED_USERS = 10_000


def validation_loss(model: Recommender, graph: Graph) -> float:
    """Standardised RMSE or, for clicks, 1 − nDCG@10 over evenly spaced users."""
    if not graph.implicit:
        return validation_rmse(model, graph) / graph.sigma
    valid, stride = graph.data.valid, -(-graph.n_users // _RANKED_USERS)
    users, kept = np.arange(0, graph.n_users, stride), valid.user % stride == 0
    lists = top_k(part_of_model(model, users), graph.edges[users], USUAL_K, device=str(graph.device))
    ndcg, _ = list_quality(
        lists.items, Ratings(valid.user[kept] // stride, valid.item[kept], valid.value[kept]), graph.n_items
    )
    return 1 - ndcg.value if ndcg else 1.0
