"""What the figures have in common."""

import io
import threading
from functools import lru_cache
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from faircf.plots.fonts import make_legible

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DASHES = ("solid", "dashed", "dashdot", "dotted")
MARKERS = "os^Dv<"


def plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as a formula."""
    return text.replace("$", r"\$")


def png(figure: Figure, dpi: int = 90) -> bytes:
    return image(figure, "png", dpi)


def image(figure: Figure, kind: str, dpi: int) -> bytes:
    """`kind` is png, pdf or svg."""
    for text in figure.findobj(Text):
        make_legible(text)
    with rc_context({"pdf.fonttype": 42}):  # TrueType, since publishers refuse the default Type 3
        figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi)
    return file.getvalue()


def panels_of(rows: int, columns: int, panel: tuple[float, float], caveat: str) -> tuple[Figure, list[Axes]]:
    """Empty panels, which the next such call takes back. Making them costs as much as drawing on them."""
    figure, panels = _panels(rows, columns, panel, caveat, threading.get_ident())
    for axes in panels:
        for drawn in filter(None, [*axes.lines, *axes.collections, *axes.texts, axes.get_legend()]):
            drawn.remove()
        axes.relim()
    return figure, panels


@lru_cache(maxsize=8)
def _panels(
    rows: int, columns: int, panel: tuple[float, float], caveat: str, thread: int
) -> tuple[Figure, list[Axes]]:
    """The layout is fixed, since solving one costs more than drawing."""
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
