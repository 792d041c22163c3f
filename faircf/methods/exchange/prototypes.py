"""The slots of `exchange`: where they lie, and which user gets which once labels are dealt to them."""

import numpy as np

from faircf._util.arrays import Floats, Ints
from faircf.methods.exchange.matching import cheapest, neighbourhoods
from faircf.methods.score_change import MovingCost

_MEMORY = 0.9  # how much a slot keeps of its earlier users in each rehearsal
# Matching takes time in proportion to the users times the size of a block.
_LARGEST_BLOCK, _SMALLEST_BLOCK, _PAIRS_IN_A_PASS = 4600, 1500, 500_000_000
_BLOCK_PER_DIMENSION = 300  # in few dimensions a user's best slots are near, and a small block holds them
_PASSES = 3


def rehearsed_slots(cost: MovingCost, labels: Ints, rehearsals: int, rng: np.random.Generator) -> Floats:
    """(users, width). Slot i starts at user i, and moves to the users that it gets in throw-away deals."""
    slots, own_pulls = cost.points, cost.pulls()
    grams, pulls = cost.grams.copy(), own_pulls.copy()
    for _ in range(rehearsals):
        holder = np.argsort(assign(cost, slots, labels, rng.permutation(labels), rng, passes=0))
        grams *= _MEMORY
        grams += cost.grams.take(holder, axis=0)
        pulls = _MEMORY * pulls + own_pulls[holder]
        slots = cost.best_points(grams, pulls)
    # Means are less spread out than what they average, which would make everyone's list blander.
    return slots * np.sqrt(cost.points.var(axis=0).sum() / max(slots.var(axis=0).sum(), 1e-20))


def assign(
    cost: MovingCost,
    slots: Floats,
    labels: Ints,
    dealt: Ints,
    rng: np.random.Generator,
    passes: int = _PASSES,
) -> Ints:
    """Each user's slot, one to one, so that `dealt[slot]` is the user's label.

    Users keep their own slot if it was dealt their label, and the others share out the rest. Each of the
    `passes` then lets users who lie near each other trade slots. No trade crosses from one label to another.
    """
    slot_of = np.arange(len(labels))
    affordable = _PAIRS_IN_A_PASS // len(labels) if passes else 0
    block = min(max(affordable, _SMALLEST_BLOCK), _LARGEST_BLOCK, _BLOCK_PER_DIMENSION * slots.shape[1])

    def match(users: Ints, offered: Ints) -> None:
        slot_of[users] = offered[cheapest(cost.table(users, slots[offered]))]

    for label in np.unique(labels):
        displaced = np.flatnonzero((labels == label) & (dealt != label))
        free = np.flatnonzero((dealt == label) & (labels != label))
        for some, near in (
            neighbourhoods(cost.points[displaced], slots[free], block, rng) if len(free) else ()
        ):
            match(displaced[some], free[near])

        members = np.flatnonzero(labels == label)
        for _ in range(passes if len(members) > block else min(passes, 1)):
            midpoints = (cost.points[members] + slots[slot_of[members]]) / 2
            for some, _ in neighbourhoods(midpoints, midpoints, block, rng):
                match(members[some], slot_of[members[some]])
    return slot_of
