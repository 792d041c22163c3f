"""No two tables are joined whose ids mean different users or items, and honest ones all are."""

import numpy as np
import pandas as pd
import pytest

from faircf.data import DataOptions, all_ratings, fingerprint, load_data
from faircf.data.refit import with_new_labels
from faircf.errors import InputError
from faircf.news import load_news
from tests.news_cases import own_tables
from tests.tiny import numbered_frames

RATINGS, USERS = numbered_frames(600, 120, 18_000)
ITEMS = pd.DataFrame({"item": np.unique(RATINGS.item), "title": "A title"})


def load(ratings=RATINGS, users=USERS, **options):
    return load_data(ratings=ratings, users=users, **options)


def shifted(frame, column="user", by=-1):
    return frame.assign(**{column: frame[column] + by})


@pytest.mark.parametrize("by", [-1, 1, 100])
def test_ratings_that_count_users_from_elsewhere_are_refused(by):
    with pytest.raises(InputError, match=f"look shifted: ratings has 600 from {1 + by} to"):
        load(shifted(RATINGS, by=by))


@pytest.mark.parametrize(
    ("ratings", "users"),
    [
        (RATINGS[RATINGS.user % 3 > 0], USERS),
        (RATINGS, USERS[USERS.user % 5 > 0]),
        (RATINGS[RATINGS.user % 17 > 0], USERS[USERS.user % 13 > 0]),
    ],
    ids=["some rate", "some have labels", "both"],
)
def test_a_shift_is_found_where_each_table_has_only_some_users(ratings, users):
    assert load(ratings, users).n_users == ratings.user.nunique()
    with pytest.raises(InputError, match="look shifted"):
        load(shifted(ratings), users)


def test_row_numbers_are_not_joined_to_ids_with_gaps():
    with pytest.raises(InputError, match="look like row numbers"):
        load(users=USERS.assign(user=USERS.user + USERS.user // 20))


@pytest.mark.parametrize(
    "users",
    [
        pd.concat([USERS[5::3], pd.DataFrame({"user": [601], "gender": "F"})]),
        USERS.assign(gender=np.sort(USERS.gender)),
        USERS.assign(gender=["F", "M"] * 300),
    ],
    ids=["a survey with one newcomer", "group by group", "in turn"],
)
def test_honest_tables_are_joined(users):
    assert load(users=users[["user", "gender"]]).n_users == 600


def test_items_and_held_out_ratings_are_checked_too():
    train, test = RATINGS[RATINGS.index % 5 > 0], RATINGS[::5]
    assert len(load(train, test_ratings=test, items=ITEMS).test) == len(test)
    with pytest.raises(InputError, match="item ids look shifted"):
        load(items=shifted(ITEMS, "item"))
    for column in ("user", "item"):
        with pytest.raises(InputError, match=f"{column} ids look shifted"):
            load(train, test_ratings=shifted(test, column))


def test_a_refits_ratings_and_labels_are_checked_too():
    split, newcomers = load(), shifted(RATINGS[RATINGS.user > 590], by=5)
    assert all_ratings(split, newcomers).n_users == 605
    with pytest.raises(InputError, match="user ids look shifted"):
        all_ratings(split, shifted(RATINGS[RATINGS.user < 50]))
    with pytest.raises(InputError, match="user ids look shifted"):
        with_new_labels(split, DataOptions(users=shifted(USERS)), 0)


def test_newcomers_who_fill_gaps_are_no_shift():
    ratings = shifted(RATINGS)
    split = load(ratings[~ratings.user.isin([10, 20])], shifted(USERS))
    assert all_ratings(split, ratings[ratings.user.isin([10, 20, 30])]).n_users == 600


def test_clicks_and_providers_of_news_are_checked_too():
    items, clicks = own_tables()
    key, clicked = (
        items.columns[0],
        next(name for name in clicks if clicks[name].isin(items.iloc[:, 0]).all()),
    )
    number = {name: place for place, name in enumerate(items[key], 1)}
    items, clicks = (
        items.assign(**{key: items[key].map(number)}),
        clicks.assign(**{clicked: clicks[clicked].map(number)}),
    )
    with pytest.raises(InputError, match="item ids look shifted"):
        load_news(items=items, clicks=shifted(clicks, clicked))
    providers = items[[key, "publisher"]]
    assert load_news(items=items, clicks=clicks, providers=providers).catalogue.provider_names
    with pytest.raises(InputError, match="item ids look shifted"):
        load_news(items=items, clicks=clicks, providers=shifted(providers, key))


@pytest.mark.parametrize("first", [(2, 1, 3), (1, 2, 3), (7, 300, 3)])
def test_columns_by_position_are_read_whatever_the_first_row_holds(tmp_path, first):
    ratings = pd.concat([pd.DataFrame([first], columns=["item", "user", "rating"]), RATINGS])
    ratings.assign(time=10**9).to_csv(path := tmp_path / "ratings.tsv", sep="\t", header=False, index=False)
    split = load(path, user_column="2", item_column="1", rating_column="3")
    assert fingerprint(split) == fingerprint(load(ratings))
    with pytest.raises(InputError, match="pass --user-column 2 --item-column 1"):
        load(path)


def test_a_numbered_header_names_the_columns(tmp_path):
    RATINGS.set_axis(range(3), axis=1).to_csv(path := tmp_path / "ratings.csv", index=False)
    assert fingerprint(load(path, user_column="0", item_column="1", rating_column="2")) == fingerprint(load())
