"""The fitted eraser, which hides a user's group in their vector.

It estimates the group from the vector and the history, and a small network moves the vector by that estimate.
`faircf.methods.erasing` fits it. Each registered model gets a copy of this file and of the re-ranker's, so it
imports nothing else of ours, and needs NumPy alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from faircf.repairs.reranker import Array, GroupEstimator


@dataclass(frozen=True, eq=False, repr=False)
class Eraser:
    """Turns any user's profile, which is their vector followed by their bias, into a fair one."""

    # Where a vector's length changes no list, each is first scaled until `profile @ gauge` has length 1.
    gauge: Array  # (width, any), with no columns where the length matters
    origin: Array  # (width,)
    to_points: Array  # (width, rank): the strongest directions, each with variance 1
    estimator: GroupEstimator  # on the points
    hidden_weights: Array  # (rank + groups + 1, hidden), on the point, the estimates and a constant
    output_weights: Array  # (rank + groups + 1 + hidden, width), on the same and on the hidden units

    def erase(self, user_ids: Sequence[str], profiles: Array, histories: Sequence[Array]) -> Array:
        """(users, width), from the users' profiles and from the rows of the items that they rated."""
        inputs = self.inputs(user_ids, profiles, histories)
        return np.hstack([inputs, np.tanh(inputs @ self.hidden_weights)]) @ self.output_weights

    def inputs(self, user_ids: Sequence[str], profiles: Array, histories: Sequence[Array]) -> Array:
        points = (_at_one_length(profiles, self.gauge) - self.origin) @ self.to_points
        estimates = self.estimator.probabilities(user_ids, points, histories)
        return np.hstack([points, estimates, np.ones((len(points), 1))])

    def to_arrays(self, prefix: str = "") -> dict[str, Any]:
        arrays = {**vars(self), **vars(self.estimator)}
        return {prefix + name: array for name, array in arrays.items() if name != "estimator"}

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array], prefix: str = "") -> "Eraser":
        estimator = GroupEstimator(*(stored[prefix + each.name] for each in fields(GroupEstimator)))
        plain = {each.name: stored[prefix + each.name] for each in fields(cls) if each.name != "estimator"}
        return cls(**plain, estimator=estimator)


def _at_one_length(profiles: Array, gauge: Array) -> Array:
    lengths = np.linalg.norm(profiles @ gauge, axis=1, keepdims=True)
    return profiles / np.where(lengths > 0, lengths, 1)
