"""What it costs to serve a user another vector: the squared change in their scores, with the items fixed."""

from dataclasses import dataclass, replace

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf.recommender import Recommender
from faircf.training.graph import Graph
from faircf.training.loss import UNCLICKED_WEIGHT

# How much the items that everyone rates count beside a user's own, for a user with a typical history.
_SHARED_WEIGHT = 0.3
_MOST_GRAM_ENTRIES = 20_000_000


@dataclass(frozen=True, eq=False)
class ScoreChange:
    """The cost of serving user u the point s in place of their own, which is (x_u − s)ᵀ G_u (x_u − s).

    G_u is the Gram matrix of the items, with the user's own counting most. Points are in whitened
    coordinates: a step of length 1 changes a typical score by 1. Where a matrix for each user would not fit
    in memory, or on clicks, G_u is a multiple of the identity and is held as 1 × 1.
    """

    points: Floats  # (users, width): x
    grams: Floats  # (users, width, width) or (users, 1, 1): G
    to_profiles: Floats  # (width, dim + 1)
    origin: Floats  # (dim + 1,)

    @classmethod
    def of(cls, model: Recommender, graph: Graph) -> "ScoreChange":
        profiles = np.column_stack([model.user_factors, model.user_bias]).astype(np.float64)
        # On clicks a user's bias changes no list, so it gets no coordinate.
        has_bias = not graph.implicit and model.user_bias.any()
        items = np.column_stack([model.item_factors, np.full(graph.n_items, float(has_bias))])
        history, raters = graph.degrees[: graph.n_users], graph.degrees[graph.n_users :]
        users_count_alike = graph.implicit or not graph.n_ratings
        weights = raters / graph.n_users + UNCLICKED_WEIGHT * users_count_alike
        item_moments = items.T @ (items * weights[:, None]) / weights.sum()
        variances, axes = np.linalg.eigh(item_moments)
        used = variances > 1e-9 * variances.max()
        lengths, axes = np.sqrt(variances[used]), axes[:, used]
        origin = profiles.mean(axis=0)
        points = ((profiles - origin) @ axes * lengths).astype(np.float32)

        if users_count_alike:  # every user counts once in nDCG, and every rating once in RMSE
            grams = np.ones((graph.n_users, 1, 1))
        elif graph.n_nodes * len(lengths) ** 2 > _MOST_GRAM_ENTRIES:
            grams = (history / history.mean() + _SHARED_WEIGHT)[:, None, None]
        else:
            whitened_items = (items @ axes / lengths).astype(np.float32)
            own = graph.edges @ _outer_products(whitened_items) / history.mean()
            grams = own.reshape(graph.n_users, len(lengths), -1) + _SHARED_WEIGHT * np.eye(len(lengths))
        return cls(points, grams.astype(np.float32), (axes / lengths).T, origin)

    @property
    def is_isotropic(self) -> bool:
        return self.grams.shape[1] == 1

    def on_principal_axes(self, rank: int | None = None) -> "ScoreChange":
        """Rotate to the points' principal axes, strongest first, and keep `rank` of them."""
        axes = np.linalg.eigh(self.points.T.astype(np.float64) @ self.points)[1]
        axes = axes[:, ::-1][:, :rank].astype(np.float32)
        grams = self.grams if self.is_isotropic else axes.T @ self.grams @ axes
        return replace(self, points=self.points @ axes, grams=grams, to_profiles=axes.T @ self.to_profiles)

    def among(self, users: Bools) -> "ScoreChange":
        return replace(self, points=self.points[users], grams=self.grams[users])

    def pulls(self, users: Ints | slice = slice(None)) -> Floats:
        """Return the cost's linear term G_u x_u, (users, width)."""
        grams, points = self.grams[users], self.points[users]
        return grams[:, 0] * points if self.is_isotropic else np.einsum("uij,uj->ui", grams, points)

    def table(self, users: Ints, targets: Floats) -> Floats:
        """(users, targets): the cost of serving each user each of the points, (targets, width)."""
        grams, pulls = self.grams[users], self.pulls(users)
        if self.is_isotropic:
            packed, squares = grams[:, 0], np.square(targets).sum(axis=1, keepdims=True)
        else:  # G is symmetric, so half of its entries are enough
            row, column = np.triu_indices(targets.shape[1])
            packed = grams[:, row, column] * np.where(row == column, 1, 2).astype(np.float32)
            squares = targets[:, row] * targets[:, column]
        own = (pulls * self.points[users]).sum(axis=1, keepdims=True)
        # Expanded, the cost is sᵀGs − 2·(Gx)ᵀs + xᵀGx, so one matrix product gives the whole table.
        user_terms = np.hstack([packed, -2 * pulls, own])
        target_terms = np.hstack([squares, targets, np.ones_like(squares[:, :1])])
        return user_terms @ target_terms.T

    def best_points(self, grams: Floats, pulls: Floats) -> Floats:
        """For each sum of some users' G and of their pulls, the point that costs those users least."""
        if self.is_isotropic:
            return pulls / grams[:, 0]
        return np.linalg.solve(grams, pulls[..., None])[..., 0]

    def serving(self, model: Recommender, points: Floats) -> Recommender:
        """The model with `points`, (users, width), in place of its users' vectors and biases."""
        profiles = (self.origin + points @ self.to_profiles).astype(np.float32)
        return replace(model, user_factors=profiles[:, :-1].copy(), user_bias=profiles[:, -1].copy())


def _outer_products(rows: Floats) -> Floats:
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)
