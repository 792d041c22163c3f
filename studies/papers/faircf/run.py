"""A whole reproduction: read the data, measure the rows, and write the tables and figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from faircf.data import Split
from faircf.errors import InputError
from studies.core.records import study_folder
from studies.domains.ratings.published import DATASET_NAMES
from studies.engine.options import RunOptions
from studies.papers.faircf import plan, plots, tables, writing
from studies.papers.faircf.measured import Measured
from studies.papers.faircf.options import Protocol, Wanted
from studies.papers.faircf.plan import GENDER, Group, Row


@dataclass(frozen=True)
class Reproduction:
    folder: Path
    tables: Sequence[tables.Table]
    plots: Sequence[plots.Plot]
    files: Sequence[Path]
    results: Sequence[Measured]


def reproduce(wanted: Wanted, protocol: Protocol, options: RunOptions) -> Reproduction:
    folder = study_folder(Path(options.out).resolve(), options.name or protocol.default_name)
    in_table = {n: rows for n in wanted.tables if (rows := wanted.among(plan.table_rows(n)))}
    in_figure = {
        n: rows for n in wanted.figures if (rows := wanted.among(plan.figure_rows(n, protocol.recipe)))
    }
    counted = (wanted.dataset or tuple(DATASET_NAMES)) if 1 in wanted.tables else ()
    groups: dict[Group, list[Row]] = defaultdict(list)
    for row in dict.fromkeys(row for rows in [*in_table.values(), *in_figure.values()] for row in rows):
        groups[row.group].append(row)
    if not groups and not counted:
        raise InputError("No row of these tables and figures has that --dataset, --base and --method.")

    @cache
    def load(dataset: str, attributes: tuple[str, ...]) -> Split:
        return protocol.data(dataset, attributes).load()

    # All are read first, so that a missing file does not end the run after an hour.
    splits = {dataset: load(dataset, GENDER) for dataset in [*counted, *(group.dataset for group in groups)]}
    results: dict[Row, Measured] = {}
    for group, rows in groups.items():
        # This loads torch and Optuna, which Table 1 does not need.
        from studies.papers.faircf.measuring import measure

        results |= measure(rows, load(group.dataset, group.attributes), folder, protocol, options)

    made = [tables.statistics_table({dataset: splits[dataset] for dataset in counted})] if counted else []
    for number, rows in in_table.items():
        table = tables.performance_table(number, [results[row] for row in rows])
        made.append(replace(table, notes=[_how_measured(protocol), *table.notes]))
    drawn = [plots.plot(number, [results[row] for row in rows]) for number, rows in in_figure.items()]
    if protocol.rounds:
        drawn = [replace(plot, title=f"{plot.title} (--rounds {protocol.rounds})") for plot in drawn]
    files = [path for table in made for path in writing.save_table(table, folder)]
    files += [path for plot in drawn for path in writing.save_plot(plot, folder)]
    return Reproduction(folder, made, drawn, files, list(results.values()))


def _how_measured(protocol: Protocol) -> str:
    recipe = (
        "The paper's recipe at Table 2's settings"
        if protocol.recipe == "paper"
        else f"The tuned recipe, each setting chosen on validation from {protocol.trials}"
    )
    cut = f", trained for only {protocol.rounds} rounds" if protocol.rounds else ""
    seeds = f"Mean ± standard deviation of {protocol.seeds} seeds" if protocol.seeds > 1 else "One seed"
    return f"{recipe}{cut}. {seeds}. RMSE and nDCG are on test, and AUCs are folded."
