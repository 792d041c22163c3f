"""What users would be shown: an impression's candidates in order, and the top of the whole catalogue."""

import numpy as np
import torch

from faircf._util.arrays import Bools, Floats, Ints
from faircf._util.ragged import Ragged
from faircf.news.data.split import Impressions
from faircf.news.rankers import Ranker
from faircf.ranking.providers.candidates import DEPTH, Candidates, ItemFeatures, ProviderReranker

_SHORTLIST = 200
_USERS_TOGETHER = 128


def ranked_shown(
    ranker: Ranker,
    shown_to: Impressions,
    reranker: ProviderReranker | None,
    item_features: ItemFeatures,
    spread: float,
    seed: int,
) -> Ints:
    """The order of `shown_to.shown.flat()`, impression by impression. Chance breaks ties, not the file."""
    scores, owner = ranker.score_shown(shown_to), shown_to.shown.owners()
    shuffled = np.random.default_rng(seed).permutation(len(scores))
    order = shuffled[np.lexsort((-scores[shuffled], owner[shuffled]))]
    if reranker is None:
        return order
    bounds = np.append(0, np.cumsum(shown_to.shown.lengths))
    items = shown_to.shown.flat()[order].astype(np.int32)
    chosen = reranker.choose(
        Candidates(bounds, items, scores[order] / np.float32(spread), shown_to.history), item_features, seed
    )
    place = DEPTH + np.arange(len(order))
    place[chosen[chosen >= 0]] = np.nonzero(chosen >= 0)[1]
    return order[np.lexsort((place, owner))]


def top_of_catalogue(
    ranker: Ranker,
    users: Impressions,
    reranker: ProviderReranker | None,
    item_features: ItemFeatures,
    seed: int,
) -> tuple[Ints, float]:
    """(users, up to 50) items, and the mean standard deviation of a user's scores if they were re-ranked."""
    count = len(item_features.provider)
    # Columns are shuffled, so that the catalogue's order does not break ties.
    shuffle = np.random.default_rng(seed).permutation(count)
    protected = item_features.protected[shuffle]
    items = np.empty((len(users), min(_width(reranker, count), count)), np.int32)
    scores, spreads = np.empty(items.shape, np.float32), np.zeros(len(users))
    for start in range(0, len(users), _USERS_TOGETHER):
        rows = slice(start, start + _USERS_TOGETHER)
        block = np.take(ranker.score_catalogue(users[rows]), shuffle, axis=1)
        if reranker:
            spreads[rows] = block.std(axis=1)
        pool = pool_of(block, protected, reranker)
        items[rows], scores[rows] = shuffle[pool], np.take_along_axis(block, pool, axis=1)
    if reranker is None:
        return items, 1.0
    spread = float(spreads.mean()) or 1.0
    scores /= spread
    bounds = np.arange(len(users) + 1) * items.shape[1]
    chosen = reranker.choose(
        Candidates(bounds, items.ravel(), scores.ravel(), users.history), item_features, seed
    )
    return items.ravel()[chosen[:, :count]], spread


def pool_of(scores: Floats, protected: Bools, reranker: ProviderReranker | None) -> Ints:
    """The columns of (users, items) scores that a list is made from, best first."""
    width = _width(reranker, scores.shape[1])
    return _shortlist(scores, np.flatnonzero(protected), width) if reranker else best(scores, width)


def _width(reranker: ProviderReranker | None, items: int) -> int:
    if reranker is None:
        return DEPTH
    return items if reranker.whole_catalogue else _SHORTLIST + DEPTH


def best(scores: Floats, count: int) -> Ints:
    if count >= scores.shape[1]:
        return np.argsort(-scores, axis=1)
    return torch.from_numpy(scores).topk(count).indices.numpy()


def _shortlist(scores: Floats, protected: Ints, width: int) -> Ints:
    """Each user's best items, always with their best protected ones, which the model may rank far down."""
    if width >= scores.shape[1]:
        return best(scores, width)
    lifted = scores.copy()
    np.put_along_axis(lifted, protected[best(np.take(scores, protected, axis=1), DEPTH)], np.inf, axis=1)
    kept = best(lifted, width)
    return np.take_along_axis(kept, np.argsort(-np.take_along_axis(scores, kept, axis=1), axis=1), axis=1)


def recall(lists: Ints, users: Impressions) -> Floats:
    """(users,) the share of each one's clicks that are in their list."""
    clicked = Ragged.of_lengths(users.shown.flat()[users.labels()], users.clicks())
    found = (lists[clicked.owners()] == clicked.values[:, None]).any(axis=1)
    return np.bincount(clicked.owners(), found, len(users)) / clicked.lengths
