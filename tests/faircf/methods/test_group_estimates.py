"""The estimates that training and the re-ranker use in place of labels."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from faircf.bases import fit_base
from faircf.data import UNLABELLED, generate
from faircf.methods.group_estimates import estimate_groups
from faircf.repairs.reranker import FOLDS, folds_of


@cache
def case():
    split = generate(600, 150, 18_000)
    return split, fit_base(split.for_training(), "pmf").recommender


def estimates(attribute):
    split, model = case()
    return estimate_groups(split.rated(), model, attribute)


def test_they_find_the_group_and_are_calibrated():
    gender = case()[0].protected[0]
    found = estimates(gender)
    assert roc_auc_score(gender.codes, found[:, 1]) > 0.75
    assert found[:, 1].mean() == pytest.approx(gender.codes.mean(), abs=0.02)


@pytest.mark.parametrize("many_groups", [False, True])
def test_no_label_of_a_users_fold_moves_their_estimate(many_groups):
    split = case()[0]
    attribute = split.unprotected[0] if many_groups else split.protected[0]
    assert (len(attribute.groups) > 2) == many_groups
    fold = folds_of(split.user_ids.tolist()) == 2
    changed = np.where(fold, (attribute.codes + 1) % len(attribute.groups), attribute.codes)
    moved = np.abs(estimates(replace(attribute, codes=changed)) - estimates(attribute)).max(axis=1)
    assert moved[fold].max() < 1e-4
    assert moved[~fold].mean() > 0.01


def test_users_without_a_label_are_estimated_as_well():
    gender = case()[0].protected[0]
    silent = np.arange(len(gender.codes)) % 3 == 0
    assert roc_auc_score(gender.codes[silent], estimates(gender.without(silent))[silent, 1]) > 0.75


def test_a_group_that_nobody_is_labelled_with_is_never_estimated():
    gender = case()[0].protected[0]
    found = estimates(replace(gender, codes=np.where(gender.codes == 0, 0, UNLABELLED)))
    assert found[:, 1].max() < 0.01


def test_a_fold_follows_from_the_id_alone():
    ids = [str(number) for number in range(1000)]
    assert np.array_equal(folds_of(ids)[500:], folds_of(ids[500:]))
    assert np.bincount(folds_of(ids)).min() > 0.8 * 1000 / FOLDS
