"""`faircf reproduce`. The two papers read different data, so each has its own flags."""

from typing import Any, Literal

from faircf.news.data.loading import NewsDataOptions
from faircf.news.model_options import TrainingOptions
from studies.api.reproducing import reproduce
from studies.commands.common import command_for, print_result
from studies.core.errors import StudyError
from studies.engine.search_options import ExecutionOptions
from studies.papers.faircf.flags import Protocol, Wanted
from studies.papers.profairrec.flags import Parts
from studies.papers.reproduction import Reproduction


def for_paper(
    *, paper: Literal["faircf", "profairrec"] = "faircf", overwrite: bool = False, **flags: Any
) -> Reproduction:
    """Measure a paper's tables and figures again, and set the published values beside them.

    Args:
        paper: Each has flags of its own. See `faircf reproduce --paper profairrec --help`.
        overwrite: Also replace a file that this command did not write, or that has changed since.
    """
    return reproduce(paper, overwrite=overwrite, **flags)


def show(done: Reproduction, json: bool) -> None:
    about = {"paper": done.paper["name"], "citation": done.paper["citation"], "name": done.folder.name}
    tables = {name: {"title": t.title, "rows": t.rows, "notes": t.notes} for name, t in done.tables.items()}
    figures = {
        name: {"title": plot.title, "points": plot.points.to_dict("records"), "notes": plot.notes}
        for name, plot in done.figures.items()
    }
    results = {"tables": tables, "figures": figures, "notes": done.notes}
    files = {"folder": done.folder, "files": done.files}
    print_result("reproduce", json, {**about, **done.about, **results, **files}, done=done)
    if failed := [row for row in done.measured if not row.seeds]:
        first = f"{failed[0].records[0].method} in {failed[0].study.name}, {failed[0].errors[0]}"
        raise StudyError(f"{len(failed)} of the rows could not be measured. The first: {first}")


_FAIRCF = {Wanted: "What", Protocol: "How", ExecutionOptions: "Running"}
_NEWS = {
    Parts: "What",
    NewsDataOptions: "Data",
    TrainingOptions: "Training and audit",
    ExecutionOptions: "Running",
}
app = command_for("reproduce", for_paper, show, _FAIRCF)
news_app = command_for("reproduce", for_paper, show, _NEWS)
