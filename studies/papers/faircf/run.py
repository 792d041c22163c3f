"""The FairCF paper's reproduction: read the data, measure the rows, and fill the tables and figures."""

from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from faircf.errors import InputError
from studies.choosing.study_notes import earlier_training
from studies.core.published import DATASET_NAMES
from studies.core.records import study_folder
from studies.engine.search_options import RunOptions
from studies.papers.faircf import plots, tables
from studies.papers.faircf.flags import Protocol, Wanted
from studies.papers.faircf.plan import GENDER, PAPER, Row, figure_rows, table_rows
from studies.papers.measured_rows import Measured, measure
from studies.papers.reproduction import Reproduction, check_writable


def reproduce_paper(
    wanted: Wanted, protocol: Protocol, options: RunOptions, overwrite: bool = False
) -> Reproduction:
    folder = study_folder(Path(options.out).resolve(), options.name or protocol.default_name)
    if not wanted.table and not wanted.figure:
        wanted = replace(wanted, table=tuple(PAPER["tables"]), figure=tuple(PAPER["figures"]))
    in_table = {n: list(filter(wanted.has, table_rows(n))) for n in wanted.table if n != "1"}
    in_figure = {n: list(filter(wanted.has, figure_rows(n, protocol.recipe))) for n in wanted.figure}
    rows = [row for part in [*in_table.values(), *in_figure.values()] for row in part]
    counted = (wanted.dataset or DATASET_NAMES) if "1" in wanted.table else ()
    if not rows and not counted:
        raise InputError("No row of these tables and figures has that --dataset, --base and --method.")
    filled = [number for number in wanted.table if number == "1" or in_table[number]]
    check_writable(folder, filled, [number for number, part in in_figure.items() if part], overwrite)

    load = cache(lambda dataset, attributes: protocol.data(dataset, attributes).load())
    # All are read first, so that a missing file does not end the run after an hour.
    splits = {dataset: load(dataset, GENDER) for dataset in [*counted, *(row.group.dataset for row in rows)]}
    measured: dict[Row, Measured] = {}
    for group in dict.fromkeys(row.group for row in rows):
        from studies.papers.faircf.problem import study_plan  # this loads torch, which Table 1 does not need

        its_rows, split = [row for row in rows if row.group == group], load(group.dataset, group.attributes)
        measured |= measure(study_plan(its_rows, split, folder, protocol, options), options)[0]

    made = {"1": tables.statistics({dataset: splits[dataset] for dataset in counted})} if counted else {}
    made |= {n: tables.performance(n, part, measured, protocol) for n, part in in_table.items() if part}
    drawn = {n: plots.plot(n, part, measured, protocol.rounds) for n, part in in_figure.items() if part}
    studies = dict.fromkeys(row.study for row in measured.values())
    notes = [f"{study.name}: {note}" for study in studies for note in earlier_training(study)]
    return Reproduction(PAPER, folder, asdict(protocol), made, drawn, list(measured.values()), notes)
