"""The accuracy term of Eq. 8, for ratings or for clicks, and its regularisation."""

from dataclasses import dataclass

from torch import Tensor

from faircf.training.embeddings import Embeddings
from faircf.training.graph import Graph
from faircf.training.sparse import squared_error

# How much a pair that nobody clicked counts, against 1 for a click.
UNCLICKED_WEIGHT = 0.3


@dataclass(frozen=True)
class Regularisation:
    """A row with n ratings costs (fixed + per_rating·n)·|e|² + bias·b², against the sum of squared errors."""

    fixed: float
    per_rating: float
    bias: float = 0.0

    def row_weights(self, graph: Graph) -> Tensor:
        """(nodes, 1)."""
        return graph.tensor(self.fixed + self.per_rating * graph.degrees)[:, None]


def accuracy_loss(served: Embeddings, graph: Graph) -> Tensor:
    """Eq. 10 times the number of ratings. Clicks add iALS's term, which pulls every pair's score to 0."""
    loss = squared_error(graph.standardised, served.vectors, served.bias)
    if graph.implicit:
        loss = loss + UNCLICKED_WEIGHT * _squared_scores(served)
    return loss


def _squared_scores(served: Embeddings) -> Tensor:
    """Σ (e_u·e_v + b_v)² over all pairs, without forming them. On clicks users have no bias."""
    users, items, bias = served.users, served.items, served.item_bias
    products = ((users.T @ users) * (items.T @ items)).sum()
    return products + 2 * users.sum(0) @ (items.T @ bias) + len(users) * bias.square().sum()
