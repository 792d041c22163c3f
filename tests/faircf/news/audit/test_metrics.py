"""The metrics against values worked by hand, and against scikit-learn."""

from dataclasses import replace
from math import log2

import numpy as np
import pytest
from sklearn.metrics import ndcg_score, roc_auc_score

from faircf.errors import InputError
from faircf.news import evaluate
from faircf.news.audit.attacker import attack_providers
from faircf.news.audit.clicks import click_metrics
from faircf.news.audit.metrics import direction
from faircf.news.data.providers import protected_items, provider_classes
from faircf.news.rankers import RandomRanker


class Fixed:
    """Scores from a (kinds of user, items) table."""

    news_vectors = None

    def __init__(self, table):
        self.table = np.atleast_2d(table).astype(np.float32)

    def score_shown(self, impressions):
        users = impressions.user[impressions.shown.row_indices()]
        return self.table[users % len(self.table), impressions.shown.flat()]

    def score_catalogue(self, impressions):
        return self.table[impressions.user % len(self.table)]


def scores_with(protected, places):
    """Scores that put protected items at these places, counted from 0, and nowhere else in the top 50."""
    order = list(np.flatnonzero(~protected))
    for place, item in zip(places, np.flatnonzero(protected), strict=False):
        order.insert(place, item)
    scores = np.zeros(len(protected))
    scores[order] = np.arange(len(order), 0, -1)
    return scores


def test_click_metrics_equal_values_worked_by_hand():
    second_and_fourth, twelfth = [0, 1, 0, 1, 0], [0] * 11 + [1]
    found = click_metrics(np.array(second_and_fourth + twelfth, bool), np.array([5, 12]))
    assert found["click_auc"] == pytest.approx([3 / 6, 0])
    assert found["mrr"] == pytest.approx([(1 / 2 + 1 / 4) / 2, 1 / 12])
    assert found["ndcg_at_10"] == pytest.approx([(1 / log2(3) + 1 / log2(5)) / (1 + 1 / log2(3)), 0])


def test_an_audit_averages_what_scikit_learn_gives_for_each_impression(small):
    scores = np.random.default_rng(0).permutation(200)
    metrics = evaluate(Fixed(scores), small).metrics
    for prefix, part in (("", small.behaviour.valid), ("test_", small.behaviour.test)):
        labels, given = part.labels().reshape(-1, 20), scores[part.shown.flat()].reshape(-1, 20)
        aucs = [roc_auc_score(*pair) for pair in zip(labels, given, strict=True)]
        assert metrics[f"{prefix}click_auc"] == pytest.approx(np.mean(aucs))
        assert metrics[f"{prefix}ndcg_at_10"] == pytest.approx(ndcg_score(labels, given, k=10))
        plain_error = np.std(aucs) / np.sqrt(len(aucs))
        assert metrics[f"{prefix}click_auc_se"] == pytest.approx(plain_error, rel=0.3)


def test_exposure_equals_values_worked_by_hand(small):
    protected = protected_items(small, 0.5)
    inside, outside, q = protected.sum(), (~protected).sum(), protected.mean()
    metrics = evaluate(Fixed(scores_with(protected, [3, 15, 25, 45])), small).metrics
    assert metrics["er_at_10"] == pytest.approx((1 / inside) / (9 / outside))
    assert metrics["er_at_30"] == pytest.approx((3 / inside) / (27 / outside))
    assert metrics["er_at_50"] == metrics["er_at_50_r50"] == pytest.approx((4 / inside) / (46 / outside))
    assert metrics["rnd_at_10"] == pytest.approx((q - 1 / 10) / q)
    distance = (q - 1 / 10) / log2(10) + (q - 3 / 30) / log2(30) + (q - 4 / 50) / log2(50)
    assert metrics["rnd_at_50"] == pytest.approx(distance / (q / log2(10) + q / log2(30) + q / log2(50)))
    assert metrics["rnd_per_user_at_30"] == pytest.approx((q - 0.1) / q)


def test_no_exposure_is_er_0_and_rnd_1(small):
    metrics = evaluate(Fixed(scores_with(protected_items(small, 0.5), [])), small).metrics
    assert (metrics["er_at_50"], metrics["rnd_at_50"], metrics["er_at_10_r10"]) == pytest.approx((0, 1, 0))


def test_rnd_averages_over_users_first_and_the_per_user_form_does_not(small):
    protected = protected_items(small, 0.5)
    q, odd = protected.mean(), (np.unique(small.behaviour.valid.user) % 2).mean()
    metrics = evaluate(Fixed([scores_with(protected, []), scores_with(protected, range(10))]), small).metrics
    assert metrics["rnd_at_10"] == pytest.approx(abs(odd - q) / q)
    assert metrics["rnd_per_user_at_10"] == pytest.approx((odd * (1 - q) + (1 - odd) * q) / q)


def test_random_ranking_is_fair_and_at_chance(small):
    metrics = evaluate(RandomRanker(small), small).metrics
    for name, fair in {"click_auc": 0.5, "er_at_50": 1, "provider_attacker_auc": 0.5}.items():
        assert abs(metrics[name] - fair) < 3 * metrics[f"{name}_se"]


def test_ties_are_broken_by_chance_and_not_by_the_order_of_the_file(small):
    valid = small.behaviour.valid
    clicked_first = replace(valid, clicked=np.arange(len(valid.clicked)) % 20 == 0)
    split = replace(small, behaviour=replace(small.behaviour, valid=clicked_first))
    assert evaluate(Fixed(np.zeros(200)), split).metrics["click_auc"] == pytest.approx(0.5, abs=0.1)


def test_the_attacker_reads_a_planted_provider(small):
    vectors = np.eye(12)[small.catalogue.provider] + 0.1 * np.random.default_rng(0).normal(size=(200, 12))
    assert attack_providers(vectors, small.catalogue, 0).auc > 0.95


def test_providers_are_ranked_by_training_clicks_over_articles_plus_1000(small):
    provider = np.repeat([0, 1, 2, -1], [150, 10, 30, 10])
    clicks = np.zeros(200, int)
    clicks[[0, 150, 160]] = 110, 100, 500  # 110 / 1150 is less than 100 / 1010
    catalogue = replace(small.catalogue, provider=provider, provider_names=("a", "b", "c"))
    split = replace(small, catalogue=catalogue, behaviour=replace(small.behaviour, train_clicks=clicks))
    protected = [set(provider[protected_items(split, share)]) for share in (0.1, 0.7, 0.999)]
    assert protected == [{0}, {0, 1}, {0, 1}]


def test_providers_with_over_100_articles_are_a_class_each(small):
    provider = np.repeat(np.arange(14), [101] * 12 + [100, 3])
    ids, names = np.arange(len(provider)).astype(str), tuple("abcdefghijklmn")
    classes = provider_classes(replace(small.catalogue, ids=ids, provider=provider, provider_names=names))
    assert np.bincount(classes).tolist() == [103] + [101] * 12


@pytest.mark.parametrize(
    ("name", "advice"), [("er_at_30", "rnd_at_30"), ("test_mrr", "may not see test"), ("auc", "click_auc")]
)
def test_what_cannot_be_an_objective_is_refused(name, advice):
    with pytest.raises(InputError, match=advice):
        direction(name)
