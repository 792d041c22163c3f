"""The served model of a trial. Its fold-in takes seconds to audit, so the study's cache keeps it."""

import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from faircf import data
from faircf._util.files import cached, write_file
from faircf.metrics.spec import MetricValues
from faircf.recommender import Recommender
from faircf.serving.bundle import bundle
from faircf.serving.caveats import fold_in_leak
from faircf.serving.model import FoldIn
from faircf.serving.rated import Rated
from studies.core.domain import Served
from studies.core.files import read_json, to_json
from studies.core.records import CACHE, EMBEDDINGS, Record, trial_folder


def rated_file(folder: Path) -> Path:
    return folder / CACHE / "rated.npz"


def serve(folder: Path, record: Record, trained: MetricValues, for_new_users: bool) -> Served:
    model = Recommender.load(trial_folder(folder, record.trial) / EMBEDDINGS)
    rated = cached(rated_file(folder), Rated.load) or Rated.of(data.load_split(folder))
    if not for_new_users:
        return Served(bundle(model, rated), {}, "")
    fold_in, metrics = _fold_in(folder, record, model)
    return Served(replace(bundle(model, rated), fold_in=fold_in), metrics, fold_in_leak(metrics, trained))


def _fold_in(folder: Path, record: Record, model: Recommender) -> tuple[FoldIn, MetricValues]:
    path = folder / CACHE / f"fold-in-{record.trial:04d}.json"
    earlier = cached(path, read_json)
    # A trial that was deleted may have had this number.
    if not earlier or earlier.get("started", record.started) != record.started:
        from faircf.serving.fold_in import prepare_fold_in

        print(f"Setting up and auditing the fold-in of new users for trial {record.trial}", file=sys.stderr)
        fold_in, metrics = prepare_fold_in(model, data.load_split(folder), seed=record.seed)
        parts = {name: np.asarray(part).tolist() for name, part in asdict(fold_in).items()}
        write_file(path, to_json({"started": record.started, "figures": metrics, "fold_in": parts}, None))
    stored = read_json(path)
    parts = {
        name: np.array(part) if isinstance(part, list) else part for name, part in stored["fold_in"].items()
    }
    return FoldIn(**parts), stored["figures"]
