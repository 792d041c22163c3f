"""Reading a study back."""

import os
from pathlib import Path

from faircf.errors import InputError
from studies.core import records as stored
from studies.core.records import Manifest, Record, Runs
from studies.core.study import Study, read_study
from tracking.store import mend_after_move


def load_study(name: str | None = None, *, out: str | os.PathLike[str] = ".") -> Study:
    """Read the study `name` from the folder `out`; by default, the study that ran there last."""
    root = Path(out).resolve()
    folder = None if name is None else stored.study_folder(root, name)
    if folder is None or not (folder / stored.MANIFEST).is_file():
        found = {
            p.parent: stored.read(Manifest, p) for p in root.glob(f"{stored.RESULTS}/*/{stored.MANIFEST}")
        }
        if not found:
            raise InputError(f"{root} holds no study. Run `faircf pareto`, or give its folder as --out.")
        if name is not None:
            raise InputError(
                f"{root} has no study {name}. It has: {', '.join(sorted(p.name for p in found))}."
            )
        folder = max(found, key=lambda path: (found[path].kind != "train", found[path].updated))
    study = read_study(folder)
    mend_after_move(root, study.manifest.id)
    return study


def find_run(run_id: str, *, out: str | os.PathLike[str] = ".") -> tuple[Study, Record]:
    """The study and trial in `out` that were logged as this MLflow run."""
    root = Path(out).resolve()
    for path in root.glob(f"{stored.RESULTS}/*/{stored.RUNS}"):
        for trial, run in stored.read(Runs, path).trials.items():
            if run["run_id"] == run_id:
                study = read_study(path.parent)
                return study, study.record(int(trial))
    raise InputError(f"No trial in {root} has the run id {run_id}. The ids are in each study's trials.csv.")
