"""MLflow and Optuna cannot share a database: each keeps its schema's version in `alembic_version`."""

from pathlib import Path

from faircf.errors import InputError
from tracking.urls import sqlite_path, with_driver, without_passwords

_A_TABLE_OF = {"MLflow": "latest_metrics", "Optuna": "trial_params"}
_ADVICE = "MLflow and Optuna cannot share a database. Give --storage and --tracking-uri one each."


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
