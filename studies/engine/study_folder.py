"""Opening a study's folder: one coordinator at a time, and only with its own settings or wider ones."""

import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from filelock import FileLock, Timeout

from faircf._util.files import remove_drafts, write_file
from faircf.errors import InputError
from studies.core import records as stored
from studies.core.files import to_json
from studies.core.records import CACHE, MANIFEST, RECORD, SETTINGS, Manifest, study_folder
from studies.core.study import Study, read_study
from studies.engine.problem import Problem
from studies.engine.setting_changes import Change, changes
from tracking.urls import StoreError


@contextmanager
def open_study(out: Path, problem: Problem) -> Iterator[Study]:
    """Hold the study's lock, which the system releases however the process ends."""
    folder = study_folder(out, problem.manifest.name)
    if not _has_trials(folder):
        _check_not_the_users(folder)  # before the lock's file is put there
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (NotADirectoryError, FileExistsError, PermissionError) as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    lock = lock_of(folder)
    try:
        # Trainings that share a folder are separate requests, so each waits for its turn.
        lock.acquire(blocking=problem.manifest.kind == "train")
    except Timeout:
        raise InputError(
            f"The study {folder.name} is already running in another process. "
            "Wait for it, or start another with --name."
        ) from None
    try:
        manifest = _manifest(folder, problem)
        remove_drafts(folder)
        _check_trials(folder)
        with _writing(folder, {MANIFEST: to_json(asdict(manifest)), **problem.files}):
            yield read_study(folder, problem.domain)
    finally:
        lock.release()


def lock_of(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


def check_study(out: Path, problem: Problem) -> list[Change]:
    """Refuse what `open_study` would for its settings, and say how the search widens. Nothing is written."""
    folder = study_folder(out, problem.manifest.name)
    if not _has_trials(folder):
        _check_not_the_users(folder)
        return []
    if not (folder / MANIFEST).exists():
        raise InputError(
            f"{folder} holds trials but no {MANIFEST}, so their data and settings are unknown. "
            "Put that file back, delete the folder, or start another study with --name."
        )
    changed = changes(stored.read(Manifest, folder / MANIFEST), problem)
    if refused := [str(change) for change in changed if not change.widens]:
        raise InputError(
            f"The study {folder.name} began with other settings: {'; '.join(refused)}. "
            f"To go on, give `--name {folder.name}` and leave out those flags and the data's. Its own are in "
            f"{folder / SETTINGS}. To change them, start another study with a new --name."
        )
    return changed


def _check_not_the_users(folder: Path) -> None:
    """Many projects have a results/ of their own, whose files a study of the same name would replace."""
    if (found := sorted(folder.glob("[!.]*"))) and not (folder / MANIFEST).exists():
        raise InputError(
            f"{folder} is not a study's folder, and holds {found[0].name}. Give another --name or --out."
        )


def _has_trials(folder: Path) -> bool:
    return any(folder.glob(f"trials/*/{RECORD}"))


def _manifest(folder: Path, problem: Problem) -> Manifest:
    widened = [change.setting for change in check_study(folder.parents[1], problem)]
    manifest = replace(problem.manifest, domain=problem.domain.name, updated=time.time())
    began = stored.read(Manifest, folder / MANIFEST) if (folder / MANIFEST).exists() else None
    if began and (_has_trials(folder) or not changes(began, problem)):
        return replace(manifest, id=began.id, widened=sorted({*began.widened, *widened}))
    # A start that finished no trial, perhaps because of a wrong flag, does not fix the settings.
    shutil.rmtree(folder / CACHE, ignore_errors=True)
    return replace(manifest, id=uuid.uuid4().hex)


@contextmanager
def _writing(folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """Write the files, and put a study's old ones back if the command is refused before it adds a trial."""
    trials = set(folder.glob(f"trials/*/{RECORD}"))
    before = {name: (folder / name).read_bytes() for name in files if trials and (folder / name).is_file()}
    for name, content in files.items():
        write_file(folder / name, content)
    try:
        yield
    except (InputError, StoreError):
        if trials == set(folder.glob(f"trials/*/{RECORD}")):
            for name, content in before.items():
                write_file(folder / name, content)
        raise


def _check_trials(folder: Path) -> None:
    """Refuse a trial that has lost its record, and drop the confirmations of one that was deleted."""
    for trial in [*folder.glob("trials/[0-9]*/"), *folder.glob("confirmations/[0-9]*/")]:
        if not (trial / RECORD).is_file():
            raise InputError(f"{trial} has lost its {RECORD}. Put that file back, or delete that folder.")
    for seed in stored.read_records(folder / "confirmations"):
        if not stored.trial_folder(folder, seed.trial).exists():
            shutil.rmtree(stored.confirmation_folder(folder, seed.trial, seed.seed))
