"""ProFairRec (Qi et al. 2022): a biased half takes up what providers explain; the fair half is served."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from faircf.errors import InputError
from faircf.hyperparameters.declaration import declared_hyperparameters, fixed, knob
from faircf.news.data.providers import provider_classes
from faircf.news.data.split import Catalogue
from faircf.news.models.backbones import Backbone, Encoders
from faircf.news.models.features import Features
from faircf.news.models.layers import embedding_table

PAPER_SETTING = {"lambda_a": 0.004, "lambda_u": 0.02, "lambda_n": 1.0}
_ADVERSARY_HIDDEN = 64
_ADVERSARY_LEARNING_RATE = 0.01
_ADVERSARY_BATCH = 1024


class Shares(NamedTuple):
    """How much of the user's and of the item's biased vector is served."""

    user: float = 0.0
    news: float = 0.0


@dataclass(frozen=True)
class ProFairRec:
    """ProFairRec's settings. The loss is L_c + λ_u L_u + λ_n L_n − λ_a L_a; a weight of 0 drops its part.

    Attributes:
        lambda_a: The weight of the adversary, which reads the provider from the fair news vectors.
        lambda_u: The weight that keeps a user's fair and biased vectors orthogonal.
        lambda_n: The same for an item's two vectors.
        biased: 0 drops the biased half, and with it both orthogonality terms.
        serve_fair: 0 serves the score that was trained, biased half included.
        adversary_steps: The adversary's steps for each step of the model.

    Raises:
        InputError: A setting is negative or not finite, or a switch is neither 0 nor 1.
    """

    lambda_a: float = knob(0.02, 0.001, 1.0, switchable=True)
    lambda_u: float = knob(0.02, 0.002, 2.0, switchable=True)
    lambda_n: float = knob(0.1, 0.01, 3.0, switchable=True)
    biased: int = fixed(1)
    serve_fair: int = fixed(1)
    adversary_steps: int = fixed(2)

    def __post_init__(self) -> None:
        for name, declared in declared_hyperparameters(type(self)).items():
            object.__setattr__(self, name, declared.check(name, getattr(self, name)))
        for name in ("biased", "serve_fair"):
            if getattr(self, name) > 1:
                raise InputError(f"{name} is a switch: 0 or 1, not {getattr(self, name)}.")

    @property
    def shares(self) -> Shares:
        return Shares() if self.serve_fair else Shares(1.0, 1.0)

    @property
    def training(self) -> "ProFairRec":
        """The settings that decide the weights, whatever is served of them."""
        trained = (each.name for each in fields(ProFairRec) if each.name != "serve_fair")
        return ProFairRec(**{name: getattr(self, name) for name in trained})


@dataclass(frozen=True)
class Blend(ProFairRec):
    """ProFairRec's training, with a share of each biased vector served. At 0 and 0 it is the published form.

    The weights of the loss are searched only where they are given a range, so one training serves a search.

    Attributes:
        user_share: The share of the user's biased vector that is added to their fair one.
        news_share: The same for an item. Above 0, the item's vector gives its provider away.
    """

    lambda_a: float = knob(0.02, 0.02, 0.02)
    lambda_u: float = knob(0.02, 0.02, 0.02)
    lambda_n: float = knob(0.1, 0.1, 0.1)
    user_share: float = knob(1.0, 0.0, 1.0, log=False)
    news_share: float = knob(0.0, 0.01, 1.0, switchable=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("user_share", "news_share"):
            if getattr(self, name) > 1:
                raise InputError(f"{name} is a share, from 0 to 1, not {getattr(self, name):g}.")
        if not self.serve_fair:
            raise InputError("serve_fair is for profairrec. For blend, set user_share and news_share to 1.")

    @property
    def shares(self) -> Shares:
        return Shares(self.user_share, self.news_share)


class BiasedHalf(nn.Module):
    """The provider-biased half: an item is its provider's embedding, which a second user encoder reads."""

    def __init__(self, backbone: Backbone, fair: Encoders, catalogue: Catalogue) -> None:
        super().__init__()
        dim = fair.sizes.dim
        self.provider = provider_rows(catalogue, fair.features)
        self.embedding = embedding_table(len(catalogue.provider_names) + 2, dim)
        self.dense = nn.Linear(dim, dim)
        self.user_encoder = backbone.user_encoder(fair.features, fair.sizes)

    def news(self, items: Tensor) -> Tensor:
        return self.of_providers(self.provider[items])

    def of_providers(self, rows: Tensor) -> Tensor:
        return self.dense(self.embedding(rows))

    def users(self, biased_news: Tensor, history: Tensor, mask: Tensor, users: Tensor) -> Tensor:
        return self.user_encoder(functional.embedding(history, biased_news), mask, users).vectors


def provider_rows(catalogue: Catalogue, features: Features) -> Tensor:
    """(items + 1,) rows of the providers' table. Row 1 is for the items without one, and the blank item."""
    return features.tensor(np.append(catalogue.provider + 2, 1))


def orthogonality(fair: Tensor, biased: Tensor) -> Tensor:
    """The orthogonality loss, L_u or L_n: the mean absolute cosine between each row's two vectors."""
    return functional.cosine_similarity(fair, biased, dim=-1).abs().mean()


class Adversary:
    """The discriminator Ψ, which reads the provider from an item's fair vector."""

    def __init__(self, features: Features, catalogue: Catalogue, dim: int) -> None:
        classes = provider_classes(catalogue)
        self._classes = features.tensor(np.append(classes, 0))
        layers = (
            nn.Linear(dim, _ADVERSARY_HIDDEN),
            nn.ReLU(),
            nn.Linear(_ADVERSARY_HIDDEN, int(classes.max()) + 1),
        )
        self._network = nn.Sequential(*layers).to(features.device)
        self._optimiser = torch.optim.Adam(self._network.parameters(), _ADVERSARY_LEARNING_RATE, fused=True)

    def loss(self, fair: Tensor, items: Tensor, steps: int) -> Tensor:
        """Train the discriminator for some steps on these items, and return the adversarial loss L_a.

        The gradient of that loss reaches the encoder, and not the discriminator.
        """
        chosen = torch.randperm(len(items), device=items.device)[:_ADVERSARY_BATCH]
        fair, classes = fair[chosen], self._classes[items[chosen]]
        # Standardised, or the encoder could hide a provider by shrinking the axes that show it.
        fair = (fair - fair.mean(0)) / (fair.var(0, correction=0) + 1e-6).sqrt()
        self._network.requires_grad_(True)
        for _ in range(steps):
            self._optimiser.zero_grad()
            functional.cross_entropy(self._network(fair.detach()), classes).backward()
            self._optimiser.step()
        self._network.requires_grad_(False)
        return functional.cross_entropy(self._network(fair), classes)
