"""What a method adds to the accuracy loss."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from torch import Tensor

from faircf.recommender import Recommender
from faircf.training.embeddings import Embeddings


class Term(NamedTuple):
    """`weight * value` joins the mean squared error, and `value` is drawn as the curve `name`."""

    name: str
    weight: float
    value: Tensor


Penalty = Callable[[Embeddings, float], Iterable[Term]]
"""Called once a step with the embeddings and the share of training that is done. An adversary takes its own
steps inside the call."""

# Given a step's number and the model as it would be served then.
Watcher = Callable[[int, Recommender], None]


def combined(*penalties: Penalty) -> Penalty:
    return lambda served, progress: [term for penalty in penalties for term in penalty(served, progress)]
