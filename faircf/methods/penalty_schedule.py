"""How hard a fairness term may still press.

Even shuffled labels leave a difference between the groups. Removing that one too makes an attacker's training
and test users opposed, which it reads by flipping its sign. So a term starts only when the groups differ by
more than chance, and fades as the difference falls to the size that chance gives it. The labels act through
this one number, which is the same for every user.
"""

import math

import torch
from torch import Tensor

from faircf.training.embeddings import Embeddings
from faircf.training.graph import Graph
from faircf.training.sparse import squared_error
from faircf.training.standardise import standardise

_MOST_USERS = 20_000  # enough to see a leak that is too small to matter
_CLEAR = 3.0  # standard deviations above chance
_FULL_PRESSURE = 2.0  # the multiple of chance from which the term has its whole weight
_FULL_STAKE = 0.1  # a share of the ratings' variance
_RIDGE = 1e-3


class Whitening:
    """The inverse of some features' covariance under a ridge, and what chance makes of a gap so measured."""

    def __init__(self, covariance: Tensor, ridge: float) -> None:
        # Not `inv`, which raises on the values of a training that has diverged. The loss says so plainly.
        identity = torch.eye(len(covariance), device=covariance.device)
        self.inverse = torch.linalg.inv_ex(covariance + ridge * identity)[0]
        weights = self.inverse @ covariance
        self.mean, self.variance = float(weights.trace()), 2 * float((weights * weights.T).sum())


class Restraint:
    """Watches Hotelling's T² between the groups, whose mean under shuffled labels is known."""

    def __init__(self, labels: Tensor) -> None:
        """labels: (n, groups), one-hot."""
        contrasts, spread, _ = torch.linalg.svd(labels - labels.mean(0), full_matrices=False)
        self._contrasts = contrasts[:, spread > 1e-3 * spread.max()]  # orthonormal, and one fewer than groups
        self.started = False

    def on_features(self, features: Tensor, whitening: Whitening) -> float:
        """The share of its weight that a term keeps. features: (n, width)."""
        gaps, contrasts = features.detach().T @ self._contrasts, self._contrasts.shape[1]
        observed = float((gaps * (whitening.inverse @ gaps)).sum())
        chance, deviation = contrasts * whitening.mean, math.sqrt(contrasts * whitening.variance)
        self.started |= chance > 0 and observed > chance + _CLEAR * deviation
        if not (self.started and observed > chance > 0):
            return 0.0
        return min(1.0, math.log(observed / chance, _FULL_PRESSURE))


class Pressure:
    """The restraint of the terms on users' vectors and biases."""

    def __init__(self, graph: Graph, labelled: Tensor, labels: Tensor, repairing: bool = False) -> None:
        """labelled: (n,) the rows that have a label; labels: (users, groups)."""
        self._repairing = repairing  # the price of a move then follows the vectors' own size
        self._graph, self._rows = graph, labelled[:: -(-len(labelled) // _MOST_USERS)]
        self._restraint = Restraint(labels[self._rows])
        self._step: Embeddings | None = None
        self._stake = self._share = 0.0

    def now(self, served: Embeddings, *, watched: bool) -> float:
        """Nothing shows when users who are not `watched` stop leaking, so their terms never fade."""
        if self._step is None:
            self._stake = 1.0 if self._repairing else stake(served, self._graph)
        if served is not self._step:  # several terms ask in each step
            self._share, self._step = self.share(served.profiles.detach()), served
        return self._stake * (self._share if watched else self._restraint.started)

    def share(self, profiles: Tensor) -> float:
        """0 where the groups' `profiles`, (users, width), differ in mean and spread as by chance."""
        z = standardise(profiles.index_select(0, self._rows))
        size = z.abs()
        features = torch.cat([z, size.sub_(size.mean(0))], 1)
        covariance = features.T @ features / len(features)
        return self._restraint.on_features(features, Whitening(covariance, _RIDGE))


def stake(served: Embeddings, graph: Graph) -> float:
    """From 0 to 1: how firmly accuracy holds the vectors in place.

    A term sees standardised vectors, so it presses the harder the smaller they are. Vectors that explain next
    to nothing would be rewritten by it, and would then tell more about the history than they did.
    """
    vectors, bias = served.vectors.detach(), served.bias.detach()
    if not vectors.any():
        return 1.0  # only the biases can move
    without, with_them = (squared_error(graph.standardised, each, bias) for each in (0 * vectors, vectors))
    explained = without - with_them
    return float((explained / graph.n_ratings / _FULL_STAKE).clamp(0, 1))
