"""Signs that two tables number the same users or items differently, so that a join would pair strangers."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from faircf._util.arrays import Ints, Texts
from faircf.data.types import Attribute, Split
from faircf.errors import InputError

Mismatch = Literal["look shifted", "look like row numbers", "barely overlap"]

_SAMPLE = 4000  # users
_FEWEST = 50  # users, below which their ratings could not tell
_SHUFFLES = 20
_CLEAR = 8  # standard deviations above chance
_MOST_GROUPS = 8


def as_numbers(ids: Texts | pd.Index) -> Ints | None:
    """The ids as integers, or None unless they are all written as plain whole numbers."""
    ids = pd.Index(ids, dtype=str)
    is_plain = len(ids) and ids.str.fullmatch(r"0|[1-9][0-9]{0,17}").all()
    return ids.astype("int64[pyarrow]").to_numpy(np.int64) if is_plain else None


def are_row_numbers(numbers: Ints) -> bool:
    return numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1


def count_shared(first: Texts | pd.Index, second: Texts | pd.Index) -> int:
    return int((pd.Index(first, dtype=str).get_indexer(pd.Index(second, dtype=str)) >= 0).sum())


def find_mismatch(wanted: Texts | pd.Index, given: Texts | pd.Index) -> Mismatch | None:
    """Say what is wrong with the `given` ids. Nothing is, if one set of ids is part of the other."""
    shared, fewer = count_shared(wanted, given), min(len(wanted), len(given))
    if shared == fewer:
        return None
    ours, theirs = as_numbers(wanted), as_numbers(given)
    if ours is not None and theirs is not None:
        fits_after_one = any(np.isin(theirs + shift, ours).sum() == fewer for shift in (1, -1))
        if fits_after_one or (len(ours) == len(theirs) and np.ptp(np.sort(ours) - np.sort(theirs)) == 0):
            return "look shifted"
        # One row more is a table whose row 0 is padding.
        if are_row_numbers(theirs) and len(theirs) - len(ours) in (0, 1 - theirs.min()):
            return "look like row numbers"
    return "barely overlap" if shared < fewer / 2 else None


def check_joinable(
    kind: str,
    first: tuple[str, Collection[str]],
    second: tuple[str, Collection[str]],
    *,
    may_differ: bool = False,
) -> None:
    """Refuse two tables, each a name and its distinct ids, whose ids do not mean the same users or items.

    With `may_differ`, each table is expected to have many ids that the other lacks, as a later week does.
    """
    ours, theirs = (pd.Index(ids, dtype=str).drop("", errors="ignore") for _, ids in (first, second))
    mismatch = find_mismatch(ours, theirs)
    if mismatch in (None, "barely overlap"):
        mismatch = find_mismatch(theirs, ours)
    if mismatch is None:
        return
    shared = count_shared(ours, theirs)
    # Newcomers add ids at the far end, so there a shift is believed only if one table alone starts at 0.
    if may_differ and (mismatch != "look shifted" or not shared or ("0" in ours) == ("0" in theirs)):
        return
    fewer, more = sorted((ours, theirs), key=len)
    # A sample that ends in the newest user also fits after a shift, if the other table has no gaps.
    # So may a few newcomers who fill its gaps.
    is_sample = len(fewer) < 0.9 * len(more) and (may_differ or shared == len(fewer) - 1)
    if mismatch == "look shifted" and is_sample and ("0" not in fewer or "0" in more):
        return
    advice = "Number them alike in both."
    if not may_differ:
        advice += f" If the ids are right, remove the rows of {second[0]} whose id {first[0]} lacks."
    raise InputError(
        f"The {kind} ids {mismatch}: {first[0]} has {described(ours)}, {second[0]} has "
        f"{described(theirs)}, and {shared:,} are in both. Joining them would pair the wrong {kind}s. "
        f"{advice}"
    )


def described(ids: Texts | pd.Index) -> str:
    if (numbers := as_numbers(ids)) is None:
        return f"{len(ids):,} such as {str(ids[0])[:40]!r}"
    return f"{len(ids):,} from {numbers.min()} to {numbers.max()}"


def check_labels_fit_ratings(split: Split) -> None:
    """Refuse labels that fit the ratings of the user with the next id far better than their own user's.

    This finds a shift that the ids do not show, as when the user table covers only some of the users.
    """
    histories = split.train.matrix(split.n_users, split.n_items)
    if shift := shift_in_labels(histories, split.user_ids, split.user_ids, split.protected):
        raise InputError(
            f"The user ids look shifted: a user's ratings tell the {shift[0]} of the id {shift[1]} "
            "by one far better than their own. Number the users alike in the ratings and the user "
            "table, both from 0 or both from 1."
        )


def shift_in_labels(
    items: sparse.csr_array, user_ids: Texts, labelled_ids: Texts, attributes: Sequence[Attribute]
) -> tuple[str, str] | None:
    """An attribute that users' items tell far better of the id "higher" or "lower" by one, with that word.

    `items` has a row for each of `user_ids`, and the attributes have a code for each of `labelled_ids`.
    """
    numbers, labelled = as_numbers(user_ids), as_numbers(labelled_ids)
    if numbers is None or labelled is None or len(numbers) < _FEWEST:
        return None
    rng = np.random.default_rng(0)
    users = np.sort(rng.permutation(len(numbers))[:_SAMPLE])
    history = items[users].astype(np.float32)
    counts = np.diff(history.indptr)
    history.data = np.repeat(np.maximum(counts, 1) ** -0.5, counts).astype(np.float32)

    def separation(codes: Ints) -> float:
        """How far the groups' mean histories lie apart."""
        members = codes[codes >= 0, None] == np.arange(min(codes.max() + 1, _MOST_GROUPS))
        if len(members) < _FEWEST or not members.var(axis=0).any():
            return 0.0
        centred = np.zeros((len(codes), members.shape[1]), np.float32)
        centred[codes >= 0] = members - members.mean(axis=0)
        return float(np.square(history.T @ centred).sum() / np.square(centred).sum())

    def codes_of(attribute: Attribute, shift: int) -> Ints:
        rows = pd.Index(labelled).get_indexer(numbers[users] + shift)
        return np.where(rows >= 0, attribute.codes[rows], -1)

    for attribute in attributes:
        as_joined = separation(codes_of(attribute, 0))
        for word, shift in (("higher", 1), ("lower", -1)):
            codes = codes_of(attribute, shift)
            if (shifted := separation(codes)) <= as_joined:
                continue
            chance = np.array([separation(_shuffled_labels(codes, rng)) for _ in range(_SHUFFLES)])
            if shifted - chance.mean() > max(_CLEAR * chance.std(), 3 * (as_joined - chance.mean()), 0):
                return attribute.name, word
    return None


def _shuffled_labels(codes: Ints, rng: np.random.Generator) -> Ints:
    shuffled = codes.copy()
    shuffled[codes >= 0] = rng.permutation(codes[codes >= 0])
    return shuffled
