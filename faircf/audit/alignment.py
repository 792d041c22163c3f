"""Matching a model's rows to a split's by id, since embeddings made elsewhere come in any order."""

import numpy as np

from faircf._util.arrays import Ints, Texts
from faircf.audit.id_checks import mismatch_in_ids
from faircf.audit.recorder import Recorder
from faircf.data.reindex import part_of_split
from faircf.data.types import Split
from faircf.errors import InputError
from faircf.model_io.vectors import check_distinct, check_values
from faircf.recommender import Recommender, part_of_model


def aligned(model: Recommender, split: Split, recorder: Recorder) -> tuple[Recommender, Split]:
    """The model and the split on the users and items that both have, in the split's order."""
    check_values("user", model.user_ids, model.user_factors, model.user_bias)
    check_values("item", model.item_ids, model.item_factors, model.item_bias)
    if np.array_equal(model.user_ids, split.user_ids) and np.array_equal(model.item_ids, split.item_ids):
        return model, split
    users, user_rows = matched("user", split.user_ids, model.user_ids, recorder)
    items, item_rows = matched("item", split.item_ids, model.item_ids, recorder)
    split = part_of_split(split, users, items)
    if not len(split.train):
        raise InputError("No training rating joins a user and an item that both have a vector.")
    return part_of_model(model, user_rows, item_rows), split


def matched(kind: str, wanted: Texts, given: Texts, recorder: Recorder) -> tuple[Ints, Ints]:
    """The positions in `wanted` of the ids that have a vector, and their positions in `given`."""
    check_distinct(kind, given)
    rows = {name: row for row, name in enumerate(given.tolist())}
    found = np.array([rows.get(name, -1) for name in wanted.tolist()])
    kept = np.flatnonzero(found >= 0)
    if not len(kept):
        raise InputError(
            f"No {kind} id is in both the embeddings and the data. "
            f"The embeddings have {given[:3].tolist()}, and the data has {wanted[:3].tolist()}."
        )
    recorder.warn_of_mismatch(*mismatch_in_ids(kind, wanted, given))
    if len(kept) < len(wanted):
        recorder.note(
            f"{len(wanted) - len(kept):,} of the data's {len(wanted):,} {kind}s have no vector and are left "
            f"out, such as {str(wanted[found < 0][0])!r}."
        )
    if len(kept) < len(given):
        recorder.note(
            f"{len(given) - len(kept):,} of {len(given):,} {kind} vectors have an id that the data lacks."
        )
    return kept, found[kept]
