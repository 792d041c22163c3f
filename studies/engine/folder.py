"""Opening a study's folder: one coordinator at a time, and only with the settings that it began with."""

import json
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from faircf.errors import InputError
from faircf.files import remove_drafts, write_file
from studies.core import records as stored
from studies.core.files import to_json
from studies.core.records import CACHE, MANIFEST, RECORD, Manifest, study_folder
from studies.core.study import Study, read_study
from studies.engine.problem import Problem


@contextmanager
def open_study(out: Path, problem: Problem) -> Iterator[Study]:
    """Hold the study's lock, which the system releases however the process ends."""
    folder = study_folder(out, problem.manifest.name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (NotADirectoryError, FileExistsError, PermissionError) as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    lock = FileLock(folder / ".lock")
    try:
        # Trainings that share a folder are separate requests, so each waits for its turn.
        lock.acquire(blocking=problem.manifest.kind == "train")
    except Timeout:
        raise InputError(
            f"The study {folder.name} is already running in another process. "
            "Wait for it, or start another with --name."
        ) from None
    try:
        study_id, domain = _study_id(folder, problem), problem.domain.name
        manifest = replace(problem.manifest, id=study_id, domain=domain, updated=time.time())
        remove_drafts(folder)
        _check_trials(folder)
        write_file(folder / MANIFEST, to_json(asdict(manifest)))
        for name, content in problem.files.items():
            write_file(folder / name, content)
        yield read_study(folder, problem.domain)
    finally:
        lock.release()


def _study_id(folder: Path, problem: Problem) -> str:
    has_trials = any(folder.glob(f"trials/*/{RECORD}"))
    if (folder / MANIFEST).exists():
        began, wanted = stored.read(Manifest, folder / MANIFEST), problem.manifest
        changes = _changes(
            {"command": began.kind, **began.settings}, {"command": wanted.kind, **wanted.settings}
        )
        if not changes:
            return began.id
        if has_trials:
            raise InputError(
                f"The study {folder.name} began with other settings: {'; '.join(changes)}. "
                f"Resume it as it began (see {folder / 'settings.toml'}), or start another with --name."
            )
    elif has_trials:
        raise InputError(
            f"{folder} holds trials but no {MANIFEST}, so their data and settings are unknown. "
            "Put that file back, delete the folder, or start another study with --name."
        )
    # A start that finished no trial, perhaps because of a wrong flag, binds nobody.
    shutil.rmtree(folder / CACHE, ignore_errors=True)
    return uuid.uuid4().hex


def _check_trials(folder: Path) -> None:
    """Refuse a trial that has lost its record, and drop the confirmations of one that was deleted."""
    for trial in [*folder.glob("trials/[0-9]*/"), *folder.glob("confirmations/[0-9]*/")]:
        if not (trial / RECORD).is_file():
            raise InputError(f"{trial} has lost its {RECORD}. Put that file back, or delete that folder.")
    for seed in stored.read_records(folder / "confirmations"):
        if not stored.trial_folder(folder, seed.trial).exists():
            shutil.rmtree(stored.confirmation_folder(folder, seed.trial, seed.seed))


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    now = json.loads(json.dumps(now))  # as it would be stored, with lists for tuples
    changed = [name for name in {**before, **now} if before.get(name) != now.get(name)]
    return [_change(name, before.get(name), now.get(name)) for name in changed]


def _change(name: str, before: object, now: object) -> str:
    if name == "data_fingerprint":
        return "the data or its split is not the same"
    return f"{name} was {_shown(before)} and is now {_shown(now)}"


def _shown(value: object) -> str:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return "not set" if value in (None, "") else str(value)
