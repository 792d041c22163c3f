"""The plot of a trial's training curves."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from matplotlib.artist import Artist

from faircf.plots.blitting import DRAWING, BlittedFigure
from faircf.plots.style import line_style, plain


def curves_png(by_name: Mapping[str, Sequence[tuple[int, float]]], caveat: str) -> bytes:
    """Accuracy in one panel and the losses in another."""
    accuracy = tuple(name for name in by_name if "rmse" in name or "ndcg" in name)
    groups = {"Accuracy": accuracy, "Losses": tuple(name for name in by_name if name not in accuracy)}
    groups = {title: names for title, names in groups.items() if names}
    curves = {name: np.array(curve).reshape(-1, 2) for name, curve in by_name.items()}
    spans = [_span([step for name in names for step, _ in by_name[name]]) for names in groups.values()]
    with DRAWING:
        template = _template(tuple(groups.items()), tuple(spans), caveat)
        for axes, names in zip(template.panels, groups.values(), strict=True):
            for line, name in zip(axes.lines, names, strict=True):
                line.set_data(*curves[name].T)
            axes.relim()
            axes.autoscale_view(scalex=False)
        return template.png()


def _span(rounds: Sequence[int]) -> tuple[int, int]:
    return min(rounds, default=0), max(rounds, default=0)


@lru_cache(maxsize=4)
def _template(
    groups: tuple[tuple[str, tuple[str, ...]], ...], spans: tuple[tuple[int, int], ...], caveat: str
) -> BlittedFigure:
    template = BlittedFigure(1, len(groups), (4.8, 3.8), caveat)
    changing: list[Artist] = []
    for axes, (title, names), span in zip(template.panels, groups, spans, strict=True):
        for index, name in enumerate(names):
            changing += axes.plot(span, [0, 1], label=plain(name), **line_style(index))
        axes.set_title(title, y=1, fontsize=10)
        axes.set(xlabel="Round", xlim=axes.get_xlim())
        axes.locator_params(nbins=4)
        axes.yaxis.set_label_coords(0, 0)  # or each picture measures the ticks to place a label that is empty
        changing += [axes.yaxis, axes.legend(loc="best", fontsize=9, frameon=False)]
    template.draw_background(changing)
    return template
