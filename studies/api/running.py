"""Running a study. What loads torch is imported late, so that a mistyped file name fails at once."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from faircf.audit.model_files import ModelFiles
from faircf.data import Split, load_split
from faircf.errors import InputError
from studies.api.study import StrPath, Study, public
from studies.core.records import EMBEDDINGS, SETTINGS, study_folder, trial_folder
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
    data, saved, model, files, search, run = ratings.FLAGS.parse(flags, settings)
    if saved.saved_split and (data.dataset or data.ratings is not None):
        raise InputError("--saved-split takes the place of --dataset and --ratings. Give only one of them.")
    loaded = dataset if isinstance(dataset, Split) else saved.saved_split and load_split(saved.saved_split)
    if files.are_named:
        from faircf.repairing import Given

        given = Given.read(files, loaded or files.split, data).whole()
        split = given.split
    else:
        given, split = None, loaded or data.load()

    from studies.domains.ratings.problem import study_problem

    problem = study_problem(split, data, model, search, run.name, bool(run.scheduler), given, files.rank)
    values, own_copy = (
        flat(data, model, files, search, run),
        study_folder(Path(run.out), problem.manifest.name),
    )

    def in_memory(*names: str) -> bool:
        """If so, no file holds it but the study's own copy."""
        return any(not isinstance(values[name], str | Path | int | float | None) for name in names)

    if loaded or in_memory(*ratings.PATHS, "split"):
        values |= dict.fromkeys((*ratings.PATHS, "dataset", "split")) | {"saved_split": own_copy}
    if in_memory(*flat(ModelFiles())):
        values |= flat(ModelFiles(trial_folder(own_copy, 0) / EMBEDDINGS))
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
