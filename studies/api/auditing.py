"""The audit of a run that a study logged."""

import os
from collections.abc import Iterable

from faircf import audit
from faircf.data import load_split
from faircf.errors import InputError
from faircf.recommender import Recommender
from studies.api.study import find_run
from studies.core.records import EMBEDDINGS


def audit_run(
    run: str,
    *,
    out: str | os.PathLike[str] = ".",
    seed: int | None = None,
    quick: bool = False,
    extra: Iterable[str] = (),
    skip: Iterable[str] = (),
    device: str = "cpu",
) -> audit.Audit:
    """What `faircf audit --run` does: audit a run's embeddings on its study's split.

    `seed` defaults to the run's own, so `quick=True` gives the figures that it logged.
    """
    study, record = find_run(run, out=out)
    embeddings = study.trial_folder(record.trial) / EMBEDDINGS
    if record.error or not embeddings.is_file():
        raise InputError(f"Run {run} has no embeddings to audit. {record.error}".strip())
    model, split = Recommender.load(embeddings), load_split(study.folder)
    seed = record.seed if seed is None else seed
    return audit.evaluate(model, split, seed=seed, full=not quick, extra=extra, skip=skip, device=device)
