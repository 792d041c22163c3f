"""The SQLite files in an output folder, which are made whole or not at all."""

import uuid
from collections.abc import Callable
from pathlib import Path

from tracking.urls import sqlite_url


def ensure_database(path: Path, create: Callable[[str], object]) -> str:
    """The URL of the database at `path`, which `create(url)` sets up if it is not there.

    A migration that is killed, or that races with another, leaves a file that never opens again.
    So it runs under a lock and on another name.
    """
    if path.exists():
        return sqlite_url(path)
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if not path.exists():
            for leftover in path.parent.glob(f".{path.name}-{'[0-9a-f]' * 32}*"):
                leftover.unlink()
            draft = path.with_name(f".{path.name}-{uuid.uuid4().hex}")
            create(sqlite_url(draft))
            draft.replace(path)
    return sqlite_url(path)
