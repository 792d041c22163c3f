"""Running a rating study, or training one setting, from Python or from the command line."""

import os
import sys
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from faircf.data import DataOptions, Split, load_split
from faircf.errors import InputError
from studies.core.records import Record, study_folder
from studies.core.settings_file import NOT_WRITTEN, SETTINGS, read_settings, settings_toml
from studies.core.study import Study
from studies.domains.ratings.options import PATHS, ModelOptions, SearchOptions, as_flags
from studies.engine.options import RunOptions, StoreOptions

_GROUPS = (DataOptions, ModelOptions, SearchOptions, RunOptions)
_FLAGS = [*(f.name for group in _GROUPS for f in fields(group)), "saved_split"]
T = TypeVar("T", DataOptions, ModelOptions, SearchOptions, RunOptions)


@dataclass(frozen=True)
class Settings:
    """All that `faircf pareto` can be told."""

    data: DataOptions = field(default_factory=DataOptions)
    model: ModelOptions = field(default_factory=ModelOptions)
    search: SearchOptions = field(default_factory=SearchOptions)
    run: RunOptions = field(default_factory=RunOptions)
    saved_split: Path | None = None


def run_study(
    dataset: str | Split | None = None,
    *,
    settings: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **flags: Any,
) -> Study:
    """Run or resume a study, as `faircf pareto` does. The arguments are its flags.

    `dataset` may also be a loaded Split, `ratings` and `users` DataFrames, a range a pair such as
    `beta=(0.01, 1)`, and `set` a dict. Arguments override the TOML file `settings`.
    """
    if unknown := [name for name in flags if name not in _FLAGS]:
        raise InputError(f"run_study has no argument {unknown[0]}.")
    given = (settings_in(Path(settings)) if settings else {}) | as_flags(flags)
    if isinstance(dataset, str):
        given["dataset"] = dataset

    def group(kind: type[T]) -> T:
        return kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})

    whole = Settings(
        group(DataOptions),
        group(ModelOptions),
        group(SearchOptions),
        group(RunOptions),
        given.get("saved_split"),
    )
    return pareto(whole, dataset if isinstance(dataset, Split) else None, quiet=quiet)


def settings_in(file: Path) -> dict[str, Any]:
    # A method or base of the user's own may stand beside the file that names it.
    sys.path.append(str(file.resolve().parent))
    return as_flags(read_settings(file, _FLAGS, (*PATHS, "out", "saved_split")))


def pareto(settings: Settings, split: Split | None = None, *, quiet: bool = False) -> Study:
    data, run = settings.data, settings.run
    in_memory = split is not None or any(
        not isinstance(getattr(data, name), str | Path | None) for name in PATHS
    )
    if settings.saved_split and (data.dataset or data.ratings is not None):
        raise InputError("--saved-split takes the place of --dataset and --ratings. Give only one of them.")
    split = split or (load_split(settings.saved_split) if settings.saved_split else data.load())

    # These load torch and Optuna, which would make a mistyped file name wait for its error.
    from studies.domains.ratings.problem import study_problem
    from studies.domains.running import search_and_report

    problem = study_problem(split, data, settings.model, settings.search, run.name, bool(run.scheduler))
    out = Path(run.out).resolve()
    folder = study_folder(out, problem.manifest.name)
    values = {
        f.name: getattr(g, f.name) for g in (data, settings.model, settings.search, run) for f in fields(g)
    }
    values |= {"objectives": ",".join(problem.manifest.objectives), "trials": run.total}
    values |= dict.fromkeys(NOT_WRITTEN)
    if in_memory or settings.saved_split:
        # No file holds this data but the study's own copy.
        values |= dict.fromkeys((*PATHS, "dataset")) | {"saved_split": folder}
    values |= {name: Path(values[name]) for name in PATHS if values[name]}
    files = {**problem.files, SETTINGS: settings_toml(values, folder, out)}
    return search_and_report(replace(problem, files=files), run, quiet=quiet)


def train(
    split: Split, data: DataOptions, model: ModelOptions, stores: StoreOptions, *, quiet: bool = False
) -> tuple[Study, Record]:
    """Train, audit and log one setting, as the next trial of a folder that caches the base."""
    from studies.domains.ratings.problem import training_problem
    from studies.engine.coordinator import coordinate
    from studies.engine.problem import Job

    problem, params = training_problem(split, data, model, stores.name)
    options = RunOptions(**{f.name: getattr(stores, f.name) for f in fields(StoreOptions)}, jobs=1)
    with coordinate(problem, options, quiet=quiet) as coordinator:
        job = Job(len(coordinator.study.records), model.methods[0], params, model.seed)
        coordinator.work_through("Training", [job])
    return coordinator.study, coordinator.study.record(job.trial)
