"""FairCF with a term for the top-K lists, which go on leaking after the vectors have stopped.

They leak because a list leaves out what its user has rated, and the groups rate different things.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from faircf.hyperparameters.declaration import knob
from faircf.methods.faircf import FairCF
from faircf.methods.interface import Context
from faircf.methods.penalty_schedule import LeakMonitor, Whitening
from faircf.methods.soft_top_k import Cut, show
from faircf.ranking.top_k import NO_ITEM, top_k
from faircf.recommender import part_of_model
from faircf.training.adversaries import SmoothedAdversary
from faircf.training.discriminator import CrossEntropy
from faircf.training.embeddings import Embeddings
from faircf.training.penalty import Penalty, Term, combined

K = 50
_CANDIDATES = 384  # the most often shown items; the term looks at no others
_MOST_USERS = 8192
_START = 0.3  # the share of training left to the adversary alone, which removes most of the leak
_REFRESH = 10
_RIDGE = 0.3
_COMPONENTS, _STEPS = 48, 8
# By feedback: the width of the cut, and the discriminator's weight as a multiple of the regression's. On
# ratings a wider cut or a stronger discriminator only costs nDCG, and on clicks the lists need them.
_SOFTNESS = {"explicit": 0.05, "implicit": 0.2}
_ADVERSARY = {"explicit": 3.0, "implicit": 10.0}


@dataclass(frozen=True)
class FairCFLists(FairCF):
    reads_ratings = True

    beta: float = knob(0.5, 0.05, 2.0)
    lists: float = knob(0.03, 0.001, 0.1)

    def _terms(self, context: Context) -> Penalty:
        faircf = super()._terms(context)
        return combined(faircf, ListTerm(context, self.lists)) if self.lists else faircf


class ListTerm:
    """Two readers of the lists: a ridge regression on the items, and a discriminator on their gist."""

    def __init__(self, context: Context, weight: float) -> None:
        self._context, self._weight, self._calls = context, weight, 0
        graph, labelled = context.graph, context.labelled
        order = torch.randperm(len(labelled), generator=context.generator, device=graph.device)
        self._users = labelled[order[:_MOST_USERS]].sort().values
        labels, targets = (graph.tensor(each)[self._users] for each in (context.labels, context.targets))
        self._restraint = LeakMonitor(labels)
        self._targets = (targets - targets.mean(0)) / labels.var(0, correction=0).sum().sqrt().clamp_min(1e-6)
        self._components = torch.zeros(graph.n_items, min(_COMPONENTS, graph.n_items), device=graph.device)
        self._adversary = SmoothedAdversary(
            torch.arange(len(labels), device=graph.device),
            targets,
            self._components.shape[1],
            CrossEntropy(),
            context.generator,
        )

    def __call__(self, served: Embeddings, progress: float) -> Iterator[Term]:
        if progress < _START:
            return
        if self._calls % _REFRESH == 0:
            self._choose_candidates(served)
        self._calls += 1
        users, items = served.users.index_select(0, self._users), served.items.index_select(0, self._items)
        shown, sums, gist = show(users, items, served.item_bias[self._items], self._cut)
        weight = self._weight
        if not self._context.own_labels:
            weight *= self._restraint.on_features(shown, self._whitening)
        # The share of the labels' variance that the regression explains.
        gaps = sums / len(shown)
        yield Term("list_leak", weight, (gaps * (self._whitening.inverse @ gaps)).sum())
        feedback = self._context.graph.data.feedback
        yield Term("list_loss", -_ADVERSARY[feedback] * weight, self._adversary.play(gist, _STEPS))

    def _choose_candidates(self, served: Embeddings) -> None:
        graph, rows = self._context.graph, self._users.cpu().numpy()
        seen = graph.edges[rows]
        lists = top_k(part_of_model(served.recommender(graph), rows), seen, K, device=str(graph.device))
        counts = np.bincount(lists.items[lists.items != NO_ITEM], minlength=graph.n_items)
        items = np.argsort(-counts, kind="stable")[:_CANDIDATES]
        self._items = graph.tensor(items)

        shown = graph.tensor(lists.matrix(graph.n_items)[:, items].toarray().astype(np.float32))
        shown -= shown.mean(0)
        covariance = shown.T @ shown / len(shown)
        self._whitening = Whitening(covariance, _RIDGE)
        if not self._calls:  # the discriminator's columns must keep their meaning
            axes = torch.linalg.eigh(covariance)[1]
            self._components[self._items] = axes[:, -self._components.shape[1] :]
        self._cut = Cut(
            min(K, max(1, len(items) // 2)),
            _SOFTNESS[graph.data.feedback],
            torch.as_tensor(seen[:, items].toarray() != 0, device=graph.device),
            self._targets,
            self._components[self._items],
        )
