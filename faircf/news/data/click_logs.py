"""From a log of clicks to impressions. Where nothing says what was shown, negatives are drawn."""

from dataclasses import dataclass, replace

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints, Texts
from faircf._util.ragged import Ragged
from faircf.errors import InputError
from faircf.news.data.split import HISTORY, Behaviour, Impressions, check_parts, divided, parts_by_time

FEWEST_CLICKS = 5
NEGATIVES = 49
_TOGETHER = 8  # training clicks that share one history, and so one pass of the user encoder


@dataclass(frozen=True, eq=False)
class Log:
    """A row for each click, or for each item shown."""

    user_ids: Texts
    user: Ints
    item: Ints
    clicked: Bools
    time: Floats | None = None
    impression: Ints | None = None


def behaviour_of(log: Log, items: int, seed: int) -> Behaviour:
    if not log.clicked.any():
        raise InputError("No row of the clicks is a click.")
    if log.impression is not None:
        return _from_impressions(log, items)
    behaviour = _from_clicks(log, items, np.random.default_rng(seed))
    if unclicked := int((~log.clicked).sum()):
        note = (
            f"{unclicked:,} non-click(s) left out, as no column `impression` says what each was shown with."
        )
        return replace(behaviour, notes=(*behaviour.notes, note))
    return behaviour


def _from_impressions(log: Log, items: int) -> Behaviour:
    assert log.impression is not None
    if log.time is None:
        raise InputError(
            "Impressions are divided by time, so the clicks need a column for it: --time-column."
        )
    keys, group = np.unique(log.user.astype(np.int64) << 32 | log.impression, return_inverse=True)
    times = np.full(len(keys), np.inf)
    np.minimum.at(times, group, log.time)
    # An item that is listed twice in an impression counts once, and as clicked if either row is.
    order = np.lexsort((~log.clicked, log.item, group, times[group], log.user))
    order = order[np.append(True, (np.diff(group[order]) != 0) | (np.diff(log.item[order]) != 0))]
    group, user, item, clicked = group[order], log.user[order], log.item[order], log.clicked[order]
    start = np.flatnonzero(np.append(True, np.diff(group) != 0))
    moment = np.append(True, (np.diff(user) != 0) | (np.diff(times[group]) != 0))
    before = np.cumsum(clicked) - clicked
    stop = before[_run_starts(moment)][start]
    history = Ragged(item[clicked], before[np.searchsorted(user, user[start])], stop).last(HISTORY)
    impressions = Impressions(
        user[start], history, Ragged(item, start, np.append(start[1:], len(item))), clicked
    )
    times = times[group[start]]
    return divided(impressions, times, parts_by_time(times), log.user_ids, items)


def _from_clicks(log: Log, items: int, rng: np.random.Generator) -> Behaviour:
    timed = log.time is not None and np.ptp(log.time[log.clicked]) > 0
    user, item = log.user[log.clicked], log.item[log.clicked]
    times = log.time[log.clicked] if log.time is not None and timed else np.zeros(len(user))
    # Each pair once, at its first time, and in an order that the file's does not affect.
    order = np.lexsort((times, item, user))
    order = order[np.append(True, (np.diff(user[order]) != 0) | (np.diff(item[order]) != 0))]
    notes = [f"{again:,} repeated click(s) counted once."] if (again := len(user) - len(order)) else []
    if not timed:
        counts = np.bincount(user[order])
        order = order[counts[user[order]] >= FEWEST_CLICKS]
        if not len(order):
            raise InputError(f"Without times, a user needs {FEWEST_CLICKS} clicks, and none has that many.")
        if few := int(((counts > 0) & (counts < FEWEST_CLICKS)).sum()):
            notes.append(f"{few:,} user(s) with fewer than {FEWEST_CLICKS} clicks left out.")
    order = order[np.lexsort((rng.random(len(order)), times[order], user[order]))]
    present, user = np.unique(user[order], return_inverse=True)
    item, times = item[order].astype(np.int32), times[order]
    row, first = np.arange(len(user)), np.searchsorted(user, user)
    after = np.searchsorted(user, user, "right") - 1 - row
    part = parts_by_time(times) if timed else np.maximum(2 - after, 0)
    history = Ragged(item, first, row).last(HISTORY)

    # Groups grow with the history, 1, 2, 4 and then 8 clicks, so that few are predicted from little.
    place = row - first
    opens = (part == 0) & (place > 0) & ((place % _TOGETHER == 0) | np.isin(place, (1, 2, 4)))
    ends = first + np.bincount(user, part == 0).astype(np.int64)[user]
    stop = np.minimum(row + np.minimum(place, _TOGETHER), ends)
    train = Impressions(user, history, Ragged(item, row, stop), np.ones(len(item), bool))[opens]

    def held_out(rows: Ints) -> Impressions:
        rows = rows[np.argsort(times[rows], kind="stable")]
        drawn = _negatives(user[rows], user.astype(np.int64) * items + item, items, rng)
        rows, drawn = rows[(drawn >= 0).any(axis=1)], drawn[(drawn >= 0).any(axis=1)]
        table = np.column_stack([item[rows], drawn])
        shown = Ragged.of_lengths(table[table >= 0].astype(np.int32), (table >= 0).sum(axis=1))
        return Impressions(user[rows], history[rows], shown, shown.offsets() == 0)

    valid, test = (held_out(np.flatnonzero(part == each)) for each in (1, 2))
    check_parts(train, valid, test)
    notes.append(
        f"Nothing says what was shown, so a held-out click is ranked among up to {NEGATIVES} random items."
    )
    clicks = np.bincount(item[part == 0], minlength=items)
    split_by = "time" if timed else "one click a user for validation, and one for test"
    return Behaviour(log.user_ids[present], train, valid, test, clicks, split_by, tuple(notes))


def _negatives(users: Ints, pairs: Ints, items: int, rng: np.random.Generator) -> Ints:
    """(users, NEGATIVES) distinct items that the user never clicked, and -1 for a draw that was not one."""
    drawn = np.sort(rng.integers(items, size=(len(users), NEGATIVES)), axis=1)
    again = np.diff(drawn, axis=1, prepend=-1) == 0
    return np.where(again | np.isin(users.astype(np.int64)[:, None] * items + drawn, pairs), -1, drawn)


def _run_starts(opens: Bools) -> Ints:
    """For each row, the last row up to it that opens a run."""
    return np.maximum.accumulate(np.where(opens, np.arange(len(opens)), 0))
