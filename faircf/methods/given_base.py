"""A model that was trained elsewhere, as a base. Methods change its user vectors and nothing else."""

import math

from faircf._util.arrays import Floats
from faircf.bases.biases import choose_bias_penalty
from faircf.bases.trained import GIVEN, TrainedBase
from faircf.bases.validation import choose_rank
from faircf.data.types import Ratings, TrainingData
from faircf.errors import InputError
from faircf.methods.user_coordinates import UserCoordinates
from faircf.recommender import Recommender, score_rows
from faircf.training.graph import Graph
from faircf.training.loss import Regularisation

# Without unseen ratings to judge by, the rank keeps this share of the scores' variance between users.
_VARIANCE_KEPT = {"explicit": 0.95, "implicit": 0.75}
# One direction can hold most of that variance, and a model that has overfitted spreads it over all.
_LOWEST_RANK, _HIGHEST_RANK = 16, 24
_LEAST_GAP = 0.02  # by which a model fits the ratings that it was trained on better than others
_MOST_PAIRS = 500_000


def given_base(data: TrainingData, model: Recommender, rank: int | None = None) -> TrainedBase:
    """Wrap a model, whose rows `data` shares. `rank` is how many directions repaired users may differ in."""
    if rank is not None and rank < 1:
        raise InputError(f"The rank must be at least 1, not {rank}.")
    penalty = choose_bias_penalty(Graph(data)) if len(data.valid) else 0.0  # for the `biases` reference
    rank = rank or _needed_rank(data, model)
    return TrainedBase(GIVEN, "tuned", False, Regularisation(0.0, 0.0, penalty), rank, {}, model, {})


def seems_seen(data: TrainingData, model: Recommender) -> bool:
    """Whether the model fits the validation ratings as well as the training ones, as if trained on them."""
    if not len(data.valid):
        return False

    def misfit(ratings: Ratings) -> Floats:
        some = slice(None, None, math.ceil(len(ratings) / _MOST_PAIRS))
        scores = score_rows(model, ratings.user[some], ratings.item[some])
        return -scores if data.feedback == "implicit" else (scores - ratings.value[some]) ** 2

    trained, held_out = misfit(data.train), misfit(data.valid)
    gap = held_out.mean() - trained.mean()
    three_errors = 3 / len(held_out) ** 0.5  # in standard deviations, as `_LEAST_GAP` is
    return bool(gap < trained.std() * max(_LEAST_GAP, three_errors))


def _needed_rank(data: TrainingData, model: Recommender) -> int:
    """Count the directions that keep the model's accuracy. In the weak ones a leak is hard to remove."""
    coordinates = UserCoordinates.of(model, data, "cpu")
    variances = coordinates.cost.points.var(axis=0)
    if len(data.valid) and not seems_seen(data, model):
        rank = max(1, choose_rank(coordinates.start, coordinates.graph))
    else:
        needed = 1 + int((variances.cumsum() < _VARIANCE_KEPT[data.feedback] * variances.sum()).sum())
        rank = min(max(needed, _LOWEST_RANK), _HIGHEST_RANK)
    return min(rank, len(variances))
