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
from tracking.sqlite import ensure_database
from tracking.urls import sqlite_url, store_errors, with_driver, without_passwords

if TYPE_CHECKING:
    from mlflow import MlflowClient

DATABASE = "mlflow.db"
_SERVERS = ("http", "https", "databricks")
_DATABASES = ("sqlite", "postgres", "postgresql", "mysql", "mssql")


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
        if uri and _scheme(uri) not in _SERVERS + _DATABASES:
            raise InputError(
                f"The tracking URI {without_passwords(uri)} is neither an MLflow server "
                "(http://HOST:PORT) nor a database (sqlite:///FILE, postgresql://HOST/NAME)."
            )
        if uri and uri.startswith("sqlite:///"):
            database = Path(uri.removeprefix("sqlite:///")).resolve()
            uri = None if database == folder / DATABASE else f"sqlite:///{database.as_posix()}"
        return cls(folder, uri)

    @property
    def uri(self) -> str:
        """What MLflow connects to. It may hold a password: show `str(store)` instead."""
        return with_driver(self.shared_uri) if self.shared_uri else sqlite_url(self.out / DATABASE)

    @property
    def is_server(self) -> bool:
        return _scheme(self.uri) in _SERVERS

    def __str__(self) -> str:
        return without_passwords(self.shared_uri or self.uri)

    def artifact_location(self, study_id: str) -> str | None:
        """Where a new experiment keeps its files. A server decides that for itself."""
        return None if self.is_server else artifact_folder(self.out, study_id).as_uri()

    def prepare(self) -> None:
        """Create a SQLite store if it is missing, and mend its paths if the folder has moved."""
        if not self.shared_uri:
            ensure_database(self.out / DATABASE, _create)
            relocate(self.out / DATABASE)
        elif self.uri.startswith("sqlite:///"):
            ensure_database(Path(self.uri.removeprefix("sqlite:///")), _create)

    def client(self) -> "MlflowClient":
        """A client for runs and for the model registry."""
        _import_mlflow()
        import sqlalchemy
        from mlflow import MlflowClient

        with self.errors():
            self.prepare()
            if self.shared_uri and not self.is_server:
                # MLflow would try a database that is down for 100 seconds.
                sqlalchemy.create_engine(self.uri, poolclass=sqlalchemy.NullPool).connect().close()
            return MlflowClient(self.uri, self.uri)

    def errors(self) -> AbstractContextManager[None]:
        return store_errors(f"MLflow at {self}")


def mend_after_move(out: Path, study_id: str | None = None) -> None:
    """Any command that opens a moved folder mends it, so that a bare `mlflow ui` works from then on."""
    if (out / DATABASE).is_file():
        with suppress(sqlite3.Error):  # a folder that is only for reading can still be read
            relocate(out / DATABASE, study_id)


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
    _import_mlflow()
    from mlflow import MlflowClient

    MlflowClient(url, url).search_experiments(max_results=1)  # the first query sets up the tables
