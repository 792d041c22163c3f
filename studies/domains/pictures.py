"""What trials' pictures share. Layouts are fixed, since solving one costs more than drawing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from studies.core.figures import COLOURS, DASHES, plain, png


def curves_png(by_name: Mapping[str, Sequence[tuple[int, float]]], caveat: str) -> bytes:
    """Accuracy in one panel and the losses in another."""
    accuracy = [name for name in by_name if "rmse" in name or "ndcg" in name]
    groups = {"Accuracy": accuracy, "Losses": [name for name in by_name if name not in accuracy]}
    groups = {title: names for title, names in groups.items() if names}
    figure, panels = panels_of(1, len(groups), (4.8, 3.8), caveat)
    for axes, (title, names) in zip(panels, groups.items(), strict=True):
        for index, name in enumerate(names):
            axes.plot(*np.array(by_name[name]).reshape(-1, 2).T, label=plain(name), **line_style(index))
        axes.set_title(title, y=1, fontsize=10)
        axes.set_xlabel("Round")
        axes.locator_params(nbins=4)
        axes.legend(loc="best", fontsize=9, frameon=False)
    return png(figure)


def panels_of(rows: int, columns: int, panel: tuple[float, float], caveat: str) -> tuple[Figure, list[Axes]]:
    width, height = panel[0] * columns, panel[1] * rows
    figure = Figure(figsize=(width, height))
    margins = {
        "left": 0.75 / width,
        "right": 1 - 0.2 / width,
        "bottom": 0.6 / height,
        "top": 1 - 0.4 / height,
    }
    panels = figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | {"hspace": 0.25})
    if caveat:
        figure.text(0.005, 0.01, f"{caveat} data", fontsize=8, color="#666666")
    return figure, list(panels.flat)


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}
