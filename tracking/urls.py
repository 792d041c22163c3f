"""Addresses of stores, and keeping their passwords out of messages and files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from faircf.errors import InputError

_IN_USERINFO = re.compile(r"(://[^:/\s]*):\S*@")
_IN_QUERY = re.compile(r"\b(\w*(?:password|pwd|token|secret))=[^&;\s]*", re.IGNORECASE)


class StoreError(RuntimeError):
    """A database or server cannot be reached or written. The message holds no password."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


@contextmanager
def store_errors(store: str) -> Iterator[None]:
    """Turn whatever a store raises into a StoreError, whose text and traceback hold no password."""
    try:
        yield
    except (StoreError, InputError):
        raise
    except Exception as error:
        # Optuna wraps a database's error in one that gives no reason.
        cause = f" ({error.__cause__})" if error.__cause__ and str(error.__cause__) not in str(error) else ""
        raise StoreError(f"{store} failed: {error}{cause}") from None


def without_passwords(text: str) -> str:
    """The text with the password cut from each URL in it."""
    return _IN_QUERY.sub(r"\1=", _IN_USERINFO.sub(r"\1@", text))


def sqlite_url(path: Path) -> str:
    return "sqlite:///" + path.resolve().as_posix().replace("%", "%25").replace("?", "%3F")


def sqlite_path(url: str) -> Path | None:
    """The file that a SQLite URL names. None for any other address."""
    found = re.match(r"sqlite:///([^?]*)", url)
    return Path(unquote(found[1])).resolve() if found else None


def with_driver(url: str) -> str:
    """Name the PostgreSQL driver that the `cluster` extra installs; SQLAlchemy's default varies."""
    return re.sub(r"^postgres(ql)?://", "postgresql+psycopg2://", url)
