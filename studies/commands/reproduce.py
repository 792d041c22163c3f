"""`faircf reproduce`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Annotated, Any, Literal

from studies.commands.common import Json, command_app, command_line, flags, print_json, print_table
from studies.core.errors import StudyError
from studies.domains.ratings.published import CITATION
from studies.engine.options import RunOptions, StoreOptions
from studies.papers.faircf import run
from studies.papers.faircf.options import Protocol, Wanted
from studies.papers.faircf.writing import cells

app = command_app()


@app.default
def reproduce(
    *,
    paper: Literal["faircf", "profairrec"] = "faircf",
    jobs: int | None = None,
    scheduler: str | None = None,
    storage: str | None = None,
    json: Json = False,
    wanted: Annotated[Wanted, flags("What")] = Wanted(),  # noqa: B008
    protocol: Annotated[Protocol, flags("How")] = Protocol(),  # noqa: B008
    stores: Annotated[StoreOptions, flags("Output")] = StoreOptions(),  # noqa: B008
) -> None:
    """Measure a paper's tables and figures again, and set the published figures beside them.

    Parameters
    ----------
    paper
        These flags are for faircf. For the other's, see `faircf reproduce --paper profairrec --help`.
    jobs
        Trials at a time. By default, what the cores and memory allow, or the cluster's workers.
    scheduler
        The address of a Dask scheduler whose workers run the trials.
    storage
        A database URL for Optuna's copy of the studies, instead of optuna.db.
    """
    options = RunOptions(**asdict(stores), jobs=jobs, scheduler=scheduler, storage=storage)
    with redirect_stdout(sys.stderr):
        done = run.reproduce(wanted, protocol, options)
    if json:
        print_json(_summary(done, protocol))
    else:
        _print_for_people(done, stores)
    if failed := [result for result in done.results if not result.seeds]:
        raise StudyError(f"{len(failed)} of the rows could not be measured. The first: {failed[0].errors[0]}")


def _summary(done: run.Reproduction, protocol: Protocol) -> dict[str, Any]:
    return {
        "paper": "faircf",
        "citation": CITATION,
        "name": done.folder.name,
        **asdict(protocol),
        "tables": {t.number: {"title": t.title, "rows": t.rows, "notes": t.notes} for t in done.tables},
        "figures": {
            p.number: {"title": p.title, "points": [point._asdict() for point in p.points], "notes": p.notes}
            for p in done.plots
        },
        "folder": done.folder,
        "files": done.files,
    }


def _print_for_people(done: run.Reproduction, stores: StoreOptions) -> None:
    for table in done.tables:
        print(f"\n{table.title}")
        for view in table.views:
            print(f"\n{view.title}:\n" if view.title else "")
            print_table(*cells(table, view))
        print("", *table.notes, sep="\n")
    for plot in done.plots:
        print(f"\n{plot.title}", *plot.notes, sep="\n")
    print(f"\nPublished: {CITATION}\nIn {done.folder}: {', '.join(file.name for file in done.files)}")
    if done.results:
        print(f"Browse: {command_line(stores.out, 'ui', done.results[-1].study)}")
