"""The prototype vectors that `exchange` serves: where they lie, and which user gets which."""

import numpy as np

from faircf._util.arrays import Floats, Ints
from faircf.methods.exchange.matching import cheapest, neighbourhoods
from faircf.methods.score_change import ScoreChange

_MEMORY = 0.9  # the weight that a prototype's earlier users keep at each trial permutation
# Matching takes time in proportion to the users times the size of a block.
_LARGEST_BLOCK, _SMALLEST_BLOCK, _PAIRS_IN_A_PASS = 4600, 1500, 500_000_000
_BLOCK_PER_DIMENSION = (
    300  # in few dimensions a user's best prototypes are near, and a small block holds them
)
_PASSES = 3


def fit_prototypes(cost: ScoreChange, labels: Ints, trials: int, rng: np.random.Generator) -> Floats:
    """Estimate prototype vectors, (users, width), by averaging their users over random label permutations.

    Prototype i starts at user i. These `trials` permutations are thrown away: none of them is served.
    """
    prototypes, own_pulls = cost.points, cost.pulls()
    grams, pulls = cost.grams.copy(), own_pulls.copy()
    for _ in range(trials):
        prototype_of = assign(cost, prototypes, labels, rng.permutation(labels), rng, passes=0)
        user_of = np.argsort(prototype_of)
        grams *= _MEMORY
        grams += cost.grams.take(user_of, axis=0)
        pulls = _MEMORY * pulls + own_pulls[user_of]
        prototypes = cost.best_points(grams, pulls)
    # Means are less spread out than what they average, which would make everyone's list blander.
    variance_ratio = cost.points.var(axis=0).sum() / max(prototypes.var(axis=0).sum(), 1e-20)
    return prototypes * np.sqrt(variance_ratio)


def assign(
    cost: ScoreChange,
    prototypes: Floats,
    labels: Ints,
    permuted: Ints,
    rng: np.random.Generator,
    passes: int = _PASSES,
) -> Ints:
    """Give each user a prototype of their own, such that `permuted[prototype]` is the user's label.

    Users keep the prototype in their own row if it has their label, and the others share out the rest. Each
    of the `passes` then lets nearby users of one label trade prototypes.
    """
    prototype_of = np.arange(len(labels))
    affordable = _PAIRS_IN_A_PASS // len(labels) if passes else 0
    useful = min(_LARGEST_BLOCK, _BLOCK_PER_DIMENSION * prototypes.shape[1])
    block = min(max(affordable, _SMALLEST_BLOCK), useful)

    def match(users: Ints, offered: Ints) -> None:
        prototype_of[users] = offered[cheapest(cost.table(users, prototypes[offered]))]

    for label in np.unique(labels):
        displaced = np.flatnonzero((labels == label) & (permuted != label))
        free = np.flatnonzero((permuted == label) & (labels != label))
        if len(free):
            for some, near in neighbourhoods(cost.points[displaced], prototypes[free], block, rng):
                match(displaced[some], free[near])

        members = np.flatnonzero(labels == label)
        fits_one_block = len(members) <= block  # then a second pass would find nothing new
        for _ in range(min(passes, 1) if fits_one_block else passes):
            midpoints = (cost.points[members] + prototypes[prototype_of[members]]) / 2
            for some, _ in neighbourhoods(midpoints, midpoints, block, rng):
                match(members[some], prototype_of[members[some]])
    return prototype_of
