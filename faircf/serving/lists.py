"""Lists for many users, and how far the model covers them."""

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
    """`trained` loads the vectors that `model` serves, where it has such. Candidates are all ranked."""
    try:
        if candidates:
            yield model.score(
                [user for user in users for _ in candidates], [*candidates] * len(users), history
            )
        elif isinstance(model, ServedModel) and len(users) * len(model.item_ids) > _MANY_SCORES:
            yield from model.recommend(users, k, history, bulk_ranker(trained()))
        else:
            yield from model.recommend(users, k, history)
    except RequestError as error:
        raise InputError(str(error)) from None


def coverage(model: Model, users: Sequence[str], history: History) -> Coverage:
    items, new = set(model.item_ids.tolist()), [user for user in users if not model.knows(user)]
    return Coverage(
        list(dict.fromkeys(item for user in users for item in history.get(user, ()) if item not in items)),
        [user for user in new if user not in history],
        [user for user in new if user in history and items.isdisjoint(history[user])],
        [user for user in users if user in history and model.knows(user)],
        [user for user in new if not items.isdisjoint(history.get(user, ()))],
    )
