"""Our hand-written code against the library call that could replace it, at MovieLens-1M's sizes.

Times are CPU time on one thread, on random data. The sparse kernels have `benchmarks.sparse_step`.
"""

import time
import timeit
from collections.abc import Callable
from itertools import pairwise
from types import ModuleType
from unittest.mock import patch

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import nn

from faircf._kernels.compiler import compiled
from faircf._kernels.discriminator import SLOPE
from faircf._kernels.pair_products import pair_products
from faircf._kernels.permutations import arrangements
from faircf._kernels.selection import bar_for
from faircf._util.arrays import Ints
from faircf._util.threads import limit_threads
from faircf.data import generate
from faircf.methods.exchange.matching import cheapest
from faircf.plots import curves
from faircf.recommender import Recommender, score_rows
from faircf.training import curves as training_curves
from faircf.training import filters, standardise
from faircf.training.discriminator import CrossEntropy, Discriminator
from faircf.training.graph import Graph

USERS, ITEMS, WIDTH, HELD_OUT, BATCH = 6040, 3706, 16, 100_000, 1024

Work = Callable[[], object]
Pair = tuple[Work, Work]  # ours, and the library's
rng = np.random.default_rng(0)


def _with_and_without_kernel(module: ModuleType, work: Work) -> Pair:
    def in_torch() -> None:
        with patch.object(module, "has_kernel", lambda x: False):
            work()

    return work, in_torch


def standardising() -> Pair:
    x, upstream = torch.randn(USERS, WIDTH + 1, requires_grad=True), torch.randn(USERS, WIDTH + 1)
    return _with_and_without_kernel(standardise, lambda: standardise.standardise(x).backward(upstream))


def filtering(rows: int = USERS + ITEMS) -> Pair:
    x, upstream = torch.randn(rows, WIDTH, requires_grad=True), torch.randn(rows, WIDTH)
    network = filters.Filter(WIDTH, 32, 1, torch.Generator(), residual=True)
    return _with_and_without_kernel(filters, lambda: network(x).backward(upstream))


def filtering_at_scale() -> Pair:
    return filtering(rows=650_000)  # Last.fm-360K's users and items


def discriminator_steps() -> Pair:
    x, targets = torch.randn(USERS, WIDTH), torch.rand(USERS, 2).softmax(1)
    batches, noise = torch.randint(USERS, (10, BATCH)), torch.randn(BATCH, WIDTH)
    starts = torch.zeros(len(batches), dtype=torch.int64)
    ours = Discriminator(WIDTH, 2, CrossEntropy(), torch.Generator(), hidden=16, rate=0.01, betas=(0.5, 0.99))
    layers = [(nn.Linear(*shape), nn.LeakyReLU(SLOPE)) for shape in pairwise([WIDTH, 16, 16, 8])]
    network = nn.Sequential(*(module for layer in layers for module in layer), nn.Linear(8, 2))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def with_autograd() -> None:
        for rows in batches:
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x[rows] + noise), targets[rows]).backward()
            optimiser.step()

    return lambda: ours.learn_under_noise(x, targets, batches, noise.ravel(), starts), with_autograd


def pair_scores() -> Pair:
    users, items = rng.random((USERS, WIDTH)), rng.random((ITEMS, WIDTH))
    rows, columns = np.sort(rng.integers(USERS, size=HELD_OUT)), rng.integers(ITEMS, size=HELD_OUT)
    starts = rows.searchsorted(np.arange(USERS + 1))
    return (
        lambda: pair_products(users, items, starts, columns),
        lambda: np.einsum("ij,ij->i", users.take(rows, axis=0), items.take(columns, axis=0)),
    )


def validation_rmse() -> Pair:
    graph = Graph(generate(USERS, ITEMS, 1_000_000).for_training())
    data = graph.data
    users, items = (rng.random((rows, WIDTH), np.float32) for rows in (data.n_users, data.n_items))
    model = Recommender.from_arrays(users, items, user_ids=data.user_ids, item_ids=data.item_ids)

    def in_numpy() -> float:
        predicted = score_rows(model, data.valid.user, data.valid.item).clip(*model.rating_range)
        return np.sqrt(np.mean((predicted - data.valid.value) ** 2))

    return lambda: training_curves.validation_rmse(model, graph), in_numpy


def selection() -> Pair:
    ranks = rng.random((USERS, 300), np.float32).view(np.int32)
    return lambda: _thresholds(ranks, 50), lambda: _partitioned(ranks, 50)


@compiled
def _thresholds(ranks: Ints, k: int) -> list[np.int32]:
    return [bar_for(row, k) for row in ranks]


@compiled
def _partitioned(ranks: Ints, k: int) -> list[np.int32]:
    """The selection runs inside the top-K kernel, where `np.partition` is numba's version."""
    return [np.partition(row, len(row) - k)[len(row) - k] for row in ranks]


def shuffles() -> Pair:
    users = np.arange(USERS)
    return (
        lambda: arrangements(users, 200, USERS, rng),
        lambda: rng.permuted(np.broadcast_to(users, (200, USERS)), axis=1),
    )


def matching() -> Pair:
    first, second = rng.standard_normal((2, 1500, WIDTH), np.float32)
    cost = np.square(first[:, None] - second).sum(axis=2)
    return lambda: cheapest(cost), lambda: linear_sum_assignment(cost)


def plotting() -> Pair:
    points = {name: list(enumerate(rng.random(10))) for name in ("valid_rmse", "loss", "d1_loss", "d2_loss")}

    def from_scratch() -> None:
        with patch.object(curves, "_template", curves._template.__wrapped__):
            curves.curves_png(points, "")

    return lambda: curves.curves_png(points, ""), from_scratch


def _milliseconds(work: Work) -> float:
    return 1e3 * min(timeit.repeat(work, timer=time.process_time, number=1, repeat=7))


def main() -> None:
    cases = (
        standardising,
        filtering,
        filtering_at_scale,
        discriminator_steps,
        selection,
        pair_scores,
        validation_rmse,
        shuffles,
        matching,
        plotting,
    )
    with limit_threads(1):
        for case in cases:
            ours, theirs = map(_milliseconds, case())
            print(f"{case.__name__}: {ours:.2f} ms against {theirs:.2f} ms, {theirs / ours:.1f} times faster")


if __name__ == "__main__":
    main()
