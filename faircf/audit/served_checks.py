"""Signs that a model's vectors are a network's first layer, and not those that it ranks by.

A graph model serves its tables after spreading them over the ratings, which can bring a leak back.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from faircf._util.arrays import Floats
from faircf.audit.recorder import Recorder
from faircf.data.reindex import reindexed
from faircf.data.types import Ratings, Split
from faircf.model_io.vectors import ImportedModel, Vectors

_LAYERS = 2
_SAMPLE = 200_000  # ratings
_FEWEST = 500  # ratings, below which they could not tell
# By how much spreading must improve the fit to clicks. A weakly trained model gains a little from it too.
_GAIN_OF_WEIGHTS, _GAIN_OF_ANY = 1.07, 1.5
_TOO_FLAT = 1.4  # the slope of held-out ratings on the scores, which is near 1 for those that are served
_FIX = (
    "Save the vectors that the model scores with, after all its layers: numpy.savez(FILE, user_factors=..., "
    "item_factors=..., user_ids=..., item_ids=...)."
)


def check_served(model: ImportedModel, split: Split | None, recorder: Recorder) -> None:
    """Doubt a table from a network's weights where the file or the ratings suggest further layers."""
    key = model.users.key
    are_weights = "." in key  # as in a state dict
    if are_weights and model.layers:
        recorder.warn_of_mismatch(
            f"The file has {', '.join(model.layers[:3])}, so {key} is probably not what is served. {_FIX}"
        )
    elif split is not None and (signs := list(_signs(model, split, are_weights))):
        sentence = f"{signs[0]}, so they may be a graph model's first layer, which is not served. {_FIX}"
        (recorder.warn_of_mismatch if are_weights else recorder.note)(sentence)
    elif are_weights:
        recorder.note(f"{key} was taken to be what is served, which is not so in a graph or tower model.")


def _signs(model: ImportedModel, split: Split, are_weights: bool) -> Iterator[str]:
    users, items = model.users, model.items
    if items is None or users.factors.shape[1] != items.factors.shape[1]:
        return
    split = reindexed(split, users.ids, items.ids)
    ratings = split.train if split.feedback == "implicit" else split.valid
    if len(ratings) < _FEWEST:
        return
    step = len(ratings) // _SAMPLE + 1
    ratings = Ratings(ratings.user[::step], ratings.item[::step], ratings.value[::step])
    given, spread = (users.factors, items.factors), _spread(users, items, split)
    if split.feedback == "implicit":
        before, after = (_click_fit(*tables, items.bias, ratings) for tables in (given, spread))
        if after > (_GAIN_OF_WEIGHTS if are_weights else _GAIN_OF_ANY) * max(before, 0.3):
            yield "The vectors rank their own clicks clearly better once they are spread over the click graph"
        return
    residuals = ratings.value - users.bias[ratings.user] - items.bias[ratings.item]
    (slope, before), (_, after) = (
        _regression(_products(*each, ratings), residuals) for each in (given, spread)
    )
    if slope > _TOO_FLAT and after > 1.03 * before:
        yield "The scores vary too little, and fit better once the vectors are spread over the rating graph"


def _spread(users: Vectors, items: Vectors, split: Split) -> tuple[Floats, Floats]:
    """Add to each vector its neighbours' and theirs, normalised by both degrees, as LightGCN does."""
    user, item = split.train.user, split.train.item
    weights = (np.bincount(user)[user] * np.bincount(item)[item].astype(np.float32)) ** -0.5
    graph = sparse.csr_array((weights, (user, item)), (split.n_users, split.n_items))
    layer = total = users.factors, items.factors
    for _ in range(_LAYERS):
        layer = graph @ layer[1], graph.T @ layer[0]
        total = total[0] + layer[0], total[1] + layer[1]
    return total


def _products(users: Floats, items: Floats, ratings: Ratings) -> Floats:
    return np.einsum("ij,ij->i", users[ratings.user], items[ratings.item])


def _click_fit(users: Floats, items: Floats, item_bias: Floats, clicks: Ratings) -> float:
    """By how many standard deviations of their user's scores the clicked items stand out, on average."""
    users, items = np.column_stack([users, np.ones(len(users))]), np.column_stack([items, item_bias])
    items = items - items.mean(axis=0)
    variances = ((users @ (items.T @ items / len(items))) * users).sum(axis=1)
    return float(np.mean(_products(users, items, clicks) / np.sqrt(variances[clicks.user].clip(1e-30))))


def _regression(scores: Floats, ratings: Floats) -> tuple[float, float]:
    """The slope of the ratings on the scores, and their correlation."""
    if not np.ptp(scores) or not np.ptp(ratings):
        return 0.0, 0.0
    correlation = float(np.corrcoef(scores, ratings)[0, 1])
    return correlation * float(ratings.std() / scores.std()), correlation
