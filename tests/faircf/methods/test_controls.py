"""Where nothing leaks, a method must add nothing. The published form does, which shows that one can."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from benchmarks.shapes import Shape
from faircf.audit import attack_auc
from faircf.bases import fit_base
from faircf.data import generate
from faircf.methods import METHODS, fit
from faircf.methods.interface import Context
from faircf.repairs.reranker import folds_of
from faircf.training.graph import Graph

# Many users share their history with others.
TWINS = {
    "short histories": (Shape(3000, 24, 3, gap=0.2, concentration=2.0), "explicit"),
    "short histories of clicks": (Shape(3000, 30, 4, gap=0.0, concentration=0.3), "implicit"),
}


@cache
def case(name):
    if name == "shuffled labels":
        # With 500 users, chance alone gives an `auc` of 0.55 ± 0.02, and so would cross the bound.
        split = generate(1500, 450, 60_000)
        gender = split.protected[0]
        split = replace(
            split, protected=(replace(gender, codes=np.random.default_rng(0).permutation(gender.codes)),)
        )
    else:
        shape, feedback = TWINS[name]
        split = shape.split(name, feedback)
    return split, fit_base(split.for_training(), "pmf")


def added_leak(name, method, settings):
    split, base = case(name)
    before, after = (
        attack_auc(np.column_stack([model.user_factors, model.user_bias]), split.protected[0])
        for model in (base.recommender, fit(split.for_training(), base, method, settings).recommender)
    )
    return after - max(before, 0.53)


@pytest.mark.parametrize("name", [*TWINS, "shuffled labels"])
def test_no_method_writes_the_labels_in(name):
    assert added_leak(name, "faircf", {"own_labels": 1, "beta": 1.0}) > 0.1
    added = {method: added_leak(name, method, {}) for method in METHODS}
    added["faircf, pressed hard"] = added_leak(name, "faircf", {"beta": 1.0})
    assert {method: round(leak, 3) for method, leak in added.items() if leak > 0.03} == {}


def test_users_with_one_history_and_fold_get_one_target():
    split, base = case("short histories of clicks")
    context = Context(
        Graph(split.for_training()), split.protected[0], base.recommender, 4, "tuned", torch.Generator()
    )
    _, history = np.unique(context.graph.edges.toarray(), axis=0, return_inverse=True)
    twins = history == np.bincount(history).argmax()
    folds = folds_of(split.user_ids.tolist())
    twins &= folds == np.bincount(folds[twins]).argmax()
    assert len(set(split.protected[0].codes[twins])) == 2
    assert np.ptp(context.targets[twins], axis=0).max() < 0.02


@pytest.mark.parametrize("method", METHODS)
def test_clicks_that_need_no_vectors_still_train(method):
    split, base = case("short histories of clicks")
    model = fit(split.for_training(), replace(base, rank=0), method, {}, rounds=2).recommender
    assert not model.user_factors.any()
