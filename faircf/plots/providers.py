"""Drawings of how providers are clicked and exposed, and of what their fair exposure costs."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from faircf.plots.panels import draw_panels
from faircf.plots.style import COLOURS, MARKERS

_BY_LAMBDA = {"click_auc": "click AUC", "er_at_10": "ER@10", "provider_attacker_auc": "attacker's AUC"}


def draw_providers(figure: Figure, points: pd.DataFrame) -> None:
    """`points` has a row for each provider, in order, with `clicks_per_item` and `protected`."""
    figure.set_size_inches(8, 4)
    axes = figure.add_subplot(xlabel="Providers, most clicked first", ylabel="Clicks per item")
    for protected, name in enumerate(("others", "protected")):
        heights = points["clicks_per_item"].where(points["protected"] == bool(protected), 0)
        axes.stairs(
            heights, np.arange(len(points) + 1) + 0.5, fill=True, color=COLOURS[protected], label=name
        )
    axes.legend(frameon=False)


def draw_exposure(figure: Figure, points: pd.DataFrame) -> None:
    """`points` has the columns `model`, `r`, `measure`, `K` and `mean`."""
    panels = points.rename(columns={"model": "series", "K": "x"})
    draw_panels(figure, panels.assign(subject="r = " + points["r"], sd=None, published=False), xlabel="K")


def draw_tradeoff(figure: Figure, points: pd.DataFrame) -> None:
    """`points` has a row for each setting: `model`, `method`, `on_front`, `lambda_a` and the metrics."""
    figure.set_size_inches(11.5, 5.4)
    panels = figure.subplot_mosaic("FFFaa;FFFbb;FFFcc")
    fronts, plain = panels["F"], points[points["method"] == "none"].iloc[0]
    references = points["method"].isin(["none", "random"])
    for marker, (_, point) in zip("X*", points[references].iterrows(), strict=True):
        fronts.plot(point["rnd_at_10"], point["click_auc"], f"k{marker}", ms=11, label=point["model"])
    for index, (model, tried) in enumerate(points[~references].groupby("model", sort=False)):
        front, marker = tried[tried["on_front"]].sort_values("rnd_at_10"), MARKERS[index]
        fronts.plot(front["rnd_at_10"], front["click_auc"], f"{marker}-", color=COLOURS[index], label=model)
        fronts.plot(tried["rnd_at_10"], tried["click_auc"], marker, color=COLOURS[index], mfc="none")
    # A re-ranker can overshoot many times over, which would squeeze all the rest into a corner.
    widest = points["rnd_at_10"][points["on_front"] | references].max()
    fronts.set(xlabel="rND@10 (0 is fair)", ylabel="Click AUC", xlim=(-0.03 * widest, 1.08 * widest))
    fronts.set_title("Each method's front; hollow points are off it", fontsize=10)
    fronts.legend(loc="lower right", frameon=False)
    swept = points[points["method"] == "profairrec"]
    for key, (metric, label) in zip("abc", _BY_LAMBDA.items(), strict=True):
        panels[key].plot(swept.get("lambda_a", []), swept[metric].astype(float), "o-", color=COLOURS[0])
        panels[key].axhline(np.float64(plain[metric]), color="black", linestyle="dashed", linewidth=1)
        panels[key].set(xscale="log", ylabel=label)
    panels["a"].set_title("ProFairRec by λ_a; plain NRMS is dashed", fontsize=10)
    panels["c"].set_xlabel("λ_a")
    for axes in panels.values():
        axes.grid(alpha=0.25)
