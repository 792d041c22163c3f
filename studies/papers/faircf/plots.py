"""The points that the paper's figures show."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import pandas as pd

from faircf.metrics.names import CUTOFFS
from faircf.plots.panels import Plot, Point, draw_panels
from studies.core.published import TABLE_NUMBERS
from studies.papers.faircf.plan import PAPER, Row, table_rows
from studies.papers.faircf.tables import dataset_title
from studies.papers.measured_rows import Measured
from studies.papers.seed_statistics import spread


def plot(number: str, rows: Sequence[Row], found: Mapping[Row, Measured], rounds: int | None) -> Plot:
    figure, points, notes = PAPER["figures"][number], [], []
    for row in rows:
        measured, dataset, caveat = found[row], row.group.dataset, found[row].study.manifest.caveat
        data = dataset_title(dataset, caveat)
        for metric, measure in figure["measures"].items():
            point = partial(Point, "" if number == "4" else data, measure, row.label)
            by_x = _values_by_x(number, row, measured, metric)
            points += [point(x, **spread(values)) for x, values in by_x.items() if values]
            # The tables give Figure 2 at K = 50, but Last.fm's is among a part of the users and items.
            if metric == "paper_fairness_at" and not caveat and dataset != "lastfm360k":
                theirs = table_rows(TABLE_NUMBERS[dataset])[row]["paper_fairness_at_50"]
                points.append(point(50, theirs, published=True))
        if number == "4" and measured.seeds:
            notes.append(_correlations(row, measured))
        notes += [f"{row.label} in {measured.study.name}: {error}." for error in measured.errors]
    title = PAPER.title(number, data=data, cut=f" (--rounds {rounds})" if rounds else "")
    draw = partial(draw_panels, **figure["axis"])
    return Plot(title, pd.DataFrame(points, columns=Point._fields), draw, notes)


def _values_by_x(number: str, row: Row, measured: Measured, metric: str) -> dict[Any, list[float]]:
    if number == "2":
        return {k: measured.values(f"{metric}_{k}") for k in CUTOFFS}
    return {row.weight: measured.values(metric)} if number == "3" else measured.curve(f"{metric}_by_epoch")


def _correlations(row: Row, measured: Measured) -> str:
    """The paper's claim for Figure 4 is that AUC and Fairness@50 move together."""
    curves = {name: measured.curve(f"{name}_by_epoch") for name in PAPER["figures"]["4"]["measures"]}
    means = pd.DataFrame(curves).map(fmean)
    shown = means.corr().map("{:+.2f}".format).replace("+nan", "undefined")  # for one epoch, or a constant
    theirs, ours = shown["paper_auc"]["paper_fairness_at_50"], shown["auc"]["fairness_at_50"]
    return PAPER.note("correlations", base=row.label, theirs=theirs, ours=ours)
