"""Judging a base on the validation ratings, and choosing by that how many dimensions a fair model keeps."""

import math
from collections.abc import Callable

import numpy as np

from faircf.data.types import Ratings
from faircf.metrics.accuracy import list_quality
from faircf.metrics.names import USUAL_K
from faircf.ranking.top_k import top_k
from faircf.recommender import Recommender, part_of_model
from faircf.training.curves import validation_rmse
from faircf.training.graph import Graph
from faircf.training.principal_axes import truncated

_RANKED_USERS = 10_000
# 0 is for data on which vectors add nothing to the biases.
RANKS = (0, 4, 8, 16, 24, 32, 48, 64)
# What dropping dimensions may cost, as a share of the best validation accuracy. Training wins some back.
_RMSE_COST, _NDCG_COST = 0.003, 0.015
_MOST_TRIED = 3


def validation_loss(model: Recommender, graph: Graph) -> float:
    """Return the standardised RMSE or, for clicks, 1 − nDCG@10 over evenly spaced users."""
    if not graph.implicit:
        return validation_rmse(model, graph) / graph.sigma
    stride = math.ceil(graph.n_users / _RANKED_USERS)
    users = np.arange(0, graph.n_users, stride)
    lists = top_k(part_of_model(model, users), graph.edges[users], USUAL_K, device=str(graph.device))
    valid = graph.data.valid
    kept = valid.user % stride == 0
    held_out = Ratings(valid.user[kept] // stride, valid.item[kept], valid.value[kept])
    ndcg, _ = list_quality(lists.items, held_out, graph.n_items)
    return 1 - ndcg.value if ndcg else 1.0


def choose_rank(base: Recommender, graph: Graph) -> int:
    """Count the principal axes that keep the base's accuracy without further training."""
    losses = {rank: validation_loss(truncated(base, rank), graph) for rank in RANKS}
    allowed = _allowed_loss(min(losses.values()), graph)
    return next(rank for rank in RANKS if losses[rank] <= allowed)


def narrow(base: Recommender, graph: Graph, train: Callable[[int], Recommender]) -> tuple[int, Recommender]:
    """Choose the rank to keep, and return it with the model that `train` gives at that rank.

    On sparse data a narrow model can get worse as it trains on. The next ranks are then tried.
    """
    allowed, first = _allowed_loss(validation_loss(base, graph), graph), choose_rank(base, graph)
    models, losses = {}, {}
    for rank in RANKS[RANKS.index(first) :][:_MOST_TRIED]:
        models[rank] = train(rank)
        losses[rank] = validation_loss(models[rank], graph)
        if losses[rank] <= allowed:
            break
    best = min(losses, key=losses.__getitem__)
    return best, models[best]


def _allowed_loss(best: float, graph: Graph) -> float:
    return best + (_NDCG_COST * (1 - best) if graph.implicit else _RMSE_COST * best)
