"""One trial: train ProFairRec or re-rank the plain backbone, and audit what would be served."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path

from faircf.files import cached, replacing
from faircf.news.audit.evaluation import evaluate
from faircf.news.data.split import NewsSplit
from faircf.news.methods import PLAIN, PlainBackbone, fit_method
from faircf.news.options import TrainingOptions
from faircf.news.rankers import PopularRanker
from faircf.news.serving import save_clicks
from faircf.plots.curves import curves_png
from studies.core.files import to_json
from studies.core.records import AUDIT, CACHE, EMBEDDINGS
from studies.domains.news.served import CLICKS
from studies.engine.problem import Job, Outcome


def prepare(
    folder: Path, split: NewsSplit, backbone: str, training: TrainingOptions, device: str
) -> PlainBackbone:
    """Save the clicks and train the plain backbone on `device`, unless an earlier run of the study has."""
    if not (folder / CLICKS).is_file():
        with replacing(folder / CLICKS) as draft:
            save_clicks(split, draft)
    path = folder / CACHE / "backbone.npz"
    if not (plain := cached(path, partial(PlainBackbone.load, split, backbone, training))):
        plain = PlainBackbone.train(split, backbone, training, device)
        with replacing(path) as draft:
            plain.save(draft)
    return plain


def run_trial(plain: PlainBackbone, job: Job) -> Outcome:
    split, protocol = plain.split, plain.training.protocol
    ranking = fit_method(plain, job.method, job.params, job.seed)
    audit = evaluate(ranking.ranker, split, ranking.reranker, protocol, seed=job.seed)
    metrics, files = audit.metrics, {AUDIT: to_json(audit.details, indent=None)}
    if job.confirming:
        return Outcome(metrics, files=files)
    if job.method == PLAIN:
        popular = evaluate(PopularRanker(split), split, None, replace(protocol, exposure_users=1))
        metrics = metrics | {"popular_click_auc": popular.metrics["click_auc"]}
    if served := ranking.recommender():
        served.save(embeddings := io.BytesIO())
        files[EMBEDDINGS] = embeddings.getvalue()
    if ranking.curves:
        files["curves.png"] = curves_png(ranking.curves, split.caveat)
    return Outcome(metrics, dict(ranking.curves), files)
