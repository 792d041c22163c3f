"""Ratings and labels that come after a study are read by the rules that its own were."""

import numpy as np
import pandas as pd
import pytest

from faircf.data import DataOptions
from faircf.data.own_data.id_list import read_user_ids
from faircf.data.refit import with_new_labels
from faircf.errors import InputError
from faircf.serving.histories import typed_histories
from faircf.serving.history_files import read_histories


@pytest.mark.parametrize(
    ("text", "rating"),
    [
        ("user,item,rating\nann,a,1\nbob,b,2\nann,a,4\n", 2.5),
        ("user,item,rating,timestamp\nann,a,1,9\nbob,b,2,1\nann,a,4,5\n", 1),
    ],
)
def test_two_ratings_of_an_item_count_as_in_training(tmp_path, text, rating):
    (path := tmp_path / "new.csv").write_text(text)
    assert read_histories(path, DataOptions(), {})[0] == {"ann": {"a": rating}, "bob": {"b": 2}}
    assert typed_histories(["a=1", "a=4"], ["ann"], implicit=False) == {"ann": {"a": 2.5}}


def test_new_labels_are_pooled_bounded_and_kept_as_the_studys_were():
    ratings = pd.DataFrame([(u, i, 1 + u * i % 5) for u in range(40) for i in range(9)])
    regions = ["NA"] * 15 + ["EU"] * 15 + list("abcdefghij")
    users = pd.DataFrame({"user": range(40), "region": regions, "age": [20, 50] * 20})
    rules = {"bins": "age=30", "allowed_range": "age=1:110", "keep_labels": "NA", "pool_rare": 5}
    split = DataOptions(ratings=ratings, users=users, attribute="region,age", **rules).load()
    later = pd.DataFrame({"user": [0, 20, 21], "region": ["Fiji", "NA", "?"], "age": [244, 60, 21]})
    region, age = with_new_labels(split, DataOptions(users=later), 0).protected
    assert np.take(region.groups, region.codes[[0, 20]]).tolist() == ["other", "NA"]
    assert not region.labelled[21]
    assert age.codes[[0, 20, 21]].tolist() == [0, 1, 0]


@pytest.mark.parametrize("attribute", ["gender", "gender_x_town"])
def test_an_empty_cell_withdraws_a_label_and_a_user_who_is_left_out_keeps_theirs(attribute):
    ratings = pd.DataFrame([(u, i, 1 + u * i % 5) for u in range(40) for i in range(9)])
    users = pd.DataFrame({"user": range(40), "gender": ["F", "M"] * 20, "town": ["Ulm"] * 20 + ["Rom"] * 20})
    split = DataOptions(ratings=ratings, users=users, attribute=attribute).load()
    later = pd.DataFrame({"user": [0, 1, 2, 3], "gender": ["", "NA", None, "M"], "town": "Ulm"})
    after = with_new_labels(split, DataOptions(users=later), 0)
    for each in after.protected + after.unprotected:
        assert np.flatnonzero(~each.labelled).tolist() == ([0, 1, 2] if "gender" in each.name else [])
    assert (after.record["withdrawn_labels"], after.record["new_labels"]) == (3, 0)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("12\n007\n", ["12", "007"]),
        ("12", ["12"]),
        ("user;\n12;\n007;\n", ["12", "007"]),
        ('\ufeffUser ID\r\n"12"\r\n\r\n #5 \r\n12\r\nb c\r\ntotal', ["12", "#5", "b c", "total"]),
        ("customer\n12\n", ["customer", "12"]),
        ("user\n12.0\n", ["12"]),
        ("asked;user\n2024-01-05;12\n2024-01-06;007\n", ["12", "007"]),
        ("user\n", []),
        ("\n", []),
    ],
)
def test_a_list_of_users_has_an_id_a_line_or_a_column_of_them(tmp_path, text, ids):
    (path := tmp_path / "forget.txt").write_bytes(text.encode())
    known = {"12", "007", "#5", "b c", "total", "customer"}
    assert read_user_ids(path, DataOptions(), known.__contains__) == (ids, [])


@pytest.mark.parametrize(("text", "says"), [("12\n13,14\n", "one id a line"), ("7\n8\n", "such as '7'")])
def test_a_list_that_would_miss_its_users_is_refused(tmp_path, text, says):
    (path := tmp_path / "forget.txt").write_text(text)
    with pytest.raises(InputError, match=says):
        read_user_ids(path, DataOptions(), {"12", "13", "14", "007"}.__contains__)
