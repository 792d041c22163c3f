"""The served model. Each registered model gets a copy of this file, so it imports nothing of ours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from faircf.reranker import Reranker

FORMAT_VERSION = 2  # version 1 has no fold-in network
TRAINED, FOLDED_IN, FALLBACK = "trained", "folded_in", "fallback"
UNPROTECTED = "unprotected"  # the source of a place past those that the re-ranker was fitted for
NO_ITEM = -1
MAX_ID_LENGTH = 256  # as in files
_SCORES_PER_BLOCK = 2**22
_ROWS_PER_BLOCK = 2**18
_FOLD_IN = "fold_in_"

Array = NDArray[Any]
# Profiles (users, dim + 1), each user's rated item rows, and k -> (users, k) item rows, NO_ITEM at the end.
Ranker = Callable[[Array, Sequence[Array], int], Array]


class RequestError(ValueError):
    """The request cannot be answered as it is."""


def check_ids(ids: Sequence[str]) -> None:
    """Refuse very long ids, since every id in a NumPy array of text takes the room of the longest."""
    longest = max(map(str, ids), key=len, default="")
    if len(longest) > MAX_ID_LENGTH:
        raise RequestError(
            f"The id {longest[:20]!r}... has {len(longest):,} characters. The limit is {MAX_ID_LENGTH}."
        )


@dataclass(frozen=True, eq=False)
class FoldIn:
    """Ridge regression for a new user's profile, which is their vector followed by their bias.

    The profile is `centre + z @ axes`, and costs `penalty·|z|²`: the trained users are the prior.
    """

    centre: Array  # (dim + 1,)
    axes: Array  # (rank, dim + 1)
    penalty: float
    unclicked_weight: float  # iALS's pull of every item's score to 0; 0 for ratings
    erasure: Array  # (rank, rank): `(z - erasure_centre) @ erasure` is the part that gives groups away
    erasure_centre: Array  # (rank,)
    # The two layers of a residual network that removes the nonlinear leak from z before the erasure.
    # Stored models hold them under these names.
    bend_in: Array | None = None  # (rank + 1, hidden), with the offsets last
    bend_out: Array | None = None  # (hidden, rank)

    def bent(self, z: Array) -> Array:
        if self.bend_in is None or self.bend_out is None:
            return z
        return z + np.tanh(z @ self.bend_in[:-1] + self.bend_in[-1]) @ self.bend_out

    def profiles(self, z: Array) -> Array:
        """Turn regression coefficients z into protected profiles, (..., dim + 1).

        The erasure acts on z and not on the profile, so it leaves no trace in the profile's faint columns.
        """
        z = self.bent(z)
        erased = z - (z - self.erasure_centre) @ self.erasure
        return self.centre + erased @ self.axes


class Answer(NamedTuple):
    """Columns of equal length."""

    user: Array
    rank: Array  # from 1; 0 for a pair that was asked for
    item: Array
    score: Array  # Eq. 7, not clipped; in a re-ranked list, the mean score at this place
    title: Array
    source: Array  # TRAINED, FOLDED_IN, FALLBACK or UNPROTECTED


@dataclass(frozen=True, eq=False, repr=False)
class ServedModel:
    user_ids: Array  # (users,) text
    item_ids: Array  # (items,) text
    profiles: Array  # (users, dim + 1)
    item_factors: Array  # (items, dim)
    item_bias: Array  # (items,)
    mu: float
    rating_range: Array  # (2,)
    rated_starts: Array  # (users + 1,) where each user's part of `rated_items` starts
    rated_items: Array  # item rows
    titles: Array  # (items,) text, empty where there is none
    fold_in: FoldIn | None = None
    # Each is stored in a file of its own. Folded-in vectors differ from trained ones, and so do their prices.
    rerankers: Mapping[str, "Reranker"] = field(default_factory=dict)  # by source

    def recommend(
        self,
        users: Sequence[str],
        k: int = 10,
        ratings: Mapping[str, Mapping[str, float]] | None = None,
        ranker: Ranker | None = None,
    ) -> Iterator[Answer]:
        """Each user's k best items among those they have not rated, a block of users at a time.

        `ratings`, by user and item, folds in the users that the model does not know.
        """
        if k < 1:
            raise RequestError(f"k must be at least 1, not {k}.")
        check_ids(users)
        k = min(k, len(self.item_ids))
        width = max([k, *(reranker.candidates_for(k) for reranker in self.rerankers.values())])
        step = max(1, _ROWS_PER_BLOCK // width)
        for start in range(0, len(users), step):
            ids = np.array(users[start : start + step], dtype=str)
            profiles, rated, sources = self._users(ids.tolist(), ratings or {})
            best = (ranker or self._rank)(profiles, rated, width)
            best_scores = (
                np.einsum("ud,ucd->uc", profiles, self._items[best]) + self.item_bias[best] + self.mu
            )
            lists, scores = best[:, :k].copy(), best_scores[:, :k].copy()
            protected = np.full(len(ids), k)
            for source, reranker in self.rerankers.items():
                if len(rows := np.flatnonzero(sources == source)):
                    who = ids[rows].tolist(), profiles[rows], [rated[row] for row in rows]
                    order = reranker.rerank(*who, best[rows], best_scores[rows], k)
                    lists[rows] = np.take_along_axis(best[rows], order, axis=1)
                    scores[rows], protected[rows] = reranker.scores_at(np.arange(k)), reranker.length
            row, place = np.nonzero(lists != NO_ITEM)
            items, origins = lists[row, place], np.where(place < protected[row], sources[row], UNPROTECTED)
            yield Answer(
                ids[row], place + 1, self.item_ids[items], scores[row, place], self.titles[items], origins
            )

    def score(
        self,
        users: Sequence[str],
        items: Sequence[str],
        ratings: Mapping[str, Mapping[str, float]] | None = None,
    ) -> Answer:
        """Score each pair as μ + b_u + b_v + e_u·e_v (Eq. 7). An unknown item has no vector and no bias."""
        check_ids([*users, *items])
        ids, row = np.unique(np.array(users, dtype=str), return_inverse=True)
        profiles, _, sources = self._users(ids.tolist(), ratings or {})
        rows = np.array([self._item_rows.get(item, NO_ITEM) for item in items], dtype=np.int64)
        known = rows != NO_ITEM
        scores = np.where(known, self._scores(profiles, row, rows), self.mu + profiles[row, -1])
        titles, source = np.where(known, self.titles[rows], ""), np.where(known, sources[row], FALLBACK)
        return Answer(ids[row], np.zeros(len(row), np.int64), np.array(items, str), scores, titles, source)

    def vectors(
        self, users: Sequence[str], ratings: Mapping[str, Mapping[str, float]] | None = None
    ) -> dict[str, list[Any]]:
        """The columns `user`, `vector`, `bias` and `source`, for a nearest-neighbour index of one's own."""
        check_ids(users)
        profiles, _, sources = self._users(users, ratings or {})
        vectors, biases = profiles[:, :-1].tolist(), profiles[:, -1].tolist()
        return {"user": list(users), "vector": vectors, "bias": biases, "source": sources.tolist()}

    def knows(self, user: str) -> bool:
        return user in self._user_rows

    def regress(self, items: Array, values: Array) -> Array:
        """Solve the fold-in's ridge regression for z, (rank,), from one user's ratings of these item rows."""
        slopes, typical, gram, pull = self._regression
        rated = slopes[items]
        return np.linalg.solve(gram + rated.T @ rated, rated.T @ (values - typical[items]) - pull)

    def save(self, file: str | PathLike[str] | IO[bytes]) -> None:
        arrays = {
            f.name: getattr(self, f.name) for f in fields(self) if f.name not in ("fold_in", "rerankers")
        }
        if self.fold_in:
            arrays |= {_FOLD_IN + name: part for name, part in vars(self.fold_in).items() if part is not None}
        np.savez_compressed(file, format_version=FORMAT_VERSION, **arrays)

    @classmethod
    def load(cls, file: str | PathLike[str] | IO[bytes]) -> "ServedModel":
        with np.load(file, allow_pickle=False) as stored:
            values = {name: array if array.ndim else array.item() for name, array in stored.items()}
        if (version := values.pop("format_version")) > FORMAT_VERSION:
            raise ValueError(f"{file} has format version {version}, which this code is too old for.")
        parts = {name.removeprefix(_FOLD_IN): values.pop(name) for name in list(values) if _FOLD_IN in name}
        return cls(**values, fold_in=FoldIn(**parts) if parts else None)

    def _users(
        self, users: Sequence[str], ratings: Mapping[str, Mapping[str, float]]
    ) -> tuple[Array, list[Array], Array]:
        """Each user's profile, rated item rows, and source."""
        profiles, rated, sources = np.empty((len(users), self.profiles.shape[1])), [], []
        for place, user in enumerate(users):
            items, values = self._history(user, ratings.get(user, {}))
            if (row := self._user_rows.get(user)) is not None:
                # The trained vector is the protected one, so further ratings only shorten the list.
                profiles[place], source = self.profiles[row], TRAINED
                items = np.union1d(
                    items, self.rated_items[self.rated_starts[row] : self.rated_starts[row + 1]]
                )
            elif len(items) and self.fold_in:
                profiles[place], source = self.fold_in.profiles(self.regress(items, values)), FOLDED_IN
            else:
                profiles[place], source = self._average_user, FALLBACK
            rated.append(items)
            sources.append(source)
        return profiles, rated, np.array(sources, dtype=str)

    def _history(self, user: str, ratings: Mapping[str, float]) -> tuple[Array, Array]:
        """The rows and ratings of the items that the model knows."""
        check_ids(list(ratings))
        known = sorted((self._item_rows[i], value) for i, value in ratings.items() if i in self._item_rows)
        if self.fold_in and self.fold_in.unclicked_weight:
            known = [(row, 1.0) for row, value in known if value > 0]
        elif self.fold_in:
            low, high = self.rating_range
            if outside := [value for _, value in known if not low <= np.float32(value) <= high]:
                raise RequestError(
                    f"User {user!r} gave a rating of {outside[0]:g}. The scale is {low:g} to {high:g}."
                )
        return np.array([row for row, _ in known], np.int64), np.array([value for _, value in known])

    def _rank(self, profiles: Array, rated: Sequence[Array], k: int) -> Array:
        lists, k = np.full((len(profiles), k), NO_ITEM), min(k, len(self.item_ids))
        step = max(1, _SCORES_PER_BLOCK // len(self.item_ids))
        for start in range(0, len(profiles), step):
            block = profiles[start : start + step, :-1] @ self._items[:, :-1].T + self.item_bias
            for row, scores in enumerate(block, start):
                scores[rated[row]] = -np.inf
                kth_best = np.partition(scores, -k)[-k]
                candidates = np.flatnonzero((scores >= kth_best) & (scores > -np.inf))
                best = candidates[np.argsort(-scores[candidates], kind="stable")][:k]
                lists[row, : len(best)] = best
        return lists

    def _scores(self, profiles: Array, rows: Array, items: Array) -> Array:
        return np.einsum("ij,ij->i", profiles[rows], self._items[items]) + self.item_bias[items] + self.mu

    @cached_property
    def _items(self) -> Array:
        """(items, dim + 1) float64, with the 1 that multiplies a user's bias."""
        return np.column_stack([self.item_factors, np.ones(len(self.item_ids))])

    @cached_property
    def _average_user(self) -> Array:
        return self.profiles.mean(axis=0, dtype=np.float64)

    @cached_property
    def _regression(self) -> tuple[Array, Array, Array, Array]:
        """How each item's score moves with z, its score at z = 0, and the terms that all users share."""
        assert self.fold_in
        slopes, weight = self._items @ self.fold_in.axes.T, self.fold_in.unclicked_weight
        typical = self._items @ self.fold_in.centre + self.item_bias + self.mu
        gram = weight * slopes.T @ slopes + self.fold_in.penalty * np.eye(slopes.shape[1])
        return slopes, typical, gram, weight * typical @ slopes

    @cached_property
    def _user_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.user_ids.tolist())}

    @cached_property
    def _item_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.item_ids.tolist())}
