"""The guarantee: each step of its proof, and what attackers then find."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import linear_sum_assignment

from faircf.audit import attack_aucs
from faircf.bases import fit_base
from faircf.data import UNLABELLED, Attribute, generate
from faircf.data.pairs import select
from faircf.methods import METHODS, fit, is_guaranteed
from faircf.methods.exchange import method
from faircf.methods.exchange.matching import cheapest
from faircf.methods.exchange.prototypes import assign
from faircf.methods.score_change import ScoreChange
from faircf.recommender import score_rows
from faircf.training.graph import Graph


class Tweaked(method.Exchange):
    pass


@cache
def trained(feedback="explicit"):
    data = generate(200, 60, 5000).for_training()
    if feedback == "implicit":
        ones = {name: getattr(data, name) for name in ("train", "valid")}
        ones = {name: replace(part, value=np.ones_like(part.value)) for name, part in ones.items()}
        data = replace(data, feedback="implicit", **ones)
    return data, fit_base(data, "pmf")


def profiles(model):
    return np.column_stack([model.user_factors, model.user_bias])


def rows(array):
    return sorted(map(tuple, array.tolist()))


def test_only_our_own_exchange_is_called_guaranteed():
    assert [name for name in METHODS if is_guaranteed(name)] == ["exchange"]
    assert not is_guaranteed(f"{__name__}:Tweaked")


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_the_served_pairs_are_fixed_prototypes_with_the_permuted_labels(feedback, monkeypatch):
    """With two attributes, missing labels, and users who have no history."""
    data, base = trained(feedback)
    gender = data.protected[0].without(np.arange(200) % 7 == 0)
    data = replace(
        data, protected=(gender, data.unprotected[0]), train=select(data.train, data.train.user % 9 > 0)
    )
    labels = np.column_stack([attribute.codes for attribute in data.protected])
    assert (labels == UNLABELLED).any()
    found = []

    def spy(cost, prototypes, *rest):
        found.append(profiles(cost.serving(base.recommender, prototypes)))
        return assign(cost, prototypes, *rest)

    monkeypatch.setattr(method, "assign", spy)
    for permutation in (np.arange(200), np.random.default_rng(0).permutation(200)):
        monkeypatch.setattr(
            method, "secret_permutation", lambda attributes, seed, permutation=permutation: permutation
        )
        served = profiles(fit(data, base, "exchange", {}).recommender)
        assert np.allclose(
            rows(np.hstack([served, labels])), rows(np.hstack([found[-1], labels[permutation]]))
        )
    first, second = found
    assert np.array_equal(first, second)


def test_every_permutation_is_equally_likely():
    attributes = (Attribute("a", ("x", "y"), np.array([0, 0, 1, 1])),)
    counts = Counter(tuple(method.secret_permutation(attributes, seed)) for seed in range(4800))
    assert set(counts) == set(permutations(range(4)))
    assert stats.chisquare(list(counts.values())).pvalue > 0.01


def test_the_seed_alone_does_not_give_the_permutation():
    gender = trained()[0].protected[0]
    other = replace(gender, codes=np.where(np.arange(200) == 5, 1 - gender.codes, gender.codes))
    one, again, changed = (method.secret_permutation((each,), 3) for each in (gender, gender, other))
    assert np.array_equal(one, again)
    assert (one == changed).mean() < 0.05


def test_attackers_follow_the_shuffled_label_distribution(monkeypatch):
    monkeypatch.setattr(method, "_MOST_TRIAL_PERMUTATIONS", 8)
    data, base = trained()
    gender, panel, rng = data.protected[0], ("logistic", "trees"), np.random.default_rng(0)

    def aucs(model, attribute, seed):
        return list(attack_aucs(profiles(model), attribute, seed=seed, attackers=panel).values())

    real, shuffled = [], []
    for seed in range(60):
        model = fit(data, base, "exchange", {}, seed=seed).recommender
        real.append(aucs(model, gender, seed))
        shuffled.append(aucs(model, replace(gender, codes=rng.permutation(gender.codes)), seed))

    # On 200 users one draw of the folds moves an AUC by 0.02, so the control is a mean.
    unfair = np.mean([aucs(base.recommender, gender, seed) for seed in range(10)], axis=0)
    assert unfair.min() > np.max(shuffled) + 0.05
    assert stats.ks_2samp(real, shuffled).pvalue.min() > 0.01
    assert stats.ttest_1samp(real, 0.5).pvalue.min() > 0.01
    # The comparison can tell: LEACE also stops the linear attacker, but not as shuffling does.
    erased = fit(data, base, "leace", {"share": 1.0}).recommender
    assert stats.ks_2samp([aucs(erased, gender, seed) for seed in range(40)], shuffled).pvalue.min() < 1e-4


def test_users_without_a_history_keep_a_plain_vector():
    data, base = trained()
    cold = np.arange(200) % 3 == 0
    data = replace(data, train=select(data.train, ~cold[data.train.user]))
    base = fit_base(data, "pmf", like=base)
    lengths = np.linalg.norm(fit(data, base, "exchange", {}).recommender.user_factors, axis=1)
    assert np.quantile(lengths[cold], 0.8) < 0.2 * np.median(lengths[~cold])


def test_the_cost_of_a_move_is_the_squared_change_in_the_users_scores():
    data, base = trained()
    cost, train = ScoreChange.of(base.recommender, Graph(data)), data.train
    others = np.roll(cost.points, 1, axis=0)

    def changes(users):
        moved = cost.serving(base.recommender, others)
        return score_rows(moved, users, train.item) - score_rows(base.recommender, users, train.item)

    own = np.square(changes(train.user)[train.user == 4]).sum() / (len(train) / 200)
    everyones = np.square(changes(np.full(len(train), 4))).mean()
    assert cost.table(np.array([4]), others[4:5])[0, 0] == pytest.approx(own + 0.3 * everyones, rel=1e-2)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 700), st.integers(1, 5), st.integers(1, 3), st.sampled_from([1, 3, 1000]))
def test_each_user_gets_one_prototype_of_their_label(users, groups, width, distinct):
    rng = np.random.default_rng(users)
    points = rng.standard_normal((distinct, width), np.float32)[rng.integers(distinct, size=users)]
    cost = ScoreChange(points, np.ones((users, 1, 1), np.float32), np.eye(width), np.zeros(width))
    labels = rng.integers(groups, size=users)
    permuted = rng.permutation(labels)
    prototype_of = assign(cost, points, labels, permuted, rng)
    assert sorted(prototype_of) == list(range(users))
    assert np.array_equal(permuted[prototype_of], labels)


def test_the_auction_comes_close_to_the_best_matching():
    first, second = np.random.default_rng(0).standard_normal((2, 300, 8), np.float32)
    cost = np.square(first[:, None] - second).sum(axis=2)
    assert cost[np.arange(300), cheapest(cost)].sum() < 1.01 * cost[linear_sum_assignment(cost)].sum()
