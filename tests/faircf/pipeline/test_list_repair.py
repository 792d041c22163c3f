import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from faircf import audit_lists, load_repair, repair_lists
from faircf.data import DataOptions
from faircf.errors import InputError
from faircf.pipeline import list_fitting
from tests.list_cases import knn_case
from tests.processes import ROOT

SAMPLE = Path(ROOT, "tests/fixtures/list-repair-1.npz")


def fitted(candidates, k=10, **data):
    given, notes = list_fitting.read_candidates(candidates, None, DataOptions(feedback="implicit", **data), k)
    return list_fitting.fit_list_repair(given, k, 0), " ".join(notes)


@pytest.fixture(scope="module")
def case():
    """A repair that was fitted on 800 users, and the candidates and clicks of 400 others."""
    clicks, _, users, candidates = knn_case()
    is_new, has_clicked = (frame.user.isin(users.user[800:]) for frame in (candidates, clicks))
    repair, _ = fitted(candidates[~is_new], ratings=clicks[~has_clicked], users=users[:800])
    return repair, candidates[is_new], clicks[has_clicked], users[800:]


def leak(lists, users):
    return audit_lists(lists, users=users, quick=True).metrics["auc_lists"]


def test_it_hides_the_group_of_users_whom_it_never_saw(case):
    repair, candidates, clicks, users = case
    fair = repair_lists(candidates, load=repair, ratings=clicks).lists
    assert leak(fair, users) < 0.66 < 0.74 < leak(candidates.groupby("user").head(10), users)


def test_one_request_gets_the_list_that_a_file_gets(case):
    repair, candidates, clicks, users = case
    fair = repair_lists(candidates, load=repair, ratings=clicks).lists
    for user in users.user[:20]:
        own, history = candidates[candidates.user == user][::-1], clicks.item[clicks.user == user]
        answer = repair.rerank(user, own.item, own.score, history)
        assert list(map(str, answer)) == fair.item[fair.user == str(user)].tolist()
        assert repair.rerank(user, [*own.item] * 2, [*own.score] * 2, history, k=3) == answer[:3]


def test_short_and_unknown_candidates_are_served_and_bad_requests_refused(case):
    repair, candidates, _, _ = case
    known = candidates.item.iloc[0]
    assert set(repair.rerank("new", [known, "fresh", "fresher"], history=[])) == {known, "fresh", "fresher"}
    assert repair.rerank("new", [], history=[]) == []
    for request, cause in (
        ({"candidates": ["fresh"]}, "knows none"),
        ({"scores": [np.nan]}, "needs a score"),
        ({"history": None}, "history"),
        ({"history": "i1"}, "not one id"),
        ({"k": 11}, "protects 10 places"),
    ):
        with pytest.raises(InputError, match=cause):
            repair.rerank(**{"user": "new", "candidates": [known], "history": []} | request)


def test_a_loaded_repair_refuses_another_catalogue_and_lacking_histories(case):
    repair, candidates, clicks, _ = case
    with pytest.raises(InputError, match="does not know 100%"):
        repair_lists(candidates.assign(item="x" + candidates.item.astype(str)), load=repair, ratings=clicks)
    with pytest.raises(InputError, match="Pass --ratings"):
        repair_lists(candidates, load=repair)


def test_a_loaded_repair_refuses_items_that_are_numbered_from_another_start(case):
    repair, candidates, clicks, _ = case
    numbered = replace(repair, item_ids=np.arange(1, len(repair.item_ids) + 1).astype(str))
    rows = pd.Index(repair.item_ids).get_indexer(candidates.item)
    with pytest.raises(InputError, match="item ids look shifted"):
        repair_lists(candidates.assign(item=rows), load=numbered, ratings=clicks)


def test_it_needs_neither_scores_nor_ratings():
    _, _, users, candidates = knn_case()
    lists = candidates.groupby("user").item.agg(list).reset_index(name="items")
    repair, notes = fitted(lists, k=25, users=users)
    assert "no scores" in notes
    assert "60 candidates are too few" in notes
    assert leak(repair_lists(lists, load=repair).lists, users) < leak(lists, users) - 0.1


def test_hidden_labels_have_no_part_in_the_fit():
    clicks, _, users, candidates = knn_case()
    hidden = np.arange(len(users)) % 2 == 0
    others = users.assign(gender=np.where(hidden, users.gender[::-1], users.gender))
    first, second = (
        fitted(candidates, ratings=clicks, users=table.assign(hidden=hidden))[0] for table in (users, others)
    )
    np.testing.assert_equal(first.to_arrays(), second.to_arrays())


def test_lists_that_tell_nothing_stay_as_they_are():
    _, _, users, candidates = knn_case()
    coins = users.assign(gender=np.random.default_rng(0).permutation(users.gender))
    fair = repair_lists(candidates, load=fitted(candidates, users=coins)[0]).lists
    best = candidates.groupby("user").head(10).astype(str)
    assert len(pd.merge(fair, best)) == len(best)


def test_the_stored_sample_answers_as_it_did_with_numpy_alone():
    code = f"""
import json, sys
sys.modules.update(dict.fromkeys(["pandas", "scipy", "torch", "numba", "sklearn", "pyarrow"]))
import faircf
repair = faircf.load_repair({str(SAMPLE)!r})
items = repair.item_ids.tolist()
print(json.dumps(repair.rerank("new", items[20:80], [1 - n / 90 for n in range(60)], items[:20])))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        "i117",
        "i118",
        "i122",
        "i12",
        "i119",
        "i120",
        "i121",
        "i123",
        "i125",
        "i124",
    ]
    assert load_repair(SAMPLE).metrics["before"]["auc_lists"] > 0.7
