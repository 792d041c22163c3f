"""Signs that lists were paired with the wrong ids. A leak then looks like none."""

from collections.abc import Iterator, Sequence

import numpy as np

from faircf._util.arrays import Texts, unit_rows
from faircf.audit.id_checks import mismatch_in_ratings
from faircf.data.id_matching import count_shared, described, find_mismatch, shift_in_labels
from faircf.data.types import Attribute, Split
from faircf.errors import InputError
from faircf.model_io.lists import ImportedLists
from faircf.model_io.vectors import ImportedModel, Vectors
from faircf.ranking.top_k import Lists

_PLACES, _PROJECTIONS = 50, 32
_FIX = "Write the lists with the {kind}s' own ids, and not with the recommender's row numbers."


def mismatch_in_list_ids(kind: str, known: Texts, listed: Texts) -> Iterator[str]:
    """Compare the data's ids with the lists'. It is no mismatch if one set is part of the other."""
    sides = f"the lists have {described(listed)}, and the data has {described(known)}"
    if not count_shared(known, listed):
        raise InputError(f"No {kind} id is in both the lists and the data: {sides}. {_FIX.format(kind=kind)}")
    if mismatch := find_mismatch(known, listed):
        yield f"The {kind} ids {mismatch}: {sides}. {_FIX.format(kind=kind)}"


def mismatch_in_content(
    lists: ImportedLists, split: Split, labelled_ids: Texts, attributes: Sequence[Attribute]
) -> Iterator[str]:
    """Whether the lists fit other users' labels better than their own, or their own ratings no better."""
    top = lists.items[:, :_PLACES]
    shown, fix = Lists(top, np.empty(top.shape)).matrix(split.n_items), _FIX.format(kind="user")
    if shift := shift_in_labels(shown, lists.user_ids, labelled_ids, attributes):
        yield (
            f"The user ids look shifted: a user's list tells the {shift[0]} of the id {shift[1]} by one far "
            f"better than their own. {fix}"
        )
    elif len(split.train):
        directions = np.random.default_rng(0).normal(size=(split.n_items, _PROJECTIONS))
        # Sorted, equal lists give exactly equal sums.
        projected = unit_rows(shown.sorted_indices()) @ directions
        as_vectors = ImportedModel(Vectors(lists.user_ids, projected, np.zeros(len(top))), None, None)
        if any(mismatch_in_ratings(as_vectors, split)):
            yield (
                "The lists say no more about their own users' ratings than about a stranger's, so the user "
                f"ids may be out of order. {fix} If the lists do not follow from ratings, pass --users alone."
            )
