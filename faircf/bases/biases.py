"""The model with no embeddings, μ + b_u + b_v: the accuracy that a fair model has to beat."""

import numpy as np

from faircf._util.arrays import Floats
from faircf.recommender import Recommender
from faircf.training.curves import validation_rmse
from faircf.training.graph import Graph
from faircf.training.loss import UNCLICKED_WEIGHT

_PENALTIES = (5.0, 0.5, 2.0, 12.0, 30.0)
_SWEEPS = 10


def fit_biases(graph: Graph, penalty: float) -> Floats:
    """Fit the standardised biases, (nodes,), by alternating ridge regression, or for clicks by popularity."""
    n, degrees = graph.n_users, graph.degrees
    bias = np.zeros(graph.n_nodes, np.float32)
    if graph.implicit:
        bias[n:] = degrees[n:] / (degrees[n:] + UNCLICKED_WEIGHT * n + penalty)
        return bias
    targets, shrunk = graph.standardised.csr, degrees + penalty
    sums = np.concatenate([targets.sum(axis=1), targets.sum(axis=0)])
    for _ in range(_SWEEPS):
        bias[n:] = (sums[n:] - graph.edges.T @ bias[:n]) / shrunk[n:]
        bias[:n] = (sums[:n] - graph.edges @ bias[n:]) / shrunk[:n]
    return bias


def biases_only(graph: Graph, penalty: float) -> Recommender:
    bias, n, data = fit_biases(graph, penalty) * np.float32(graph.sigma), graph.n_users, graph.data
    zeros = np.zeros((graph.n_nodes, 1), np.float32)
    return Recommender(
        data.user_ids, data.item_ids, zeros[:n], zeros[n:], bias[:n], bias[n:], graph.mu, graph.rating_range
    )


def choose_bias_penalty(graph: Graph) -> float:
    if graph.implicit:
        return 0.0
    return min(_PENALTIES, key=lambda penalty: validation_rmse(biases_only(graph, penalty), graph))
