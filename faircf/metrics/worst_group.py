"""Whether some group is served worse than the other users, by a permutation test.

Each group's distance from the overall mean is taken in its own standard errors. So a small, noisy group
neither hides a gap between large ones, nor raises an alarm because its values spread more.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf.data.types import UNLABELLED
from faircf.metrics.accuracy import Mean

PERMUTATIONS = 399
_CELLS = 500_000  # in the permutations that are measured together
_ROUNDING = 1e-9


class WorstGroup(NamedTuple):
    code: int  # of the group that is most clearly served worse than the rest
    p_value: float  # how often, with shuffled labels, some group is as clearly so


def worst_groups(costs: Sequence[tuple[Mean, int]], codes: Ints, seed: int) -> list[WorstGroup]:
    """Test several metrics on the same permutations. Each has a sign: 1 if higher is worse, or else -1."""
    labelled = codes != UNLABELLED
    groups, labels = np.unique(codes[labelled], return_inverse=True)
    terms = np.stack([_terms(mean, sign, labelled) for mean, sign in costs], axis=2)
    observed = _scores(labels[None], len(groups), terms)[:, 0]

    rng, batch = np.random.default_rng(seed), max(1, _CELLS // len(labels))
    as_clear = np.zeros(len(costs))
    for start in range(0, PERMUTATIONS, batch):
        shuffled = rng.permuted(np.tile(labels, (min(batch, PERMUTATIONS - start), 1)), axis=1)
        worst = _scores(shuffled, len(groups), terms).max(axis=0)
        as_clear += (worst >= observed.max(axis=0) - _ROUNDING).sum(axis=0)
    p_values = (1 + as_clear) / (1 + PERMUTATIONS)
    return list(map(WorstGroup, groups[observed.argmax(axis=0)].tolist(), p_values.tolist()))


def _terms(mean: Mean, sign: int, labelled: Bools) -> Floats:
    """(users, 3): each user's cost beyond what the overall mean gives, its square, and their share of all."""
    totals, counts = mean.totals[labelled], mean.counts[labelled]
    shares = counts / (counts.sum() or 1)
    excess = sign * (totals - shares * totals.sum())
    excess[np.abs(excess) <= _ROUNDING * np.abs(totals)] = 0
    return np.column_stack([excess, excess**2, shares])


def _scores(labels: Ints, n_groups: int, terms: Floats) -> Floats:
    """(groups, labellings, metrics): each group's excess cost in standard errors. -inf if it has no value."""
    flat = terms.reshape(len(terms), -1)
    sums = np.stack([(labels == group).astype(np.float64) @ flat for group in range(n_groups)])
    excess, squares, share = np.moveaxis(sums.reshape(n_groups, len(labels), *terms.shape[1:]), 2, 0)
    # The overall mean moves with the group's own users by their share, and with the others by the rest.
    variance = (1 - share) ** 2 * squares + share**2 * (squares.sum(axis=0) - squares)
    scores = np.divide(excess, np.sqrt(variance), out=np.zeros_like(excess), where=variance > 0)
    return np.where(share > 0, scores, -np.inf)
