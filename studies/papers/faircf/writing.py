"""Tables as text, Markdown and CSV, and plots as PNG and CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faircf.data import write_csv
from faircf.plots.figures import COLOURS, DASHES, png
from studies.core.files import write_file
from studies.papers.faircf.plots import Plot, Point
from studies.papers.faircf.tables import Table, View

_PANELS_ACROSS = 3


def cells(table: Table, view: View) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. Each published figure stands to the right of the measured one."""
    compared = any(row["published"] for row in table.rows)
    header, rows = list(table.rows[0]["labels"]), [list(row["labels"].values()) for row in table.rows]
    for column in view.columns:
        beside = compared and column.published
        header += [column.heading, "published"] if beside else [column.heading]
        for line, row in zip(rows, table.rows, strict=True):
            line.append(_spread(row["measured"].get(column.metric)))
            if beside:
                line.append(_number(row["published"][column.metric]) if row["published"] else "")
    return header, rows


def markdown(table: Table) -> str:
    parts = [f"# {table.title}"]
    for view in table.views:
        header, rows = cells(table, view)
        labels = len(table.rows[0]["labels"])
        lines = [header, ["---"] * labels + ["--:"] * (len(header) - labels), *rows]
        parts += [f"{view.title}:"] if view.title else []
        parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return "\n\n".join([*parts, *table.notes]) + "\n"


def save_table(table: Table, folder: Path) -> list[Path]:
    text, sheet = (folder / f"table-{table.number}.{kind}" for kind in ("md", "csv"))
    write_file(text, markdown(table).encode())
    write_csv(pd.DataFrame(map(_flat, table.rows), dtype=object), sheet)
    return [text, sheet]


def save_plot(plot: Plot, folder: Path) -> list[Path]:
    image, sheet = (folder / f"figure-{plot.number}.{kind}" for kind in ("png", "csv"))
    write_file(image, png(_drawn(plot)))
    write_csv(pd.DataFrame(plot.points, columns=Point._fields), sheet)
    return [image, sheet]


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def _spread(found: Mapping[str, Any] | None) -> str:
    if found is None:
        return "failed"
    return _number(found["mean"]) + ("" if found["sd"] is None else f" ± {found['sd']:.4f}")


def _flat(row: Mapping[str, Any]) -> dict[str, Any]:
    flat = {
        name: "; ".join(map(str, value)) if isinstance(value, list) else value
        for name, value in row.items()
        if name not in ("labels", "published", "measured", "setting")
    }
    for metric, found in row["measured"].items():
        flat[metric] = found["mean"]
        if "seeds" in row:
            flat[f"{metric}_sd"] = found["sd"]
    flat |= {f"published_{metric}": value for metric, value in (row["published"] or {}).items()}
    return flat | row.get("setting", {})


def _drawn(plot: Plot) -> Figure:
    subjects, measures, series = (
        list(dict.fromkeys(getattr(point, name) for point in plot.points))
        for name in ("subject", "measure", "series")
    )
    across = len(subjects) if len(subjects) > 1 else max(1, min(_PANELS_ACROSS, len(measures)))
    down = max(1, -(-len(subjects) * len(measures) // across))
    figure = Figure(figsize=(max(7, 3.8 * across), 2.9 * down + 0.8), layout="constrained")
    figure.suptitle(plot.title)
    panels = [(subject, measure) for measure in measures for subject in subjects]
    legend: dict[str, Any] = {}
    for position, (subject, measure) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, position, xlabel=plot.x_name, ylabel=measure)
        axes.set(title="" if subject in plot.title else subject, xscale="log" if plot.log_x else "linear")
        axes.grid(alpha=0.25)
        for index, name in enumerate(series):
            _draw(axes, [p for p in plot.points if p[:3] == (subject, measure, name)], name, index)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    if legend:
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _draw(axes: Axes, points: Sequence[Point], name: str, index: int) -> None:
    style: dict[str, Any] = {"color": COLOURS[index], "linestyle": DASHES[index], "label": name}
    if line := [p for p in points if p.x is not None and not p.published]:
        x, means, spreads = zip(*((p.x, p.mean, p.sd or 0) for p in line), strict=True)
        axes.errorbar(x, means, spreads, marker="o", markersize=3, **style)
    for point in points:
        if point.x is None:
            axes.axhline(point.mean, **style)
        elif point.published:
            axes.plot(
                point.x, point.mean, "D", color=COLOURS[index], fillstyle="none", label=f"{name}, published"
            )
