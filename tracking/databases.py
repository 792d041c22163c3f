"""Setting up the databases of MLflow and Optuna safely.

A SQLite file is created whole or not at all. The two libraries are kept in separate databases, because
each stores the version of its schema in a table named `alembic_version`.
"""

import uuid
from collections.abc import Callable
from pathlib import Path

from faircf.errors import InputError
from tracking.urls import sqlite_path, sqlite_url, with_driver, without_passwords

_A_TABLE_OF = {"MLflow": "latest_metrics", "Optuna": "trial_params"}
_ADVICE = "MLflow and Optuna cannot share a database. Give --storage and --tracking-uri one each."


def ensure_database(path: Path, create: Callable[[str], object]) -> str:
    """The URL of the database at `path`, which `create(url)` sets up if it is not there.

    A migration that is killed, or that races with another, leaves a file that never opens again.
    So it runs under a lock, on a draft that is renamed when it is complete.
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


def check_apart(first: str, second: str) -> None:
    """Refuse two addresses of one database, before either library has set it up."""
    if _database(first) == _database(second):
        raise InputError(f"{without_passwords(first)} is named for both stores. {_ADVICE}")


def check_free_for(library: str, url: str) -> None:
    """Refuse a database that the other library has set up, before this one adds its tables."""
    import sqlalchemy

    with sqlalchemy.create_engine(with_driver(url), poolclass=sqlalchemy.NullPool).connect() as connection:
        tables = sqlalchemy.inspect(connection).get_table_names()
    owners = [owner for owner, table in _A_TABLE_OF.items() if table in tables]
    if owners and library not in owners:
        raise InputError(f"{without_passwords(url)} is {owners[0]}'s. {_ADVICE}")


def _database(url: str) -> Path | str:
    return sqlite_path(url) or without_passwords(with_driver(url))
