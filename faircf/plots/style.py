"""The colours, line styles and file output that all plots share."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from faircf.plots.fonts import make_legible

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DASHES = ("solid", "dashed", "dashdot", "dotted")
MARKERS = "os^Dv<"


def plain(text: str) -> str:
    """Escape dollar signs, between which Matplotlib would read a formula."""
    return text.replace("$", r"\$")


def png(figure: Figure, dpi: int = 90) -> bytes:
    return image(figure, "png", dpi)


def image(figure: Figure, kind: str, dpi: int) -> bytes:
    """Save the figure as png, pdf or svg, with fonts that can show all its text."""
    for text in figure.findobj(Text):
        make_legible(text)
    with rc_context({"pdf.fonttype": 42}):  # TrueType, since publishers refuse the default Type 3
        figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi)
    return file.getvalue()


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}
