"""Each group's quality, popularity bias and Gini index, the gaps between groups, and the verdicts on them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from faircf.audit import Outputs, check_bounds, direction, evaluate
from faircf.data import Split
from faircf.metrics.accuracy import Mean
from faircf.metrics.surfaces import SURFACES
from faircf.metrics.worst_group import worst_groups
from tests.audit_cases import attribute, random_case, ratings

GAPS = [
    "ndcg_at_10_gap",
    "equal_opportunity_at_10",
    "popularity_lift_at_10_gap",
    "miscalibration_at_10_gap",
    "gini_at_10_gap",
]


def split_of(codes, n_items, train, valid):
    users, items = np.arange(len(codes)).astype(str), np.arange(n_items).astype(str)
    parts = (ratings([(user, item, 1) for user, item in pairs]) for pairs in (train, valid, []))
    return Split("toy", users, items, *parts, (attribute(codes),), np.zeros(len(codes), bool))


def audit_of(lists, split):
    return evaluate(Outputs.of_lists(np.array(lists)), split, full=True, skip=SURFACES)


def test_a_case_worked_by_hand():
    # The five items have 5, 2, 1, 0 and 0 ratings: one is the head, one the middle, and three the tail.
    train = [(user, 0) for user in range(4, 9)] + [(0, 1), (1, 1), (5, 2)]
    valid = [(0, 0), (1, 0), (1, 2), (1, 3), (5, 1), (6, 4)]
    split = split_of([0] * 5 + [1] * 5, 5, train, valid)
    lists = np.full((10, 2), -1)
    lists[[0, 1, 5, 6]] = [0, -1], [0, -1], [3, 4], [1, 3]
    metrics = audit_of(lists, split).metrics

    # Group a gets 2 of the 4 items that it likes, and group b none of its 2.
    expected = {"tpr_at_10": 2 / 6, "tpr_at_10_gender_a": 2 / 4, "equal_opportunity_at_10": 2 / 4}
    # The lists' mean popularities are 5, 5, 0 and 1, and the histories' 2, 2, 3 and 5.
    expected |= {"popularity_lift_at_10": 11 / 12 - 1, "popularity_lift_at_10_gender_b": 1 / 8 - 1}
    expected |= {"popularity_lift_at_10_gap": 10 / 4 - 1 / 8}
    # Only user 5's list shares a band with their history: (0, 0, 1) against (1/2, 0, 1/2).
    shared = (np.log2(4 / 3) + np.log2(2) / 2 + np.log2(2 / 3) / 2) / 2
    expected |= {"miscalibration_at_10": (3 + shared) / 4, "miscalibration_at_10_gap": (1 - shared) / 2}
    # In rising order, items are listed (0, 1, 1, 2, 2) times: (0, 0, 0, 0, 2) for a, (0, 0, 1, 1, 2) for b.
    expected |= {"gini_at_10": 10 / 30, "gini_at_10_gender_a": 8 / 10, "gini_at_10_gap": 8 / 10 - 10 / 20}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def lists_and_split(neglect):
    """Lists that follow the users' tastes. With `neglect`, group b gets the most popular items instead."""
    rng, n_users, n_items = np.random.default_rng(0), 600, 120
    tastes = np.argsort(rng.exponential(size=(n_users, n_items)) * (np.arange(n_items) + 10), axis=1)
    codes, lists = rng.integers(2, size=n_users), tastes[:, 8:28].copy()
    if neglect:
        lists[codes == 1] = np.arange(20)
    train, valid = (
        [(user, item) for user in range(n_users) for item in tastes[user, places]]
        for places in (slice(8), slice(14, 22))
    )
    return lists, split_of(codes, n_items, train, valid)


@pytest.mark.parametrize("neglect", [True, False])
def test_a_neglected_group_is_named_and_breaks_the_bounds_from_lists_alone(neglect):
    audit = audit_of(*lists_and_split(neglect))
    verdicts = audit.details["gap_verdicts"]
    assert [one["verdict"] for one in verdicts] == ["served worse" if neglect else "cannot tell"] * 4
    assert ("By gender, group b gets worse recommendations" in verdicts[0]["text"]) == neglect
    assert {one["group"] for one in verdicts} == {"b"} or not neglect
    for name in GAPS:
        assert direction(name) == "minimize"
        assert check_bounds(audit, constraint=f"{name}<=0.04").passed != neglect, name
    for group, intervals in audit.details["group_intervals"]["gender"].items():
        for name, (low, high) in intervals.items():
            assert low <= audit.details["groups"]["gender"][group][name] <= high
    json.dumps(audit.details, allow_nan=False)


def test_higher_errors_are_the_worse_ones():
    model, split = random_case(users=300)
    worse = replace(model, user_bias=model.user_bias + split.protected[0].codes)
    found = [
        evaluate(one, split, full=True, skip=SURFACES).details["gap_verdicts"][0] for one in (model, worse)
    ]
    assert [(one["metric"], one["verdict"]) for one in found] == [
        ("rmse", "cannot tell"),
        ("rmse", "served worse"),
    ]
    assert found[1]["group"] == "b"


def test_the_quick_audit_measures_them_only_if_they_are_named():
    lists, split = lists_and_split(True)
    full = audit_of(lists, split).metrics
    assert (
        evaluate(Outputs.of_lists(lists), split).metrics.keys().isdisjoint([*GAPS, "gini_at_10", "tpr_at_10"])
    )
    for name in [*GAPS, "gini_at_10_gender_b", "tpr_at_10_gender_a", "popularity_lift_at_10"]:
        assert evaluate(Outputs.of_lists(lists), split, extra=[name]).metrics[name] == full[name]


def test_the_worst_of_several_attributes_is_named():
    lists, split = lists_and_split(True)
    gender, age = attribute(np.arange(600) % 2), replace(split.protected[0], name="age")
    audit = audit_of(lists, replace(split, protected=(gender, age)))
    assert {audit.details["worst_attribute"][name] for name in GAPS} == {"age"}
    assert check_bounds(audit, constraint="ndcg_at_10_gap<=0.01").checks[0].text.count(", for age.") == 1


def test_a_minority_whose_values_only_spread_more_raises_few_alarms():
    codes = (np.arange(400) < 60).astype(int)
    values = 10 + np.random.default_rng(0).normal(size=(200, 400)) * (1 + 2 * codes)
    found = worst_groups([(Mean(each, np.ones(400)), 1) for each in values], codes, seed=0)
    assert 0.01 <= np.mean([one.p_value <= 0.05 for one in found]) <= 0.09


def test_a_tiny_group_does_not_hide_the_gap_between_large_ones():
    codes = np.repeat([0, 1, 2], [1000, 1000, 5])
    values = 10 + np.random.default_rng(0).normal(size=2005) - 0.25 * (codes == 1)
    (found,) = worst_groups([(Mean(values, np.ones(2005)), -1)], codes, seed=0)
    assert (found.code, found.p_value <= 0.01) == (1, True)
