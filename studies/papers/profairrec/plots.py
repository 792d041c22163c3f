"""The slides' figures. Each is a table of points, and a function that draws those."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from faircf.news.audit.names import CUTOFFS
from faircf.news.data.groups import SHARES, protected_items
from faircf.news.data.split import NewsSplit
from faircf.plots.figures import COLOURS
from studies.core.front import undominated
from studies.core.records import COMPLETE, Record
from studies.papers.profairrec import plan
from studies.papers.profairrec.plan import MAIN, SWEPT, Row
from studies.papers.profairrec.tables import estimate, heading, label

_MARKERS = "os^Dv<"
_SWEEP_METRICS = ("click_auc", "catalogue_recall_at_50", "er_at_10", "rnd_at_10", "provider_attacker_auc")


class Plot(NamedTuple):
    title: str
    points: pd.DataFrame
    draw: Callable[[Figure, pd.DataFrame], None]


def providers(split: NewsSplit, share: float) -> Plot:
    catalogue = split.catalogue
    points = pd.DataFrame({"provider": catalogue.provider_names, "items": catalogue.articles})
    points["clicks"] = catalogue.by_provider(split.behaviour.train_clicks)
    points["clicks_per_item"] = points["clicks"] / points["items"]
    points["protected"] = catalogue.by_provider(protected_items(split, share).astype(np.int64)) > 0
    ranked = points.sort_values("clicks_per_item", ascending=False, kind="stable", ignore_index=True)
    return Plot("Training clicks per item, by provider", ranked, _draw_providers)


def exposure(measured: Mapping[Row, Sequence[Record]]) -> Plot:
    points = [
        (label(row), f"{share:.0%}", heading(f"{name}_at_K"), k, found.mean)
        for row in plan.rows_of("models")
        for share in SHARES
        for name in ("er", "rnd")
        for k in CUTOFFS
        if (found := estimate(measured[row], f"test_{name}_at_{k}_r{share * 100:.0f}"))
    ]
    table = pd.DataFrame(points, columns=["model", "r", "measure", "K", "mean"])
    return Plot("Exposure on test; ER is fair at 1, and rND at 0", table, _draw_exposure)


def tradeoff(search: Mapping[str, Sequence[Record]]) -> Plot:
    points = []
    for method, tried in search.items():
        whole = [record for record in tried if record.state == COMPLETE]
        costs = np.array([(-r.metrics["click_auc"], r.metrics["rnd_at_10"]) for r in whole])
        for record, on_front in zip(whole, undominated(costs), strict=True):
            knob = {name: record.params[name] for name in SWEPT if name in record.params}
            figures = {name: record.metrics.get(name) for name in _SWEEP_METRICS}
            named = {"model": label(Row(MAIN, method)), "method": method}
            points.append(named | {"on_front": bool(knob and on_front)} | knob | figures)
    return Plot("Accuracy against exposure, on validation", pd.DataFrame(points), _draw_tradeoff)


def _draw_providers(figure: Figure, points: pd.DataFrame) -> None:
    figure.set_size_inches(8, 4)
    axes = figure.add_subplot(xlabel="Providers, most clicked first", ylabel="Clicks per item")
    for protected, name in enumerate(("others", "protected")):
        heights = points["clicks_per_item"].where(points["protected"] == bool(protected), 0)
        axes.stairs(
            heights, np.arange(len(points) + 1) + 0.5, fill=True, color=COLOURS[protected], label=name
        )
    axes.legend(frameon=False)


def _draw_exposure(figure: Figure, points: pd.DataFrame) -> None:
    figure.set_size_inches(12, 7.5)
    panels = figure.subplots(2, len(SHARES)).flat
    for axes, ((measure, share), panel) in zip(panels, points.groupby(["measure", "r"]), strict=True):
        for index, (model, line) in enumerate(panel.groupby("model", sort=False)):
            turn, colour = divmod(index, len(COLOURS))
            axes.plot(line["K"], line["mean"], color=COLOURS[colour], marker=_MARKERS[turn], label=model)
        axes.set(title=f"r = {share}", xlabel="K", ylabel=measure, xticks=CUTOFFS)
        axes.grid(alpha=0.25)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)


def _draw_tradeoff(figure: Figure, points: pd.DataFrame) -> None:
    figure.set_size_inches(11.5, 5.4)
    panels = figure.subplot_mosaic("FFFaa;FFFbb;FFFcc")
    fronts, plain = panels["F"], points[points["method"] == "none"].iloc[0]
    references = points["method"].isin(["none", "random"])
    for marker, (_, point) in zip("X*", points[references].iterrows(), strict=True):
        fronts.plot(point["rnd_at_10"], point["click_auc"], f"k{marker}", ms=11, label=point["model"])
    for index, (model, tried) in enumerate(points[~references].groupby("model", sort=False)):
        front, marker = tried[tried["on_front"]].sort_values("rnd_at_10"), _MARKERS[index]
        fronts.plot(front["rnd_at_10"], front["click_auc"], f"{marker}-", color=COLOURS[index], label=model)
        fronts.plot(tried["rnd_at_10"], tried["click_auc"], marker, color=COLOURS[index], mfc="none")
    # A re-ranker can overshoot many times over, which would squeeze all the rest into a corner.
    widest = points["rnd_at_10"][points["on_front"] | references].max()
    fronts.set(xlabel="rND@10 (0 is fair)", ylabel="Click AUC", xlim=(-0.03 * widest, 1.08 * widest))
    fronts.set_title("Each method's front; hollow points are off it", fontsize=10)
    fronts.legend(loc="lower right", frameon=False)
    swept = points[points["method"] == "profairrec"]
    for key, metric in zip("abc", ("click_auc", "er_at_10", "provider_attacker_auc"), strict=True):
        panels[key].plot(swept.get("lambda_a", []), swept[metric].astype(float), "o-", color=COLOURS[0])
        panels[key].axhline(np.float64(plain[metric]), color="black", linestyle="dashed", linewidth=1)
        panels[key].set(xscale="log", ylabel=heading(metric).removeprefix("provider "))
    panels["a"].set_title("ProFairRec by λ_a; plain NRMS is dashed", fontsize=10)
    panels["c"].set_xlabel("λ_a")
    for axes in panels.values():
        axes.grid(alpha=0.25)
