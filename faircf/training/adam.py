"""Adam with a learning-rate schedule, through torch's functional API.

The `torch.optim.Adam` class takes the same steps, but its first use imports torch's compiler, which takes
about two seconds.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.optim.adam import adam


class _State(NamedTuple):
    parameter: Tensor
    mean: Tensor  # of the gradient
    square: Tensor  # the mean of its square
    steps: Tensor

    @classmethod
    def of(cls, parameter: Tensor) -> "_State":
        return cls(
            parameter, torch.zeros_like(parameter), torch.zeros_like(parameter), parameter.new_zeros(())
        )


class Adam:
    """Holds Adam's state for groups of parameters, each group with its own learning rate."""

    def __init__(
        self, groups: Iterable[tuple[Sequence[Tensor], float]], betas: tuple[float, float] = (0.9, 0.999)
    ) -> None:
        self._betas = betas
        self._groups = [(rate, [_State.of(each) for each in parameters]) for parameters, rate in groups]

    @torch.no_grad()
    def step(self, share: float = 1.0) -> None:
        """Move every parameter that has a gradient at this share of its rate, and clear the gradient."""
        for rate, states in self._groups:
            moved = [state for state in states if state.parameter.grad is not None]
            adam(
                params=[state.parameter for state in moved],
                grads=[cast(Tensor, state.parameter.grad) for state in moved],
                exp_avgs=[state.mean for state in moved],
                exp_avg_sqs=[state.square for state in moved],
                max_exp_avg_sqs=[],
                state_steps=[state.steps for state in moved],
                fused=True,
                lr=share * rate,
                beta1=self._betas[0],
                beta2=self._betas[1],
                weight_decay=0.0,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )
            for state in moved:
                state.parameter.grad = None


def cosine(step: int, rounds: int) -> float:
    """Return the learning rate's share under cosine decay: 1 at the first step, and near 0 at the last."""
    return (1 + math.cos(math.pi * step / rounds)) / 2
