"""What was watched during training, round by round."""

from collections.abc import Mapping, Sequence

import numpy as np

from faircf.plots.figures import line_style, panels_of, plain, png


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
