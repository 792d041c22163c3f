"""How many of a base's dimensions a fair model keeps."""

from collections.abc import Callable

from faircf.bases.validation import validation_loss
from faircf.recommender import Recommender
from faircf.training.axes import truncated
from faircf.training.graph import Graph

# 0 is for data on which vectors add nothing to the biases.
RANKS = (0, 4, 8, 16, 24, 32, 48, 64)
# What dropping dimensions may cost, as a share of the best validation figure. Training wins some of it back.
_RMSE_COST, _NDCG_COST = 0.003, 0.015
_MOST_TRIED = 3


def choose_rank(base: Recommender, graph: Graph) -> int:
    """The fewest principal axes that keep the base's accuracy as they stand."""
    losses = {rank: validation_loss(truncated(base, rank), graph) for rank in RANKS}
    allowed = _allowed_loss(min(losses.values()), graph)
    return next(rank for rank in RANKS if losses[rank] <= allowed)


def narrow(base: Recommender, graph: Graph, train: Callable[[int], Recommender]) -> tuple[int, Recommender]:
    """The rank to keep, and what `train` makes of it.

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
