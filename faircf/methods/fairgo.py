"""FairGo (Wu et al. 2021): a filter over fixed embeddings, judged on each user and on their neighbourhood."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from torch import Tensor

from faircf.errors import InputError
from faircf.hyperparameters.declaration import fixed, knob
from faircf.methods.adversarial import user_adversary
from faircf.methods.interface import Context, Method
from faircf.training.adversaries import SmoothedAdversary
from faircf.training.discriminator import CrossEntropy
from faircf.training.embeddings import Embeddings
from faircf.training.penalty import Penalty, Term, combined
from faircf.training.sparse import SparseMatrix


@dataclass(frozen=True)
class FairGo(Method):
    """The neighbourhood is of first order: the rating-weighted mean of the user's filtered items."""

    filtered = "both"
    trains_base = False
    filter_width = 128

    beta: float = knob(2.0, 0.1, 40.0)
    gamma: float = knob(0.1, 0.01, 40.0)
    d1_steps: int = knob(10, 2, 20)
    d2_steps: int = knob(5, 1, 20)
    # Ours: a pull towards the base. Nothing else regularises the filter, and without it RMSE is far worse.
    anchor: float = knob(15.0, 2.0, 100.0)
    unlabelled: float = fixed(1.0)

    def penalty(self, context: Context) -> Penalty:
        if context.recipe == "paper":
            raise InputError("fairgo filters a trained base, so it has only the tuned recipe.")
        if context.repairing:  # the items are fixed, and so is every neighbourhood
            return user_adversary(context, self.beta, self.d1_steps, self.unlabelled)
        graph, weights = context.graph, context.graph.rating_weights
        user_totals = np.maximum(weights.sum(axis=1), 1e-9)
        neighbour_means = SparseMatrix(sparse.diags_array(1 / user_totals) @ weights)
        (users,) = context.populations(self.unlabelled)
        adversary = SmoothedAdversary(
            users.rows, users.labels, context.rank, CrossEntropy(), context.generator
        )
        start: list[Tensor] = []

        def terms(served: Embeddings, progress: float) -> Iterator[Term]:
            if not start:  # the filter begins as the identity
                start.append(served.vectors.detach())
            drift = (served.vectors - start[0]).square().sum() / graph.n_ratings
            yield Term("drift", self.anchor, drift)
            loss = adversary.play(neighbour_means @ served.items, self.d2_steps)
            yield Term("d2_loss", -self.gamma * context.pressure(served), loss)

        return combined(user_adversary(context, self.beta, self.d1_steps, self.unlabelled), terms)
