"""A problem for the study engine whose trials take no time, and can be told to misbehave."""

import math
import os
import signal
import time
from pathlib import Path

import numpy as np

from faircf.errors import DivergedError
from faircf.hyperparameters.declaration import Hyperparameter
from faircf.hyperparameters.search_space import Space
from studies.core.records import Manifest
from studies.domains.ratings.domain import RATINGS
from studies.engine.problem import Outcome, Problem
from studies.engine.search import search
from studies.engine.search_options import RunOptions

KNOBS = {
    "x": Hyperparameter(0.1, 0.01, 10.0, switchable=True),
    "steps": Hyperparameter(2, 1, 20, integer=True),
}
_REFERENCES = {"none": (0.8, 0.9), "biases": (1.0, 0.5)}
_KEPT = []


def figures(method, params):
    """x trades accuracy for fairness, steps is best at 8, and the method `worse` is worse in both."""
    if method in _REFERENCES:
        return dict(zip(("rmse", "auc"), _REFERENCES[method], strict=True))
    press = params["x"] / (1 + params["x"])
    waste = 0.03 * math.log(params["steps"] / 8) ** 2 + 0.05 * method.startswith("worse")
    return {"rmse": 0.8 + 0.1 * press + waste, "auc": 0.9 - 0.4 * math.sqrt(press) + waste}


def trial(shared, job):
    act = shared["acts"].get(job.trial)
    if callable(act):
        act(job)
    metrics = figures(job.method, job.params)
    metrics |= {"auc": metrics["auc"] + 0.01 * job.seed, "total": float(shared["array"].sum())}
    metrics["auc_lists"] = 0.5  # a trial whose lists were not measured can only be chosen by number
    curves = {"loss": [(step, 1 / (1 + step)) for step in range(3)]}
    return Outcome(metrics, curves, {"note.txt": f"{job.method} {os.getpid()}".encode()})


def diverge(job):
    raise DivergedError("the loss is nan at round 3")


def kill(pid, job):
    os.kill(pid, signal.SIGKILL)


def die_once(marker, job):
    if not Path(marker).exists():
        Path(marker).touch()
        kill(os.getpid(), job)


def grow(job):
    """Keep more memory than loky takes for a leak, for longer than it leaves between its checks."""
    _KEPT.append(np.ones(45_000_000))
    time.sleep(1.1)


def wait_for(path, job):
    deadline = time.monotonic() + 120
    while not Path(path).exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def problem(name="toy", *, acts=None, methods=("a",), constraints=(), ranges=None, seed=0, sampler="tpe"):
    manifest = Manifest(
        name=name,
        kind="pareto",
        objectives={"rmse": "minimize", "auc": "minimize"},
        methods=list(methods),
        references=list(_REFERENCES),
        settings={"seed": seed},
        constraints=list(constraints),
        columns=[*KNOBS, "rmse", "auc"],
        knobs=list(KNOBS),
    )
    shared = {"acts": acts or {}, "array": np.arange(1000.0)}
    spaces = {method: Space.within(KNOBS, ranges or {}, [{"x": 1.0, "steps": 1}]) for method in methods}
    return Problem(manifest, lambda folder: shared, trial, spaces, seed, sampler, domain=RATINGS)


def run(out, trials=4, *, toy=None, **options):
    options = {"jobs": 1, "confirm": 0} | options
    return search(toy or problem(), RunOptions(out=out, trials=trials, **options), quiet=True)
