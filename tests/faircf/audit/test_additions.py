"""Further cut-offs, providers' exposure, intersections, and the user's own metrics and attackers."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

from faircf import InputError, audit_embeddings, evaluate
from faircf.audit import check_bounds, check_metric, direction
from faircf.audit.additions import AuditOptions
from faircf.extend import Attacker, Metric, MetricSpec
from tests.audit_cases import dense_scores, plain_lists, random_case
from tests.own_audit import Blind, Hits, Nearest, Novelty

NO_ATTACK = {"skip": "auc"}


@pytest.fixture(scope="module")
def case():
    return random_case(users=60, items=120)


@pytest.mark.parametrize("k", [1, 5, 20, 70, 500])
def test_ndcg_and_recall_at_any_k_agree_with_scikit_learn(case, k):
    model, split = case
    metrics = evaluate(model, split, extra=[f"ndcg_at_{k}"], **NO_ATTACK).metrics
    for prefix, part, left_out in (("", split.valid, []), ("test_", split.test, [split.valid])):
        scores, liked = dense_scores(model), np.zeros((split.n_users, split.n_items))
        liked[part.user, part.item] = part.value >= 4
        for seen in (split.train, *left_out):
            scores[seen.user, seen.item] = -1e9
        scores, liked = scores[liked.any(axis=1)], liked[liked.any(axis=1)]
        found = np.take_along_axis(liked, np.argsort(-scores)[:, :k], axis=1)
        assert metrics[f"{prefix}ndcg_at_{k}"] == pytest.approx(ndcg_score(liked, scores, k=k))
        assert metrics[f"{prefix}recall_at_{k}"] == pytest.approx(np.mean(found.sum(1) / liked.sum(1)))


def test_longer_lists_change_no_other_figure(case):
    usual = evaluate(*case, extra=["auc_lists"])
    longer = evaluate(*case, extra=["auc_lists", "ndcg_at_100_gap"], cutoffs=[5, 10])
    assert usual.metrics.items() <= longer.metrics.items()
    assert {"recall_at_5_se", "test_ndcg_at_100", "ndcg_at_100_gender_a"} <= longer.metrics.keys()
    assert "further_metrics" not in usual.details


def test_names_at_any_k(case):
    check_metric("test_recall_at_250", case[1])
    assert direction("ndcg_at_100") == "maximize"
    assert direction("ndcg_at_100_gap") == "minimize"
    for name, cause in [
        ("ndcg_at_0", "no metric"),
        ("recall_at_020", "no metric"),
        ("NDCG@25", "Did you mean ndcg_at_25"),
        ("er_at_10", "no providers"),
        ("mine:Novelty", "with --metric"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_metric(name, case[1])
    with pytest.raises(InputError, match="--cutoffs takes whole numbers"):
        AuditOptions.of(cutoffs=[5, 0])


@pytest.mark.parametrize("items", [120, 40])
def test_exposure_follows_its_definition_even_where_lists_run_out(items):
    model, split = random_case(items=items)
    marks = np.arange(items) % 4 == 0
    metrics = evaluate(model, replace(split, protected_items=marks), **NO_ATTACK).metrics
    share = {
        k: np.mean([marks[one].mean() for one in plain_lists(model, [split.train], k)]) for k in (10, 30, 50)
    }
    for k, each in share.items():
        assert metrics[f"er_at_{k}"] == pytest.approx((each / 0.25) / ((1 - each) / 0.75))
        assert metrics[f"er_distance_at_{k}"] == pytest.approx(abs(metrics[f"er_at_{k}"] - 1))
    gaps, most = (
        sum(f(n) / math.log2(n) for n in share) for f in (lambda n: abs(share[n] - 0.25), lambda n: 0.25)
    )
    assert metrics["rnd_at_50"] == pytest.approx(gaps / most)


def test_exposure_tells_a_buried_group_from_a_fair_share():
    model, split = random_case(users=200, items=1000, dim=32, density=0.02)
    marks = np.arange(1000) % 2 == 0
    split = replace(split, protected_items=marks)
    fair = evaluate(model, split, **NO_ATTACK).metrics
    buried = evaluate(replace(model, item_bias=model.item_bias - 99 * marks), split, **NO_ATTACK).metrics
    assert fair["er_at_10"] == pytest.approx(1, abs=0.2)
    assert (buried["er_at_10"], buried["rnd_at_10"], buried["er_distance_at_10"]) == (0, 1, 1)


@pytest.mark.parametrize(("strength", "verdict"), [(3, "leak"), (0, "no leak found")])
def test_a_leak_that_only_the_intersection_shows(strength, verdict):
    rng = np.random.default_rng(0)
    gender, age = rng.integers(2, size=(2, 600))
    vectors = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd")).assign(user=range(600))
    vectors["a"] += strength * (gender ^ age)
    users = pd.DataFrame({"user": range(600), "gender": gender, "age": age})
    skip = "auc_5pct_labels,auc_20pct_labels,unprotected"
    audit = audit_embeddings(
        vectors, users=users, attribute="gender,age", also_audit="gender_x_age", skip=skip
    )
    found = {one["attribute"]: one["verdict"] for one in audit.details["verdicts"]}
    assert found == {"gender": "no leak found", "age": "no leak found", "gender_x_age": verdict}
    assert 0 < audit.metrics["auc_gender_x_age_se"] < 0.05
    protected = audit_embeddings(vectors, users=users, attribute="gender_x_age", quick=True).metrics
    assert protected["auc"] == pytest.approx(0.82 if strength else 0.52, abs=0.03)
    assert max(protected["auc_gender"], protected["auc_age"]) < 0.6


def test_own_metrics_get_the_lists_and_only_their_own_part(case):
    model, split = case
    audit = evaluate(model, split, metric=[Novelty, "tests.own_audit:Hits"], **NO_ATTACK)
    known = np.log1p(np.bincount(split.train.item, minlength=split.n_items))
    assert audit.metrics["novelty"] == pytest.approx(-known[plain_lists(model, [split.train], 10)].mean())
    assert audit.metrics["novelty_se"] > 0
    assert "test_novelty" not in audit.metrics
    for name, part, left_out in (("hits", split.valid, []), ("test_hits", split.test, [split.valid])):
        lists = plain_lists(model, [split.train, *left_out], Hits.list_length)
        assert audit.metrics[name] == sum(i in lists[u] for u, i in zip(part.user, part.item, strict=True))
    assert [check.outcome for check in check_bounds(audit, constraint="hits>=1,novelty>=0").checks] == [
        "holds",
        "broken",
    ]
    with pytest.raises(InputError, match="no metric 'novelti'"):
        check_bounds(audit, constraint="novelti>=0")


def test_an_own_attacker_can_raise_the_auc_and_never_lowers_it():
    model, split = random_case(users=600, items=60, dim=8)
    codes, vectors = split.protected[0].codes, model.user_factors.copy()
    vectors[:, 0] = 2 * np.random.default_rng(0).integers(60, size=600) + codes  # even or odd
    usual = evaluate(replace(model, user_factors=vectors), split).metrics
    sharper = evaluate(replace(model, user_factors=vectors), split, attacker=Nearest).metrics
    assert usual["auc"] < 0.7
    assert sharper["auc"] == sharper["auc_by_nearest"] > 0.95
    assert evaluate(model, split, attacker=Nearest).metrics["auc_by_nearest"] < 0.56

    leaky, wanted = random_case(users=200, leak=2.5, hidden=0.4), ["auc_lists", "auc_hidden", "auc_items"]
    usual, blind = (evaluate(*leaky, extra=wanted, attacker=attacker) for attacker in (None, Blind))
    assert usual.metrics.items() <= blind.metrics.items()
    assert blind.metrics["auc_by_logistic"] == 0.5
    for way in ["auc", *wanted]:
        before, after = (set(each.details["attacks"][way]["gender"]["attackers"]) for each in (usual, blind))
        assert before | {"own_logistic"} <= after


class Unnamed(Metric):
    def measure(self, served):
        return [1, 2]


class TwoNumbers(Unnamed):
    spec = MetricSpec("two", "Two", None)


class Impostor(Unnamed):
    spec = MetricSpec("auc_gender", "AUC", "minimize")


class Twin(Novelty):
    pass


class Vandal(Novelty):
    def measure(self, served):
        served.train.value[:] = 0


class Idle(Attacker):
    pass


class NotANumber(Attacker):
    def scores(self, known, members, everyone, seed):
        return np.full(len(everyone), np.nan)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"metric": "novelty"}, "Write module:Class"),
        ({"metric": "absent_module:Novelty"}, "Cannot load the metric"),
        ({"metric": Nearest}, "not a subclass of faircf.extend.Metric"),
        ({"metric": Unnamed}, "needs a `spec`"),
        ({"metric": Impostor}, "one of faircf's own"),
        ({"metric": [Novelty, Twin]}, "both be logged as novelty"),
        ({"metric": TwoNumbers}, "one for each of the 60 users"),
        ({"attacker": Idle}, "must define scores"),
        ({"attacker": NotANumber}, "one finite number"),
    ],
)
def test_a_faulty_plug_in_is_refused(case, given, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(*case, **given)


def test_a_metric_cannot_change_the_data(case):
    with pytest.raises(ValueError, match="read-only"):
        evaluate(*case, metric=Vandal)
