"""The served model of a trial. Its fold-in takes seconds to audit, so the study's cache keeps it."""

import io
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from faircf import data
from faircf._util.files import cached, write_file
from faircf._util.method_names import has_reranker
from faircf.metrics.spec import MetricValues
from faircf.recommender import Recommender
from faircf.reranker import Reranker
from faircf.serving.bundle import bundle
from faircf.serving.caveats import RERANKER_LIMITS, fold_in_leak
from faircf.serving.model import FOLDED_IN, FoldIn
from faircf.serving.rated import Rated
from faircf.training.version import SERVED_LISTS_SINCE
from studies.core.domain import Served
from studies.core.files import read_json, to_json
from studies.core.records import CACHE, EMBEDDINGS, Record, trial_folder
from studies.domains.ratings.migrations import with_top_50


def rated_file(folder: Path) -> Path:
    return folder / CACHE / "rated.npz"


def serve(folder: Path, record: Record, trained: MetricValues, for_new_users: bool) -> Served:
    model = Recommender.load(trial_folder(folder, record.trial) / EMBEDDINGS)
    rated = cached(rated_file(folder), Rated.load) or Rated.of(data.load_split(folder))
    served, limits = bundle(model, rated), RERANKER_LIMITS if model.reranker else ()
    if not for_new_users:
        return Served(served, {}, "", limits=limits)
    fold_in, reranker, metrics = _fold_in(folder, record, model)
    rerankers = {**served.rerankers, FOLDED_IN: reranker} if reranker else served.rerankers
    served = replace(served, fold_in=fold_in, rerankers=rerankers)
    return Served(
        served, metrics, fold_in_leak(metrics, trained), limits=RERANKER_LIMITS if rerankers else ()
    )


def _fold_in(
    folder: Path, record: Record, model: Recommender
) -> tuple[FoldIn, Reranker | None, MetricValues]:
    path = folder / CACHE / f"fold-in-{record.trial:04d}.json"
    prices = path.with_suffix(".npz")
    stored = cached(path, read_json)
    reranker = cached(prices, Reranker.load) if stored and stored.get("reranked") else None
    # A trial that was deleted may have had this number.
    is_current = stored and stored.get("started", record.started) == record.started
    if not (stored and is_current and stored.get("reranked", False) == bool(reranker)):
        from faircf.serving.fold_in import prepare_fold_in

        print(f"Setting up and auditing the fold-in of new users for trial {record.trial}", file=sys.stderr)
        rerank = has_reranker(record.method) and record.training_version >= SERVED_LISTS_SINCE
        split = data.load_split(folder)
        (fold_in, reranker), metrics = prepare_fold_in(model, split, seed=record.seed, rerank=rerank)
        if reranker:
            reranker.save(content := io.BytesIO())
            write_file(prices, content.getvalue())
        parts = {name: np.asarray(part).tolist() for name, part in asdict(fold_in).items()}
        about = {"started": record.started, "figures": metrics, "reranked": bool(reranker)}
        write_file(path, to_json({**about, "fold_in": parts}, None))
        stored = read_json(path)
    parts = {
        name: np.array(part) if isinstance(part, list) else part for name, part in stored["fold_in"].items()
    }
    metrics = stored["figures"] if "reranked" in stored else with_top_50(stored["figures"])
    return FoldIn(**parts), reranker, metrics
