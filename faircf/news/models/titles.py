"""How frozen sentence embeddings join a backbone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from faircf.news.models.layers import mean
from faircf.news.models.matching import News, Users

_GAIN = 10.0  # at the start, since cosines lie too close together to be logits


class FrozenTitles(nn.Module):
    """An item's embedding is added to the backbone's vector through a dense layer, and also stands beside it.

    There it meets the mean of the user's clicked ones. So training starts from that mean's ranking, which is
    hard to learn from few clicks, and the backbone learns what it misses.
    """

    def __init__(self, width: int, dim: int) -> None:
        super().__init__()
        self.width, self.dim = width, dim
        self.dense = nn.Linear(width, dim, bias=False)
        self.log_weights = nn.Parameter(torch.zeros(width))
        self.log_gain = nn.Parameter(torch.zeros(()))

    def news(self, own: News, sentences: Tensor) -> News:
        added, beside = self.dense(sentences), sentences * self.log_weights.exp()
        vectors = torch.cat([own.vectors + added, beside], dim=-1)
        if own.words is None:
            return News(vectors)
        each_word = beside[:, None].expand(-1, own.words.shape[1], -1)
        return News(vectors, torch.cat([own.words + added[:, None], each_word], dim=-1), own.mask)

    def users(self, own: Users, clicked: Tensor, mask: Tensor) -> Users:
        """`clicked` is (users, slots, dim + width)."""
        taste = _GAIN * self.log_gain.exp() * mean(clicked[..., self.dim :], mask)
        if own.keys is None:
            return Users(torch.cat([own.vectors, taste], dim=-1))
        each_slot = taste[:, None].expand(-1, own.vectors.shape[1], -1)
        vectors = torch.cat([own.vectors, each_slot], dim=-1)
        return Users(vectors, keys=self.widened(own.keys), mask=own.mask)

    def widened(self, vectors: Tensor) -> Tensor:
        return functional.pad(vectors, (0, self.width))
