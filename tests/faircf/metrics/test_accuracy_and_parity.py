"""Accuracy and parity, against values worked by hand and against plain loops."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from faircf.audit import available_metrics, built_in_metrics, evaluate
from faircf.data import Split, all_ratings
from faircf.metrics import accuracy
from faircf.metrics.names import family
from tests.audit_cases import attribute, dense_scores, plain_lists, random_case, ratings, recommender


def without_attacks(model, split):
    wanted = [name for name in available_metrics(split) if "auc" not in name and "f1" not in name]
    return evaluate(model, split, extra=wanted, skip=["auc"]).metrics


def triples(part):
    return list(zip(part.user.tolist(), part.item.tolist(), part.value.tolist(), strict=True))


def mean_gap(rows):
    known = [[value for value in row if value is not None] for row in rows]
    return np.mean([max(abs(a - b) for a, b in combinations(row, 2)) for row in known if len(row) > 1])


def mean_or(values, default=None):
    return np.mean(values) if values else default


def test_a_case_worked_by_hand():
    # Five users of group a score the three items 4, 3, 6, and five of group b score them 2, 3, 0.
    model = recommender([[1]] * 5 + [[-1]] * 5, [[1], [0], [3]])
    train = ratings([(0, 2, 5), (5, 1, 1)])
    valid = ratings([(1, 2, 4), (1, 1, 2), (6, 2, 4)])
    gender = attribute([0] * 5 + [1] * 5)
    split = Split(
        "toy", model.user_ids, model.item_ids, train, valid, ratings([]), (gender,), np.zeros(10, bool)
    )
    metrics = without_attacks(model, split)
    assert metrics["rmse"] == pytest.approx(math.sqrt((1 + 1 + 9) / 3))  # 6 is clipped to 5, and 0 to 1
    assert metrics["ndcg_at_10"] == pytest.approx((1 + 1 / 2) / 2)  # first and third place
    assert metrics["recall_at_10"] == 1
    assert metrics["fairness_at_50"] == pytest.approx((abs(4 - 2) + abs(3 - 12 / 5) + abs(24 / 5 - 0)) / 3)
    assert metrics["fairness_at_all"] == pytest.approx((2 + 0 + 6) / 3)
    assert metrics["value_unfairness"] == 4  # on the last item, +1 against -3
    assert metrics["absolute_unfairness"] == 2
    assert metrics["underestimation_unfairness"] == 3
    assert metrics["overestimation_unfairness"] == 1
    assert (metrics["rmse_gender_a"], metrics["rmse_gender_b"], metrics["rmse_gap"]) == (1, 3, 2)
    assert not [name for name in metrics if name.startswith("test_")]


CASES = [{"seed": 0}, {"seed": 1, "groups": 3, "unlabelled": 0.2}, {"seed": 2, "items": 30, "density": 0.9}]


@pytest.mark.parametrize("case", [*CASES, {"seed": 3, "items": 900, "density": 0.95, "users": 12}])
def test_accuracy_equals_plain_loops(case):
    model, split = random_case(**case)
    metrics, scores, codes = without_attacks(model, split), dense_scores(model), split.protected[0].codes
    for prefix, part, known in (("", split.valid, []), ("test_", split.test, [split.valid])):
        errors = [(u, i, min(max(scores[u, i], 1), 5) - value) for u, i, value in triples(part)]
        assert metrics[f"{prefix}rmse"] == pytest.approx(math.sqrt(np.mean([e**2 for *_, e in errors])))
        within = [e**2 for u, _, e in errors if codes[u] == 1]
        assert metrics[f"{prefix}rmse_gender_b"] == pytest.approx(math.sqrt(np.mean(within)))

        ndcgs, recalls = {}, []
        for user, items in enumerate(plain_lists(model, [split.train, *known], 10)):
            if liked := {i for u, i, value in triples(part) if u == user and value >= 4}:
                gain = sum(1 / math.log2(place + 2) for place, item in enumerate(items) if item in liked)
                ndcgs[user] = gain / sum(1 / math.log2(place + 2) for place in range(min(10, len(liked))))
                recalls.append(len(liked & set(items)) / len(liked))
        assert metrics[f"{prefix}ndcg_at_10"] == pytest.approx(np.mean(list(ndcgs.values())))
        assert metrics[f"{prefix}recall_at_10"] == pytest.approx(np.mean(recalls))
        within = [ndcg for user, ndcg in ndcgs.items() if codes[user] == 0]
        assert metrics[f"{prefix}ndcg_at_10_gender_a"] == pytest.approx(np.mean(within))

        by_cell = {}
        for u, i, error in errors:
            by_cell.setdefault((i, codes[u]), []).append(error)
        means = [[mean_or(by_cell.get((i, g))) for g in range(codes.max() + 1)] for i in range(split.n_items)]
        for kind, part_of in {
            "value": lambda e: e,
            "absolute": abs,
            "underestimation": lambda e: max(0, -e),
            "overestimation": lambda e: max(0, e),
        }.items():
            rows = [[None if e is None else part_of(e) for e in row] for row in means]
            assert metrics[f"{prefix}{kind}_unfairness"] == pytest.approx(mean_gap(rows), rel=1e-5)
    shown = {item for items in plain_lists(model, [split.train], 10) for item in items}
    assert metrics["coverage_at_10"] == len(shown) / split.n_items


@pytest.mark.parametrize("case", CASES)
def test_parity_equals_plain_loops(case):
    model, split = random_case(**case, leak=1)
    metrics, scores, codes = without_attacks(model, split), dense_scores(model), split.protected[0].codes
    groups = [np.flatnonzero(codes == group) for group in range(codes.max() + 1)]
    items = range(split.n_items)
    for k in (10, 50):
        lists = plain_lists(model, [split.train], k)
        got = [[[scores[u, i] for u in group if i in lists[u]] for group in groups] for i in items]
        shares = [[sum(cell) / len(group) for cell, group in zip(row, groups, strict=True)] for row in got]
        assert metrics[f"fairness_at_{k}"] == pytest.approx(mean_gap(shares))
        means = [[mean_or([score - model.mu for score in cell], 0) for cell in row] for row in got]
        assert metrics[f"paper_fairness_at_{k}"] == pytest.approx(mean_gap(means))
    seen = {(u, i) for u, i, _ in triples(split.train)}
    means = [
        [mean_or([scores[u, i] for u in group if (u, i) not in seen]) for group in groups] for i in items
    ]
    assert metrics["fairness_at_all"] == pytest.approx(mean_gap(means), rel=1e-5)


def test_the_papers_sample_is_the_same_audit_on_fewer_users_and_items(monkeypatch):
    model, split = random_case(leak=1, items=150)
    whole = without_attacks(model, split)
    assert whole["sampled_fairness_at_50"] == whole["fairness_at_50"]
    monkeypatch.setattr(built_in_metrics, "PAPER_SAMPLE", (40, 90))
    part, sample = built_in_metrics.paper_sample(model, split)
    assert (sample.n_users, sample.n_items) == (40, 90)
    sampled, alone = without_attacks(model, split), without_attacks(part, sample)
    for name in ("fairness_at_50", "fairness_at_all", "paper_fairness_at_50"):
        assert sampled[f"sampled_{name}"] == alone[name] != whole[name]


def test_validation_figures_do_not_depend_on_test_ratings():
    model, split = random_case(hidden=0.5, users=80)
    other_pairs = ratings([(0, 0, 100), (1, 5, -100)])
    other_values = replace(split.test, value=-split.test.value)
    # Served lists leave out every rated item, so `auc_lists` knows which pairs are in test, but no value.
    for test, lists in ((other_pairs, "auc_top_50"), (other_values, "auc_lists")):
        splits = split, replace(split, test=test)
        first, second = (evaluate(model, one, extra=[lists, "rmse_gap"]).metrics for one in splits)
        assert first["test_rmse"] != second["test_rmse"]
        assert lists in first
        assert all(second[name] == value for name, value in first.items() if not name.startswith("test_"))


@pytest.mark.parametrize(
    ("scale", "least"), [(range(1, 6), 4), (np.arange(0.5, 5.1, 0.5), 4), (range(1, 11), 8), ((0, 1), 1)]
)
def test_relevant_means_the_top_quarter_of_any_scale(scale, least):
    every = ratings([(0, item, value) for item, value in enumerate(scale)])
    assert accuracy.relevant(replace(random_case()[1], train=every), every).value.min() == least


def test_clicks_have_no_rmse_and_are_set_against_the_most_popular_items():
    model, split = random_case()
    parts = {name: getattr(split, name) for name in ("train", "valid", "test")}
    clicks = {name: replace(part, value=np.ones_like(part.value)) for name, part in parts.items()}
    split = replace(split, feedback="implicit", **clicks)
    metrics = without_attacks(model, split)
    assert not {"rmse", "rmse_gap", "value_unfairness"} & {family(name) for name in metrics}
    counts = np.bincount(split.train.item, minlength=split.n_items)
    popular = without_attacks(recommender(model.user_factors * 0, model.item_factors, None, counts), split)
    for prefix in ("", "test_"):
        assert metrics[f"{prefix}popular_ndcg_at_10"] == popular[f"{prefix}ndcg_at_10"] > 0


def test_a_refit_has_no_held_out_figures():
    model, split = random_case()
    metrics = evaluate(model, all_ratings(split)).metrics
    assert {"auc", "fairness_at_50", "coverage_at_10"} <= set(metrics)
    assert not [name for name in metrics if "rmse" in name or "ndcg" in name]
