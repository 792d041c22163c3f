"""What every base × method promises, on planted data. A new one is tested by being registered."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from faircf.pipeline.refit_lists import holding_weight

from faircf import Recommender
from faircf.audit import attack_auc, top_k
from faircf.bases import BASES, fit_base
from faircf.data import generate
from faircf.data.types import Ratings
from faircf.methods import METHODS, fit
from faircf.recommender import score_rows

ARRAYS = ("user_factors", "item_factors", "user_bias", "item_bias")


@cache
def planted():
    """Gender shows in taste, and one group also rates half a star lower."""
    split = generate(900, 200, 36_000)
    lower = split.protected[0].codes == 0
    parts = {name: getattr(split, name) for name in ("train", "valid")}
    parts = {
        name: Ratings(r.user, r.item, r.value - np.float32(0.5) * lower[r.user]) for name, r in parts.items()
    }
    return replace(split, **parts).for_training()


@cache
def trained_base(base):
    return fit_base(planted(), base)


def rmse(model):
    valid = planted().valid
    return np.sqrt(np.mean((score_rows(model, valid.user, valid.item) - valid.value) ** 2))


def vector_leak(model):
    return attack_auc(np.column_stack([model.user_factors, model.user_bias]), planted().protected[0]) - 0.5


def list_leak(model):
    data = planted()
    lists = top_k(model, data.train.matrix(data.n_users, data.n_items), 50).matrix(data.n_items)
    return attack_auc(lists.toarray(), data.protected[0], attackers=("logistic",)) - 0.5


def gaps(model, bins):
    data = planted()
    scores, groups = (
        score_rows(model, data.train.user, data.train.item),
        data.protected[0].codes[data.train.user],
    )
    with np.errstate(invalid="ignore"):
        means = [np.bincount(bins, scores * (groups == g)) / np.bincount(bins, groups == g) for g in (0, 1)]
    return np.nanmean(np.abs(means[0] - means[1]))


ADVERSARIAL = {"beta": 1.0}
# For each method: a setting, and what it claims to lower.
CLAIMS = {
    "faircf": (ADVERSARIAL, vector_leak),
    "faircf-nic": (ADVERSARIAL, vector_leak),
    "icml2019": (ADVERSARIAL, vector_leak),
    "faircf-lists": ({"beta": 1.0, "lists": 0.03}, list_leak),
    "kernel": ({"beta": 15.0}, vector_leak),
    "leace": ({}, vector_leak),
    "exchange": ({}, vector_leak),
    "fairgo": ({"beta": 6.0, "anchor": 8.0}, vector_leak),
    "nips-non": ({"beta": 1.0}, lambda model: gaps(model, np.zeros_like(planted().train.item))),
    "nips-pop": ({"beta": 1.0}, lambda model: gaps(model, planted().train.item)),
}
every_pair = pytest.mark.parametrize(("base", "method"), [(b, m) for b in BASES for m in METHODS])


@every_pair
def test_it_learns_and_improves_what_it_claims_to(base, method, tmp_path):
    params, unfairness = CLAIMS[method]
    unfair = trained_base(base).recommender
    fair = fit(planted(), trained_base(base), method, params).recommender

    assert unfairness(unfair) > 0.25
    assert unfairness(fair) < 0.6 * unfairness(unfair)
    # Biases alone keep the planted half star. These give it up, and have no training to make up for that.
    margin = {"leace": 0.01, "exchange": 0.03}.get(method, 0)
    assert rmse(fair) < rmse(fit(planted(), trained_base(base), "biases", {}).recommender) + margin

    fair.save(tmp_path / "model")
    loaded = Recommender.load(tmp_path / "model")
    assert loaded.top_k(fair.user_ids[3]) == fair.top_k(fair.user_ids[3])
    assert all(np.array_equal(getattr(loaded, name), getattr(fair, name)) for name in ARRAYS)


@every_pair
def test_it_is_seeded_and_leaves_the_base_alone(base, method):
    before = {name: value.copy() for name, value in trained_base(base).state.items()}
    one, again, other = (
        fit(planted(), trained_base(base), method, {}, seed=seed, rounds=4).recommender for seed in (1, 1, 2)
    )
    assert all(np.array_equal(getattr(one, name), getattr(again, name)) for name in ARRAYS)
    # The parity penalties draw nothing at random.
    assert method.startswith("nips") or not np.array_equal(one.user_factors, other.user_factors)
    assert all(np.array_equal(value, trained_base(base).state[name]) for name, value in before.items())


def test_lists_are_held_by_the_least_term_that_does_it_and_by_none_where_they_already_hold():
    train = partial(fit, planted(), trained_base("pmf"), "faircf", {})
    free = list_leak(train().recommender)
    assert free > 0.15
    assert holding_weight(planted(), train, 1.0, seed=0) == 0
    weight = holding_weight(planted(), train, 0.5 + free - 0.08, seed=0)
    assert list_leak(train(list_weight=weight).recommender) < free - 0.05
    assert (
        holding_weight(planted(), partial(fit, planted(), trained_base("pmf"), "exchange", {}), 0.5, 0) == 0
    )
