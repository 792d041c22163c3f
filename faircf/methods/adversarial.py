"""FairCF's two adversarial terms (Eq. 8): one hides users' groups, and one hides who rates an item."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from faircf._util.arrays import Floats, Ints
from faircf.methods.interface import Context
from faircf.training.adversaries import BatchAdversary, SmoothedAdversary
from faircf.training.discriminator import CrossEntropy, RootSquaredError, SquaredError
from faircf.training.embeddings import Embeddings
from faircf.training.penalty import Penalty, Term

_USUAL_MIX = 0.4  # the chance that two users differ in group, at about 70 to 30
_HIGHEST_BOOST = 10.0


def user_adversary(context: Context, beta: float, steps: int, unlabelled: float) -> Penalty:
    """Reward user vectors from which a discriminator cannot predict the group: −β·L_D1 (Eq. 5)."""
    populations = context.populations(unlabelled)
    if context.recipe == "paper":
        batch_adversary = BatchAdversary(
            context.labelled, populations[0].labels, context.rank, CrossEntropy(), context.generator
        )

        def on_batch(served: Embeddings, progress: float) -> Iterator[Term]:
            assert served.batch is not None
            loss = batch_adversary.play(served.users, 1 if served.pretraining else steps, served.batch[0])
            yield Term("d1_loss_users", -beta, loss)

        return on_batch

    width = context.rank + 1  # the bias is served too, and an attacker would read it
    adversaries = [
        SmoothedAdversary(population.rows, population.labels, width, CrossEntropy(), context.generator)
        for population in populations
    ]
    boost = 1.0 if context.own_labels else _rare_group_boost(context)

    def on_all(served: Embeddings, progress: float) -> Iterator[Term]:
        for population, adversary in zip(populations, adversaries, strict=True):
            weight = beta * boost * population.weight * context.pressure(served)
            yield Term(f"d1_loss_{population.name}", -weight, adversary.play(served.profiles, steps))

    return on_all


def item_adversary(context: Context, gamma: float, steps: int, unlabelled: float, by_rating: bool) -> Penalty:
    """Reward item vectors that hide the groups' shares of their raters: −γ·L_D2 (Eq. 13)."""
    graph = context.graph
    pairs = graph.rating_weights if by_rating else graph.edges
    labels = context.targets * context.attribute.labelled[:, None]
    if context.covers_unlabelled(unlabelled):
        labels = context.guessed_labels
    items, shares = pseudo_labels(pairs, labels)
    rows, targets = graph.tensor(items), graph.tensor(shares)
    if context.recipe == "paper":
        batch_adversary = BatchAdversary(rows, targets, context.rank, RootSquaredError(), context.generator)

        def on_batch(served: Embeddings, progress: float) -> Iterator[Term]:
            assert served.batch is not None
            batch = served.batch[1] - served.n_users
            loss = batch_adversary.play(served.items, 1 if served.pretraining else steps, batch)
            yield Term("d2_loss", -gamma, loss)

        return on_batch

    # Centred, so that the discriminator starts at the best constant prediction.
    adversary = SmoothedAdversary(
        rows, targets - targets.mean(0), context.rank, SquaredError(), context.generator
    )
    return lambda served, progress: [
        Term("d2_loss", -gamma * context.pressure(served), adversary.play(served.items, steps))
    ]


def _rare_group_boost(context: Context) -> float:
    """Return a factor for β that makes up for a rare group.

    Where one group is rare, nearly everyone is classified right, so the loss is small however much leaks.
    """
    shares = context.labels[context.attribute.labelled].mean(axis=0)
    mix = 1 - shares @ shares
    return float(np.clip(_USUAL_MIX / max(mix, 1e-6), 1, _HIGHEST_BOOST))


def pseudo_labels(pairs: sparse.csr_array, labels: Floats) -> tuple[Ints, Floats]:
    """Return the items that a labelled user rated, and each group's share of their raters (Eq. 11)."""
    counts = pairs.T @ labels
    items = np.flatnonzero(counts.sum(1) > 0)
    return items, counts[items] / counts[items].sum(1, keepdims=True)
