"""A study's settings as TOML. The keys are the flags' names, and paths are relative to the file."""

import difflib
import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from faircf.errors import InputError
from studies.core.files import FORMAT_VERSION

SETTINGS = "settings.toml"
# Where a study ran is no part of it, and these addresses may hold passwords.
NOT_WRITTEN = ("out", "tracking_uri", "storage", "scheduler")


def read_settings(path: Path, known: Collection[str], paths: Collection[str]) -> dict[str, Any]:
    """The file's settings, of which those named in `paths` are files or folders."""
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}.") from None
    if (version := stored.pop("format_version", FORMAT_VERSION)) not in range(FORMAT_VERSION + 1):
        raise InputError(f"{path} has format version {version}. Upgrade faircf to read it.")
    values = {name.replace("-", "_"): value for name, value in stored.items()}
    for name, value in values.items():
        if name not in known:
            near = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, 1))
            raise InputError(f"{path} has an unknown setting {name!r}.{near}")
        if name in paths:
            values[name] = os.path.normpath(path.resolve().parent / Path(str(value)).expanduser())
    return values


def settings_toml(values: Mapping[str, Any], folder: Path, out: Path, command: str = "pareto") -> bytes:
    """The file for a study's `folder`. Paths within `out` are relative, so that they survive a move."""

    def written(value: Any) -> Any:
        if not isinstance(value, Path):
            return value
        path = value.resolve()
        return Path(os.path.relpath(path, folder) if path.is_relative_to(out) else path).as_posix()

    given = {name: written(value) for name, value in values.items() if value not in (None, ())}
    head = f"# Repeat or resume this study: faircf {command} --settings {SETTINGS} --out FOLDER\n"
    return (head + tomli_w.dumps({"format_version": FORMAT_VERSION, **given})).encode()
