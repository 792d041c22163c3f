"""The papers' plots: a table of points with a way to draw it, mostly as panels with a line a model."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faircf.plots.style import COLOURS, MARKERS, line_style, plain, png

_PANELS_ACROSS = 3


class Plot(NamedTuple):
    """A plot as its points, which can be stored and tested, and a function that draws them."""

    title: str
    points: pd.DataFrame
    draw: Callable[[Figure, pd.DataFrame], None]
    notes: Sequence[str] = ()

    def png(self) -> bytes:
        figure = Figure(layout="constrained")
        figure.suptitle(plain(self.title), wrap=True)
        self.draw(figure, self.points)
        return png(figure)


class Point(NamedTuple):
    """One point of a series, in the panel for its `subject` and `measure`. With no `x` it is a level line."""

    subject: str
    measure: str
    series: str
    x: float | None
    mean: float
    sd: float | None = None
    published: bool = False


def draw_panels(figure: Figure, points: pd.DataFrame, **axis: str) -> None:
    """`points` has the columns of Point, and `axis` goes to each panel."""
    subjects, measures, series = (list(points[name].unique()) for name in Point._fields[:3])
    across = len(subjects) if len(subjects) > 1 else max(1, min(_PANELS_ACROSS, len(measures)))
    down = max(1, math.ceil(len(subjects) * len(measures) / across))
    figure.set_size_inches(max(7, 3.8 * across), 2.9 * down + 0.6 + 0.05 * len(series))
    legend: dict[str, Any] = {}
    for position, (measure, subject) in enumerate(product(measures, subjects), 1):
        title = "" if subject in figure.get_suptitle() else subject
        axes = figure.add_subplot(down, across, position, title=title, ylabel=measure, **axis)
        axes.grid(alpha=0.25)
        panel = points[(points["subject"] == subject) & (points["measure"] == measure)]
        for name, line in panel.groupby("series", sort=False):
            _draw_series(axes, line, str(name), series.index(name))
        legend |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if legend:
        figure.legend(legend.values(), list(legend), loc="outside lower center", ncols=4, frameon=False)


def _draw_series(axes: Axes, points: pd.DataFrame, name: str, index: int) -> None:
    style, marker = line_style(index), MARKERS[index // len(COLOURS)]
    ours, theirs = points[~points["published"]], points[points["published"]]
    if ours["x"].notna().any():
        spread = ours["sd"].astype(float) if ours["sd"].notna().any() else None
        axes.errorbar(ours["x"], ours["mean"], spread, marker=marker, ms=5, label=name, **style)
    for level in ours.loc[ours["x"].isna(), "mean"]:
        axes.axhline(level, label=name, **style)
    if len(theirs):
        axes.plot(theirs["x"], theirs["mean"], "D", c=style["color"], mfc="none", label=f"{name}, published")
