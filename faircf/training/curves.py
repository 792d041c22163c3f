"""Training curves: the losses and the validation RMSE, recorded step by step."""

import math
from collections import defaultdict

import numpy as np
from torch import Tensor

from faircf._kernels.compiler import compiled_with
from faircf._util.arrays import Floats, Ints
from faircf.errors import DivergedError
from faircf.recommender import Recommender
from faircf.training.embeddings import Embeddings
from faircf.training.graph import Graph

Curves = dict[str, list[tuple[int, float]]]


class CurveRecorder:
    """Collects the curves, and raises DivergedError at the first value that is not finite."""

    def __init__(self) -> None:
        self._points: Curves = defaultdict(list)

    def add(self, step: int, **values: float | Tensor) -> None:
        for name, value in values.items():
            number = value.item() if isinstance(value, Tensor) else value
            if not math.isfinite(number):
                raise DivergedError(f"{name} is {number} at step {step}")
            self._points[name].append((step, number))

    def add_validation(self, step: int, served: Embeddings, graph: Graph) -> None:
        if len(graph.data.valid) and not graph.implicit:
            tensors = (served.users, served.items, served.user_bias, served.item_bias)
            arrays = [each.detach().cpu().numpy() for each in tensors]
            self.add(step, valid_rmse=_rmse(arrays, graph.sigma, graph.mu, graph.rating_range, graph))

    @property
    def curves(self) -> Curves:
        return dict(self._points)


def validation_rmse(model: Recommender, graph: Graph) -> float:
    arrays = [model.user_factors, model.item_factors, model.user_bias, model.item_bias]
    return _rmse(arrays, 1.0, model.mu, model.rating_range, graph)


def _rmse(arrays: list[Floats], scale: float, mu: float, limits: tuple[float, float], graph: Graph) -> float:
    """`arrays` are the users' and the items' vectors, and then their biases."""
    valid = graph.data.valid
    tables = [np.ascontiguousarray(each, np.float32) for each in arrays]
    predicted = (mu + scale * _scores(valid.user, valid.item, *tables)).clip(*limits)
    return float(np.sqrt(np.mean((predicted - valid.value) ** 2)))


@compiled_with(fastmath={"reassoc", "contract"})
def _scores(
    pair_users: Ints, pair_items: Ints, users: Floats, items: Floats, user_bias: Floats, item_bias: Floats
) -> Floats:
    scores = np.empty(len(pair_users))
    for pair in range(len(pair_users)):
        user, item = np.uintp(pair_users[pair]), np.uintp(pair_items[pair])
        score = user_bias[user] + item_bias[item]
        for j in range(users.shape[1]):
            score += users[user, j] * items[item, j]
        scores[pair] = score
    return scores
