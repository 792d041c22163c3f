"""One trial: train ProFairRec or re-rank the plain backbone, and audit what would be served."""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from faircf.news.audit.evaluation import evaluate
from faircf.news.data.split import NewsSplit
from faircf.news.profairrec import ProFairRec
from faircf.news.rankers import ModelRanker, PopularRanker, RandomRanker, Ranker
from faircf.news.rerank import RERANKERS
from faircf.news.serving import save_clicks
from faircf.news.training import fit
from faircf.plots.curves import curves_png
from studies.core.files import cached, replacing, to_json
from studies.core.records import AUDIT, CACHE, EMBEDDINGS
from studies.domains.news.options import TrainingOptions
from studies.domains.news.served import CLICKS
from studies.engine.problem import Job, Outcome

PROFAIRREC, PLAIN, RANDOM, POPULAR = "profairrec", "none", "random", "popular"


@dataclass(frozen=True, eq=False)
class Shared:
    """What every trial of a study starts from."""

    split: NewsSplit
    backbone: str
    training: TrainingOptions
    weights: dict[str, np.ndarray]  # of the plain backbone, from the study's seed
    _plain: dict[int, ModelRanker] = field(default_factory=dict)

    def plain(self, seed: int) -> ModelRanker:
        """The backbone without ProFairRec. It is trained once for all the re-rankers of a seed."""
        if seed not in self._plain:
            self._plain.clear()  # jobs come seed by seed
            model, device = (self.split, self.backbone), self.training.device
            if seed == self.training.seed:
                self._plain[seed] = ModelRanker.restore(*model, self.training.sizes, self.weights, device)
            else:
                self._plain[seed] = fit(*model, None, self.training.sizes, seed=seed, device=device).ranker
        return self._plain[seed]


def prepare(folder: Path, split: NewsSplit, backbone: str, training: TrainingOptions, device: str) -> Shared:
    """Save the clicks and train the plain backbone on `device`, unless an earlier run of the study has."""
    if not (folder / CLICKS).is_file():
        with replacing(folder / CLICKS) as draft:
            save_clicks(split, draft)
    path = folder / CACHE / "backbone.npz"
    if not (weights := cached(path, _read_weights)):
        weights = fit(
            split, backbone, None, training.sizes, seed=training.seed, device=device
        ).ranker.weights()
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **weights)
    return Shared(split, backbone, training, weights)


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return dict(stored)


def run_trial(shared: Shared, job: Job) -> Outcome:
    split, training, curves = shared.split, shared.training, {}
    ranker: Ranker
    if job.method == PROFAIRREC:
        method = ProFairRec(**job.params)
        trained = fit(split, shared.backbone, method, training.sizes, seed=job.seed, device=training.device)
        ranker, curves = trained.ranker, dict(trained.curves)
    elif job.method in (RANDOM, POPULAR):
        ranker = RandomRanker(split, job.seed) if job.method == RANDOM else PopularRanker(split)
    else:
        ranker = shared.plain(job.seed)
    reranker = RERANKERS[job.method](**job.params) if job.method in RERANKERS else None
    audit = evaluate(ranker, split, reranker, training.protocol, seed=job.seed)
    metrics, files = audit.metrics, {AUDIT: to_json(audit.details, indent=None)}
    if job.confirming:
        return Outcome(metrics, files=files)
    if job.method == PLAIN:
        popular = evaluate(PopularRanker(split), split, None, replace(training.protocol, exposure_users=1))
        metrics = metrics | {"popular_click_auc": popular.metrics["click_auc"]}
    # A re-ranker's lists do not follow from vectors, so it stores none.
    if isinstance(ranker, ModelRanker) and not reranker and (served := ranker.recommender()):
        served.save(embeddings := io.BytesIO())
        files[EMBEDDINGS] = embeddings.getvalue()
    if curves:
        files["curves.png"] = curves_png(curves, split.caveat)
    return Outcome(metrics, curves, files)
