"""What is measured for each part of the slides, and how a method's setting is chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faircf.errors import InputError
from faircf.knobs import Knob
from studies.core.records import COMPLETE, Record
from studies.domains.options import names_in

PARTS = ("data", "models", "backbones", "ablation", "tradeoff")
MAIN = "nrms"  # the backbone that is re-ranked and ablated
AUC_LOSS = 0.015  # the click AUC that a chosen setting may cost
SWEPT = ("lambda_a", "strength", "alpha")  # each method has one of these
ABLATIONS: dict[str, dict[str, float]] = {
    "without the adversary": {"lambda_a": 0.0},
    "without users' orthogonality": {"lambda_u": 0.0},
    "without news' orthogonality": {"lambda_n": 0.0},
    "without the biased half": {"biased": 0},
    "serving both halves": {"serve_fair": 0},
}


class Row(NamedTuple):
    backbone: str
    method: str
    ablation: str = ""


@dataclass(frozen=True, kw_only=True)
class Wanted:
    part: str = "all"
    """data, models, backbones, ablation or tradeoff; or a,b,c."""
    trials: int = 6
    """The settings that are tried for ProFairRec on each backbone, and for each re-ranker."""
    seeds: int = 3
    """The seeds that each row is the mean of. They follow --seed, which is the search's."""

    def __post_init__(self) -> None:
        if unknown := [name for name in self.parts or [""] if name not in PARTS]:
            raise InputError(f"--part is {unknown[0]!r}; choose from {', '.join(PARTS)}.")
        for name in ("trials", "seeds"):
            if not 1 <= getattr(self, name) <= 1000:
                raise InputError(f"--{name} must be from 1 to 1000, not {getattr(self, name)}.")

    @property
    def parts(self) -> list[str]:
        return list(PARTS) if names_in(self.part.lower()) == ["all"] else names_in(self.part.lower())


def rows_of(part: str) -> list[Row]:
    from faircf.news.models.backbones import BACKBONES, FAIR_BACKBONES
    from faircf.news.rerank import RERANKERS

    plain, full = Row(MAIN, "none"), Row(MAIN, "profairrec")
    references = [Row(MAIN, "random"), Row(MAIN, "popular")]
    reranked = [Row(MAIN, name) for name in RERANKERS]
    return {
        "models": [*references, *(Row(name, "none") for name in reversed(BACKBONES)), *reranked, full],
        "backbones": [Row(name, method) for name in FAIR_BACKBONES for method in ("none", "profairrec")],
        "ablation": [plain, full, *(Row(MAIN, "profairrec", name) for name in ABLATIONS)],
    }.get(part, [])


def grid(knobs: Mapping[str, Knob], trials: int) -> list[dict[str, float]]:
    """Even steps along the method's trade-off knob, with the others at their defaults."""
    defaults = {name: knob.default for name, knob in knobs.items()}
    (name,) = knobs.keys() & SWEPT
    steps = (np.geomspace if knobs[name].log else np.linspace)(knobs[name].low, knobs[name].high, trials)
    values = dict.fromkeys(float(f"{step:.3g}") for step in steps)
    return [defaults | {name: value} for value in values] if trials > 1 else [defaults]


def choose(tried: Sequence[Record], plain: Record) -> Record:
    """The fairest on validation within 1.5 points of the plain click AUC. Accuracy decides what is left."""
    whole = [record for record in tried if record.state == COMPLETE]
    if close := [r for r in whole if r.metrics["click_auc"] >= plain.metrics["click_auc"] - AUC_LOSS]:
        lowest = min(record.metrics["rnd_at_10"] for record in close)
        whole = [r for r in close if r.metrics["rnd_at_10"] - 1.96 * r.metrics["rnd_at_10_se"] <= lowest]
    return max(whole, key=lambda record: record.metrics["click_auc"], default=tried[0])
