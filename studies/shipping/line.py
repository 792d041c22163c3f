"""A study's line of versions: those that were registered, the current one, and who is forgotten.

It is kept in the study's folder, apart from where any alias points. The newest data lies beside it, in
files that the study's domain reads and writes.
"""

import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from pathlib import Path

from filelock import FileLock, Timeout

from faircf._util.files import remove_drafts, write_file
from faircf.errors import InputError
from studies.choosing.choice import CHOICE
from studies.core.files import read_json, to_json
from studies.core.text import command_line, listed

LINE = "line"
_STATE = "line.json"


@dataclass(frozen=True)
class Version:
    """A registered version, and the trial that it serves: one of the study's own, or of a refit."""

    model: str
    number: int
    study: str
    trial: int

    def __str__(self) -> str:
        return f"version {self.number} of {self.model}"


@dataclass
class Line:
    """Its methods change only the object. `save` writes it, and needs the lock."""

    study_folder: Path
    versions: list[Version] = field(default_factory=list)
    current: Version | None = None
    choice: str = ""  # the study's recorded choice when `current` was set
    aliases: list[str] = field(default_factory=lambda: ["champion"])  # and those that a refit has had
    data: str = ""  # the name of the newest data; empty while that is the study's own
    refits: dict[str, str] = field(default_factory=dict)  # those whose data it holds -> that data's name
    key: str = field(default_factory=lambda: secrets.token_hex(16))
    forgotten: set[str] = field(default_factory=set)  # keyed hashes, so that no id is kept
    purging: list[str] = field(default_factory=list)  # the folders that a purge has begun and not finished

    @classmethod
    def read(cls, study_folder: Path) -> "Line | None":
        path = study_folder / LINE / _STATE
        if not path.is_file():
            return None
        stored = read_json(path)
        try:
            stored["versions"] = [Version(**each) for each in stored["versions"]]
            stored["current"] = stored["current"] and Version(**stored["current"])
            stored["forgotten"] = set(stored["forgotten"])
            return cls(study_folder, **stored)
        except (KeyError, TypeError) as error:
            raise InputError(f"Cannot read {path}: {error}.") from None

    def save(self) -> None:
        stored = asdict(self) | {"forgotten": sorted(self.forgotten)}
        del stored["study_folder"]
        write_file(self.folder / _STATE, to_json(stored))

    @property
    def folder(self) -> Path:
        return self.study_folder / LINE

    @property
    def has_refits(self) -> bool:
        return any(version.study != self.study_folder.name for version in self.versions)

    @property
    def choice_has_changed(self) -> bool:
        """Whether another trial, or other bounds, were chosen since the current version was set."""
        return self.choice != self._recorded_choice()

    def has_newest_data(self, study: str) -> bool:
        return self.refits.get(study, "") == self.data

    def version_of(self, study: str, trial: int) -> Version | None:
        found = [each for each in self.versions if (each.study, each.trial) == (study, trial)]
        return self.current if self.current in found else next(reversed(found), None)

    def numbered(self, number: int, model: str | None = None) -> Version:
        """The version with this number. Where several models have one, that of `model`, or the current's."""
        model = model or (self.current.model if self.current else None)
        found = [each for each in self.versions if each.number == number]
        if not found:
            numbers = sorted({each.number for each in self.versions})
            has = f"It has {listed(numbers)}." if numbers else "None has been registered."
            raise InputError(f"{self.study_folder.name} has no version {number}. {has}")
        return next((each for each in found if each.model == model), found[-1])

    def make_current(self, version: Version) -> None:
        self.current, self.choice = version, self._recorded_choice()

    def note_registration(self, version: Version, alias: str, is_next: bool) -> None:
        """The next version becomes the current one. Any other does only under an alias that follows the line.

        So to try an older model under an alias of its own is not to go back.
        """
        if version not in self.versions:
            # An earlier registry may have given this number to another.
            kept = [v for v in self.versions if (v.model, v.number) != (version.model, version.number)]
            self.versions = [*kept, version]
        if is_next and alias not in self.aliases:
            self.aliases.append(alias)
        if alias in self.aliases:
            self.make_current(version)

    def sentences(self, study: str, version: Version | None) -> list[str]:
        """Which version a model of this study or refit is, and what it lacks."""
        said = []
        if version and version == self.current:
            said.append(f"This is {version}, the current one.")
        elif self.current:
            this = f"This is {version}" if version else "This model is not registered"
            said.append(f"{this}, and the current one is {self.current}.")
        update = command_line(self.study_folder.parents[1], "update", self.study_folder.name)
        if not self.has_newest_data(study):
            newer = [each for each in self.versions if self.has_newest_data(each.study)]
            where = f"which {newer[-1]} has" if newer else f"on which `{update}` trains"
            said.append(f"It lacks some of the newest data, {where}.")
        elif version == self.current and self.data and self.choice_has_changed:
            said.append(f"The choice has changed since it was made, and `{update}` trains the new one.")
        return said

    def forget(self, users: Iterable[str]) -> None:
        self.forgotten.update(map(self._hash, users))

    def is_forgotten(self, user: str) -> bool:
        return bool(self.forgotten) and self._hash(user) in self.forgotten

    def _hash(self, user: str) -> str:
        return blake2b(user.encode(), key=self.key.encode(), digest_size=16).hexdigest()

    def _recorded_choice(self) -> str:
        path = self.study_folder / CHOICE
        stored = read_json(path) if path.is_file() else {}
        return " ".join([str(stored.get("trial", "")), *stored.get("bounds", ())])


@contextmanager
def locked(study_folder: Path) -> Iterator[None]:
    """Wait for the line's lock, which the system releases however a process ends."""
    (study_folder / LINE).mkdir(exist_ok=True)
    lock = FileLock(study_folder / LINE / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another command on the versions of {study_folder.name}", file=sys.stderr)
        lock.acquire()
    try:
        remove_drafts(study_folder / LINE)
        yield
    finally:
        lock.release()
