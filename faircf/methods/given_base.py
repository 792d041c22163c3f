"""Someone's finished model as a base. It is never trained again: methods only move its users."""

from faircf._util.arrays import Floats
from faircf.bases.biases import choose_bias_penalty
from faircf.bases.rank import choose_rank
from faircf.bases.trained import GIVEN, TrainedBase
from faircf.data.types import Ratings, TrainingData
from faircf.errors import InputError
from faircf.methods.user_coordinates import Frame
from faircf.recommender import Recommender, score_rows
from faircf.training.accuracy import Regularisation
from faircf.training.graph import Graph

# With no unseen ratings to judge by: the share of the scores' variance between users that is kept, within
# limits, as one direction can hold most of it and a model that has overfitted spreads it over all.
_KEPT, _FEWEST, _MOST = {"explicit": 0.95, "implicit": 0.75}, 16, 24
_LEAST_GAP = 0.02  # by which a model fits the ratings that it was trained on better than others
_MOST_PAIRS = 500_000


def given_base(data: TrainingData, model: Recommender, rank: int | None = None) -> TrainedBase:
    """`data` has the model's rows. `rank` is how many directions the repaired users may differ in."""
    if rank is not None and rank < 1:
        raise InputError(f"The rank must be at least 1, not {rank}.")
    penalty = choose_bias_penalty(Graph(data)) if len(data.valid) else 0.0  # for the `biases` reference
    rank = rank or _rank(data, model)
    return TrainedBase(GIVEN, "tuned", False, Regularisation(0.0, 0.0, penalty), rank, {}, model, {})


def seems_seen(data: TrainingData, model: Recommender) -> bool:
    """Whether the model fits the validation ratings as well as the training ones, as if trained on them."""
    if not len(data.valid):
        return False

    def misfit(ratings: Ratings) -> Floats:
        some = slice(None, None, -(-len(ratings) // _MOST_PAIRS))
        scores = score_rows(model, ratings.user[some], ratings.item[some])
        return -scores if data.feedback == "implicit" else (scores - ratings.value[some]) ** 2

    trained, held_out = misfit(data.train), misfit(data.valid)
    return bool(held_out.mean() - trained.mean() < trained.std() * max(_LEAST_GAP, 3 / len(held_out) ** 0.5))


def _rank(data: TrainingData, model: Recommender) -> int:
    """The fewest directions that keep the model's accuracy. In the weak ones a leak is hard to remove."""
    frame = Frame.of(model, data, "cpu")
    variances = frame.cost.points.var(axis=0)
    if len(data.valid) and not seems_seen(data, model):
        rank = max(1, choose_rank(frame.start, frame.graph))
    else:
        needed = 1 + int((variances.cumsum() < _KEPT[data.feedback] * variances.sum()).sum())
        rank = min(max(needed, _FEWEST), _MOST)
    return min(rank, len(variances))
