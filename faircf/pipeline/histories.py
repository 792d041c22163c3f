"""The histories of the users to whom a saved repair is applied. They need no labels."""

from dataclasses import replace

import pandas as pd

from faircf._util.arrays import Texts
from faircf.data import DataOptions, Split
from faircf.data.id_matching import check_joinable
from faircf.data.own_data.ratings import read_ratings
from faircf.data.settings import Source
from faircf.errors import InputError
from faircf.model_io.vectors import Note
from faircf.repairs.lists import ListRepair
from faircf.repairs.vectors import VectorRepair


def read_histories(
    repair: ListRepair | VectorRepair,
    user_ids: Texts,
    split: Split | Source | None,
    options: DataOptions,
    note: Note,
) -> list[Texts]:
    """The ids of the items that each user has rated, whether the repair knows them or not."""
    is_implicit = "implicit" in (repair.feedback, options.feedback)
    options = replace(options, feedback="implicit" if is_implicit else "explicit", split_by="random")
    source = options.ratings if split is None else split
    if source is None and options.dataset is None:
        raise InputError("This repair was fitted with users' histories, and needs them too. Pass --ratings.")
    if source is None or isinstance(source, Split):
        data = source or options.load()
        user, item = data.rated().nonzero()
        pairs = pd.Series(data.item_ids[item], data.user_ids[user])
    else:
        rows = read_ratings(source, options, "--ratings")
        for sentence in (*rows.table.notes, *rows.notes):
            note(sentence)
        pairs = pd.Series(rows.item.astype(str), rows.user.astype(str))
    check_joinable(
        "user", (f"the {repair.kind}", user_ids), ("the ratings", pairs.index.unique()), may_differ=True
    )
    pairs = pairs[pairs.index.isin(user_ids)]
    if not len(pairs):
        raise InputError(f"No user of the {repair.kind}, such as {str(user_ids[0])!r}, is in the ratings.")
    is_known = pairs.isin(repair.item_ids)
    if not is_known.any():
        raise InputError(
            f"The repair knows none of the rated items, such as {pairs.iloc[0]!r}. Its ids are like "
            f"{str(repair.item_ids[0])!r}."
        )
    if not is_known.all():
        note(f"{(~is_known).sum():,} of {len(pairs):,} ratings are of items that the repair does not know.")
    places, items = pairs.groupby(level=0).indices, pairs.to_numpy()
    if lacking := len(user_ids) - len(places):
        note(f"{lacking:,} user(s) have no history, and were repaired without one.")
    return [items[places.get(user, slice(0))] for user in user_ids.tolist()]
