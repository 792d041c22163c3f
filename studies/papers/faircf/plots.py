"""The paper's figures: the points that each shows. How they are drawn is in `writing`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import StatisticsError, correlation
from typing import NamedTuple

from faircf.audit.names import CUTOFFS
from studies.domains.ratings.published import BASE_NAMES, PERFORMANCE
from studies.papers.faircf.measured import Measured, spread
from studies.papers.faircf.tables import dataset_title, model_title


class Point(NamedTuple):
    """A panel is a `subject` and a `measure`. A point with no `x` holds for every x."""

    subject: str
    measure: str
    series: str
    x: float | None
    mean: float
    sd: float | None = None
    published: bool = False


@dataclass(frozen=True)
class Plot:
    number: int
    title: str
    x_name: str
    points: Sequence[Point]
    notes: Sequence[str] = ()
    log_x: bool = False


_THEIR_AUC, _OUR_AUC = "AUC, paper's attacker", "AUC, worst of ours"
_THEIR_FAIRNESS, _OUR_FAIRNESS = "Fairness@{}, authors' formula", "Fairness@{}, Eq. 14"
_AS_PUBLISHED = {"paper_auc": _THEIR_AUC, "paper_fairness_at_50": _THEIR_FAIRNESS.format(50)}
_AS_AUDITED = {"auc": _OUR_AUC, "fairness_at_50": _OUR_FAIRNESS.format(50)}


def plot(number: int, results: Sequence[Measured]) -> Plot:
    failures = [f"{model_title(r.row)} in {r.study}: {error}." for r in results for error in r.errors]
    if number == 2:
        points = [point for result in results for point in _by_cutoff(result)]
        return Plot(2, "Figure 2. Fairness@K on LR-GCCF", "K", points, failures)
    data = dataset_title(results[0].row.group.dataset, results[0].caveat)
    if number == 3:
        points = [point for result in results for point in _by_weight(result, data)]
        return Plot(3, f"Figure 3. The weights of FairCF on {data}", "β = γ", points, failures, log_x=True)
    points = [point for result in results for point in _by_epoch(result)]
    title = f"Figure 4. The unfair bases as they overfit {data}"
    return Plot(4, title, "epoch", points, [*_correlations(points), *failures])


def _by_cutoff(result: Measured) -> Iterator[Point]:
    (dataset, base, _, _), name = result.row.group, model_title(result.row)
    subject = dataset_title(dataset, result.caveat)
    for metric, measure in (("paper_fairness_at", _THEIR_FAIRNESS), ("fairness_at", _OUR_FAIRNESS)):
        for k in CUTOFFS:
            if found := result.get(f"{metric}_{k}"):
                yield Point(subject, measure.format("K"), name, k, *found)
    # The tables give K = 50. Their Last.fm figure is for a part of the users and items, and these are not.
    if not result.caveat and dataset != "lastfm360k":
        theirs = PERFORMANCE[dataset, base][result.row.method].fairness_at_50
        yield Point(subject, _THEIR_FAIRNESS.format("K"), name, 50, theirs, published=True)


def _by_weight(result: Measured, subject: str) -> Iterator[Point]:
    measures = {"test_rmse": "test RMSE", **_AS_PUBLISHED, "test_ndcg_at_10": "test nDCG@10", **_AS_AUDITED}
    for metric, measure in measures.items():
        if found := result.get(metric):
            yield Point(subject, measure, model_title(result.row), result.row.weight, *found)


def _by_epoch(result: Measured) -> Iterator[Point]:
    for metric, measure in {"rmse": "validation RMSE", **_AS_PUBLISHED, **_AS_AUDITED}.items():
        for seeds in zip(*(curves[f"{metric}_by_epoch"] for curves in result.curves), strict=True):
            if found := spread([value for _, value in seeds]):
                yield Point("", measure, BASE_NAMES[result.row.group.base], seeds[0][0], *found)


def _correlations(points: Sequence[Point]) -> Iterator[str]:
    """The paper's claim for Figure 4 is that AUC and Fairness@50 move together."""
    for base in dict.fromkeys(point.series for point in points):
        found = []
        for measures in (_AS_PUBLISHED, _AS_AUDITED):
            auc, fairness = (
                [p.mean for p in points if (p.series, p.measure) == (base, name)]
                for name in measures.values()
            )
            try:
                found.append(f"{correlation(auc, fairness):+.2f}")
            except StatisticsError:  # one epoch, or a constant
                found.append("undefined")
        yield (
            f"{base}: over the epochs, the correlation of AUC and Fairness@50 is {found[0]} as the paper "
            f"measures them, and {found[1]} as faircf does."
        )
