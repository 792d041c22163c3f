"""Drawing a trial's plots by blitting: what is the same in every trial is drawn once, as a background."""

import io
import threading
from collections.abc import Iterable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from faircf.plots.fonts import make_legible

# Trials share the figures, so this is held from setting a figure's data until it has been saved.
DRAWING = threading.Lock()
_DPI = 90


class BlittedFigure:
    """A grid of panels over a cached background. Its layout is fixed, since solving one is slow."""

    def __init__(self, rows: int, columns: int, panel: tuple[float, float], caveat: str) -> None:
        width, height = panel[0] * columns, panel[1] * rows
        self._figure = Figure(figsize=(width, height), dpi=_DPI)
        self._canvas = FigureCanvasAgg(self._figure)
        grid = {
            "left": 0.75 / width,
            "right": 1 - 0.2 / width,
            "bottom": 0.6 / height,
            "top": 1 - 0.4 / height,
            "hspace": 0.25,
        }
        self.panels = list(self._figure.subplots(rows, columns, squeeze=False, gridspec_kw=grid).flat)
        if caveat:
            self._figure.text(0.005, 0.01, f"{caveat} data", fontsize=8, color="#666666")

    def draw_background(self, changing: Iterable[Artist]) -> None:
        """Draw all but the `changing` artists. Those are drawn over it for each picture, in this order."""
        self._changing = list(changing)
        for text in self._figure.findobj(Text):
            make_legible(text)
        for artist in self._changing:
            artist.set_animated(True)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self._figure.bbox)

    def png(self) -> bytes:
        self._canvas.restore_region(self._background)
        for artist in self._changing:
            self._figure.draw_artist(artist)
        picture = Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")
        picture.save(file := io.BytesIO(), "png", compress_level=2)  # no larger than at 6, in half the time
        return file.getvalue()
