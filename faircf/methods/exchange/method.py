"""Exchange: users swap vectors so that the served (vector, label) pairs are those of shuffled labels.

docs/guarantee.md has the proof. It rests on three things here: the prototype vectors are fixed before the
labels are permuted, the permutation is uniform and secret, and each user gets exactly one prototype that the
permutation gave their label.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

from faircf._util.arrays import Bools, Ints
from faircf.data.types import Attribute
from faircf.methods.exchange.prototypes import assign, fit_prototypes
from faircf.methods.group_estimates import estimate_groups
from faircf.methods.interface import Context, Method
from faircf.methods.score_change import ScoreChange
from faircf.recommender import Recommender
from faircf.training.graph import Graph

# With more users, trial permutations gain less and cost more, so their number falls with the users.
_USERS_IN_ALL_TRIALS = 180_000
_FEWEST_TRIAL_PERMUTATIONS, _MOST_TRIAL_PERMUTATIONS = 8, 60


@dataclass(frozen=True)
class Exchange(Method):
    """The method has no hyperparameters, since a search would pick the luckiest of several permutations."""

    def afterwards(self, model: Recommender, context: Context) -> Recommender:
        graph, seed = context.graph, context.generator.initial_seed()
        if context.attribute is not graph.data.protected[-1]:
            return model  # one permutation covers all the attributes, and a second would undo the first
        columns = np.column_stack([_groups(attribute, model, graph) for attribute in graph.data.protected])
        labels = np.unique(columns, axis=0, return_inverse=True)[1].ravel()

        cost, rng = ScoreChange.of(model, graph), np.random.default_rng(seed)
        if not cost.points.any():
            return cost.serving(model, cost.points)  # everyone is served the same
        trials = np.clip(
            _USERS_IN_ALL_TRIALS // graph.n_users, _FEWEST_TRIAL_PERMUTATIONS, _MOST_TRIAL_PERMUTATIONS
        )
        # Cold users have no history. A model from elsewhere may know them from other ratings than ours.
        cold = (graph.degrees[: graph.n_users] == 0) & (not context.repairing)
        prototypes = cost.points.copy()
        prototypes[~cold] = fit_prototypes(cost.among(~cold), labels[~cold], trials, rng)

        permuted = labels[secret_permutation(graph.data.protected, seed)]
        reserved = _reserve_for_cold_users(cold, labels, permuted, rng)
        # Each label splits in two, so that its cold users match only the prototypes reserved for them.
        user_classes, prototype_classes = 2 * labels + cold, 2 * permuted + reserved
        prototype_of = assign(cost, prototypes, user_classes, prototype_classes, rng)
        return cost.serving(model, prototypes[prototype_of])


def secret_permutation(attributes: tuple[Attribute, ...], seed: int) -> Ints:
    """Draw a permutation of the users that only someone who has all their labels can repeat.

    Replaying it would show which users share a label. So neither it nor its hash may be stored or logged.
    """
    secret = hashlib.shake_256(b"faircf exchange deal" + seed.to_bytes(8, "little"))
    for attribute in attributes:
        secret.update(attribute.codes.astype("<i4").tobytes())
    # Sorting by 128 random bits each reaches every order. A seeded generator has too few states for that.
    keys = np.frombuffer(secret.digest(16 * len(attributes[0].codes)), "<u8").reshape(2, -1)
    return np.lexsort(keys)


def _reserve_for_cold_users(cold: Bools, labels: Ints, permuted: Ints, rng: np.random.Generator) -> Bools:
    """Mark the prototypes for each group's users without a history: cold users' own first, then any.

    If these users were matched by cost, they would take whatever their group wants least, and the other
    users' vectors would differ between the groups again.
    """
    cold_first = np.lexsort([rng.permutation(len(cold)), ~cold])
    reserved = np.zeros_like(cold)
    for label, count in zip(*np.unique(labels[cold], return_counts=True), strict=True):
        candidates = cold_first[permuted[cold_first] == label]
        reserved[candidates[:count]] = True
    return reserved


def _groups(attribute: Attribute, model: Recommender, graph: Graph) -> Ints:
    """Return each user's group. Users without a label form further groups, by their estimated group.

    That proves nothing about them, but takes much of their leak away, and the others' guarantee stands.
    """
    known = attribute.labelled
    if known.all():
        return attribute.codes
    estimates = estimate_groups(graph.edges, model, attribute)
    lift = estimates / estimates[known].mean(axis=0).clip(1e-9)  # so that a rare group can win too
    estimated_group = lift.argmax(axis=1)
    return np.where(known, attribute.codes, len(attribute.groups) + estimated_group)
