"""`faircf reproduce`. The two papers read different data, so each has its own flags."""

from typing import Annotated, Literal

from faircf.news.data.options import NewsDataOptions
from faircf.news.options import TrainingOptions
from studies.api.reproducing import reproduce
from studies.commands.common import Json, command_app, command_line, flags, on_stderr, print_json, print_lines
from studies.core import text
from studies.core.errors import StudyError
from studies.domains.flags import flat
from studies.engine.options import Running
from studies.papers.faircf.options import Protocol, Wanted
from studies.papers.profairrec.options import Parts
from studies.papers.reproduction import Reproduction

app, news_app = command_app(name="reproduce"), command_app(name="reproduce")


@app.default
def faircf(
    *,
    paper: Literal["faircf", "profairrec"] = "faircf",
    json: Json = False,
    wanted: Annotated[Wanted, flags("What")] = Wanted(),  # noqa: B008
    protocol: Annotated[Protocol, flags("How")] = Protocol(),  # noqa: B008
    running: Annotated[Running, flags("Running")] = Running(),  # noqa: B008
) -> None:
    """Measure a paper's tables and figures again, and set the published figures beside them.

    Parameters
    ----------
    paper
        These flags are for faircf. For the other's, see `faircf reproduce --paper profairrec --help`.
    """
    _show(on_stderr(reproduce, paper, **flat(wanted, protocol, running)), json)


@news_app.default
def profairrec(
    *,
    paper: Literal["profairrec"],
    json: Json = False,
    parts: Annotated[Parts, flags("What")] = Parts(),  # noqa: B008
    data: Annotated[NewsDataOptions, flags("Data")] = NewsDataOptions(),  # noqa: B008
    training: Annotated[TrainingOptions, flags("Training and audit")] = TrainingOptions(),  # noqa: B008
    running: Annotated[Running, flags("Running")] = Running(),  # noqa: B008
) -> None:
    """Measure the tables and figures of ProFairRec's slides on the data that you give."""
    _show(on_stderr(reproduce, paper, **flat(parts, data, training, running)), json)


def _show(done: Reproduction, json: bool) -> None:
    (_print_json if json else _print_for_people)(done)
    if failed := [row for row in done.measured if not row.seeds]:
        first = f"{failed[0].records[0].method} in {failed[0].study.name}, {failed[0].errors[0]}"
        raise StudyError(f"{len(failed)} of the rows could not be measured. The first: {first}")


def _print_json(done: Reproduction) -> None:
    about = {"paper": done.paper["name"], "citation": done.paper["citation"], "name": done.folder.name}
    tables = {name: {"title": t.title, "rows": t.rows, "notes": t.notes} for name, t in done.tables.items()}
    figures = {
        name: {"title": plot.title, "points": plot.points.to_dict("records"), "notes": plot.notes}
        for name, plot in done.figures.items()
    }
    results = {"tables": tables, "figures": figures, "notes": done.notes}
    print_json({**about, **done.about, **results, "folder": done.folder, "files": done.files})


def _print_for_people(done: Reproduction) -> None:
    for table in done.tables.values():
        print_lines("", table.title)
        for view in table.views:
            print(f"\n{view.caption}:\n" if view.caption else "", text.table(*table.text(view)), sep="\n")
        print_lines("", *table.notes)
    for plot in done.figures.values():
        print_lines("", plot.title, *plot.notes)
    print_lines("", *done.notes, f"Published: {done.paper['citation']}")
    print(f"In {done.folder}: {', '.join(file.name for file in done.files)}")
    if done.measured:
        first = done.measured[0].study
        print(f"Browse: {command_line(first.out, 'ui', first.name)}")
