"""Setting up MLflow's tables in a new SQLite file. Migrating takes seconds, so a user does it once."""

import gzip
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from faircf._util.files import cached, write_file


def set_up(database: Path, version: str, open_in_mlflow: Callable[[], object]) -> None:
    """Opening migrates a database that is empty, and checks one that is not. `version` is MLflow's."""
    file = _cache_file(version)
    # gzip's checksum tells a file that is damaged, or that two processes wrote at once.
    script = file and cached(file, lambda path: gzip.decompress(path.read_bytes()).decode())
    if script:
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(script)
    open_in_mlflow()
    if file and not script:
        with suppress(OSError):  # the home may be only for reading
            write_file(file, gzip.compress(_script_of(database).encode()))


def _cache_file(version: str) -> Path | None:
    if "dev" in version:  # its tables change while its version does not
        return None
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    except RuntimeError:  # the user has no home
        return None
    return folder / "faircf" / f"mlflow-{version}-sqlite-{sqlite3.sqlite_version}.sql.gz"


def _script_of(database: Path) -> str:
    """Without the experiment Default, which holds the working folder. MLflow adds it where it is missing."""
    with closing(sqlite3.connect(database)) as connection:
        statements = list(connection.iterdump())
    return "\n".join(each for each in statements if not each.startswith('INSERT INTO "experiments"'))
