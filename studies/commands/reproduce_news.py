"""`faircf reproduce --paper profairrec`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Annotated, Literal

from faircf.news.data.options import NewsDataOptions
from studies.commands.common import Json, command_app, flags, print_json, print_table, printable
from studies.core.errors import StudyError
from studies.domains.news.options import TrainingOptions
from studies.engine.options import RunOptions, StoreOptions
from studies.papers.profairrec.plan import Wanted
from studies.papers.profairrec.published import CITATION

app = command_app()


@app.default
def reproduce(
    *,
    paper: Literal["profairrec"],
    jobs: int | None = None,
    scheduler: str | None = None,
    storage: str | None = None,
    json: Json = False,
    wanted: Annotated[Wanted, flags("What")] = Wanted(),  # noqa: B008
    data: Annotated[NewsDataOptions, flags("Data")] = NewsDataOptions(),  # noqa: B008
    training: Annotated[TrainingOptions, flags("Training and audit")] = TrainingOptions(),  # noqa: B008
    stores: Annotated[StoreOptions, flags("Output")] = StoreOptions(),  # noqa: B008
) -> None:
    """Measure the tables and figures of ProFairRec's slides on the data that you give.

    Parameters
    ----------
    jobs
        Trials at a time. By default, what the cores and memory allow, or the cluster's workers.
    scheduler
        The address of a Dask scheduler whose workers run the trials.
    storage
        A database URL for Optuna's copy of the studies, instead of optuna.db.
    """
    options = RunOptions(**asdict(stores), jobs=jobs, scheduler=scheduler, storage=storage, confirm=0)
    with redirect_stdout(sys.stderr):
        split = data.load()
        # This loads torch, which would make a mistyped file name wait for its error.
        from studies.papers.profairrec import run

        done = run.reproduce(split, data, wanted, training, options)
    if json:
        about = {"paper": paper, "citation": CITATION, "name": done.folder.name, "dataset": split.name}
        tables = {n: {"title": t.title, "rows": t.rows, "notes": t.notes} for n, t in done.tables.items()}
        figures = {
            n: {"title": p.title, "points": p.points.to_dict("records")} for n, p in done.plots.items()
        }
        results = {"caveat": split.caveat, "tables": tables, "figures": figures, "notes": done.notes}
        print_json(about | results | {"folder": done.folder, "files": done.files})
    else:
        for table in done.tables.values():
            print(f"\n{table.title}\n")
            print_table(table.header, table.cells)
            print(*table.notes, sep="\n")
        print(*map(printable, done.notes), f"Published: {CITATION}", sep="\n")
        print(f"In {done.folder}: {', '.join(file.name for file in done.files)}")
    if failed := [
        row["model"] for table in done.tables.values() for row in table.rows if row.get("seeds") == 0
    ]:
        raise StudyError(f"Every seed failed for: {'; '.join(dict.fromkeys(failed))}.")
