"""The data of a line of versions: every rating and label so far, without the users who are forgotten."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from faircf._util.arrays import Bools, Texts
from faircf._util.files import replacing
from faircf.data import DataOptions, Split, all_ratings, fingerprint, load_split, save_split
from faircf.data.own_data.id_list import Ids, read_user_ids
from faircf.data.refit import with_new_labels
from faircf.data.revisions import grew_from, is_same, with_changes, with_ratings_of, without_users
from faircf.errors import InputError
from studies.core.study import Study
from studies.shipping.line import Line

_DATA = "data-"
_OF_ONE_WEEK = ("new_ratings", "new_labels", "withdrawn_labels")  # in a split's record


class Week(NamedTuple):
    """The data of the next version."""

    data: Split
    line: Line
    notes: list[str]


def newest(line: Line) -> Split:
    return all_ratings(load_split(line.folder / (_DATA + line.data) if line.data else line.study_folder))


def next_week(
    line: Line, study: Study, new: DataOptions, forget: Ids | None = None, from_version: int | None = None
) -> Week:
    """Add new ratings and labels to the line's newest data. Nothing is written."""
    split, notes = newest(line), []
    if from_version is not None:
        folder = line.study_folder.with_name(
            line.numbered(from_version).study if from_version else study.name
        )
        before = len(split.train)
        split = with_ratings_of(split, without_forgotten(line, load_split(folder)))
        notes.append(f"The data went back from {before:,} ratings to {len(split.train):,}.")
    # What the record says of earlier weeks gives way to this one's.
    record = {name: value for name, value in split.record.items() if name not in _OF_ONE_WEEK}
    split = replace(split, record=record | {"notes": study.manifest.data.get("notes", [])})
    split = all_ratings(split, new.ratings, new)
    if new.users is not None:
        split = with_new_labels(split, new, study.manifest.settings["hide_labels"])
    split, said = forgetting(line, split, forget, new)
    notes += [
        *said,
        f"With all weeks so far, the data has {len(split.train):,} ratings by {split.n_users:,} users.",
    ]
    return Week(split, line, notes)


def forgetting(line: Line, split: Split, users: Ids | None, reading: DataOptions) -> tuple[Split, list[str]]:
    """Add these users to the line's forgotten ones. Return the split without any of them, and notes."""
    notes: list[str] = []
    if returned := int(forgotten_among(line, split.user_ids).sum()):
        notes.append(f"The new data has {returned:,} user(s) who were forgotten earlier, and they stay out.")
    if users is not None:
        known = set(split.user_ids.tolist())
        for name in [
            line.study_folder.name,
            *line.refits,
        ]:  # which may have users who have since been dropped
            known.update(_users_of(line.study_folder.with_name(name)))
        ids, said = read_user_ids(users, reading, lambda user: user in known or line.is_forgotten(user))
        line.forget(ids)
        notes += [*said, f"Users who are forgotten from now on: {len(ids):,}."]
    rest = without_forgotten(line, split)
    if not len(rest.train):
        raise InputError("That would forget every user. To be rid of them all, delete the study.")
    return rest, notes


def forgotten_among(line: Line, user_ids: Texts) -> Bools:
    return np.fromiter(map(line.is_forgotten, user_ids.tolist()), bool, len(user_ids))


def without_forgotten(line: Line, split: Split) -> Split:
    gone = forgotten_among(line, split.user_ids)
    return without_users(split, gone) if gone.any() else split


def holds_forgotten(line: Line, folder: Path) -> bool:
    """Whether a study's folder has such a user. Its models and its runs then have them too."""
    return folder.name in line.purging or (
        bool(line.forgotten) and any(map(line.is_forgotten, _users_of(folder)))
    )


def _users_of(folder: Path) -> list[str]:
    path = folder / "users.parquet"
    return pq.read_table(path, columns=["user"])["user"].to_pylist() if path.is_file() else []


def name_of(line: Line, split: Split) -> str:
    """What the line calls this data. The study's own has the empty name, until the line has had other."""
    name = fingerprint(split)
    return "" if not line.data and name == fingerprint(newest(line)) else name


def keep(line: Line, split: Split, refit: str | None = None) -> None:
    """Make this the newest data, and save the line. A kill leaves either the old data or the new."""
    line.data = name_of(line, split)
    folder = line.folder / (_DATA + line.data)
    if line.data and not folder.exists():
        with replacing(folder) as draft:
            save_split(split, draft)
    if refit:
        line.refits[refit] = line.data
    line.save()
    for older in line.folder.glob(f"{_DATA}*"):
        if older != folder:
            shutil.rmtree(older)


def take_up(line: Line, refits: Sequence[Study]) -> None:
    """Gather the weeks of the refits that 0.2.0 left, oldest first, and save the line.

    Each began with the data of whatever was served then, which it does not name. That was the latest version
    whose pairs it all has, or else the study.
    """
    data = own = newest(line)
    for refit in refits:
        after = load_split(refit.folder)
        served = [version.study for version in reversed(line.versions) if version.study in line.refits]
        starts = (load_split(refit.folder.with_name(name)) for name in served)
        data = with_changes(data, next((each for each in starts if grew_from(after, each)), own), after)
        line.refits[refit.name] = name_of(line, after)
    if refits and is_same(data, after):
        data = after  # in its own order of rows, by which the line knows that this refit lacks nothing
    keep(line, data)
