"""A figure as its points, which can be stored and tested, and a way to draw them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from faircf.plots.style import plain, png


class Plot(NamedTuple):
    title: str
    points: pd.DataFrame
    draw: Callable[[Figure, pd.DataFrame], None]
    notes: Sequence[str] = ()

    def png(self) -> bytes:
        figure = Figure(layout="constrained")
        figure.suptitle(plain(self.title), wrap=True)
        self.draw(figure, self.points)
        return png(figure)
