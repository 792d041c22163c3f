"""What a base gives away as it overfits, which is the paper's Figure 4."""

from collections.abc import Sequence

from faircf.audit import evaluate
from faircf.bases.overfitting import overfit
from faircf.data import Split
from faircf.recommender import Recommender

_AUDITED_EVERY = 5


def audit_by_epoch(
    split: Split, base: str, epochs: int, extra: Sequence[str], *, seed: int = 0, device: str = "cpu"
) -> dict[int, dict[str, float]]:
    """The quick audit's metrics and the `extra` ones, at every fifth epoch and at the last.

    The first epoch is audited too, since a base has learnt most of what it will by the fifth.
    """
    audits = {}

    def watch(epoch: int, served: Recommender) -> None:
        if epoch in (1, epochs) or epoch % _AUDITED_EVERY == 0:
            audits[epoch] = evaluate(served, split, seed=seed, extra=extra, device=device).metrics

    overfit(split.for_training(), base, epochs, watch, seed=seed, device=device)
    return audits
