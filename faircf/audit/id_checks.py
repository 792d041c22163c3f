"""Signs that vectors were paired with the wrong ids, or never filled in. A leak then looks like none."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse, special

from faircf._util.arrays import Floats, Ints, Texts
from faircf.data.id_matching import are_row_numbers, as_numbers, count_shared, find_mismatch
from faircf.data.types import Attribute, Split
from faircf.metrics.roc import centred_ranks
from faircf.model_io.vectors import ImportedModel, Vectors

_SAMPLE = 4000  # users; far more than any of these tests needs
_FEWEST = 50  # users, below which they could not tell
_SHUFFLES = 30
_CLEAR = 5  # standard deviations above chance, whose tail is long; trained models reach tens
_UNLIKELY = 1e-6
_MOST_UNMATCHED = 0.1  # of the users, who may have joined between the two files
_SWAPPED = "Users and items may be swapped, as by fitting on the transposed matrix (--user-key, --item-key)."
_FIX = "Check that each row has its own id, and not its number (--{kind}-ids, --first-id)."


def id_mismatches(model: ImportedModel, split: Split) -> list[str]:
    """A sentence for each sign that the model's ids are not the data's. Finding none proves nothing."""
    found: list[str] = []
    for kind, ids, rated, vectors in (
        ("user", split.user_ids, split.train.user, model.users),
        ("item", split.item_ids, split.train.item, model.items),
    ):
        if vectors is not None:
            # A library numbers only those that it saw in training.
            trained = ids[np.bincount(rated, minlength=len(ids)) > 0]
            found += list(mismatch_in_ids(kind, ids, vectors.ids)) or mismatch_in_ids(
                kind, trained, vectors.ids
            )
    if found:
        return found
    in_labels = mismatch_in_labels(model, split.user_ids, split.protected)
    return [*in_labels, *mismatch_in_ratings(model, split)][:1]


def mismatch_in_ids(kind: str, wanted: Texts, given: Texts) -> Iterator[str]:
    """Compare the data's ids with the model's. It is no mismatch if one set is part of the other."""
    mismatch, fix = find_mismatch(wanted, given), _FIX.format(kind=kind)
    if mismatch == "barely overlap":
        yield (
            f"The {kind} ids barely overlap: {count_shared(wanted, given):,} are in both the embeddings' "
            f"{len(given):,} and the data's {len(wanted):,}, and those may match by chance. {fix}"
        )
    elif mismatch:
        ours, theirs = wanted.astype(np.int64), given.astype(np.int64)
        yield (
            f"The {kind} ids {mismatch}: the embeddings have {theirs.min()} to {theirs.max()}, and "
            f"the data has {ours.min()} to {ours.max()}. {fix}"
        )


def mismatch_in_rows(model: ImportedModel, listed: Texts) -> Iterator[str]:
    """Without ratings: whether numbered rows are too many or too few to be the listed users'."""
    rows, ours = as_numbers(model.users.ids), as_numbers(listed)
    if rows is None or ours is None or np.ptp(rows) != len(rows) - 1:
        return
    # One more row is padding.
    spans = {len(ours), len(ours) + 1, ours.max(), ours.max() + 1}
    if len(rows) in spans:
        return
    counts = f"{len(rows):,} user vectors, and the user table has {len(ours):,} users"
    item_rows = 0 if model.items is None else len(model.items.ids)
    if item_rows in spans:
        yield f"There are {item_rows:,} item vectors and {counts}. {_SWAPPED}"
    elif (
        abs(item_rows - len(rows)) <= 1
        or (ours > rows.max()).mean() > _MOST_UNMATCHED
        or (rows > ours.max()).mean() > _MOST_UNMATCHED
    ):
        yield (
            f"There are {counts}, so the rows may be items rather than users. Give the ratings, which can "
            "tell, or the vectors of exactly the table's users."
        )


def mismatch_in_values(model: ImportedModel) -> Iterator[str]:
    """One vector for everyone is a failed export, unless the items show a model of item biases alone."""
    items = model.items
    ranks_by_bias = items is not None and np.ptp(items.bias) > 0 and not np.ptp(items.factors, axis=0).any()
    if not ranks_by_bias and not np.ptp(_with_bias(model.users), axis=0).any():
        yield "Every user has the same vector and bias. Check that the trained vectors were saved."


def mismatch_in_labels(
    model: ImportedModel, user_ids: Texts, attributes: Sequence[Attribute]
) -> Iterator[str]:
    """Whether an attribute shows much better with the vectors given to other users, or in the items'."""
    users, known, fix = model.users, pd.Index(user_ids), _FIX.format(kind="user")
    numbers = as_numbers(users.ids)
    if numbers is None:
        return
    pairings = {
        f"its id {shift:+}": known.get_indexer((numbers + shift).astype(str)) for shift in (1, -1, 2, -2)
    }
    if are_row_numbers(numbers):
        in_order = np.argsort(user_ids if (ours := as_numbers(user_ids)) is None else ours)
        for first in {0, 1} if numbers.min() == 0 else {1}:
            pairings[f"the data's ids in rising order, from row {first}"] = _taken(in_order, numbers - first)
    vectors = _with_bias(users)
    spreads = np.abs(vectors - np.median(vectors, axis=0))  # groups may have equal means, and yet differ
    for attribute in attributes:
        own = _taken(attribute.codes, known.get_indexer(users.ids))
        as_paired, spread_as_paired = (_group_separation(table, own)[0] for table in (vectors, spreads))
        for pairing, rows in pairings.items():
            codes = _taken(attribute.codes, rows)
            if _separates_better(vectors, codes, as_paired) or _separates_better(
                spreads, codes, max(as_paired, spread_as_paired)
            ):
                yield (
                    f"The user ids look shifted: the vectors tell {attribute.name} far better when each is "
                    f"given {pairing}. {fix}"
                )
                return
        if (items := model.items) is not None:
            codes = _taken(attribute.codes, known.get_indexer(items.ids))
            # A trend along the ids, such as older users and older items, shows in a neighbour's row too.
            by_trend = _group_separation(_with_bias(items), np.roll(codes, 4))[0]
            if _separates_better(_with_bias(items), codes, max(as_paired, by_trend)):
                yield f"The item vectors tell the {attribute.name} of the user with the same id. {_SWAPPED}"
                return


def _separates_better(vectors: Floats, codes: Ints, than: float) -> bool:
    strength, p_value = _group_separation(vectors, codes)
    return p_value < _UNLIKELY and strength > 2 * max(than, 1)


def mismatch_in_ratings(model: ImportedModel, split: Split) -> Iterator[str]:
    """A trained vector says more about its own user's ratings than about a stranger's."""
    rows = pd.Index(model.users.ids).get_indexer(split.user_ids)
    ratings = split.train.matrix(split.n_users, split.n_items).astype(np.float64)
    users = _sample(np.flatnonzero((rows >= 0) & (np.diff(ratings.indptr) > 0)))
    factors, bias, items = model.users.factors[rows[users]], model.users.bias[rows[users]], model.items
    if len(users) < _FEWEST or not (np.ptp(factors, axis=0).any() or np.ptp(bias)):
        return
    histories = _histories(ratings[users])
    of_factors = max(_covariation(_ranked(factors), history) for history in histories)
    if max(of_factors, *(_correlation(bias, history.sum(axis=1)) for history in histories)) < _CLEAR:
        yield (
            "The user vectors say no more about their own users' ratings than about a stranger's, so the "
            f"ids may be out of order, or the model untrained. {_FIX.format(kind='user')}"
        )
    # Only user vectors that plainly learnt something can test the items'.
    elif of_factors > 3 * _CLEAR and items is not None and items.factors.shape[1] == factors.shape[1]:
        columns = pd.Index(items.ids).get_indexer(split.item_ids)
        catalogue = np.where(columns[:, None] >= 0, items.factors[columns] - items.factors.mean(axis=0), 0)
        if max(_fit(factors - factors.mean(axis=0), history, catalogue) for history in histories) < _CLEAR:
            yield (
                "The model's scores fit its users' training ratings no better than with the items shuffled, "
                f"so the item ids may be out of order. {_FIX.format(kind='item')}"
            )


def _histories(ratings: sparse.csr_array) -> list[sparse.csr_array]:
    """(users, items): which items each user rated, and how far above the item's mean, if ratings vary."""
    counts = np.diff(ratings.indptr)
    weights = np.repeat(counts**-0.5, counts)
    raters, totals = (np.bincount(ratings.indices, each) for each in (None, ratings.data))
    above = ratings.data - totals[ratings.indices] / raters[ratings.indices]
    return [
        sparse.csr_array((values, ratings.indices, ratings.indptr), ratings.shape)
        for values in (weights, weights * above)
        if np.abs(values).max() > 1e-9
    ]


def _covariation(vectors: Floats, history: sparse.csr_array) -> float:
    by_item = history.T.tocsr()
    return _above_chance(lambda table: np.square(by_item @ table).sum(), vectors)


def _fit(factors: Floats, history: sparse.csr_array, catalogue: Floats) -> float:
    """How much more each item's vector points towards its raters' than another item's does."""
    raters = history.T @ factors
    return _above_chance(lambda table: (raters * table).sum(), catalogue)


def _correlation(first: Floats, second: Floats) -> float:
    ranks = _ranked(second)
    return abs(_above_chance(lambda table: float(table @ ranks), _ranked(first)))


def _above_chance(measure: Callable[[Floats], float], table: Floats) -> float:
    """By how many standard deviations the measure exceeds what it is with the table's rows shuffled."""
    rng = np.random.default_rng(0)
    shuffled = np.array([measure(rng.permutation(table)) for _ in range(_SHUFFLES)])
    return float((measure(table) - shuffled.mean()) / shuffled.std(ddof=1)) if np.ptp(shuffled) else 0.0


def _group_separation(vectors: Floats, codes: Ints) -> tuple[float, float]:
    """How far the groups' mean vectors differ, where 1 is chance, and its p-value (Pillai's trace)."""
    users = _sample(np.flatnonzero(codes >= 0))
    sizes = np.bincount(codes[users])
    if len(users) < _FEWEST or np.count_nonzero(sizes) < 2 or not np.ptp(vectors[users], axis=0).any():
        return 0.0, 1.0
    axes, spread, _ = np.linalg.svd(_ranked(vectors[users]), full_matrices=False)
    axes = axes[:, spread > 1e-6 * spread[0]][:, : len(users) // 4]
    groups = np.flatnonzero(sizes)
    trace = sum(np.square(axes[codes[users] == group].sum(axis=0)).sum() / sizes[group] for group in groups)
    freedom = axes.shape[1] * (len(groups) - 1)
    return len(users) * trace / freedom, float(special.chdtrc(freedom, max(0, len(users) * trace)))


def _ranked(vectors: Floats) -> Floats:
    """Centred ranks in each column, so that neither a column's scale nor one far user decides."""
    return np.apply_along_axis(centred_ranks, 0, vectors)


def _with_bias(users: Vectors) -> Floats:
    return np.column_stack([users.factors, users.bias])


def _sample(users: Ints) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(users)[:_SAMPLE])


def _taken(values: Ints, rows: Ints) -> Ints:
    """The values in these rows, and -1 for a row that there is not."""
    return np.where((rows >= 0) & (rows < len(values)), values[rows.clip(0, len(values) - 1)], -1)
