"""A given model in whitened user coordinates, in which any method can move its users and nothing else.

How the model was trained is unknown, so its accuracy is kept by keeping its scores: see `ScoreChange`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from faircf._util.arrays import Bools
from faircf.data.types import Ratings, TrainingData
from faircf.errors import InputError
from faircf.methods.score_change import ScoreChange
from faircf.recommender import Recommender, part_of_model
from faircf.training.adam import Adam, cosine
from faircf.training.curves import CurveRecorder, Curves
from faircf.training.embeddings import Embeddings
from faircf.training.graph import Graph
from faircf.training.penalty import Penalty

ROUNDS = 120
_RATE, _BETAS = 0.05, (0.2, 0.99)  # the rate is in standard deviations of a coordinate
# The price of giving everyone the mean vector, in the units of β. It frees β from the scale of the scores.
_WHOLE_COST = 0.1
_CURVE_POINTS = 10


@dataclass(frozen=True, eq=False)
class UserCoordinates:
    """Restates a model as `start`: the same scores, from uncorrelated coordinates for each user."""

    given: Recommender
    moved: Bools  # (users,): all but the rows of zeros that stand in for users whom the model never saw
    graph: Graph  # of the users who are moved
    cost: ScoreChange

    @classmethod
    def of(cls, given: Recommender, data: TrainingData, device: str) -> "UserCoordinates":
        moved = has_vector(given)
        model, graph = part_of_model(given, np.flatnonzero(moved)), Graph(_restricted_to(data, moved), device)
        model = _with_equal_score_norms(model) if graph.implicit else model
        cost = ScoreChange.of(model, graph)
        if not cost.points.shape[1]:
            raise InputError("The item vectors are all zero, so no user vector changes any score.")
        return cls(given, moved, graph, cost.on_principal_axes())

    def narrowed(self, rank: int) -> "UserCoordinates":
        """Beyond the strongest `rank` directions, every user gets the mean."""
        return replace(self, cost=self.cost.on_principal_axes(rank))

    @cached_property
    def start(self) -> Recommender:
        items = np.column_stack([self.given.item_factors, np.ones(self.graph.n_items)])
        return replace(
            self.given,
            user_ids=self.graph.data.user_ids,
            user_factors=self.cost.points,
            user_bias=np.zeros(self.graph.n_users, np.float32),
            item_factors=(items @ self.cost.to_profiles.T).astype(np.float32),
            item_bias=(self.given.item_bias + items @ self.cost.origin).astype(np.float32),
        )

    def trained(self, penalties: Sequence[Penalty], rounds: int | None) -> tuple[Recommender, Curves]:
        """Move the users of `start` to minimise the penalties plus the change in their scores."""
        graph, rounds, recorder = self.graph, rounds or ROUNDS, CurveRecorder()
        points, items = graph.tensor(self.cost.points), graph.tensor(self.start.item_factors) / graph.sigma
        bias = graph.tensor(np.concatenate([self.start.user_bias, self.start.item_bias])) / graph.sigma
        spread = points.std(0, correction=0)
        grams = graph.tensor(self.cost.grams) * _WHOLE_COST / spread.square().sum().clamp_min(1e-20)

        steps = torch.zeros_like(points, requires_grad=True)
        optimiser = Adam([([steps], _RATE)], _BETAS)
        for step in range(rounds):
            move = steps * spread
            pull = grams[:, 0] * move if self.cost.is_isotropic else (grams @ move[..., None])[..., 0]
            drift = (pull * move).sum(1).mean()
            served = Embeddings(torch.cat([points + move, items]), bias, graph.n_users)
            terms = [term for penalty in penalties for term in penalty(served, step / rounds)]
            loss = sum((term.weight * term.value for term in terms), drift)
            (graph.n_users * loss).backward()  # a mean would drown in Adam's epsilon
            optimiser.step(cosine(step, rounds))
            if step % max(1, rounds // _CURVE_POINTS) == 0:
                recorder.add(step, loss=loss, drift=drift, **{term.name: term.value for term in terms})
        ended = (points + steps.detach() * spread).cpu().numpy()
        return replace(self.start, user_factors=ended), recorder.curves

    def restored(self, result: Recommender) -> Recommender:
        """Put the users of `result`, which a method made of `start`, back into the given model."""
        if not np.array_equal(result.item_factors, self.start.item_factors) or result.user_bias.any():
            raise InputError("This method changes more than the user vectors, so it cannot repair a model.")
        profiles = np.column_stack([self.given.user_factors, self.given.user_bias])
        # A column that is the same for everyone stays exactly so, such as the 1 that meets an item's bias.
        varying = np.ptp(profiles[self.moved], axis=0) > 0
        new = self.cost.origin + result.user_factors @ self.cost.to_profiles
        profiles[np.ix_(self.moved, varying)] = new[:, varying]
        return replace(self.given, user_factors=profiles[:, :-1].copy(), user_bias=profiles[:, -1].copy())


def has_vector(model: Recommender) -> Bools:
    """Mark the users, (users,), whose vector or bias is not zero."""
    return model.user_factors.any(axis=1) | (model.user_bias != 0)


def is_scale_free(model: Recommender) -> bool:
    """Whether a vector's length changes no list.

    It does with item biases, which some libraries keep against a column of ones.
    """
    users = model.user_factors
    columns_of_ones = (np.ptp(users, axis=0) == 0) & users.any(axis=0)
    return not (np.ptp(model.item_bias) or columns_of_ones.any())


def _with_equal_score_norms(model: Recommender) -> Recommender:
    """Rescale the user vectors so that all users' scores have one norm, where that changes no list.

    Users with few clicks crowd near zero, where any push is large enough to be read.
    """
    if not is_scale_free(model):
        return model
    users, items = model.user_factors, model.item_factors
    squared_norms = (users @ (items.T @ items) * users).sum(axis=1, keepdims=True)
    norms = np.sqrt(squared_norms.clip(0))
    scale = norms.mean() / np.where(norms > 0, norms, np.inf)
    return replace(model, user_factors=users * scale)


def _restricted_to(data: TrainingData, users: Bools) -> TrainingData:
    rows = np.cumsum(users, dtype=np.int32) - 1

    def theirs(ratings: Ratings) -> Ratings:
        kept = users[ratings.user]
        return Ratings(rows[ratings.user[kept]], ratings.item[kept], ratings.value[kept])

    protected = tuple(replace(attribute, codes=attribute.codes[users]) for attribute in data.protected)
    ids, train, valid = data.user_ids[users], theirs(data.train), theirs(data.valid)
    return replace(data, user_ids=ids, train=train, valid=valid, protected=protected, unprotected=())
