"""A study's flags as they come from Python or a TOML file, whose paths are relative to that file."""

import difflib
import os
import sys
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

import tomli_w

from faircf._util.checks import flag_of, names_in
from faircf._util.plugins import as_typed
from faircf.errors import InputError
from studies.core.files import FORMAT_VERSION
from studies.core.naming import slug
from studies.core.records import SETTINGS

# Where a study ran is no part of it, and these addresses may hold passwords.
_NOT_WRITTEN = ("out", "tracking_uri", "storage", "scheduler")
_LISTS = ("method", "objectives", "attribute", "also_audit", "cutoffs", "metric", "attacker", "timeout")


def flat(*groups: Any) -> dict[str, Any]:
    """The fields of these dataclasses. Unlike `asdict` it copies nothing, and a field may be a DataFrame."""
    return {f.name: getattr(group, f.name) for group in groups for f in fields(group)}


def grouped(flags: Mapping[str, Any], *kinds: type) -> list[Any]:
    """One of each dataclass, from the flags that are its fields."""
    known = {f.name for kind in kinds for f in fields(kind)}
    if unknown := [name for name in flags if name not in known]:
        raise InputError(f"There is no argument {unknown[0]}.{_guess(unknown[0], known)}")
    return [kind(**{f.name: flags[f.name] for f in fields(kind) if f.name in flags}) for kind in kinds]


def refuse_beside_lists(flags: Mapping[str, Any], *kinds: type, but: Collection[str] = ()) -> None:
    """Refuse any flag that was set and is a field of these dataclasses, which lists have no use for."""
    for field in (field for kind in kinds for field in fields(kind) if field.name not in but):
        given = flags.get(field.name, field.default)
        if type(given) is not type(field.default) or given != field.default:
            raise InputError(f"{flag_of(field.name)} is for a model with vectors, and not for --lists.")


@dataclass(frozen=True)
class Flags:
    """The flags of one command, and how to read and write them."""

    command: str
    groups: Mapping[type, str]  # the dataclasses whose fields are the flags, with their headings in --help
    ranges: Collection[str]  # those that take LOW:HIGH
    paths: Collection[str]
    paths_or_names: Collection[str] = ()  # a path only where there is such a file
    sources: Collection[str] = ()  # those that say where the data is; without any, --name gives a study's own
    several: Collection[str] = ()  # those that take a list, and run a study for each value
    usual: Collection[str] = ()  # the few that most people need, which come first in --help

    def parse(self, flags: Mapping[str, Any], file: str | os.PathLike[str] | None = None) -> list[Any]:
        """An instance of each group's dataclass. If the flags stand for several studies, the first's."""
        return grouped(combinations(self.given(flags, file), self.several)[0], *self.groups)

    def given(self, flags: Mapping[str, Any], file: str | os.PathLike[str] | None = None) -> dict[str, Any]:
        """The file's values and the flags, which override them, as if typed on the command line."""
        return (self.read(Path(file)) if file else {}) | self._as_typed(flags)

    def read(self, file: Path) -> dict[str, Any]:
        try:
            stored = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the settings in {file}: {error}.") from None
        if "format_version" in stored and stored.get("log_embeddings") is True:
            # A study wrote this file, perhaps when true was the default. Real ids have to be asked for anew.
            del stored["log_embeddings"]
        if (version := stored.pop("format_version", FORMAT_VERSION)) not in range(FORMAT_VERSION + 1):
            raise InputError(f"{file} has format version {version}. Upgrade faircf to read it.")
        values = {name.replace("-", "_"): value for name, value in stored.items()}
        known, folder = [f.name for group in self.groups for f in fields(group)], file.resolve().parent
        for name, value in values.items():
            if name not in known:
                raise InputError(f"{file} has an unknown setting {name!r}.{_guess(name, known)}")
            if name in (*self.paths, "out") or (
                name in self.paths_or_names and (folder / str(value)).exists()
            ):
                values[name] = os.path.normpath(folder / Path(str(value)).expanduser())
        sys.path.append(str(folder))  # a method or base of the user's own may stand beside the file
        return self._as_typed(values)

    def toml(self, values: Mapping[str, Any], folder: Path, out: Path) -> bytes:
        """The file for a study's `folder`. Paths within `out` are relative, so that they survive a move."""
        written: dict[str, Any] = {"format_version": FORMAT_VERSION}
        for name, value in values.items():
            # A DataFrame is in no file, so whoever repeats the study gives it again.
            in_memory = name in self.paths and not isinstance(value, str | os.PathLike)
            if in_memory or name in _NOT_WRITTEN or value in (None, ()):
                continue
            if name in self.paths or (name in self.paths_or_names and Path(str(value)).expanduser().exists()):
                path = Path(str(value)).expanduser().resolve()
                value = Path(os.path.relpath(path, folder) if path.is_relative_to(out) else path).as_posix()
            written[name] = value
        head = f"# Repeat or resume this study: faircf {self.command} --settings {SETTINGS} --out FOLDER\n"
        return (head + tomli_w.dumps(written)).encode()

    def _as_typed(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Python and TOML may give a range as a pair, names as a list, and --set as a table."""
        flags = dict(values)
        for name, value in values.items():
            if name in (*self.ranges, *_LISTS, *self.several):
                flags[name] = _joined(value, ":" if name in self.ranges else ",")
            elif name == "set" and isinstance(value, Mapping):
                flags[name] = tuple(f"{key}={_joined(given, ':')}" for key, given in value.items())
            elif name == "enqueue":
                flags[name] = tuple(map(_setting, value if isinstance(value, list | tuple) else [value]))
            elif name in ("set", "constraint"):
                flags[name] = tuple(value) if isinstance(value, list | tuple) else (str(value),)
        return flags


def _setting(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={given}" for key, given in value.items())
    return str(value)


def _joined(value: Any, separator: str) -> str | None:
    if isinstance(value, list | tuple | range):
        return separator.join(map(as_typed, value))
    return None if value is None else as_typed(value)


def _guess(name: str, known: Collection[str]) -> str:
    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, 1))


_SEED = "seed"


def combinations(flags: Mapping[str, Any], several: Collection[str]) -> list[dict[str, Any]]:
    """The flags of each study. A --name is followed by the values that vary, as in NAME-pmf-seed-1."""
    lists = {flag: _values(flag, flags[flag]) for flag in several if flag in flags}
    each = [{**flags, **dict(zip(lists, values, strict=True))} for values in product(*lists.values())]
    if name := flags.get("name"):
        varied = [flag for flag, values in lists.items() if len(values) > 1]
        for one in each:
            parts = [f"seed-{one[flag]}" if flag == _SEED else slug(one[flag]) for flag in varied]
            one["name"] = "-".join([name, *parts])
    return each


def _values(flag: str, given: object) -> list[Any]:
    if not (values := names_in(None if given is None else str(given))):
        raise InputError(f"{flag_of(flag)} is empty.")
    if flag != _SEED:
        return values
    try:
        return list(dict.fromkeys(map(int, values)))
    except ValueError:
        raise InputError(f"--seed takes a whole number, or several as 0,1,2, not {given!r}.") from None
