"""Running a news study, from Python or from the command line."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from faircf.errors import InputError
from faircf.news.data.options import NewsDataOptions
from studies.core.records import study_folder
from studies.core.settings_file import NOT_WRITTEN, SETTINGS, read_settings, settings_toml
from studies.core.study import Study
from studies.domains.news.options import PATHS, WEIGHTS, MethodOptions, NewsSearchOptions, TrainingOptions
from studies.domains.ratings.options import as_flags, as_range
from studies.engine.options import RunOptions

_GROUPS = (NewsDataOptions, MethodOptions, TrainingOptions, NewsSearchOptions, RunOptions)
_FLAGS = [f.name for group in _GROUPS for f in fields(group)]


@dataclass(frozen=True)
class Settings:
    """All that `faircf news` can be told."""

    data: NewsDataOptions
    methods: MethodOptions
    training: TrainingOptions
    search: NewsSearchOptions
    run: RunOptions


def run_news_study(
    dataset: str | None = None,
    *,
    settings: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **flags: Any,
) -> Study:
    """Run or resume a study, as `faircf news` does. The arguments are its flags.

    `items`, `clicks` and `providers` may be DataFrames, a range a pair such as `lambda_a=(0.01, 1)`, and
    `set` a dict. Arguments override the TOML file `settings`.
    """
    if unknown := [name for name in flags if name not in _FLAGS]:
        raise InputError(f"run_news_study has no argument {unknown[0]}.")
    given = (settings_in(Path(settings)) if settings else {}) | _as_flags(flags)
    given |= {"dataset": dataset} if dataset else {}
    groups = (kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given}) for kind in _GROUPS)
    return news(Settings(*groups), quiet=quiet)  # type: ignore[arg-type]


def settings_in(file: Path) -> dict[str, Any]:
    values = _as_flags(read_settings(file, _FLAGS, (*PATHS, "out")))
    # This one is a path, or else a model's name.
    if "word_vectors" in values and (beside := file.parent / str(values["word_vectors"])).exists():
        values["word_vectors"] = str(beside)
    return values


def _as_flags(values: Mapping[str, Any]) -> dict[str, Any]:
    return as_flags(values) | {name: as_range(values[name]) for name in WEIGHTS if name in values}


def news(settings: Settings, *, quiet: bool = False) -> Study:
    data, run, split = settings.data, settings.run, settings.data.load()

    # These load torch and Optuna, which would make a mistyped file name wait for its error.
    from studies.domains.news.problem import study_problem
    from studies.domains.running import search_and_report

    problem = study_problem(
        split, data, settings.methods, settings.training, settings.search, bool(run.scheduler)
    )
    manifest, out = replace(problem.manifest, name=run.name or problem.manifest.name), Path(run.out).resolve()
    values = {f.name: getattr(group, f.name) for group in vars(settings).values() for f in fields(group)}
    values |= {"trials": run.total} | dict.fromkeys(NOT_WRITTEN)
    # A DataFrame is in no file, so whoever repeats the study gives it again.
    values |= {name: Path(values[name]) if isinstance(values[name], str | Path) else None for name in PATHS}
    if data.word_vectors and (vectors := Path(data.word_vectors).expanduser()).exists():
        values["word_vectors"] = vectors
    files = {**problem.files, SETTINGS: settings_toml(values, study_folder(out, manifest.name), out, "news")}
    return search_and_report(replace(problem, manifest=manifest, files=files), run, quiet=quiet)
