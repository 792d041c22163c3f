"""Estimating each user's group out of fold, for training and for the re-ranker. No estimate is stored.

A fairness penalty moves each user along a gradient whose sign is that user's target. If the target depends on
the user's own label, two users with one history end apart, and the label can be read from the gap. So the
target is the estimate of a classifier that never saw the label of any user in that user's fold.

The classifier has two stages. The first reads the history, under a strong and a weak penalty. The second
weighs those two scores, and the user's vector, on users whom the first did not see. That calibrates the
estimates, so that hiding them hides the labels too.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Protocol

import numpy as np
from scipy import sparse

from faircf._kernels.sparse_logistic import SparseLogistic
from faircf._util.arrays import Bools, Floats, Ints, Texts, rows_of, unit_rows
from faircf.data.types import Attribute
from faircf.recommender import Recommender
from faircf.repairs.reranker import FOLDS, GroupEstimator, folds_of, profile_features

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

_MOST_TRAINING_USERS = 100_000
_USERS_PER_BLOCK = 50_000
_HISTORY_CS = (0.3, 3.0)  # inverse penalties of the first stage
_SECOND_STAGE_CS = 0.02 * 4.0 ** np.arange(-1, 4)  # of the second, among which the data chooses
# The second stage's standardised inputs are scaled by these, so that the penalty weighs on them differently.
_HISTORY_SCALE, _SIZE_SCALE = 5.0, 0.3
_CONSTANT = 1e-6  # a column whose spread is below this share of the largest holds only rounding
_LEAST_WEIGHT = 0.01
_UNSEEN_LOGIT = 8.0  # for a group that none of a classifier's training users is in, or all are


class Profiled(Protocol):
    """Users, with a row of numbers each that the estimator reads beside their history."""

    @property
    def user_ids(self) -> Texts: ...
    @property
    def profiles(self) -> Floats: ...


def estimate_groups(histories: sparse.csr_array, model: Recommender, attribute: Attribute) -> Floats:
    """(users, groups) probabilities. `histories` is (users, items), with 1 for each rated item."""
    chances = probabilities(fit_estimator(histories, model, [attribute]), histories, model)
    if len(attribute.groups) == 2:
        chances = np.column_stack([1 - chances, chances])
    return (chances / chances.sum(axis=1, keepdims=True)).astype(np.float32)


def probabilities(estimator: GroupEstimator, histories: sparse.csr_array, model: Profiled) -> Floats:
    """The estimator's output for all of the model's users, a block of them at a time."""
    profiles, ids, blocks = model.profiles, model.user_ids.tolist(), []
    for start in range(0, len(ids), _USERS_PER_BLOCK):
        users = slice(start, start + _USERS_PER_BLOCK)
        blocks.append(estimator.probabilities(ids[users], profiles[users], rows_of(histories[users])))
    return np.vstack(blocks)


def fit_estimator(
    histories: sparse.csr_array, model: Profiled, attributes: Sequence[Attribute]
) -> GroupEstimator:
    """Fit a classifier for each group of each attribute. Of two groups, only the second needs one."""
    folds, centre = folds_of(model.user_ids.tolist()), model.profiles.mean(axis=0, dtype=np.float64)
    by_group = []
    for attribute in attributes:
        users = np.random.default_rng(0).permutation(np.flatnonzero(attribute.labelled))
        users = np.sort(users[:_MOST_TRAINING_USERS])
        stages = _TwoStages(histories[users], profile_features(model.profiles[users], centre), folds[users])
        groups = [1] if len(attribute.groups) == 2 else range(len(attribute.groups))
        by_group += [stages.fit(attribute.codes[users] == group) for group in groups]
    item_weights, profile_weights, offsets = (np.stack(part, axis=-1) for part in zip(*by_group, strict=True))
    return GroupEstimator(item_weights.astype(np.float32), profile_weights, offsets, centre)


class _TwoStages:
    """The labelled users' features, from which each group is told from the rest."""

    def __init__(self, histories: sparse.csr_array, features: Floats, folds: Ints) -> None:
        self._histories, self._features, self._folds = unit_rows(histories), features, folds
        self._history_mean = np.asarray(self._histories.mean(axis=0))
        self._solver = SparseLogistic(self._histories) if histories.nnz else None
        width = features.shape[1] // 2
        spread = np.tile(features[:, :width].std(axis=0), 2)
        spread[spread <= _CONSTANT * spread.max()] = np.inf
        self._feature_scales = np.repeat([1, _SIZE_SCALE], width) / spread

    def fit(self, members: Bools) -> tuple[Floats, Floats, Floats]:
        """The weights of items, (items, folds), and of profiles, (folds, 2 · width), and the offsets."""
        first_stage = self._first_stage(members)
        items, profiles, offsets = zip(
            *(self._second_stage(fold, first_stage[fold], members) for fold in range(FOLDS)), strict=True
        )
        return np.column_stack(items), np.array(profiles), np.array(offsets)

    def _first_stage(self, members: Bools) -> Floats:
        """(folds, folds, items, penalties): the weights that were fitted without either of two folds."""
        weights = np.zeros((FOLDS, FOLDS, self._histories.shape[1], len(_HISTORY_CS)), np.float32)
        if self._solver is None:
            return weights
        first, second = np.array(list(combinations_with_replacement(range(FOLDS), 2))).T
        known = (self._folds != first[:, None]) & (self._folds != second[:, None])
        for column, c in enumerate(_HISTORY_CS):
            fitted = self._solver.weights(np.broadcast_to(members, known.shape), np.float32(c) * known)
            weights[first, second, :, column] = weights[second, first, :, column] = fitted
        return weights

    def _second_stage(self, fold: int, first_stage: Floats, members: Bools) -> tuple[Floats, Floats, float]:
        """One fold's classifier, with both stages multiplied out. `first_stage` never saw this fold."""
        others = self._folds != fold
        if members[others].all() or not members[others].any():
            offset = _UNSEEN_LOGIT if members[others].any() else -_UNSEEN_LOGIT
            return np.zeros(first_stage.shape[1]), np.zeros(self._features.shape[1]), offset
        scores = np.empty((len(members), len(_HISTORY_CS)))
        for other, weights in enumerate(first_stage):
            users = np.flatnonzero(self._folds == other)
            scores[users] = self._histories[users] @ weights - self._history_mean @ weights
        spread = scores[others].std(axis=0)
        scales = np.append(_HISTORY_SCALE / np.where(spread > 0, spread, np.inf), self._feature_scales)
        inputs = np.hstack([scores, self._features])[others] * scales
        classifier = _logistic(inputs, members[others])
        on_scores, on_features = np.split(classifier.coef_[0] * scales, [len(_HISTORY_CS)])
        on_items = first_stage[fold] @ on_scores
        return on_items, on_features, classifier.intercept_[0] - self._history_mean @ on_items


def _logistic(inputs: Floats, members: Bools) -> "LogisticRegression":
    """Logistic regression at the strongest penalty whose leave-one-out error is within noise of the least.

    Near one fit, the loss is that of a weighted ridge regression, for which that error has a closed form.
    """
    from sklearn.linear_model import LogisticRegression, RidgeCV

    classifier = LogisticRegression(C=_SECOND_STAGE_CS[0], solver="newton-cholesky", warm_start=True)
    chances = classifier.fit(inputs, members).predict_proba(inputs)[:, 1]
    weights = (chances * (1 - chances)).clip(_LEAST_WEIGHT)
    responses = classifier.decision_function(inputs) + (members - chances) / weights
    ridge = RidgeCV(alphas=1 / _SECOND_STAGE_CS, store_cv_results=True).fit(inputs, responses, weights)
    excess = ridge.cv_results_ - ridge.cv_results_[:, [ridge.cv_results_.mean(axis=0).argmin()]]
    is_as_good = excess.mean(axis=0) <= excess.std(axis=0) / np.sqrt(len(excess))
    return classifier.set_params(C=_SECOND_STAGE_CS[is_as_good][0]).fit(inputs, members)
