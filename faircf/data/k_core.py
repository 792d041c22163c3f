"""The k-core: the most ratings in which every user and every item has at least k."""

from dataclasses import dataclass, replace

import numpy as np

from faircf._util.arrays import Ints
from faircf.data.pairs import Pairs
from faircf.data.types import Ratings
from faircf.errors import InputError


@dataclass(frozen=True, eq=False)
class Core:
    pairs: Pairs  # numbered among the users and items that stay
    users: Ints  # the rows that they had
    items: Ints
    record: dict[str, int]

    @property
    def note(self) -> str:
        if not self.record["ratings"]:
            return "--k-core {k} dropped nothing: every user and item has {k} ratings or more.".format(
                **self.record
            )
        said = "--k-core {k} dropped {users:,} user(s), {items:,} item(s) and their {ratings:,} rating(s)."
        later = sum(self.record[side] - self.record[f"{side}_at_first"] for side in ("users", "items"))
        if later:
            said += " Of those users and items, {later:,} fell below {k} only as others were dropped."
        return said.format(**self.record, later=later)


def k_core(pairs: Pairs, k: int, name: str) -> Core:
    """A pair counts once, however many rows it had."""
    ratings = pairs.ratings
    rows, rounds = _rows_in_core(ratings, k)
    if not len(rows):
        deepest = _deepest(ratings, k)
        raise InputError(
            f"--k-core {k} leaves nothing of {name}: dropping the users and items with fewer than {k} "
            f"ratings takes all others below {k} too. The largest that leaves any is --k-core {deepest}."
        )
    (users, user), (items, item) = (
        np.unique(ids[rows], return_inverse=True) for ids in (ratings.user, ratings.item)
    )
    by_user, by_item = np.bincount(ratings.user), np.bincount(ratings.item)
    record = {
        "k": k,
        "rounds": rounds,
        "users": len(by_user) - len(users),
        "items": len(by_item) - len(items),
        "ratings": len(ratings) - len(rows),
        "users_at_first": int((by_user < k).sum()),
        "items_at_first": int((by_item < k).sum()),
    }
    time = None if pairs.time is None else pairs.time[rows]
    part = None if pairs.part is None else pairs.part[rows]
    kept = Ratings(user.astype(np.int32), item.astype(np.int32), ratings.value[rows])
    return Core(replace(pairs, ratings=kept, time=time, part=part), users, items, record)


def _rows_in_core(ratings: Ratings, k: int) -> tuple[Ints, int]:
    """The rows that stay, and the number of rounds that dropped some."""
    rows, user, item, rounds = np.arange(len(ratings)), ratings.user, ratings.item, 0
    while not (stay := (np.bincount(user)[user] >= k) & (np.bincount(item)[item] >= k)).all():
        rows, user, item, rounds = rows[stay], user[stay], item[stay], rounds + 1
    return rows, rounds


def _deepest(ratings: Ratings, empty: int) -> int:
    """The largest k with a core, by bisection below one that has none."""
    full = 1
    while empty - full > 1:
        middle = (full + empty) // 2
        full, empty = (middle, empty) if len(_rows_in_core(ratings, middle)[0]) else (full, middle)
    return full
