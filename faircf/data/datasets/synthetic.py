"""Generated ratings, in which gender (strongly) and age (weakly) are planted in the users' taste.

A user's taste decides both which genres they pick and how they rate, as in real data. Nothing else
depends on the attributes, so a recommender can leak them only by learning taste.
"""

import math

import numpy as np
import pandas as pd

from faircf._util.arrays import Floats, Ints
from faircf.data.limits import check_size
from faircf.data.make_split import make_split
from faircf.data.raw_dataset import RawDataset
from faircf.data.settings import DataSettings
from faircf.data.types import Split
from faircf.errors import InputError

_RANK = 6
_GENRES = 24
_AGES = ("18-24", "25-34", "35-49", "50+")
# Distances along one axis of taste each, in standard deviations: between the genders, between next ages.
_GENDER_GAP, _AGE_GAP = 2.2, 0.6
_BLOCK = 1_000_000  # ratings drawn at a time, which bounds memory


def demo() -> RawDataset:
    return _dataset("demo", 1500, 600, 72_000, seed=0)


def generate(n_users: int, n_items: int, n_ratings: int, seed: int = 0) -> Split:
    """Generate synthetic ratings of exactly this size.

    Args:
        n_users: The number of users.
        n_items: The number of items.
        n_ratings: From `n_users + n_items` to half of all pairs.
        seed: The same seed gives the same data.

    Returns:
        Ratings from 1 to 5, divided 70/10/20, with gender protected and age not.

    Raises:
        InputError: `n_ratings` is outside its range, or the data would be past a limit.
    """
    if not max(n_users + n_items, 1) <= n_ratings <= n_users * n_items / 2:
        raise InputError(
            f"{n_users:,} users and {n_items:,} items take at least a rating each, and at most half of all "
            f"pairs; {n_ratings:,} ratings is outside that."
        )
    check_size("the generated data", n_ratings, n_users, n_items)
    return make_split(_dataset("generated", n_users, n_items, n_ratings, seed), DataSettings())


def _dataset(name: str, n_users: int, n_items: int, n_ratings: int, seed: int) -> RawDataset:
    rng = np.random.default_rng(seed)
    female = rng.permutation(n_users) < 0.35 * n_users
    age = np.digitize(rng.permutation(n_users) / n_users, [0.22, 0.56, 0.82])
    taste = rng.standard_normal((n_users, _RANK), dtype=np.float32)
    taste[:, 0] = 0.8 * (taste[:, 0] + _GENDER_GAP * (female - 0.35))
    taste[:, 1] += _AGE_GAP * (age - 1.4)
    centres = rng.standard_normal((_GENRES, _RANK), dtype=np.float32)
    genre = rng.permutation(n_items) % _GENRES
    traits = 0.8 * centres[genre] + 0.6 * rng.standard_normal((n_items, _RANK), dtype=np.float32)
    fame = rng.standard_normal(n_items)
    # Larger catalogues have longer tails.
    popularity = np.exp(0.19 * np.log(n_items) * fame)
    user_bias = rng.normal(0, 0.35, n_users)
    item_bias = 0.15 * fame + rng.normal(0, 0.35, n_items)

    quota = _activity(rng, n_users, n_items, n_ratings)
    ends = np.cumsum(quota)
    # Every item gets one rating for certain, so that the catalogue has the size that was asked for.
    first_rater = np.searchsorted(ends, rng.choice(n_ratings, n_items, replace=False), side="right")
    certain = np.sort(first_rater * n_items + np.arange(n_items))
    blocks = []
    for users in np.array_split(np.arange(n_users), min(math.ceil(n_ratings / _BLOCK), n_users)):
        low, high = users[0] * n_items, (users[-1] + 1) * n_items
        liking = np.exp(0.4 * taste[users] @ centres.T)
        keys = certain[(certain >= low) & (certain < high)] - low
        user, item = np.divmod(_choose(rng, keys, quota[users], liking, genre, popularity) + low, n_items)
        score = (
            3.1 + user_bias[user] + item_bias[item] + 0.25 * np.einsum("ij,ij->i", taste[user], traits[item])
        )
        value = np.clip(np.rint(score + rng.normal(0, 0.55, len(user))), 1, 5)
        blocks.append((user.astype(np.int32), item.astype(np.int32), value.astype(np.float32)))
    user, item, value = map(np.concatenate, zip(*blocks, strict=True))

    user_ids, item_ids = (pd.Index(np.arange(1, n + 1)).astype(str) for n in (n_users, n_items))
    labels = {"gender": np.where(female, "F", "M"), "age": np.array(_AGES)[age]}
    return RawDataset(
        name,
        pd.Categorical.from_codes(user, user_ids),
        pd.Categorical.from_codes(item, item_ids),
        value,
        pd.DataFrame(labels, index=user_ids),
        titles=pd.Series("Synthetic item " + item_ids, index=item_ids),
        caveat="synthetic",
    )


def _activity(rng: np.random.Generator, n_users: int, n_items: int, n_ratings: int) -> Ints:
    """Each user's number of ratings: log-normal above a floor, and n_ratings in all."""
    weight = rng.lognormal(0, 1, n_users)
    quota = np.full(n_users, max(n_ratings // n_users // 4, 1))
    most = int(np.ceil(0.7 * n_items))
    while left := n_ratings - quota.sum():
        weight[quota == most] = 0
        quota = np.minimum(quota + rng.multinomial(left, weight / weight.sum()), most)
    return quota


def _choose(
    rng: np.random.Generator, keys: Ints, quota: Ints, liking: Floats, genre: Ints, popularity: Floats
) -> Ints:
    """Add distinct pairs to `keys` (sorted, user * items + item) until each user has their quota.

    A draw is a genre by `liking` (users, genres), then an item of that genre by popularity.
    """
    n_users, n_items = len(quota), len(genre)
    by_genre = np.argsort(genre, kind="stable")
    mass = np.bincount(genre, popularity, _GENRES)
    item_ends, genre_starts = np.cumsum(popularity[by_genre]), np.cumsum(mass) - mass
    chance = liking * mass
    # Each user's chances add up to 1, so user u's stretch of this running sum is u to u + 1.
    genre_ends = np.cumsum(chance / chance.sum(axis=1, keepdims=True))
    attempt = 0
    while (short := quota - np.bincount(keys // n_items, minlength=n_users)).any():
        user = np.repeat(np.arange(n_users), short * (1 + attempt))
        picked = np.searchsorted(genre_ends, user + rng.random(len(user))) % _GENRES
        place = np.searchsorted(item_ends, genre_starts[picked] + mass[picked] * rng.random(len(user)))
        item = by_genre[np.minimum(place, n_items - 1)]
        if attempt > 8:  # the keenest users have used up what they like
            item = rng.integers(n_items, size=len(user))
        drawn = user * n_items + item
        drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        drawn = drawn[~np.isin(drawn, keys[short[keys // n_items] > 0], assume_unique=True)]
        user = drawn // n_items
        rank = np.arange(len(user)) - np.searchsorted(user, user)
        keys = np.sort(np.concatenate([keys, drawn[rank < short[user]]]))
        attempt += 1
    return keys
