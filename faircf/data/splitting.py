"""Choosing the held-out ratings and the hidden labels.

Each choice is a hash of ids, so it depends neither on the order of rows nor on NumPy's version.
"""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from faircf._util.arrays import Bools, Floats, Ints, Texts

PARTS = ("train", "valid", "test")
_ENDS = (0.7, 0.8)


def _hashes(ids: Texts, salt: str) -> NDArray[np.uint64]:
    digests = b"".join(blake2b(f"{salt}:{id_}".encode(), digest_size=8).digest() for id_ in ids.tolist())
    return np.frombuffer(digests, dtype="<u8")


def random_parts(user_ids: Texts, item_ids: Texts, user: Ints, item: Ints, seed: int) -> Ints:
    """Each pair's position in PARTS, in shares of 70, 10 and 20 %."""
    return ordered_parts(_pair_hashes(user_ids, item_ids, user, item, seed))


def with_validation(part: Ints, user_ids: Texts, item_ids: Texts, user: Ints, item: Ints, seed: int) -> Ints:
    """Move an eighth of training to validation, which is what 70 % and 10 % come to."""
    train = np.flatnonzero(part == 0)
    order = np.argsort(_pair_hashes(user_ids, item_ids, user[train], item[train], seed))
    part = part.copy()
    part[train[order[: len(train) // 8]]] = 1
    return part


def last_two(
    user_ids: Texts, item_ids: Texts, user: Ints, item: Ints, time: Floats | None, seed: int
) -> Ints:
    """Each user's last pair is for test, and the one before for validation, if that leaves one to train on.

    A seeded hash orders the pairs whose times tie, and all of them where there are no times.
    """
    lots = _pair_hashes(user_ids, item_ids, user, item, seed)
    order = np.lexsort([lots, user] if time is None else [lots, time, user])
    sizes = np.bincount(user)
    last, part = np.cumsum(sizes) - 1, np.zeros(len(user), np.int8)
    part[order[last[sizes > 2] - 1]] = PARTS.index("valid")
    part[order[last[sizes > 1]]] = PARTS.index("test")
    return part


def _pair_hashes(user_ids: Texts, item_ids: Texts, user: Ints, item: Ints, seed: int) -> NDArray[np.uint64]:
    key = _hashes(user_ids, f"user {seed}")[user]
    key ^= _hashes(item_ids, f"item {seed}")[item]
    # SplitMix64's finaliser. Without it a pair's part would follow from three other pairs' parts.
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        key ^= key >> np.uint64(shift)
        key *= np.uint64(factor)
    return key


def ordered_parts(key: Floats | Ints) -> Ints:
    """Parts by rising key. Equal keys stay together, so every test rating is later than all training."""
    last = [max(round(end * len(key)) - 1, 0) for end in _ENDS]
    train_end, valid_end = np.partition(key, last)[last]
    return (key > train_end).astype(np.int8) + (key > valid_end)


def hidden_users(user_ids: Texts, share: float) -> Bools:
    """Mark the users whose labels are hidden from training. A larger share hides the same users and more."""
    if share == 0:
        return np.zeros(len(user_ids), dtype=bool)
    return _hashes(user_ids, "hidden") / 2.0**64 < share
