"""Adam with a learning-rate schedule, through torch's functional API.

The `torch.optim.Adam` class takes the same steps, but its first use imports torch's compiler, which takes
about two seconds.
"""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Holds Adam's state for groups of parameters, each group with its own learning rate."""

    def __init__(
        self, groups: Iterable[tuple[Sequence[Tensor], float]], betas: tuple[float, float] = (0.9, 0.999)
    ) -> None:
        self._betas = betas
        self._states = [
            (each, rate, torch.zeros_like(each), torch.zeros_like(each), each.new_zeros(()))
            for parameters, rate in groups
            for each in parameters
        ]

    @torch.no_grad()
    def step(self, share: float = 1.0) -> None:
        """Move every parameter that has a gradient at this share of its rate, and clear the gradient."""
        for parameter, rate, mean, square, steps in self._states:
            if parameter.grad is not None:
                adam(
                    [parameter],
                    [parameter.grad],
                    [mean],
                    [square],
                    [],
                    [steps],
                    fused=True,
                    lr=share * rate,
                    beta1=self._betas[0],
                    beta2=self._betas[1],
                    weight_decay=0.0,
                    eps=1e-8,
                    amsgrad=False,
                    maximize=False,
                )
                parameter.grad = None


def cosine(step: int, rounds: int) -> float:
    """Return the learning rate's share under cosine decay: 1 at the first step, and near 0 at the last."""
    return (1 + math.cos(math.pi * step / rounds)) / 2
