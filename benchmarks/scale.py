"""A whole trial on synthetic data of Last.fm-360K's shape, and how training grows with the data."""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import cyclopts
import torch

from faircf import evaluate
from faircf.bases import TrainedBase, fit_base
from faircf.data import Split, generate
from faircf.methods import fit
from faircf.training.loss import Regularisation

USERS, ITEMS, RATINGS = 359_347, 292_589, 17_500_000

app = cyclopts.App()


def _shaped(ratings: int) -> Split:
    return generate(USERS * ratings // RATINGS, ITEMS * ratings // RATINGS, ratings)


def _untuned() -> TrainedBase:
    data = generate(200, 100, 4000).for_training()
    small = fit_base(data, "pmf")
    fit(data, replace(small, rank=8), "faircf", {}, rounds=1)  # so that no import or compilation is timed
    return replace(small, regularisation=Regularisation(5.0, 0.03, 5.0), rank=8)


def _peak_gib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB


@contextmanager
def _timed(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name}: {wall:.0f} s ({cpu:.0f} s of CPU), peak so far {_peak_gib():.1f} GiB", flush=True)


@app.command
def trial(base: str = "pmf", ratings: int = RATINGS, beta: float = 1.0, tune: bool = True) -> None:
    """With --no-tune the base takes a fixed regularisation and rank, and skips the search for them."""
    with _timed(f"generating {ratings:,} ratings; {torch.get_num_threads()} threads"):
        split = _shaped(ratings)
    data, like = split.for_training(), None if tune else _untuned()
    with _timed(f"{base}: base"):
        trained = fit_base(data, base, like=like)
    for method, params in (("none", {}), ("exchange", {}), ("faircf", {"beta": beta})):
        with _timed(f"{base}, {method}: training"):
            model = fit(data, trained, method, params).recommender
        with _timed(f"{base}, {method}: audit"):
            metrics = evaluate(model, split).metrics
        print({name: round(metrics[name], 6) for name in ("rmse", "auc", "fairness_at_50")}, flush=True)
        del model


def _training_cost(ratings: int, rounds: int) -> tuple[float, float]:
    data, like = _shaped(ratings).for_training(), _untuned()
    started = time.process_time()
    base = fit_base(data, "pmf", like=like)
    fit(data, base, "faircf", {}, rounds=rounds)
    return time.process_time() - started, _peak_gib()


@app.command
def growth(rounds: int = 80) -> None:
    """A PMF base and one FairCF training at 1 and 10 million ratings, each in a process of its own."""
    costs = []
    for ratings in (1_000_000, 10_000_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            costs.append(pool.submit(_training_cost, ratings, rounds).result())
        print("{:,} ratings: {:.0f} s of CPU, {:.2f} GiB".format(ratings, *costs[-1]), flush=True)
    (small_time, small_peak), (large_time, large_peak) = costs
    print(f"time grows {large_time / small_time:.1f} times, and memory {large_peak / small_peak:.1f} times")


if __name__ == "__main__":
    app()
