"""Exchange: users swap vectors so that the served (vector, label) pairs are those of shuffled labels.

docs/guarantee.md has the proof. It rests on three things here: the slots are fixed before the deal, the deal
is a uniform and secret shuffle, and each user gets exactly one slot that was dealt their label.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

from faircf._util.arrays import Bools, Ints
from faircf.data.types import Attribute
from faircf.methods.exchange.prototypes import assign, rehearsed_slots
from faircf.methods.group_estimates import guess_groups
from faircf.methods.interface import Context, Method
from faircf.methods.score_change import MovingCost
from faircf.recommender import Recommender
from faircf.training.graph import Graph

# More users leave less for rehearsals to gain, and make each one dearer.
_REHEARSED_USERS, _FEWEST_REHEARSALS, _MOST_REHEARSALS = 180_000, 8, 60


@dataclass(frozen=True)
class Exchange(Method):
    """It has no settings: searching them would pick the luckiest of several deals."""

    def afterwards(self, model: Recommender, context: Context) -> Recommender:
        graph, seed = context.graph, context.generator.initial_seed()
        if context.attribute is not graph.data.protected[-1]:
            return model  # one deal covers all the attributes, and a second would undo the first
        columns = np.column_stack([_groups(attribute, model, graph) for attribute in graph.data.protected])
        labels = np.unique(columns, axis=0, return_inverse=True)[1].ravel()

        cost, rng = MovingCost.of(model, graph), np.random.default_rng(seed)
        if not cost.points.any():
            return cost.serving(model, cost.points)  # everyone is served the same
        rehearsals = np.clip(_REHEARSED_USERS // graph.n_users, _FEWEST_REHEARSALS, _MOST_REHEARSALS)
        # A model from elsewhere knows more of its users than the ratings at hand.
        slots, cold = cost.points.copy(), (graph.degrees[: graph.n_users] == 0) & (not context.repairing)
        slots[~cold] = rehearsed_slots(cost.among(~cold), labels[~cold], rehearsals, rng)

        dealt = labels[secret_shuffle(graph.data.protected, seed)]
        reserved = _for_cold_users(cold, labels, dealt, rng)
        return cost.serving(model, slots[assign(cost, slots, 2 * labels + cold, 2 * dealt + reserved, rng)])


def secret_shuffle(attributes: tuple[Attribute, ...], seed: int) -> Ints:
    """A permutation of the users that can be repeated only by someone who has all their labels.

    Replaying it would show which users share a label. So neither it nor its hash may be stored or logged.
    """
    secret = hashlib.shake_256(b"faircf exchange deal" + seed.to_bytes(8, "little"))
    for attribute in attributes:
        secret.update(attribute.codes.astype("<i4").tobytes())
    # Sorting by 128 random bits each reaches every order. A seeded generator has too few states for that.
    keys = np.frombuffer(secret.digest(16 * len(attributes[0].codes)), "<u8").reshape(2, -1)
    return np.lexsort(keys)


def _for_cold_users(cold: Bools, labels: Ints, dealt: Ints, rng: np.random.Generator) -> Bools:
    """The slots that each group's users without a history get: such users' own first, then any at random.

    Matched by cost they would take whatever their group wants least, and what the others got would differ
    between the groups again.
    """
    order, reserved = np.lexsort([rng.permutation(len(cold)), ~cold]), np.zeros_like(cold)
    for label, count in zip(*np.unique(labels[cold], return_counts=True), strict=True):
        reserved[order[dealt[order] == label][:count]] = True
    return reserved


def _groups(attribute: Attribute, model: Recommender, graph: Graph) -> Ints:
    """Each user's group. Those with no label get further groups, by what their history suggests.

    That proves nothing about them, but takes much of their leak away, and the others' guarantee stands.
    """
    known = attribute.labelled
    if known.all():
        return attribute.codes
    guesses = guess_groups(graph.edges, model, attribute)
    leaning = (guesses / guesses[known].mean(axis=0).clip(1e-9)).argmax(axis=1)
    return np.where(known, attribute.codes, len(attribute.groups) + leaning)
