"""Ratings and labels that come after a study are read by the rules that its own were."""

import numpy as np
import pandas as pd
import pytest

from faircf.data import DataOptions
from faircf.data.refit import with_new_labels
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
    assert np.take(region.groups, region.codes[[0, 20, 21]]).tolist() == ["other", "NA", "EU"]
    assert age.codes[[0, 20, 21]].tolist() == [0, 1, 0]
