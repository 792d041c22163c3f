"""Where a study's artifacts are, putting files there, and finding them again after the folder has moved."""

import shutil
import sqlite3
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlparse

from tracking.tag_names import PARENT_TAG, STUDY_TAG, TRIAL_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import RunInfo

ARTIFACTS = "artifacts"

# MLflow has no call that changes a location, so this is the only SQL on its tables.
_STUDIES = f"""
    SELECT experiment_id, value, artifact_location FROM experiments JOIN experiment_tags USING (experiment_id)
    WHERE key = '{STUDY_TAG}' AND artifact_location LIKE 'file:%/{ARTIFACTS}/' || value"""
_PARENT_RUN = f"""
    SELECT run_uuid FROM runs JOIN tags USING (run_uuid)
    WHERE experiment_id = :experiment AND key = '{STUDY_TAG}'"""
_TRIAL_RUNS = f"""
    SELECT run_uuid FROM tags WHERE key = '{PARENT_TAG}' AND value IN ({_PARENT_RUN})
    INTERSECT SELECT run_uuid FROM tags WHERE key = '{TRIAL_TAG}'"""
_OUR_VERSIONS = f"""
    run_id IN ({_TRIAL_RUNS})
    AND (name, version) IN (SELECT name, version FROM model_version_tags WHERE key = '{TRIAL_TAG}')"""
_LOCATIONS = (  # table, column, and the rows that are ours
    ("experiments", "artifact_location", "experiment_id = :experiment"),
    ("runs", "artifact_uri", f"run_uuid IN ({_PARENT_RUN} UNION SELECT * FROM ({_TRIAL_RUNS}))"),
    ("model_versions", "source", _OUR_VERSIONS),
    ("model_versions", "storage_location", _OUR_VERSIONS),
)


def artifact_folder(out: Path, study_id: str) -> Path:
    return out.resolve() / ARTIFACTS / study_id


def log_files(client: "MlflowClient", run: "RunInfo", files: Mapping[str, Path | bytes]) -> None:
    """Add files, or their contents, to a run, each at its path among the run's artifacts."""
    for name, file in files.items():
        if folder := local_folder(run):
            _put(file, folder / name)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                _put(file, copy := Path(scratch, name))
                client.log_artifact(run.run_id, str(copy), name.rpartition("/")[0] or None)


def local_folder(run: "RunInfo") -> Path | None:
    """Where the run's artifacts are, if they are files here.

    The client remembers a run's location for as long as the process lives, so after a move or a copy it
    would use the old folder.
    """
    location = urlparse(run.artifact_uri)
    return Path(unquote(location.path)) if location.scheme == "file" else None


def _put(file: Path | bytes, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(file, bytes):
        target.write_bytes(file)
    else:
        shutil.copyfile(file, target)


def relocate(database: Path, study_id: str | None = None) -> None:
    """Point MLflow, which stores absolute paths, at the artifacts beside `database`.

    It changes only what faircf logged from this folder: the studies whose artifacts are here, and the
    study `study_id`, which the caller has found here.
    """
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for experiment, logged_id, old in connection.execute(_STUDIES).fetchall():
            folder = artifact_folder(database.parent, logged_id)
            is_here = logged_id == study_id or folder.is_dir()
            if not is_here or folder.as_uri() == old:
                continue
            for table, column, ours in _LOCATIONS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                    f" WHERE substr({column}, 1, length(:old)) = :old AND {ours}",
                    {"old": old, "new": folder.as_uri(), "experiment": experiment},
                )
