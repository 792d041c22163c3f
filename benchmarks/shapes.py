"""Synthetic data in the shapes that MovieLens is not, and that most users' data is."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from faircf.data import Split, load_data
from faircf.data.types import Feedback

_TASTES = 8


@dataclass(frozen=True)
class Shape:
    users: int
    items: int
    history: int  # the mean number of rows a user
    gap: float = 1.6  # between the groups' mean tastes, in standard deviations along one axis
    minority: float = 0.3
    concentration: float = 1.0  # Zipf's exponent of the items' popularity

    def split(self, name: str, feedback: Feedback = "explicit", seed: int = 0) -> Split:
        rng = np.random.default_rng(seed)
        in_minority = rng.permutation(self.users) < self.minority * self.users
        tastes = rng.standard_normal((self.users, _TASTES))
        tastes[in_minority, 0] += self.gap
        liking = (tastes - tastes.mean(axis=0)) @ rng.normal(0, _TASTES**-0.5, (_TASTES, self.items))
        chances = softmax(liking - self.concentration * np.log(np.arange(1, self.items + 1)), axis=1)
        lengths = (1 + rng.poisson(self.history - 1, self.users)).clip(max=self.items // 2)
        user = np.repeat(np.arange(self.users), lengths)
        item = np.concatenate(
            [rng.choice(self.items, n, replace=False, p=p) for n, p in zip(lengths, chances, strict=True)]
        )
        stars = np.rint(rng.normal(3 + 0.6 * liking[user, item], 0.7)).clip(1, 5)
        split = load_data(
            ratings=pd.DataFrame({"user": user, "item": item, "rating": stars}),
            users=pd.DataFrame({"user": range(self.users), "group": np.where(in_minority, "few", "many")}),
            attribute="group",
            feedback=feedback,
        )
        return replace(split, name=name, caveat="synthetic")


SHAPES = {
    "short-histories": Shape(6000, 24, 3, gap=0.2, concentration=2.0),
    "no-signal": Shape(3000, 400, 12, gap=0.0),
    "rare-group": Shape(4000, 400, 30, minority=0.04),
    "few-users": Shape(500, 3000, 40),
}
