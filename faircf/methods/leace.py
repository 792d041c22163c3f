"""LEACE (Belrose et al. 2023): the least change to the trained user vectors that leaves no linear leak."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from faircf._util.arrays import Floats
from faircf.errors import InputError
from faircf.hyperparameters.declaration import fixed, knob
from faircf.methods.interface import Context, Method
from faircf.recommender import Recommender


@dataclass(frozen=True)
class LEACE(Method):
    # The share of the users that the eraser is fitted on. Fitted on all, it makes the groups' means equal
    # overall, and so opposed between an attacker's training and test folds: an AUC below 0.5.
    share: float = knob(0.6, 0.3, 1.0, log=False)
    unlabelled: float = fixed(1.0)

    def afterwards(self, model: Recommender, context: Context) -> Recommender:
        if not 0 < self.share <= 1:
            raise InputError(f"share must be above 0 and at most 1, not {self.share}.")
        profiles = np.column_stack([model.user_factors, model.user_bias]).astype(np.float64)
        erased = profiles.astype(np.float32)
        if not context.leaks(erased):
            return model
        # The first eraser goes on everyone. Under own labels, users without one then get their own instead.
        for population in context.populations(self.unlabelled):
            order = torch.randperm(
                len(population.rows), generator=context.generator, device=context.graph.device
            )
            taken = order[: max(2, round(self.share * len(order)))]
            fitted, labels = population.rows[taken].cpu().numpy(), population.labels[taken].cpu().numpy()
            rows = slice(None) if population.name == "users" else population.rows.cpu().numpy()
            erased[rows] = profiles[rows] - erasure(profiles[fitted], labels, profiles[rows])
        return replace(model, user_factors=erased[:, :-1].copy(), user_bias=erased[:, -1].copy())


def erasure(x: Floats, labels: Floats, rows: Floats) -> Floats:
    """Return what to subtract from `rows`, by the eraser that leaves `x` no covariance with `labels`.

    `x` is (users, width), and `labels` is (users, groups).
    """
    centre = x.mean(0)
    left, spread, axes = np.linalg.svd(x - centre, full_matrices=False)
    kept = spread > 1e-6 * spread[0]
    left, spread, axes = left[:, kept], spread[kept, None], axes[kept]
    # In whitened coordinates the least change is an orthogonal projection. Labels sum to 1, so one is spare.
    covariance = left.T @ (labels - labels.mean(0, dtype=np.float64))[:, 1:]
    projection = covariance @ np.linalg.pinv(covariance)
    whiten, unwhiten = (axes / spread).T, axes * spread
    return (rows - centre) @ (whiten @ projection @ unwhiten)
