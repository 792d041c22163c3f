"""The layers that the encoders are made of. A mask is True where there is something to read."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from faircf._util.arrays import Floats

_SPREAD = 0.4
_USERS_PACE = 0.1
_DENSE_UP_TO = 2**20  # numbers in a table; past that, a step touches only the rows that it used


def table(rows: int, dim: int, pretrained: Floats | None = None, spread: float = _SPREAD) -> nn.Embedding:
    """An embedding whose row 0 stays zero. Pretrained vectors that are too wide keep their main axes."""
    weights = torch.randn(rows, dim) * spread
    if pretrained is not None and (known := np.flatnonzero(pretrained[:rows].any(axis=1))).size:
        vectors = pretrained[known].astype(np.float64)
        if vectors.shape[1] > dim:
            vectors = vectors - vectors.mean(axis=0)
            vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -dim:]
        scale = _SPREAD / (np.sqrt(np.mean(vectors**2)) or 1)
        weights[known, : vectors.shape[1]] = torch.from_numpy(vectors * scale).float()
    weights[0] = 0
    return nn.Embedding.from_pretrained(weights, False, padding_idx=0, sparse=rows * dim > _DENSE_UP_TO)


class Labels(nn.Module):
    """Vectors of categories. Training hides half, or a model learns this shortcut and never reads titles."""

    def __init__(self, count: int, dim: int) -> None:
        super().__init__()
        self.vectors = table(count, dim)

    def forward(self, codes: Tensor) -> Tensor:
        return self.vectors(half_hidden(codes) if self.training else codes)


class UserVectors(nn.Module):
    """A vector for each user's id. It moves slowly, since a user has too few clicks to outweigh chance."""

    def __init__(self, users: int, dim: int) -> None:
        super().__init__()
        self.vectors = table(users, dim, spread=0)

    def forward(self, users: Tensor) -> Tensor:
        return _USERS_PACE * self.vectors(users)


def half_hidden(codes: Tensor) -> Tensor:
    return codes * (torch.rand(codes.shape, device=codes.device) < 0.5)


def masked_softmax(logits: Tensor, mask: Tensor | None, dim: int = -1) -> Tensor:
    return (logits if mask is None else logits.masked_fill(~mask, -1e9)).softmax(dim)


def weighted_sum(weights: Tensor, vectors: Tensor) -> Tensor:
    """(..., slots) and (..., slots, dim) to (..., dim)."""
    return (weights.unsqueeze(-1) * vectors).sum(-2)


def attend(query: Tensor, vectors: Tensor, mask: Tensor) -> Tensor:
    """Pool (..., slots, dim) by each slot's likeness to `query`, (..., dim)."""
    return weighted_sum(masked_softmax((vectors * query.unsqueeze(-2)).sum(-1), mask), vectors)


def mean(vectors: Tensor, mask: Tensor) -> Tensor:
    return weighted_sum(mask / mask.sum(-1, keepdim=True).clamp(min=1), vectors)


class Pooling(nn.Module):
    """Additive attention with a learned query: (n, slots, dim) to (n, dim)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.weigh = nn.Sequential(nn.Linear(dim, dim // 2), nn.Tanh(), nn.Linear(dim // 2, 1, bias=False))

    def forward(self, vectors: Tensor, mask: Tensor | None = None) -> Tensor:
        return weighted_sum(masked_softmax(self.weigh(vectors).squeeze(-1), mask), vectors)


class SelfAttention(nn.Module):
    """Multi-head self-attention: (n, slots, width) to (n, slots, dim)."""

    def __init__(self, width: int, dim: int, heads: int) -> None:
        super().__init__()
        self.project, self.heads = nn.Linear(width, 3 * dim, bias=False), heads
        nn.init.normal_(self.project.weight, std=width**-0.5)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        query, key, value = self.project(vectors).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # Written out, since torch's fused attention is the slower one on sequences as short as titles.
        logits = query @ key.mT * query.shape[-1] ** -0.5 - 1e9 * ~mask[:, None, None, :]
        return (logits.softmax(-1) @ value).transpose(1, 2).flatten(2)


class Convolution(nn.Module):
    """A window of three words and a ReLU: (n, slots, width) to (n, slots, dim). Padding must be zero."""

    def __init__(self, width: int, dim: int) -> None:
        super().__init__()
        self.filters = nn.Linear(3 * width, dim)
        nn.init.normal_(self.filters.weight, std=(1.5 * width) ** -0.5)
        nn.init.zeros_(self.filters.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        # One matrix product, since conv1d plans anew for each shape and every batch has another.
        padded = functional.pad(vectors, (0, 0, 1, 1))
        return self.filters(torch.cat([padded[:, :-2], vectors, padded[:, 2:]], dim=-1)).relu()
