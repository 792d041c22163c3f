"""The tensors that a training step sees, and their conversion to the frozen result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from faircf.errors import DivergedError
from faircf.recommender import Recommender
from faircf.training.graph import Graph


@dataclass(frozen=True, eq=False)
class Embeddings:
    """What would be served now, in the graph's standardised units."""

    vectors: Tensor  # (nodes, dim): users, then items
    bias: Tensor  # (nodes,)
    n_users: int
    batch: Tensor | None = None  # (2, pairs): the nodes of a mini-batch's ratings; None in a full-batch step
    pretraining: bool = False  # the recommender is held still, and each discriminator takes one step

    @property
    def users(self) -> Tensor:
        return self._users_and_items[0]

    @property
    def items(self) -> Tensor:
        return self._users_and_items[1]

    @property
    def user_bias(self) -> Tensor:
        return self.bias[: self.n_users]

    @property
    def item_bias(self) -> Tensor:
        return self.bias[self.n_users :]

    @cached_property
    def profiles(self) -> Tensor:
        """(users, dim + 1): each user's vector and bias, which is all that an attacker is given."""
        return torch.cat([self.users, self.user_bias[:, None]], 1)

    @cached_property
    def _users_and_items(self) -> tuple[Tensor, ...]:
        # One split joins the two gradients in one pass; two slices would each fill a table of zeros.
        return self.vectors.split([self.n_users, len(self.vectors) - self.n_users])

    def recommender(self, graph: Graph) -> Recommender:
        """A copy on the ratings' own scale."""
        vectors = self.vectors.detach().cpu().numpy() * np.float32(graph.sigma**0.5)
        bias = self.bias.detach().cpu().numpy() * np.float32(graph.sigma)
        if not (np.isfinite(vectors).all() and np.isfinite(bias).all()):
            raise DivergedError("the embeddings are no longer finite")
        n, data = self.n_users, graph.data
        return Recommender(
            data.user_ids,
            data.item_ids,
            vectors[:n],
            vectors[n:],
            bias[:n],
            bias[n:],
            graph.mu,
            graph.rating_range,
        )
