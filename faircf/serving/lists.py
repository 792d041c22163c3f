"""Lists for many users, and how far the model covers them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from faircf.errors import InputError
from faircf.recommender import Recommender
from faircf.serving.bundle import bulk_ranker
from faircf.serving.histories import History
from faircf.serving.model import Answer, RequestError, ServedModel

_MANY_SCORES = 2 * 10**8


class Coverage(NamedTuple):
    """Where a request goes beyond the users and items that the model was trained on."""

    unknown_items: list[str]
    unknown_users: list[str]  # who gave no ratings either
    rated_in_vain: list[str]  # new users who rated only unknown items
    already_trained: list[str]  # known users who gave ratings
    with_history: list[str]  # new users who rated known items


def lists_for(
    model: ServedModel, trained: Recommender, users: Sequence[str], k: int, history: History
) -> Iterator[Answer]:
    """`model` serves `trained`."""
    ranker = bulk_ranker(trained) if len(users) * len(model.item_ids) > _MANY_SCORES else None
    try:
        yield from model.recommend(users, k, history, ranker)
    except RequestError as error:
        raise InputError(str(error)) from None


def coverage(model: ServedModel, users: Sequence[str], history: History) -> Coverage:
    items, new = set(model.item_ids.tolist()), [user for user in users if not model.knows(user)]
    return Coverage(
        list(dict.fromkeys(item for user in users for item in history.get(user, ()) if item not in items)),
        [user for user in new if user not in history],
        [user for user in new if user in history and items.isdisjoint(history[user])],
        [user for user in users if user in history and model.knows(user)],
        [user for user in new if not items.isdisjoint(history.get(user, ()))],
    )
