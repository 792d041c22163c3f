"""What the encoders yield, and how a user and an item give a score."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from faircf.news.models.layers import attend, masked_softmax

_CELLS = 2**20  # of a (users, slots, items) block, so that it stays in the cache


class News(NamedTuple):
    """Encoded items. With `words`, each user pools those into a vector of their own, as in NPA."""

    vectors: Tensor  # (items, dim)
    words: Tensor | None = None  # (items, tokens, dim)
    mask: Tensor | None = None  # (items, tokens)

    def seen_by(self, query: Tensor | None, rows: Tensor) -> Tensor:
        """(users, slots, dim) for (users, slots) rows."""
        if self.words is None or self.mask is None or query is None:
            return functional.embedding(rows, self.vectors)
        words = self.words.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return attend(query[:, None], words, self.mask[rows])

    def plus(self, biased: Tensor) -> "News":
        # Adding one vector to all of an item's words leaves their weights as they were.
        words = None if self.words is None else self.words + biased[:, None]
        return News(self.vectors + biased, words, self.mask)

    def with_inserted(self, more: "News") -> "News":
        """The items of both. Each ends in the blank item, and so does the result."""

        def join(own: Tensor, others: Tensor) -> Tensor:
            return torch.cat([own[:-1], others])

        if self.words is None or self.mask is None or more.words is None or more.mask is None:
            return News(join(self.vectors, more.vectors))
        most = max(self.mask.shape[1], more.mask.shape[1])
        words = (functional.pad(each, (0, 0, 0, most - each.shape[1])) for each in (self.words, more.words))
        masks = (functional.pad(each, (0, most - each.shape[1])) for each in (self.mask, more.mask))
        return News(join(self.vectors, more.vectors), join(*words), join(*masks))


class Users(NamedTuple):
    """Encoded users. With `keys`, each has several vectors, and each candidate chooses among them."""

    vectors: Tensor  # (users, dim), or (users, slots, dim) beside `keys`
    query: Tensor | None = None  # (users, dim) for News.words
    keys: Tensor | None = None  # (users, slots, dim)
    mask: Tensor | None = None  # (users, slots)

    def take(self, rows: Tensor) -> "Users":
        return Users(self.vectors[rows], *(None if part is None else part[rows] for part in self[1:]))

    def plus(self, biased: Tensor) -> "Users":
        return Users(self.vectors + biased, self.query)


def match(users: Users, news: News, rows: Tensor) -> Tensor:
    """(users, candidates) scores of the items in `rows`."""
    candidates = news.seen_by(users.query, rows)
    if users.keys is None:
        return (candidates * users.vectors[:, None]).sum(-1)
    mask = None if users.mask is None else users.mask[:, None]
    weights = masked_softmax(candidates @ users.keys.mT, mask)
    return (weights * (candidates @ users.vectors.mT)).sum(-1)


def match_all(users: Users, news: News) -> Tensor:
    """(users, items): what `match` gives for every pair, without building a vector for each."""
    if users.keys is not None:
        mask = None if users.mask is None else users.mask[:, :, None]
        blocks = news.vectors.split(max(1, _CELLS // users.keys[..., 0].numel()))
        each = [(masked_softmax(users.keys @ b.T, mask, 1) * (users.vectors @ b.T)).sum(1) for b in blocks]
        return torch.cat(each, dim=1)
    if news.words is None or news.mask is None or users.query is None:
        return users.vectors @ news.vectors.T
    scores = users.vectors.new_empty(len(news.vectors), len(users.vectors))
    lengths = news.mask.sum(1)
    for length in lengths.unique().tolist():
        for rows in (
            (lengths == length).nonzero()[:, 0].split(max(1, _CELLS // (length * len(users.vectors))))
        ):
            words = news.words[rows, :length]
            scores[rows] = ((words @ users.query.T).softmax(1) * (words @ users.vectors.T)).sum(1)
    return scores.T
