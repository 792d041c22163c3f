"""Which MLflow store a folder uses, and opening it."""

import logging
import os
import sqlite3
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from faircf.errors import InputError
from tracking.artifacts import artifact_folder, relocate
from tracking.databases import check_free_for, check_mlflow_schema, ensure_database
from tracking.urls import sqlite_path, sqlite_url, store_errors, with_driver, without_passwords

if TYPE_CHECKING:
    from mlflow import MlflowClient

DATABASE = "mlflow.db"
_SERVERS = ("http", "https")
_DATABASES = ("sqlite", "postgres", "postgresql", "mysql", "mssql")
_LONGEST_ARTIFACT_URI = 200  # the width of MLflow's column, which only SQLite ignores
_AN_ID = "0" * 32  # as long as a study's or a run's


@dataclass(frozen=True)
class Store:
    """`mlflow.db` in `out`, or the server or database that `shared_uri` names."""

    out: Path
    shared_uri: str | None = field(default=None, repr=False)

    @classmethod
    def at(cls, out: str | os.PathLike[str], tracking_uri: str | None = None) -> "Store":
        """The store that `--out`, `--tracking-uri` and MLFLOW_TRACKING_URI select."""
        folder = Path(out).resolve()
        uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or None
        return cls(folder, _shared(uri, folder, "The tracking URI") if uri else None)

    @property
    def registry(self) -> "Store":
        """Where models are registered: here, unless MLFLOW_REGISTRY_URI names another store."""
        uri = os.environ.get("MLFLOW_REGISTRY_URI")
        return Store(self.out, _shared(uri, self.out, "MLFLOW_REGISTRY_URI")) if uri else self

    @property
    def uri(self) -> str:
        """What MLflow connects to. It may hold a password: show `str(store)` instead."""
        return with_driver(self.shared_uri) if self.shared_uri else sqlite_url(self.out / DATABASE)

    @property
    def is_server(self) -> bool:
        return _scheme(self.uri) in _SERVERS

    @property
    def is_outside(self) -> bool:
        """Whether it is a server or a database outside `out`, which others may be able to read."""
        database = sqlite_path(self.uri)
        return not (database and database.is_relative_to(self.out))

    def __str__(self) -> str:
        return without_passwords(self.shared_uri or self.uri)

    def artifact_location(self, study_id: str) -> str | None:
        """Where a new experiment keeps its files. A server decides that for itself."""
        return None if self.is_server else artifact_folder(self.out, study_id).as_uri()

    def check_room_for_a_study(self) -> None:
        """Refuse a folder whose artifacts' addresses would not fit into the database."""
        if self.is_server or _scheme(self.uri) == "sqlite":
            return
        excess = len(f"{self.artifact_location(_AN_ID)}/{_AN_ID}/artifacts") - _LONGEST_ARTIFACT_URI
        if excess > 0:
            raise InputError(
                f"MLflow at {self} cannot hold the addresses of files in {self.out.as_uri()}, which is "
                f"{excess} characters too long. Give a shorter --out, or log to an MLflow server."
            )

    def prepare(self) -> None:
        """Create a SQLite store if it is missing, and mend its paths if the folder has moved.

        A shared database that MLflow would migrate is refused.
        """
        if not self.shared_uri:
            ensure_database(self.out / DATABASE, _create)
            relocate(self.out / DATABASE)
        elif not self.is_server:
            _import_mlflow()
            with self.errors():
                if database := sqlite_path(self.uri):
                    ensure_database(database, _create)
                # This also fails at once on a database that is down, which MLflow would try for 100 seconds.
                check_free_for("MLflow", self.uri)
                check_mlflow_schema(self.uri, is_own=False)

    def client(self) -> "MlflowClient":
        """A client for this store's runs and registered models."""
        _import_mlflow()
        from mlflow import MlflowClient

        with self.errors():
            self.prepare()
            if not self.shared_uri:
                check_mlflow_schema(self.uri, is_own=True)
            return MlflowClient(self.uri, self.uri)

    def errors(self) -> AbstractContextManager[None]:
        return store_errors(f"MLflow at {self}")


def mend_after_move(out: Path, study_id: str | None = None) -> None:
    """Correct MLflow's paths if the folder has moved, so that a bare `mlflow ui` works from then on."""
    if (out / DATABASE).is_file():
        with suppress(sqlite3.Error):  # a folder that is only for reading can still be read
            relocate(out / DATABASE, study_id)


def _shared(uri: str, folder: Path, what: str) -> str | None:
    """The address in a form that holds in any working directory. None if it is the folder's own database."""
    if _scheme(uri).startswith("databricks"):
        raise InputError(f"{what} is Databricks, which refuses faircf's experiment and model names.")
    if _scheme(uri) not in _SERVERS + _DATABASES:
        raise InputError(
            f"{what} {without_passwords(uri)} is neither an MLflow server "
            "(http://HOST:PORT) nor a database (sqlite:///FILE, postgresql://HOST/NAME)."
        )
    if database := sqlite_path(uri):
        _, mark, options = uri.partition("?")
        return None if database == folder / DATABASE else sqlite_url(database) + mark + options
    return uri


def _scheme(uri: str) -> str:
    return uri.partition(":")[0].partition("+")[0]


def _import_mlflow() -> None:
    # MLflow's own seven retries would hold up the search for minutes; the study retries by itself.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # A pooled connection outlives its file, and a notebook may delete or move the folder between studies.
    os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
    # It would print each run's link, password and all, on stdout.
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    import mlflow  # noqa: F401

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.WARNING)


def _create(url: str) -> None:
    """MLflow sets up its tables when it first opens an empty database."""
    _import_mlflow()
    from mlflow import MlflowClient

    MlflowClient(url, url).search_experiments(max_results=1)
