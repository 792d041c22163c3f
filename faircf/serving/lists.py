"""Answering a request for many users, and finding the users and items in it that the model does not know."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from faircf.errors import InputError
from faircf.recommender import Recommender
from faircf.serving.bundle import bulk_ranker
from faircf.serving.histories import History
from faircf.serving.model import Answer, RequestError, ServedModel
from faircf.serving.package import Model

_MANY_SCORES = 2 * 10**8


class Coverage(NamedTuple):
    """Where a request goes beyond the users and items that the model was trained on."""

    unknown_items: list[str]
    unknown_users: list[str]  # who gave no ratings either
    rated_in_vain: list[str]  # new users who rated only unknown items
    already_trained: list[str]  # known users who gave ratings
    with_history: list[str]  # new users who rated known items


def lists_for(
    model: Model,
    trained: Callable[[], Recommender],
    users: Sequence[str],
    k: int,
    history: History,
    candidates: Sequence[str] = (),
) -> Iterator[Answer]:
    """Yield each user's top k, or their scores for all the `candidates` if there are any.

    `trained` loads the recommender behind `model`. Only a large request calls it, to rank faster.
    """
    try:
        if candidates:
            pair_users = [user for user in users for _ in candidates]
            pair_items = [*candidates] * len(users)
            yield model.score(pair_users, pair_items, history)
        elif isinstance(model, ServedModel) and len(users) * len(model.item_ids) > _MANY_SCORES:
            yield from model.recommend(users, k, history, bulk_ranker(trained()))
        else:
            yield from model.recommend(users, k, history)
    except RequestError as error:
        raise InputError(str(error)) from None


def coverage(model: Model, users: Sequence[str], history: History) -> Coverage:
    known_items = set(model.item_ids.tolist())
    new_users = [user for user in users if not model.knows(user)]
    rated_items = dict.fromkeys(item for user in users for item in history.get(user, ()))
    new_raters = [user for user in new_users if user in history]
    return Coverage(
        unknown_items=[item for item in rated_items if item not in known_items],
        unknown_users=[user for user in new_users if user not in history],
        rated_in_vain=[user for user in new_raters if known_items.isdisjoint(history[user])],
        already_trained=[user for user in users if user in history and model.knows(user)],
        with_history=[user for user in new_raters if not known_items.isdisjoint(history[user])],
    )
