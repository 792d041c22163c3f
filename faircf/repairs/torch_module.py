"""A fitted repair of vectors as a torch module. Only `VectorRepair.to_torch` imports this file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from faircf.errors import InputError
from faircf.repairs.reranker import NO_ITEM, folds_of


class RepairModule(torch.nn.Module):
    """Computes what `VectorRepair.apply` does. Its weights are buffers, so training leaves them alone."""

    def __init__(self, repair: Any) -> None:
        super().__init__()
        self._repair = repair
        for name, array in repair.eraser.to_arrays().items():
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32))

    def forward(self, users: Sequence[object], vectors: Tensor, histories: Tensor | None = None) -> Tensor:
        """Repair a batch of users.

        Args:
            users: The users' ids.
            vectors: (users, width), as the tower computes them.
            histories: (users, length) positions in the repair's `item_ids`, padded with -1.

        Returns:
            (users, width) fair vectors.
        """
        repair, weights = self._repair, self.get_buffer
        repair.check_request(users, vectors.shape, None if histories is None else len(histories))
        profiles = torch.nn.functional.pad(vectors, (0, int(not repair.has_bias))).to(weights("origin").dtype)
        lengths = torch.linalg.vector_norm(profiles @ weights("gauge"), dim=1, keepdim=True)
        points = (profiles / torch.where(lengths > 0, lengths, 1) - weights("origin")) @ weights("to_points")
        ids = users.tolist() if isinstance(users, Tensor) else users
        folds = torch.tensor(folds_of([str(user) for user in ids]).astype(np.int64), device=points.device)

        centred = points - weights("profile_centre")
        features = torch.cat([centred, centred.abs()], 1)
        logits = (
            torch.einsum("uf,ufg->ug", features, weights("profile_weights")[folds])
            + weights("offsets")[folds]
        )
        if histories is not None and repair.reads_histories:
            logits = logits + self._from_histories(histories, folds)

        inputs = torch.cat([points, logits.sigmoid(), torch.ones_like(points[:, :1])], 1)
        fair = torch.cat([inputs, (inputs @ weights("hidden_weights")).tanh()], 1) @ weights("output_weights")
        return (fair[:, : repair.width] * vectors.any(dim=1, keepdim=True)).to(vectors.dtype)

    def _from_histories(self, histories: Tensor, folds: Tensor) -> Tensor:
        """(users, groups). A repeated item counts once, and one past those that the fit saw not at all."""
        if histories.ndim != 2 or histories.is_floating_point() or histories.dtype == torch.bool:
            raise InputError("`histories` holds whole numbers, (users, length): item rows, padded with -1.")
        table, rows = self.get_buffer("item_weights"), histories.long().sort(dim=1).values
        before = torch.nn.functional.pad(rows, (1, 0), value=NO_ITEM)[:, :-1]
        counted = (rows >= 0) & (rows < len(table)) & (rows != before)
        sums = (table[rows * counted, folds[:, None]] * counted[..., None]).sum(1)
        return sums / counted.sum(1, keepdim=True).clamp_min(1).sqrt()
