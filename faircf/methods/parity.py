"""The two penalties on predictions that the paper takes from Yao and Huang 2017."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from scipy import sparse
from torch import Tensor

from faircf.hyperparameters.declaration import knob
from faircf.methods.interface import Context, Method
from faircf.training.embeddings import Embeddings
from faircf.training.penalty import Penalty, Term
from faircf.training.sparse import SparseMatrix


@dataclass(frozen=True)
class NonParity(Method):
    """NIPS_Non: the gap between the groups' mean predictions over their training pairs."""

    reads_ratings = True

    beta: float = knob(0.1, 0.003, 10.0)

    def penalty(self, context: Context) -> Penalty:
        counts, sums = _prediction_sums(context)
        totals = counts.sum(1)

        def terms(served: Embeddings, progress: float) -> Iterator[Term]:
            means = (sums(served).sum(1) / totals.clamp_min(1))[totals > 0]
            yield Term("parity_gap", self.beta, means.max() - means.min())

        return terms


@dataclass(frozen=True)
class PopulationParity(Method):
    """NIPS_Pop: the gap between the groups' mean predictions for each item that two groups rated.

    The paper gives no formula, so this reading is ours.
    """

    reads_ratings = True

    beta: float = knob(0.1, 0.003, 10.0)

    def penalty(self, context: Context) -> Penalty:
        counts, sums = _prediction_sums(context)
        shared = (counts > 0).sum(0) >= 2
        absent = counts[:, shared] == 0

        def terms(served: Embeddings, progress: float) -> Iterator[Term]:
            means = (sums(served) / counts.clamp_min(1))[:, shared]
            highest = means.masked_fill(absent, -torch.inf).amax(0)
            lowest = means.masked_fill(absent, torch.inf).amin(0)
            gaps = highest - lowest
            yield Term("parity_gap", self.beta, gaps.sum() / max(1, len(gaps)))

        return terms


def _prediction_sums(context: Context) -> tuple[Tensor, Callable[[Embeddings], Tensor]]:
    """The number of raters, (groups, items), and a function that sums their predictions."""
    graph = context.graph
    by_group = sparse.vstack(
        [(sparse.diags_array(member) @ graph.edges).T for member in context.targets.T], format="csr"
    )
    raters, counts = SparseMatrix(by_group), graph.tensor(by_group.sum(axis=1)).view(-1, graph.n_items)

    def sums(served: Embeddings) -> Tensor:
        vectors = (raters @ served.users).view(len(counts), graph.n_items, -1)
        biases = (raters @ served.user_bias[:, None]).view_as(counts)
        return (vectors * served.items).sum(2) + biases + counts * served.item_bias

    return counts, sums
