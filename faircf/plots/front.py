"""A Pareto front: the first objective against each of the others, with the references beside it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faircf.metrics.spec import MetricValues
from faircf.plots.style import COLOURS, plain, png


class Series(NamedTuple):
    """One method's points. They are hollow where it has none on the front."""

    label: str
    points: Mapping[int, MetricValues]  # by trial
    on_front: bool
    edges: Mapping[str, Sequence[MetricValues]]  # by the x axis objective: the points undominated there


@dataclass(frozen=True)
class FrontPlot:
    title: str
    labels: Mapping[str, str]  # by objective
    series: Sequence[Series]
    references: Mapping[str, MetricValues]  # by label
    others: Sequence[MetricValues]

    def png(self) -> bytes:
        first, *rest = self.labels
        panels = rest or [first]
        # The references are far from the front, so a second row shows the front alone.
        rows = 2 if len(self._front) > 1 else 1
        figure = Figure(figsize=(max(7, 5.6 * len(panels)), 0.8 + 3.8 * rows), layout="constrained")
        for close_up, row in enumerate(figure.subplots(rows, len(panels), squeeze=False)):
            for axes, across in zip(row, panels, strict=True):
                self._panel(axes, across, first, bool(close_up))
        figure.suptitle(plain(self.title))
        legend = figure.axes[0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside lower center", ncols=5, frameon=False)
        return png(figure, dpi=110)

    @property
    def _front(self) -> dict[int, MetricValues]:
        return {trial: point for one in self.series if one.on_front for trial, point in one.points.items()}

    def _panel(self, axes: Axes, across: str, up: str, close_up: bool) -> None:
        def places(points: Iterable[MetricValues]) -> tuple[list[float], list[float]]:
            return [point[across] for point in points], [point[up] for point in points]

        for one, colour, marker in zip(self.series, cycle(COLOURS), cycle("os^Dv<>p")):
            x, y = places(one.points.values())
            face, label = colour if one.on_front else "none", plain(one.label)
            axes.scatter(x, y, s=46, marker=marker, edgecolors=colour, facecolors=face, zorder=3, label=label)
            edge = sorted(one.edges[across], key=lambda point: point[across])
            axes.plot(*places(edge), color=colour, linewidth=1, alpha=0.6)
        if not close_up:
            for (label, point), marker in zip(self.references.items(), "X*P", strict=False):
                axes.scatter(*places([point]), s=130, c="black", marker=marker, zorder=4, label=label)
        # The front and the references set the limits, so that one wild trial cannot flatten them.
        axes.margins(0.1)
        limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()} if self._front else {}
        axes.scatter(
            *places(self.others), s=18, facecolors="none", edgecolors="#888888", label="other trials"
        )
        axes.set(xlabel=plain(self.labels[across]), ylabel=plain(self.labels[up]), **limits)
        axes.locator_params(axis="x", nbins=5)  # a close-up's labels are long
        axes.grid(alpha=0.2)
        if close_up:
            axes.set_title("Close-up, with the trials' numbers", fontsize=9)
            _number(axes, {trial: (point[across], point[up]) for trial, point in self._front.items()})


def _number(axes: Axes, places: dict[int, tuple[float, float]]) -> None:
    """Number each point, unless that would cover an earlier number."""
    taken: list[tuple[float, float]] = []
    for trial, place in places.items():
        x, y = axes.transLimits.transform(place)
        if all(abs(x - left) > 0.035 or abs(y - low) > 0.045 for left, low in taken):
            taken.append((x, y))
            axes.annotate(str(trial), place, (4, 4), textcoords="offset points", fontsize=8)
