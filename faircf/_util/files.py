"""Writing files that are whole or absent, however the process ends."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

DRAFT = ".draft-"  # starts the name of whatever is of no use once its process has ended
T = TypeVar("T")


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a free path beside `path`, which is cleared afterwards, or after a kill by the next writer."""
    draft = path.with_name(DRAFT + path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove(draft)
    try:
        yield draft
    finally:
        _remove(draft)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, as a file or a folder of files. It becomes `path` if the block succeeds."""
    with drafting(path) as draft:
        yield draft
        for file in draft.iterdir() if draft.is_dir() else [draft]:
            with file.open("r+b") as opened:
                os.fsync(opened.fileno())
        draft.replace(path)


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed process left. The caller holds the folder's lock."""
    for draft in [*folder.glob(f"{DRAFT}*"), *folder.glob(f"*/{DRAFT}*")]:
        _remove(draft)


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_folder(path: Path, files: Mapping[str, bytes]) -> None:
    with replacing(path) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)


def cached(path: Path, load: Callable[[Path], T]) -> T | None:
    """What a cache file holds, or None if it is absent or damaged, so that the caller makes it again."""
    try:
        return load(path)
    except Exception:  # zipfile, zlib, NumPy and json each have errors of their own for a damaged file
        return None


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
