"""Running a study of any domain to its end."""

import sys

from studies.core.study import Study
from studies.engine.options import RunOptions
from studies.engine.problem import Problem
from studies.engine.search import search
from studies.report import write_report
from tracking.store import Store


def search_and_report(problem: Problem, options: RunOptions, *, quiet: bool = False) -> Study:
    def warn(text: str) -> None:
        if not quiet:
            print(text, file=sys.stderr)

    study = search(problem, options, quiet=quiet)
    if study.searched:
        write_report(study, Store.at(options.out, options.tracking_uri), warn)
    return study
