"""Auditing a base at every few epochs as it overfits, for Figure 4 of the FairCF paper."""

from collections.abc import Sequence

from faircf.audit import evaluate
from faircf.bases.registry import base_class
from faircf.data import Split
from faircf.data.types import TrainingData
from faircf.recommender import Recommender
from faircf.training import mini_batch
from faircf.training.graph import Graph
from faircf.training.model import Model, check_recipe, seeded
from faircf.training.penalty import Watcher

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


def overfit(
    data: TrainingData, base: str, epochs: int, watch: Watcher, *, seed: int = 0, device: str = "cpu"
) -> None:
    """Train by the paper's recipe with no stopping rule. `watch` gets each epoch's number and model."""
    check_recipe("paper", data.feedback)
    graph = Graph(data, device)
    with seeded(seed, graph) as generator:
        model = Model.untrained(graph, base_class(base, False)(graph), generator)
        mini_batch.train_for(model, generator, epochs, watch)
