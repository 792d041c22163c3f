"""Setting up the databases of MLflow and Optuna safely.

A SQLite file is created whole or not at all. The two libraries are kept in separate databases, because
each stores the version of its schema in a table named `alembic_version`.
"""

import uuid
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from importlib.resources import files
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


def check_mlflow_schema(url: str, is_own: bool) -> None:
    """Refuse a database of a newer MLflow, and one of an older that is not this folder's own.

    MLflow would migrate the older one on opening it, and so lock out everyone who has not upgraded.
    """
    import sqlalchemy
    from alembic.migration import MigrationContext

    with sqlalchemy.create_engine(with_driver(url), poolclass=sqlalchemy.NullPool).connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
        is_set_up = _A_TABLE_OF["MLflow"] in sqlalchemy.inspect(connection).get_table_names()
    latest, *earlier = _mlflow_revisions()
    if not is_set_up or revision == latest:
        return
    shown, installed = without_passwords(url), version("mlflow")
    if revision is not None and revision not in earlier:
        raise InputError(
            f"{shown} was written by a newer MLflow than the installed {installed}, and was left as it is. "
            f"Install that version, or the newest: pip install --upgrade 'mlflow>{installed}'."
        )
    if not is_own:
        raise InputError(
            f"{shown} was written by an older MLflow than the installed {installed}, and was left as it is. "
            "Install the version that its other users have: pip install mlflow==VERSION. Or, once they all "
            f"have {installed}, back it up and run `mlflow db upgrade` on it."
        )


@cache
def _mlflow_revisions() -> list[str]:
    """The versions of the schema that the installed MLflow knows, the latest first."""
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(str(files("mlflow.store.db_migrations")))
    return [script.revision for script in scripts.walk_revisions()]


def _database(url: str) -> Path | str:
    return sqlite_path(url) or without_passwords(with_driver(url))
