"""New users' histories, parsed from the `--rated` flags of `recommend`."""

import math
from collections import defaultdict
from collections.abc import Sequence

from faircf.errors import InputError

History = dict[str, dict[str, float]]  # user -> item -> rating, oldest first


def typed_histories(rated: Sequence[str], users: list[str], implicit: bool) -> History:
    if rated and len(users) > 1:
        raise InputError("--rated describes one user. For several, pass --ratings FILE.")
    given = defaultdict(list)
    for text in rated:
        item, _, rating = (text, "", "1") if implicit else text.rpartition("=")
        try:
            value = float(rating)
        except ValueError:
            value = math.nan
        if not item or not math.isfinite(value):
            raise InputError(f"--rated takes ITEM=RATING, as in 1193=5, not {text!r}.")
        given[item.strip()].append(value)
    means = {item: sum(values) / len(values) for item, values in given.items()}
    return {users[0] if users else "new": means} if means else {}
