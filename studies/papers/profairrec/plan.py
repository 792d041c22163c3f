"""What is trained for each part of the slides, and how a method's setting is chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from faircf.metrics.bounds import Constraint
from faircf.news.data.split import NewsSplit
from faircf.news.methods import METHODS, PLAIN, POPULAR, PROFAIRREC, RANDOM, spaces_of, sweep
from faircf.news.model_options import TrainingOptions
from faircf.news.models.backbones import BACKBONES, FAIR_BACKBONES
from faircf.news.rerank import RERANKERS
from studies.core.records import Record
from studies.domains.news.problem import backbone_problem
from studies.papers.measured_rows import Plan, Setting, fairest
from studies.papers.profairrec.flags import PAPER, Parts

MAIN = "nrms"  # the backbone that is re-ranked and ablated
AUC_LOSS = 0.015  # the click AUC that a chosen setting may cost


class Row(NamedTuple):
    backbone: str
    method: str
    ablation: str = ""

    @property
    def setting(self) -> Setting:
        return Setting(self.method, PAPER["ablations"].get(self.ablation, {}))

    @property
    def label(self) -> str:
        if self.method in (RANDOM, POPULAR):
            return PAPER["methods"][self.method]
        method = "" if self.method == PLAIN else " + " + PAPER["methods"][self.method]
        return BACKBONES[self.backbone].label + method + (f", {self.ablation}" if self.ablation else "")


ROWS = {
    "models": [
        *(Row(MAIN, method) for method in (RANDOM, POPULAR)),
        *(Row(backbone, PLAIN) for backbone in reversed(BACKBONES)),
        *(Row(MAIN, method) for method in (*RERANKERS, PROFAIRREC)),
    ],
    "backbones": [Row(backbone, method) for backbone in FAIR_BACKBONES for method in (PLAIN, PROFAIRREC)],
    "ablation": [Row(MAIN, PLAIN), *(Row(MAIN, PROFAIRREC, name) for name in ("", *PAPER["ablations"]))],
}


def plans(
    split: NewsSplit, name: str, parts: Parts, training: TrainingOptions, cluster: bool
) -> Iterator[Plan]:
    """A study for each backbone. The main one comes first."""
    rows = [row for part in parts.names for row in ROWS.get(part, [])]
    seeds = range(training.seed + 1, training.seed + 1 + parts.seeds)
    for backbone in dict.fromkeys([MAIN, *(row.backbone for row in rows)]):
        is_main = backbone == MAIN
        spaces = spaces_of(list(METHODS) if is_main else [PROFAIRREC] * (backbone in FAIR_BACKBONES), {})
        # A study trains the plain backbone on its own seed first, and most have nothing to search.
        first = training if is_main else replace(training, seed=seeds[0])
        problem = backbone_problem(split, backbone, spaces, first, cluster)
        references = [PLAIN, RANDOM, POPULAR] if is_main else [PLAIN]
        shown = [*problem.manifest.knobs, "biased", "serve_fair"]
        problem = replace(problem, manifest=replace(problem.manifest, references=references, knobs=shown))

        searched = [m for m in spaces if Row(backbone, m) in rows or (is_main and "tradeoff" in parts.names)]
        search = [Setting(method, {}) for method in references[:2] if searched]
        search += [Setting(m, point) for m in searched for point in sweep(m, parts.trials)]
        here = {row: row.setting for row in rows if row.backbone == backbone}
        yield Plan(f"{name}-{backbone}", problem, here, seeds, search, choose)


def choose(tried: Sequence[Record], plain: Record) -> Record:
    """The fairest on validation within 1.5 points of the plain click AUC. Accuracy decides what is left."""
    floor = Constraint("click_auc", at_most=False, bound=plain.metrics["click_auc"] - AUC_LOSS)
    return fairest(tried, floor, "rnd_at_10", tie=1.96)
