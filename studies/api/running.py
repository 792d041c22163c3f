"""Running a study. What loads torch is imported late, so that a mistyped file name fails at once."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from faircf.data import Split, load_split
from faircf.errors import InputError
from studies.api.study import StrPath, Study, public
from studies.core.records import SETTINGS, study_folder
from studies.domains.flags import Flags, flat
from studies.domains.news import options as news
from studies.domains.ratings import options as ratings
from studies.engine.options import RunOptions
from studies.engine.problem import Problem
from studies.report import publish
from tracking.store import Store


def run_study(
    dataset: str | Split | None = None, *, settings: StrPath | None = None, quiet: bool = False, **flags: Any
) -> Study:
    """Run or resume a study and write its report, as `faircf pareto` does.

    Args:
        dataset: A data set's name, or a loaded Split.
        settings: A TOML file of flags, such as the settings.toml that each study writes. Flags override it.
        quiet: Show no progress.
        **flags: The command's flags. `ratings` and `users` may be DataFrames, a range a pair such as
            `beta=(0.01, 1)`, and `set` a dict.

    Returns:
        The study, with `trials` and `front` as DataFrames, and `choose`.

    Raises:
        InputError: For bad data or flags, or a study of this name that began with other settings.
        StudyError: If a reference fails, or three trials in a row. Finished trials are kept.
    """
    flags |= {"dataset": dataset} if isinstance(dataset, str) else {}
    data, saved, model, search, run = ratings.FLAGS.parse(flags, settings)
    if saved.saved_split and (data.dataset or data.ratings is not None):
        raise InputError("--saved-split takes the place of --dataset and --ratings. Give only one of them.")
    given = dataset if isinstance(dataset, Split) else saved.saved_split and load_split(saved.saved_split)
    split = given or data.load()

    from studies.domains.ratings.problem import study_problem

    problem = study_problem(split, data, model, search, run.name, bool(run.scheduler))
    values = flat(data, model, search, run)
    if given or any(not isinstance(values[name], str | Path | None) for name in ratings.PATHS):
        # No file holds this data but the study's own copy.
        own_copy = study_folder(Path(run.out), problem.manifest.name)
        values |= dict.fromkeys((*ratings.PATHS, "dataset")) | {"saved_split": own_copy}
    return _search(problem, run, ratings.FLAGS, values, quiet)


def run_news_study(
    dataset: str | None = None, *, settings: StrPath | None = None, quiet: bool = False, **flags: Any
) -> Study:
    """Run or resume a study of fairness to providers, as `faircf news` does.

    Args:
        dataset: A data set's name.
        settings: A TOML file of flags, such as the settings.toml that each study writes. Flags override it.
        quiet: Show no progress.
        **flags: The command's flags. `items`, `clicks` and `providers` may be DataFrames.

    Returns:
        The study, with `trials` and `front` as DataFrames, and `choose`.

    Raises:
        InputError: For bad data or flags, or a study of this name that began with other settings.
        StudyError: If a reference fails, or three trials in a row. Finished trials are kept.
    """
    groups = news.FLAGS.parse(flags | ({"dataset": dataset} if dataset else {}), settings)
    data, methods, training, search, run = groups
    split = data.load()

    from studies.domains.news.problem import study_problem

    problem = study_problem(split, data, methods, training, search, run.name, bool(run.scheduler))
    return _search(problem, run, news.FLAGS, flat(*groups), quiet)


def _search(problem: Problem, run: RunOptions, flags: Flags, values: dict[str, Any], quiet: bool) -> Study:
    from studies.engine.search import search

    out = Path(run.out).resolve()
    values |= {"objectives": ",".join(problem.manifest.objectives), "trials": run.total}
    settings = flags.toml(values, study_folder(out, problem.manifest.name), out)
    study = search(replace(problem, files={**problem.files, SETTINGS: settings}), run, quiet=quiet)
    if study.searched:
        publish(study, Store.at(out, run.tracking_uri), quiet=quiet)
    return public(study)
