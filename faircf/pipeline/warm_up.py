"""Tiny jobs that load the kernels which trials need, or compile them on the first run after an install."""

import numpy as np
import torch

from faircf.audit import evaluate
from faircf.data import generate
from faircf.methods.group_estimates import estimate_groups
from faircf.recommender import Recommender
from faircf.training.adversaries import SmoothedAdversary
from faircf.training.discriminator import CrossEntropy

_USERS, _ITEMS, _RATINGS, _WIDTH = 100, 80, 2000, 8


def warm_audit() -> None:
    split = generate(_USERS, _ITEMS, _RATINGS)
    rng = np.random.default_rng(0)
    users, items = (rng.random((n, _WIDTH + 1), np.float32) for n in (split.n_users, split.n_items))
    vectors = users[:, 1:].copy(), items[:, 1:].copy()
    biases = users[:, 0].copy(), items[:, 0].copy()
    model = Recommender(split.user_ids, split.item_ids, *vectors, *biases, 3.0, (1.0, 5.0))
    evaluate(model, split, extra=["auc_top_50"])
    estimate_groups(split.rated(), model, split.protected[0])


def warm_adversary() -> None:
    generator = torch.Generator()
    x = torch.rand(_USERS, _WIDTH, generator=generator, requires_grad=True)
    adversary = SmoothedAdversary(torch.arange(_USERS), x.detach()[:, :2], _WIDTH, CrossEntropy(), generator)
    adversary.play(x, 1).backward()
