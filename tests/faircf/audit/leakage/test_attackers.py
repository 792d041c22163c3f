"""Each attacker against scikit-learn's of the same kind, on the same folds."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from faircf.audit import attack_auc, attack_aucs
from faircf.audit.leakage.attack import attack, standardise
from faircf.audit.leakage.attackers import kernel
from faircf.audit.leakage.attackers.panels import PAPER, QUICK, WIDE, sparse_logistic, sparse_panel
from faircf.audit.leakage.folds import stratified_folds
from tests.audit_cases import attribute, planted


def both(name, rival, kind, folds=2):
    """Our held-out scores and the rival's, with the labels, for the first folds."""
    x, labels = planted(kind, users=1200)
    x, split = standardise(x), stratified_folds(attribute(labels), 0)
    ours = QUICK[name].scores_by_fold(x, split.targets, split.train[:folds], 0)[..., 0]
    for scores, train in zip(ours, split.train, strict=False):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            rival.fit(x[train], labels[train])
        theirs = rival.predict_proba(x[~train])[:, 1] if name == "mlp" else rival.decision_function(x[~train])
        yield scores[~train], theirs, labels[~train]


@pytest.mark.parametrize("kind", ["shift", "xor", "over-corrected"])
@pytest.mark.parametrize(
    ("name", "rival", "tolerance"),
    [("logistic", LogisticRegression(tol=1e-8), 0.005), ("kernel", SVC(), 0.03)],
)
def test_the_convex_attackers_reach_scikit_learns_solution(name, rival, tolerance, kind):
    for ours, theirs, _ in both(name, rival, kind):
        assert np.abs(ours - theirs).max() < tolerance


@pytest.mark.parametrize("kind", ["shift", "variance", "xor"])
@pytest.mark.parametrize(
    ("name", "rival"),
    [
        ("mlp", MLPClassifier(random_state=0, max_iter=100)),
        ("trees", HistGradientBoostingClassifier(random_state=0)),
    ],
)
def test_the_others_are_as_strong_as_scikit_learns(name, rival, kind):
    aucs = [[roc_auc_score(labels, side) for side in pair] for *pair, labels in both(name, rival, kind)]
    ours, theirs = np.mean(aucs, axis=0)
    assert theirs > 0.65
    assert ours > theirs - 0.01


@pytest.mark.parametrize("attacker", [*WIDE.values(), *PAPER.values()], ids=[*WIDE, "paper"])
def test_an_attacker_never_sees_the_labels_that_it_is_scored_on(attacker):
    x, labels = planted("shift", users=120, width=3)
    x, folds = standardise(x), stratified_folds(attribute(labels), 0)
    flipped = folds.targets ^ folds.test[0][:, None]
    first, second = (
        attacker.scores_by_fold(x, targets, folds.train[:1], 0) for targets in (folds.targets, flipped)
    )
    assert np.array_equal(first, second)
    assert roc_auc_score(labels, first[0, :, 0]) > 0.7


@pytest.mark.parametrize(("kind", "least"), [("tiny column", 0.72), ("variance", 0.77), ("xor", 0.97)])
def test_planted_leaks_are_caught(kind, least):
    x, labels = planted(kind)
    assert attack_auc(x, attribute(labels)) > least


def test_noise_is_cleared():
    x, labels = planted("noise")
    assert attack_auc(x, attribute(labels)) < 0.55


def test_over_correction_is_a_leak():
    x, labels = planted("over-corrected", width=64)
    raw = attack_aucs(x, attribute(labels), attackers=("logistic",))["logistic"]
    assert raw < 0.4
    assert attack_auc(x, attribute(labels), attackers=("logistic",)) == 1 - raw


def test_the_wide_panel_reads_a_direction_too_faint_for_the_quick_one():
    x, labels = planted("faint direction", users=800, width=6)
    aucs = attack(x, stratified_folds(attribute(labels), 0), WIDE, 0).aucs
    assert max(aucs[name] for name in QUICK) < 0.58
    assert aucs["least_squares"] > 0.72


@pytest.mark.parametrize("features", [np.zeros((40, 3)), np.full((40, 1), 1e30), np.eye(40)[:, :1]])
def test_constant_and_nearly_constant_features_are_chance(features):
    folds = stratified_folds(attribute(np.arange(40) % 2), 0)
    assert attack(features, folds, WIDE, 0).auc <= 0.53


def test_separable_groups_are_read_exactly():
    labels = np.arange(200) % 3
    aucs = attack(np.eye(3)[labels], stratified_folds(attribute(labels), 0), WIDE, 0).aucs
    assert set(aucs.values()) == {1.0}


def test_a_kernel_that_learns_from_a_sample_still_scores_everyone(monkeypatch):
    monkeypatch.setattr(kernel, "MAX_KERNEL_USERS", 400)
    x, labels = planted("shift", width=3)
    folds = stratified_folds(attribute(labels), 0)
    one = replace(folds, train=folds.train[:1], test=folds.test[:1])
    assert attack(x, one, {"kernel": QUICK["kernel"]}, 0).auc > 0.65


def test_the_kernel_reaches_scikit_learns_solution_for_each_of_many_groups():
    x, _ = planted("shift", users=700)
    x = standardise(x)
    targets, train = x[:, :7] + x[:, 1:2] ** 2 > 1.5, np.arange(len(x))[None] % 5 > 0
    for ours, target in zip(
        QUICK["kernel"].scores_by_fold(x, targets, train, 0)[0].T, targets.T, strict=True
    ):
        theirs = SVC(gamma="auto").fit(x[train[0]], target[train[0]]).decision_function(x)
        assert np.abs(ours - theirs).max() < 0.03


def test_the_kernels_scores_do_not_depend_on_the_memory_that_it_inherits():
    def scores(users):
        x, labels = planted("shift", users=users)
        folds = stratified_folds(attribute(labels), 0)
        return QUICK["kernel"].scores_by_fold(standardise(x), folds.targets, folds.train, 0)

    kernel._spare.clear()
    fresh = scores(203)
    scores(410)
    assert np.array_equal(scores(203), fresh)


@pytest.mark.parametrize("c", [0.001, 0.1, 10])
@pytest.mark.parametrize("groups", [2, 9])
def test_sparse_logistic_reaches_scikit_learns_solution(c, groups):
    rng = np.random.default_rng(0)
    labels, popularity = rng.integers(groups, size=600), rng.random(200) ** 4
    chances = popularity * (1 + (np.arange(200) % groups == labels[:, None])) / 2
    x, folds = (
        sparse.csr_array(rng.random((600, 200)) < chances, dtype=np.float32),
        stratified_folds(attribute(labels), 0),
    )
    ours = sparse_logistic(x, folds.targets, folds.train, 0, c=c)
    for fold, group in ((0, 0), (-1, -1)):
        train, target = folds.train[fold], folds.targets[:, group]
        rival = LogisticRegression(C=c, tol=1e-8, max_iter=5000).fit(x[train].astype(float), target[train])
        theirs = rival.decision_function(x)
        assert np.abs(ours[fold, :, group] - theirs).max() < 0.1 * theirs.std()
        assert roc_auc_score(target[~train], ours[fold, ~train, group]) > 0.7


def test_sparse_logistic_on_empty_lists_is_chance():
    folds = stratified_folds(attribute(np.arange(40) % 2), 0)
    assert attack(sparse.csr_array((40, 5), dtype=np.float32), folds, sparse_panel(1), 0).auc == 0.5


def test_the_kernels_exponential_is_finer_than_its_levels():
    distances = np.linspace(0, 60, 100_000, dtype=np.float32)[None]
    found = kernel._kernel(np.ones((1, 1), np.float32), distances)
    assert np.abs(found - np.exp(-distances)).max() < 1 / 3 / kernel._LEVELS


def test_a_built_in_attacker_also_answers_as_a_plug_in_does():
    x, labels = planted("shift", users=200)
    train, members = np.arange(200) < 150, labels == 1
    by_fold = QUICK["logistic"].scores_by_fold(x, members[:, None], train[None], 0)
    assert QUICK["logistic"].scores(x[train], members[train], x, 0) == pytest.approx(by_fold[0, :, 0])
