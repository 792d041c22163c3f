"""The audit clears no model that it could not judge, and doubts no sound one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import faircf
from faircf.audit import Audit, audit_embeddings, check_bounds, evaluate
from faircf.audit.id_checks import id_mismatches, mismatch_in_ids
from faircf.audit.leakage.placeholders import placeholders
from faircf.audit.model_files import ModelFiles
from faircf.data import DataOptions, Ratings
from faircf.errors import InputError
from faircf.recommender import part_of_model
from tests.audit_cases import random_case

N = 600
FROM_ONE = np.arange(N) + 1
WITH_GAPS = np.sort(np.random.default_rng(0).permutation(N + 60)[:N]) + 1
ONE_WAY = "unprotected,auc_5pct_labels,auc_20pct_labels"


def world(leak=2.0, users=N, share=0.4):
    rng = np.random.default_rng(1)
    group = rng.permutation(users) < share * users
    vectors = rng.normal(size=(users, 4))
    vectors[:, 0] += leak * group
    return vectors, np.where(group, "F", "M")


def audited(vectors, gender, vector_ids=None, user_ids=None, quick=True):
    table = pd.DataFrame(vectors).add_prefix("f")
    table.insert(0, "user", np.arange(len(vectors)) + 1 if vector_ids is None else vector_ids)
    users = pd.DataFrame({"user": table.user if user_ids is None else user_ids, "gender": gender})
    return audit_embeddings(table, users=users, quick=quick, skip=ONE_WAY)


def outcome(audit, max_auc=0.62):
    return check_bounds(audit, max_auc=max_auc).checks[0].outcome


def test_shifted_ids_hide_a_plain_leak_and_get_no_clean_verdict():
    assert audited(*world()).metrics["auc"] > 0.85
    audit = audited(*world(), FROM_ONE - 1, FROM_ONE, quick=False)
    assert audit.metrics["auc"] < 0.6
    assert [one["verdict"] for one in audit.details["verdicts"]] == ["cannot rule out a leak"]
    assert "ids look shifted" in audit.details["doubts"][0]
    assert outcome(audit) == "cannot be judged"


@pytest.mark.parametrize(
    ("data", "model", "sign"),
    [
        (FROM_ONE, FROM_ONE + 1, "shifted"),
        (FROM_ONE, FROM_ONE[:400] - 1, "shifted"),
        (FROM_ONE + 100, FROM_ONE - 1, "shifted"),
        (WITH_GAPS, FROM_ONE - 1, "row numbers"),
        (WITH_GAPS, np.arange(N + 1), "row numbers"),
        (FROM_ONE * 7, FROM_ONE[:500], "barely overlap"),
        (FROM_ONE, np.arange(N + 1), None),  # a row of padding
        (FROM_ONE[::9], FROM_ONE, None),  # labels from a survey
        (FROM_ONE, FROM_ONE[::9], None),  # vectors of the active users
        (np.delete(np.arange(1, N + 40), np.arange(5, 300, 20)), FROM_ONE, None),  # some left, more came
    ],
)
def test_the_two_lists_of_ids(data, model, sign):
    doubts = list(mismatch_in_ids("user", data.astype(str), model.astype(str)))
    assert (sign in doubts[0]) if sign else not doubts


@pytest.mark.parametrize(
    ("user_ids", "first"), [(np.arange(N + 50), 1), (np.append(WITH_GAPS, FROM_ONE[:50] + 900), 0)]
)
def test_a_leak_under_another_pairing_gives_away_ids_that_the_lists_do_not(user_ids, first):
    vectors, gender = world(users=N + 50)
    audit = audited(vectors[first : first + N], gender, FROM_ONE - 1, user_ids)
    assert "far better" in audit.details["doubts"][0]
    assert outcome(audit, 0.9) == "cannot be judged"


def test_a_leak_in_the_spread_alone_gives_away_a_shift_too():
    vectors, gender = world(0, N + 20)
    vectors[gender == "F"] *= 2
    audit = audited(vectors[1 : N + 1], gender, FROM_ONE - 1, np.arange(N + 20))
    assert "far better" in audit.details["doubts"][0]


@pytest.mark.parametrize("leak", [0, 2])
def test_users_who_are_numbered_group_by_group_raise_no_doubt(leak):
    vectors, gender = world(leak)
    order = np.argsort(gender)
    audit = audited(vectors[order], gender[order])
    assert not audit.details["doubts"]
    assert outcome(audit) == ("broken" if leak else "holds")


@pytest.fixture(scope="module", params=["explicit", "implicit"])
def split(request):
    return faircf.load_data("demo", feedback=request.param)


def doubts(model, split):
    return id_mismatches(ModelFiles(model).read(DataOptions(), print), split)


@pytest.mark.slow
def test_the_ratings_give_away_ids_in_any_other_order(split):
    model, rng = faircf.train(split, base="pmf", method="none"), np.random.default_rng(0)
    assert not doubts(model, split)
    assert "item ids" in doubts(replace(model, item_ids=rng.permutation(model.item_ids)), split)[0]
    shuffled = replace(model, user_ids=rng.permutation(model.user_ids))
    audit = audit_embeddings(shuffled, split=split, quick=True)
    assert "stranger" in audit.details["doubts"][0]
    assert outcome(audit) == "cannot be judged"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["biases", "exchange"])
def test_sound_models_that_leak_nothing_pass(method, split):
    audit = audit_embeddings(faircf.train(split, base="pmf", method=method), split=split, quick=True)
    assert not audit.details["doubts"]
    assert outcome(audit) == "holds"


def test_rows_for_the_trained_items_alone_are_no_ids():
    """The ids are right up to the first item that training lacks, so the scores fit well enough."""
    model, split = random_case(users=300)
    ids, rated = FROM_ONE[:80].astype(str), split.train.item != 70
    train = Ratings(split.train.user[rated], split.train.item[rated], split.train.value[rated])
    split = replace(split, item_ids=ids, train=train)
    model = part_of_model(replace(model, item_ids=ids), items=np.delete(np.arange(80), 70))
    assert not doubts(model, split)
    assert "item ids look like row numbers" in doubts(replace(model, item_ids=ids[:79]), split)[0]


def test_evaluate_doubts_row_numbers_too():
    model, split = random_case(users=300)
    numbered = replace(split, user_ids=FROM_ONE[:300].astype(str))
    audit = evaluate(replace(model, user_ids=np.arange(300).astype(str)), numbered)
    assert outcome(audit, 0.9) == "cannot be judged"


@pytest.mark.parametrize("filler", [0, 1e-9, (0.3, -1, 0, 1)], ids=["zeros", "decayed", "default"])
def test_placeholders_do_not_dilute_a_leak(filler):
    vectors, gender = world(users=1500)
    vectors[225:] = vectors[225:] * filler if filler == 1e-9 else filler
    audit = audited(vectors, gender)
    assert audit.metrics["auc"] > 0.85
    assert audit.details["attacks"]["auc"]["gender"]["scored"] == 225
    assert any("1,275 of 1,500 users have a vector of zeros" in note for note in audit.details["notes"])


def test_having_a_placeholder_can_be_the_leak():
    vectors, gender = world(0)
    vectors[(gender == "F") & (np.arange(N) % 4 > 0)] = 0
    assert audited(vectors, gender).metrics["auc"] > 0.8


def test_clusters_are_no_placeholders():
    assert not placeholders(np.repeat(np.eye(4), 100, axis=0), np.zeros(400)).any()


@pytest.mark.parametrize("kept", [0, 6, 40])
def test_next_to_nothing_but_zeros_is_not_cleared(kept):
    vectors, gender = world(0)
    vectors[kept:] = 0
    assert outcome(audited(vectors, gender), 0.75) != "holds"


@pytest.mark.parametrize(("users", "share"), [(60, 0.5), (N, 0.03)])
def test_too_few_labels_clear_nothing(users, share):
    audit = audited(*world(0, users, share), quick=False)
    [verdict] = audit.details["verdicts"]
    assert verdict["verdict"] == "cannot rule out a leak"
    assert "too few users" in verdict["text"]
    assert audit.details["detectable"]["auc"] > 0.7
    assert outcome(audit, audit.metrics["auc"] + 1e-3) == "cannot be judged"
    assert outcome(audit, 0.9) == "holds"


def test_a_leak_among_few_users_is_still_a_leak():
    assert audited(*world(5, 60), quick=False).details["verdicts"][0]["verdict"] == "leak"


def test_each_bound_gets_its_outcome():
    metrics = {"auc": 0.52, "auc_floor": 0.515, "ndcg_at_10": 0.1, "auc_hidden": 0.5, "auc_hidden_high": 0.5}
    audit = Audit(metrics, {"detectable": {"auc": 0.55, "auc_hidden": 0.8}})
    bounds = ["ndcg_at_10>=0.1,ndcg_at_10>=0.2", "rmse<=1", "auc_hidden<=0.6", "auc_hidden_high<=0.9"]
    gate = check_bounds(audit, max_auc=0.52, constraint=bounds)
    assert [check.outcome for check in gate.checks] == ["holds", "holds", "broken", *["cannot be judged"] * 3]
    assert not gate
    assert check_bounds(audit, constraint="auc<=0.6").passed
    assert "too tight" in check_bounds(audit, max_auc=0.51).checks[0].text


@pytest.mark.parametrize(
    ("bounds", "cause"),
    [
        ({}, "no bound"),
        ({"max_auc": 55}, "from 0.5"),
        ({"max_auc": float("nan")}, "from 0.5"),
        ({"constraint": "auc<0.6"}, "Write it as"),
        ({"constraint": "acu<=0.6"}, "Did you mean auc"),
    ],
)
def test_a_bad_bound_is_bad_input(bounds, cause):
    with pytest.raises(InputError, match=cause):
        check_bounds(Audit({"auc": 0.5}, {}), **bounds)
