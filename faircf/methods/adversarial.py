"""The two adversarial terms of Eq. 8, under either recipe."""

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
    """−β·L_D1 (Eq. 5)."""
    populations = context.populations(unlabelled)
    if context.recipe == "paper":
        plain = BatchAdversary(
            context.labelled, populations[0].labels, context.rank, CrossEntropy(), context.generator
        )

        def on_batch(served: Embeddings, progress: float) -> Iterator[Term]:
            assert served.batch is not None
            yield Term(
                "d1_loss_users",
                -beta,
                plain.play(served.users, 1 if served.pretraining else steps, served.batch[0]),
            )

        return on_batch

    # The bias is served too, and an attacker would read it.
    adversaries = [
        SmoothedAdversary(p.rows, p.labels, context.rank + 1, CrossEntropy(), context.generator)
        for p in populations
    ]

    boost = 1.0 if context.own_labels else _rarity(context)

    def on_all(served: Embeddings, progress: float) -> Iterator[Term]:
        for population, adversary in zip(populations, adversaries, strict=True):
            yield Term(
                f"d1_loss_{population.name}",
                -beta * boost * population.weight * context.pressure(served, population.name),
                adversary.play(served.profiles, steps),
            )

    return on_all


def item_adversary(context: Context, gamma: float, steps: int, unlabelled: float, by_rating: bool) -> Penalty:
    """−γ·L_D2 (Eq. 13)."""
    graph = context.graph
    pairs = graph.rating_weights if by_rating else graph.edges
    items, shares = pseudo_labels(
        pairs, context.guessed_labels if context.guesses(unlabelled) else context.targets
    )
    rows, targets = graph.tensor(items), graph.tensor(shares)
    if context.recipe == "paper":
        plain = BatchAdversary(rows, targets, context.rank, RootSquaredError(), context.generator)

        def on_batch(served: Embeddings, progress: float) -> Iterator[Term]:
            assert served.batch is not None
            batch = served.batch[1] - served.n_users
            yield Term("d2_loss", -gamma, plain.play(served.items, 1 if served.pretraining else steps, batch))

        return on_batch

    # Centred, so that the discriminator starts at the best constant guess.
    adversary = SmoothedAdversary(
        rows, targets - targets.mean(0), context.rank, SquaredError(), context.generator
    )
    return lambda served, progress: [
        Term("d2_loss", -gamma * context.pressure(served), adversary.play(served.items, steps))
    ]


def _rarity(context: Context) -> float:
    """Nearly everyone is guessed right where one group is rare, so the loss is small however much leaks."""
    shares = context.labels[context.attribute.labelled].mean(axis=0)
    return float(np.clip(_USUAL_MIX / max(1 - shares @ shares, 1e-6), 1, _HIGHEST_BOOST))


def pseudo_labels(pairs: sparse.csr_array, labels: Floats) -> tuple[Ints, Floats]:
    """Eq. 11: items that a labelled user rated, and the groups' shares of the raters, (items, groups)."""
    counts = pairs.T @ labels
    items = np.flatnonzero(counts.sum(1) > 0)
    return items, counts[items] / counts[items].sum(1, keepdims=True)
