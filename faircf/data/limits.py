"""How large data may be, and how much memory a trial on it takes."""

import resource
from pathlib import Path

import psutil

from faircf.data.types import Split
from faircf.errors import InputError

GIB = 2**30
LIMITS = {"ratings": 200_000_000, "users": 5_000_000, "items": 5_000_000}
MAX_RATING = 1e15  # its square must fit a 32-bit float
MAX_ID_LENGTH = 256
MAX_TITLE_LENGTH = 120
_ID_BYTES = 4608  # in a trial, for each user or item
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def estimate_memory(split: Split) -> int:
    """Estimate the memory that one process needs to train and audit one trial.

    Args:
        split: The data, of which only the numbers of ratings, users and items count.

    Returns:
        The estimate in bytes.
    """
    return _trial_bytes(len(split.train) + len(split.valid) + len(split.test), split.n_users, split.n_items)


def _trial_bytes(ratings: int, users: int, items: int) -> int:
    return int(0.6 * GIB) + 70 * ratings + _ID_BYTES * (users + items)


def machine_memory() -> int:
    """The machine's memory in bytes, or the container's or the process's limit where that is lower."""
    stated = [path.read_text().strip() for path in map(Path, _CGROUP_LIMITS) if path.is_file()]
    limits = [int(text) for text in stated if text.isdigit()]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    return min([int(psutil.virtual_memory().total), *limits])


def fewest_ids_refused() -> int:
    """The fewest ids that `check_ids` refuses. A table with fewer rows need not be counted."""
    fitting = (machine_memory() - _trial_bytes(0, 0, 0)) // _ID_BYTES
    return min(LIMITS["users"], LIMITS["items"], 2 * fitting) + 1


def check_ids(name: str, kind: str, count: int) -> None:
    """Refuse too many ids. They are counted before any row is left out, so only half must fit in memory."""
    _check_count(name, kind, count)
    check_size(name, 0, **{kind: count // 2})


def _check_count(name: str, kind: str, count: int) -> None:
    if count > LIMITS[kind]:
        raise InputError(f"{name} has more than {LIMITS[kind]:,} {kind}, which is the limit.")


def check_size(name: str, ratings: int, users: int = 0, items: int = 0) -> None:
    """Refuse data past a limit, or too large for a trial here. The counts may be those read so far."""
    for kind, count in {"ratings": ratings, "users": users, "items": items}.items():
        _check_count(name, kind, count)
    needed, present = _trial_bytes(ratings, users, items), machine_memory()
    if needed > present:
        raise InputError(
            f"A trial on {name} needs {needed / GIB:.1f} GiB or more, and this machine has "
            f"{present / GIB:.1f} GiB. Use a larger machine, or a sample of the users."
        )
