"""From clicked items to a user's vector.

Each takes `clicked` (users, slots, dim), oldest first, its `mask`, and (users,) rows of the user table.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from faircf.news.models.features import Features
from faircf.news.models.layers import (
    AdditiveAttention,
    SelfAttention,
    UserEmbedding,
    attend,
    drop_half,
    masked_mean,
    masked_softmax,
)
from faircf.news.models.news_encoders import preference_query
from faircf.news.models.scoring import Users
from faircf.news.sizes import Sizes

_ARCHIVES, _ARCHIVE_PENALTY = 5, 0.1
_RECENT = 10


class UserEncoder(nn.Module):
    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__()

    def penalty(self) -> Tensor | float:
        """What the encoder adds to the loss."""
        return 0.0


class Attentive(UserEncoder):
    """NAML and KRED: additive attention over the clicks."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.pool = AdditiveAttention(sizes.dim)

    def forward(self, clicked: Tensor, mask: Tensor, users: Tensor) -> Users:
        return Users(self.pool(clicked, mask))


class SelfAttentive(Attentive):
    """NRMS: the clicks attend to each other first."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.context = SelfAttention(sizes.dim, sizes.dim, sizes.heads)

    def forward(self, clicked: Tensor, mask: Tensor, users: Tensor) -> Users:
        return super().forward(self.context(clicked, mask), mask, users)


class Recurrent(UserEncoder):
    """The GRU model: its state after the last click."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.gru = nn.GRU(sizes.dim, sizes.dim, batch_first=True)
        with torch.no_grad():
            # The update gate starts nearly shut, so that early clicks reach the end from the first step on.
            self.gru.get_parameter("bias_hh_l0")[sizes.dim : 2 * sizes.dim] = 2.0

    def first_state(self, users: Tensor) -> Tensor | None:
        return None

    def forward(self, clicked: Tensor, mask: Tensor, users: Tensor) -> Users:
        states, _ = self.gru(clicked, self.first_state(users))
        return Users(states[torch.arange(len(states), device=states.device), mask.sum(1) - 1])


class LongAndShortTerm(Recurrent):
    """LSTUR-ini: the GRU starts from the user's own long-term vector."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.long_term = UserEmbedding(features.users, sizes.dim)

    def first_state(self, users: Tensor) -> Tensor:
        # As in the paper, training hides half, so that the model also serves users it has not met.
        return self.long_term(drop_half(users) if self.training else users)[None]


class Personalised(UserEncoder):
    """NPA: the clicks are pooled by a second query from the user's id."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.preference = preference_query(features, sizes)

    def forward(self, clicked: Tensor, mask: Tensor, users: Tensor) -> Users:
        return Users(attend(self.preference(users), clicked, mask))


class CandidateAware(UserEncoder):
    """DKN: each candidate weighs the clicks for itself."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.key, self.value = nn.Linear(sizes.dim, sizes.dim), nn.Linear(sizes.dim, sizes.dim)

    def forward(self, clicked: Tensor, mask: Tensor, users: Tensor) -> Users:
        return Users(self.value(clicked), keys=self.key(clicked), mask=mask)


class Archive(UserEncoder):
    """Hi-Fi Ark: orthogonal heads pool the clicks into a few vectors, and a candidate weighs those."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.context = SelfAttention(sizes.dim, sizes.dim, sizes.heads)
        self.heads = nn.Parameter(torch.randn(_ARCHIVES, sizes.dim) * sizes.dim**-0.5)

    def forward(self, clicked: Tensor, mask: Tensor, users: Tensor) -> Users:
        clicked = clicked + self.context(clicked, mask)
        archives = masked_softmax(self.heads @ clicked.mT, mask[:, None]) @ clicked
        return Users(archives, keys=archives)

    def penalty(self) -> Tensor:
        heads = functional.normalize(self.heads, dim=1)
        return _ARCHIVE_PENALTY * (heads @ heads.T).triu(1).square().sum()


class OnGraph(UserEncoder):
    """GNewsRec: the long term gathers from the user's items; an attentive LSTM reads the last few."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.lstm, self.pool = nn.LSTM(sizes.dim, sizes.dim, batch_first=True), AdditiveAttention(sizes.dim)
        self.dense = nn.Linear(2 * sizes.dim, sizes.dim)

    def forward(self, clicked: Tensor, mask: Tensor, users: Tensor) -> Users:
        steps = torch.arange(min(_RECENT, mask.shape[1]), device=mask.device)
        recent = (mask.sum(1, keepdim=True) - _RECENT).clamp(min=0) + steps
        states, _ = self.lstm(clicked.take_along_dim(recent[..., None], dim=1))
        short_term = self.pool(states, mask.take_along_dim(recent, dim=1))
        return Users(self.dense(torch.cat([masked_mean(clicked, mask), short_term], dim=1)))
