"""AUC, its intervals and its permutation test, against references and in simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr
from sklearn.metrics import f1_score, roc_auc_score

from faircf.audit import evaluate, paired_error
from faircf.audit.leakage.attack import attack
from faircf.audit.leakage.attackers.panels import QUICK, WIDE
from faircf.audit.leakage.folds import TooFewLabelsError, few_labels, halves, stratified_folds
from faircf.audit.recorder import Estimate
from faircf.errors import InputError
from faircf.metrics import roc
from faircf.metrics.accuracy import Mean
from tests.audit_cases import attribute, planted, random_case, recommender

LINEAR = {"linear": WIDE["least_squares"]}


def test_auc_by_hand():
    # Of the six pairs, the member wins four and ties one.
    scores, positive = np.array([1.0, 2, 3, 3, 4]), np.array([False, True, False, True, True])
    assert roc.auc(scores, positive) == 4.5 / 6


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.integers(2, 60), st.integers(1, 30))
def test_auc_equals_scikit_learns_with_ties_and_weights(seed, users, levels):
    rng = np.random.default_rng(seed)
    scores, weights = rng.integers(levels, size=users).astype(float), rng.random((users, 1))
    positive = np.append([True, False], rng.random(users - 2) < 0.3)
    assert roc.auc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))
    weighted = roc_auc_score(positive, scores, sample_weight=weights[:, 0])
    assert roc.weighted_aucs(scores, positive, weights)[0] == pytest.approx(weighted)
    area = np.trapezoid(roc.curve(scores, positive), roc.CURVE_FALSE_POSITIVE_RATES)
    assert area == pytest.approx(roc.auc(scores, positive), abs=0.011)


def test_several_groups_are_scored_one_against_the_rest():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    folds = stratified_folds(attribute(labels), 0)
    found = attack(np.eye(3)[labels] + rng.normal(size=(300, 3)), folds, LINEAR, 0)
    tested = list(zip(found.scores["linear"], folds.test, strict=True))
    aucs = [roc_auc_score(np.eye(3)[labels[rows]], scores[rows]) for scores, rows in tested]
    assert found.fold_aucs["linear"] == pytest.approx(aucs)
    guesses = sum(scores.argmax(axis=1) * rows for scores, rows in tested)
    assert found.micro_f1("linear") == pytest.approx(f1_score(labels, guesses, average="micro"))
    assert found.majority_rate == np.mean(labels == 0)


def test_folds_are_stratified_and_leave_out_the_unlabelled():
    labels = attribute([0] * 70 + [1] * 30 + [-1] * 9 + [2] * 3)
    folds = stratified_folds(labels, 0)
    assert np.array_equal(folds.users, np.flatnonzero(labels.labelled))
    assert (folds.test.sum(axis=0) == 1).all()
    assert folds.groups.tolist() == [0, 1]
    assert (folds.test.astype(int) @ folds.targets).tolist() == [[14, 6]] * 5
    assert not np.array_equal(folds.test, stratified_folds(labels, 1).test)


def test_few_labels_means_that_share():
    folds = stratified_folds(attribute([0] * 140 + [1] * 60), 0)
    few = few_labels(folds, 20, 0)
    assert few.train.sum(axis=1).tolist() == [10] * 5
    assert not (few.train & few.test).any()
    with pytest.raises(TooFewLabelsError, match="5%"):
        few_labels(stratified_folds(attribute([0] * 50 + [1] * 5), 0), 20, 0)


def test_a_group_too_small_for_the_folds_is_named():
    with pytest.raises(InputError, match="b has 4"):
        stratified_folds(attribute([0] * 20 + [1] * 4), 0)


def test_the_hidden_users_are_halved():
    hidden = np.arange(100) < 40
    search, confirmation = (half.labelled for half in halves(attribute(np.arange(100) % 2), hidden))
    assert search.sum() == confirmation.sum() == 20
    assert np.array_equal(search | confirmation, hidden)


@pytest.mark.parametrize("shift", [0.0, 0.3, 1.0])
def test_auc_intervals_cover_the_truth_at_about_their_rate(shift):
    """The truth is the trained attackers' AUC on endless new users, which Gaussians give exactly."""
    covered = []
    for seed in range(200):
        x, labels = planted("noise", users=400, width=10, seed=seed)
        x[:, 0] += shift * labels
        found = attack(x, stratified_folds(attribute(labels), seed), LINEAR, seed)
        weights = np.linalg.lstsq(np.column_stack([x, np.ones(400)]), found.scores["linear"][..., 0].T)[0][
            :-1
        ]
        truth = ndtr(shift * weights[0] / np.linalg.norm(weights, axis=0) / np.sqrt(2)).mean()
        low, high = Estimate(found.aucs["linear"], found.resampled("linear")).interval
        covered.append(low <= truth <= high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_rmse_intervals_cover_the_truth_though_users_differ():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        counts, variances = rng.integers(1, 30, 500), rng.uniform(0.2, 1.8, 500)
        mean = Mean(variances * rng.chisquare(counts), counts.astype(float), 0.5)
        low, high = Estimate(mean.value, mean.resampled()).interval
        covered.append(low <= 1 <= high)
    assert 0.91 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(
    ("panel", "runs"),
    [
        ({name: WIDE[name] for name in ("least_squares", "quadratic")}, 150),
        pytest.param(QUICK, 200, marks=pytest.mark.slow),
    ],
)
def test_the_permutation_test_agrees_with_training_again_on_shuffled_labels(panel, runs):
    worst, floors, p_values = [], [], []
    for seed in range(runs):
        x, labels = planted("noise", users=300, width=8, seed=seed)
        found = attack(x, stratified_folds(attribute(labels), seed), panel, seed)
        shuffled = found.shuffled(seed)
        worst.append(found.auc)
        floors.append(shuffled.mean())
        p_values.append(np.mean(shuffled >= found.auc))
    assert np.mean(floors) == pytest.approx(np.mean(worst), abs=0.012)
    assert np.mean(np.array(p_values) <= 0.05) <= 0.08
    assert np.mean(np.array(p_values) <= 0.5) >= 0.3


def test_the_paired_error_is_far_below_either_models_own():
    model, split = random_case(users=300)
    nudge = np.random.default_rng(1).normal(0, 0.01, model.user_factors.shape)
    other = recommender(model.user_factors + nudge, model.item_factors, model.user_bias, model.item_bias)
    first, second = evaluate(model, split), evaluate(other, split)
    assert paired_error(first.details, first.details, "auc") == 0
    error = paired_error(first.details, second.details, "rmse")
    assert abs(first.metrics["rmse"] - second.metrics["rmse"]) / 4 < error < first.metrics["rmse_se"] / 10
    with pytest.raises(InputError, match="coverage_at_10"):
        paired_error(first.details, second.details, "coverage_at_10")
