"""A place for numba's and Matplotlib's caches where home cannot be written, as in many containers."""

import atexit
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_VARIABLES = ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")


def ensure_writable_caches() -> None:
    """Set the cache folders that the user has not. Without them numba fails and Matplotlib warns."""
    if all(name in os.environ for name in _VARIABLES) or _home_is_writable():
        return
    with suppress(OSError):  # with no temporary folder either, the libraries say what to set
        folder = _private_folder()
        for name in _VARIABLES:
            os.environ.setdefault(name, str(folder))
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()


def _home_is_writable() -> bool:
    folders = {"XDG_CACHE_HOME": "~/.cache", "XDG_CONFIG_HOME": "~/.config"}
    return all(_can_be_made(os.environ.get(name) or usual) for name, usual in folders.items())


def _can_be_made(folder: str) -> bool:
    try:
        path = Path(folder).expanduser()
        existing = next(each for each in (path, *path.parents) if each.exists())
    except (OSError, RuntimeError):  # it may not be entered, or the user has no home
        return False
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


def _private_folder() -> Path:
    """numba runs what it finds in its cache, so a folder is used again only if it is this user's alone."""
    folder = Path(tempfile.gettempdir(), f"faircf-cache-{os.geteuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077:
        return folder
    fresh = Path(tempfile.mkdtemp(prefix="faircf-cache-"))
    atexit.register(shutil.rmtree, fresh, ignore_errors=True)
    return fresh
