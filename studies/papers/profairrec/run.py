"""A whole reproduction: measure the rows, and write the tables and figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from faircf.data import write_csv
from faircf.news.data.options import NewsDataOptions
from faircf.news.data.split import NewsSplit
from faircf.news.data.summary import describe
from faircf.plots.figures import plain, png
from studies.core.files import write_file
from studies.core.naming import slug
from studies.core.records import study_folder
from studies.domains.news.options import TrainingOptions
from studies.domains.news.problem import default_name
from studies.engine.options import RunOptions
from studies.papers.profairrec import plan, plots, tables
from studies.papers.profairrec.measuring import Measurements, measure
from studies.papers.profairrec.plan import SWEPT, Wanted

_NOT_THE_SLIDES = (
    "The published figures are for all of MIND, with providers that were never released, and for larger "
    "models. They stand here for their pattern alone."
)


@dataclass(frozen=True)
class Reproduction:
    folder: Path
    tables: Mapping[str, tables.Table]
    plots: Mapping[str, plots.Plot]
    notes: Sequence[str]
    files: Sequence[Path]


def reproduce(
    split: NewsSplit, data: NewsDataOptions, wanted: Wanted, training: TrainingOptions, options: RunOptions
) -> Reproduction:
    name = options.name or default_name(f"profairrec-{slug(split.name)}", data, training, {})
    folder, parts = study_folder(Path(options.out).resolve(), name), wanted.parts
    notes = [*describe(split, training.protected_share)["notes"], _NOT_THE_SLIDES]
    made, drawn = {}, {}
    if "data" in parts:
        made["data"], drawn["providers"] = (
            tables.statistics(split),
            plots.providers(split, training.protected_share),
        )
    if parts != ["data"]:
        measured = measure(split, name, wanted, training, options)
        made |= {part: tables.performance(part, measured.rows, split) for part in parts if plan.rows_of(part)}
        drawn |= {"exposure": plots.exposure(measured.rows)} if "models" in parts else {}
        drawn |= {"tradeoff": plots.tradeoff(measured.search)} if "tradeoff" in parts else {}
        notes = [*_how_measured(measured, wanted, training), *notes]

    on = f": {slug(split.name)}" + (f" ({split.caveat} data)" if split.caveat else "")
    made = {part: replace(table, title=table.title + on) for part, table in made.items()}
    drawn = {part: plot._replace(title=plot.title + on) for part, plot in drawn.items()}
    files = []
    for part, table in made.items():
        files += [folder / f"{part}.md", folder / f"{part}.csv"]
        write_file(files[-2], tables.markdown(replace(table, notes=[*table.notes, *notes])).encode())
        write_csv(pd.DataFrame(table.rows, dtype=object), files[-1])
    for part, plot in drawn.items():
        files += [folder / f"{part}.png", folder / f"{part}.csv"]
        plot.draw(figure := Figure(layout="constrained"), plot.points)
        figure.suptitle(plain(plot.title), wrap=True)
        write_file(files[-2], png(figure))
        write_csv(plot.points, files[-1])
    return Reproduction(folder, made, drawn, notes, files)


def _how_measured(measured: Measurements, wanted: Wanted, training: TrainingOptions) -> list[str]:
    settings = dict.fromkeys(
        f"{tables.label(row)} {name} = {value:g}"
        for row, seeds in measured.rows.items()
        for name, value in seeds[0].params.items()
        if name in SWEPT and not row.ablation
    )
    seeds = f"means of {wanted.seeds} seeds" if wanted.seeds > 1 else "from one seed"
    over = "users and seeds" if wanted.seeds > 1 else "users alone"
    notes = [
        f"Figures are on test at r = {training.protected_share:g}, {seeds}, with 95 % intervals over {over}.",
        f"Settings were chosen on validation, each from {wanted.trials}: the lowest rND@10 "
        f"within {plan.AUC_LOSS * 100:g} points of click AUC; among ties, or if none is within, the most "
        "accurate. "
        f"They are {', '.join(settings)}.",
    ]
    return notes if measured.rows else []
