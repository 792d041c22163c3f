"""Measuring a paper again."""

from typing import Any

from faircf.errors import InputError
from faircf.news.data.loading import NewsDataOptions
from faircf.news.model_options import TrainingOptions
from studies.domains.flags import flat, grouped
from studies.engine.search_options import ExecutionOptions, RunOptions
from studies.papers.faircf.flags import Protocol, Wanted
from studies.papers.faircf.run import reproduce_paper
from studies.papers.profairrec.flags import Parts
from studies.papers.reproduction import Reproduction


def reproduce(paper: str = "faircf", *, overwrite: bool = False, **flags: Any) -> Reproduction:
    """Measure a paper's tables and figures again and write them, as `faircf reproduce` does.

    Args:
        paper: "faircf" or "profairrec".
        overwrite: Also replace a file that this command did not write, or that has changed since.
        **flags: The command's flags for that paper, as in `table=[3, 4], base="pmf", seeds=1`.

    Returns:
        Its `tables`, `figures`, `notes`, `folder` and `files`. A row that failed is named in a note.

    Raises:
        InputError: For bad data or flags, or a name that began with other settings.
        StudyError: If a reference fails, or three trials in a row. Finished trials are kept.
    """
    if paper not in ("faircf", "profairrec"):
        raise InputError(f"Unknown paper {paper!r}. Use faircf or profairrec.")
    if paper == "faircf":
        wanted, protocol, running = grouped(flags, Wanted, Protocol, ExecutionOptions)
        done = reproduce_paper(wanted, protocol, RunOptions(**flat(running)), overwrite)
    else:
        parts, data, training, running = grouped(
            flags, Parts, NewsDataOptions, TrainingOptions, ExecutionOptions
        )
        options, split = RunOptions(**flat(running), confirm=0), data.load()
        # This loads torch, which would make a mistyped file name wait for its error.
        from studies.papers.profairrec.run import reproduce_slides

        done = reproduce_slides(split, data, parts, training, options, overwrite)
    done.write(overwrite)
    return done
