"""Adam on a cosine schedule, without `torch.optim`, whose first use takes seconds to import a compiler."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor


class Adam:
    """The same steps as `torch.optim.Adam(fused=True)`. A group is some parameters and their rate."""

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
                # This has no public name, so a test compares it with torch's optimiser.
                torch._fused_adam_(
                    [parameter],
                    [parameter.grad],
                    [mean],
                    [square],
                    [],
                    [steps.add_(1)],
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
    """From 1 at the first step towards 0 at the last."""
    return (1 + math.cos(math.pi * step / rounds)) / 2
