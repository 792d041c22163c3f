"""Leave-one-out, the k-core, intersections and providers."""

import numpy as np
import pandas as pd
import pytest

from faircf.data import DataOptions, all_ratings, describe, fingerprint, load_data, load_split, save_split
from faircf.data.refit import with_new_labels
from faircf.errors import InputError
from tests.tiny import tiny_frames

RATINGS, USERS = tiny_frames(120, 80, 900)
TIMED = RATINGS.assign(time=np.random.default_rng(0).permutation(len(RATINGS)))
ITEMS = pd.DataFrame({"item": [f"i{n}" for n in range(1, 81)], "publisher": [f"P{n % 8}" for n in range(80)]})


def pairs(split, *parts):
    ratings = [getattr(split, part) for part in parts or ("train", "valid", "test")]
    return {
        pair for r in ratings for pair in zip(split.user_ids[r.user], split.item_ids[r.item], strict=True)
    }


def rows(frame):
    return set(zip(frame.user, frame.item, strict=True))


def notes(split):
    return " ".join(split.record["notes"])


def labels(split, name):
    attribute = next(one for one in split.protected + split.unprotected if one.name == name)
    return dict(zip(split.user_ids.tolist(), np.array([*attribute.groups, ""])[attribute.codes], strict=True))


def test_leave_one_out_holds_out_each_users_last_two():
    from_last = TIMED.groupby("user").time.rank(ascending=False)
    ratings = TIMED[
        (from_last <= 1) | ((from_last <= 2) & (TIMED.user != "u1")) | ~TIMED.user.isin(["u1", "u2"])
    ]
    split = load_data(ratings=ratings, users=USERS, split_by="leave-one-out")
    place, size = from_last[ratings.index], ratings.groupby("user").item.transform("size")
    assert {1, 2, 3} <= set(size)
    assert pairs(split, "test") == rows(ratings[(place == 1) & (size > 1)])
    assert pairs(split, "valid") == rows(ratings[(place == 2) & (size > 2)])
    assert pairs(split) == rows(ratings)
    assert f"{(size == 1).sum()} of them have none for test" in notes(split)
    assert "ties" not in notes(split)


@pytest.mark.parametrize(("ratings", "said"), [(RATINGS, "no times"), (RATINGS.assign(time=7), "time ties")])
def test_without_an_order_the_seed_decides_and_the_rows_order_does_not(ratings, said):
    first, shuffled, other = (
        load_data(ratings=each, users=USERS, split_by="leave-one-out", split_seed=seed)
        for each, seed in ((ratings, 0), (ratings.sample(frac=1, random_state=0), 0), (ratings, 1))
    )
    assert fingerprint(first) == fingerprint(shuffled) != fingerprint(other)
    assert np.bincount(first.test.user).max() == np.bincount(first.valid.user).max() == 1
    assert said in notes(first)


def test_leave_one_out_does_not_guess_an_empty_time():
    gap = TIMED.assign(time=TIMED.time.where(TIMED.index != 5))
    with pytest.raises(InputError, match=r"time is empty.*--time-column ''"):
        load_data(ratings=gap, users=USERS, split_by="leave-one-out")
    assert "no times" in notes(load_data(ratings=gap, users=USERS, split_by="leave-one-out", time_column=""))


def plain_core(frame, k):
    while len(
        fewer := frame.groupby("user")
        .filter(lambda g: len(g) >= k)
        .groupby("item")
        .filter(lambda g: len(g) >= k)
    ) < len(frame):
        frame = fewer
    return frame


def test_the_k_core_is_a_fixed_point_of_distinct_pairs():
    core = plain_core(RATINGS, 5)
    split = load_data(ratings=pd.concat([RATINGS] * 2), users=USERS, k_core=5)
    about = describe(split)
    assert pairs(split) == rows(core)
    assert about["k_core"]["rounds"] > 1
    assert about["k_core"]["ratings"] == len(RATINGS) - len(core)
    assert about["k_core"]["users_at_first"] == (RATINGS.user.value_counts() < 5).sum()
    assert (
        f"--k-core 5 dropped {120 - core.user.nunique()} user(s), {80 - core.item.nunique()} item(s)"
        in notes(split)
    )
    at_first = sum((RATINGS[side].value_counts() < 5).sum() for side in ("user", "item"))
    assert f"{200 - core.user.nunique() - core.item.nunique() - at_first} fell below 5" in notes(split)
    assert about["counts"]["users_without_ratings"] == 0
    assert fingerprint(split) == fingerprint(load_data(ratings=core, users=USERS))


def test_an_empty_core_names_the_deepest_there_is():
    deepest = next(k for k in range(5, 40) if plain_core(RATINGS, k + 1).empty)
    with pytest.raises(InputError, match=f"--k-core 40 leaves nothing.*--k-core {deepest}\\."):
        load_data(ratings=RATINGS, users=USERS, k_core=40)
    with pytest.raises(InputError, match="--k-core must be at least 1"):
        load_data(ratings=RATINGS, users=USERS, k_core=0)


def test_an_intersection_pools_tiny_cells_and_needs_every_part(tmp_path):
    users = USERS.assign(years=np.arange(120) % 2 * 20 + 20)
    users.loc[:2, "years"], users.loc[3:8, "gender"] = np.nan, "X"
    split = load_data(
        ratings=RATINGS, users=users, attribute="Gender_x_years", bins="years=30", hide_labels=0
    )
    expected = (users.gender + " × " + users.years.map({20: "under 30", 40: "30+"})).fillna("")
    assert labels(split, "gender_x_years") == dict(
        zip(users.user, expected.mask(users.gender == "X", "other"), strict=True)
    )
    assert "3 user(s) lack gender or years" in notes(split)
    assert "Their 6 user(s) form the group 'other'" in notes(split)
    save_split(split, tmp_path)
    assert fingerprint(load_split(tmp_path)) == fingerprint(split)

    later = pd.DataFrame({"user": ["u1", "u2", "u20"], "gender": ["f", "X", "M"], "years": [33, 21, None]})
    updated = labels(with_new_labels(load_split(tmp_path), DataOptions(users=later), 0), "gender_x_years")
    assert updated == labels(split, "gender_x_years") | {"u1": "F × 30+", "u2": "other", "u20": ""}

    few = load_data(ratings=RATINGS, users=users.drop(index=[3, 4]), attribute="gender_x_years")
    assert "Their 4 user(s) have no label" in notes(few)


def test_a_column_with_an_intersections_name_is_read_as_it_is():
    users = USERS.assign(gender_x_age=["a", "b"] * 60)
    assert load_data(ratings=RATINGS, users=users, attribute="gender_x_age").protected[0].groups == ("a", "b")
    apart = load_data(ratings=RATINGS, users=USERS, attribute="gender_x_age")
    in_ratings = load_data(
        ratings=RATINGS.merge(USERS).rename(columns={"gender": "sex"}), attribute="gender_x_age"
    )
    assert apart.also_audited == ["gender", "age"]
    assert "gender or age alone can leak more" in notes(apart)
    assert labels(apart, "gender_x_age") == labels(in_ratings, "gender_x_age")


@pytest.mark.parametrize("flags", [{"attribute": "gender_x_age"}, {"also_audit": ["gender_x_age"]}])
def test_hidden_labels_do_not_reach_training_through_an_intersection(flags):
    split = load_data(ratings=RATINGS, users=USERS, hide_labels=0.2, **flags)
    known = split.for_training()
    telling = [one for one in known.protected + known.unprotected if "gender" in one.name]
    assert len(telling) == 2
    assert not any(one.labelled[split.hidden].any() for one in telling)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"attribute": "gender+age"}, "is written gender_x_age"),
        ({"attribute": "gender_x_town"}, "nor its part 'town'"),
        ({"attribute": "gender_x_gender"}, "twice"),
        ({"also_audit": "town"}, "no column 'town'"),
        ({"provider_column": "brand"}, "column of --items"),
        ({"items": ITEMS, "provider_column": "brand"}, "no column 'brand'"),
        ({"items": ITEMS[["item"]].assign(colour="red")}, "for the title or the provider"),
        ({"items": ITEMS.assign(publisher="P"), "provider_column": "publisher"}, "only 'P'"),
        ({"items": pd.concat([ITEMS, ITEMS[:1].assign(publisher="Q")])}, "item 'i1' has the publisher 'Q'"),
        ({"items": ITEMS, "protected_share": 1}, "between 0 and 1"),
        ({"protected_share": 0.3}, "needs providers"),
    ],
)
def test_bad_settings_name_their_cause(flags, cause):
    with pytest.raises(InputError, match=cause):
        load_data(ratings=RATINGS, users=USERS, **flags)


def test_the_providers_with_the_fewest_training_ratings_are_protected(tmp_path):
    items = ITEMS.assign(title="").replace("P2", "P2's")
    items.loc[2, "publisher"] = "P2\u2019s"
    items.loc[0, "publisher"], items.loc[1, "publisher"] = "unknown", " p1."
    split = load_data(ratings=RATINGS, users=USERS, items=items, protected_share=0.3)
    provider = ITEMS[1:].set_index("item").publisher
    trained = provider.reindex(split.item_ids[split.train.item]).value_counts()
    least = (trained / (provider.value_counts() + 1000)).nsmallest(2).index
    assert set(split.item_ids[split.protected_items]) == set(provider.index[provider.isin(least)])
    assert "1 item(s) have no provider" in notes(split)
    assert (split.caveat, split.record["providers"]["count"]) == ("", 8)
    assert fingerprint(split) == fingerprint(load_data(ratings=RATINGS, users=USERS))
    save_split(split, tmp_path)
    refit = all_ratings(load_split(tmp_path), pd.DataFrame({"user": ["u1"], "item": ["new"], "rating": [3]}))
    assert refit.protected_items.tolist() == [*split.protected_items, False]


def test_a_stand_in_is_called_one_and_a_doubtful_column_stops_nothing():
    genres = ITEMS.rename(columns={"publisher": "Genre"})
    assert (
        "genre as stand-in"
        in load_data(ratings=RATINGS, users=USERS, items=genres, provider_column="genre").caveat
    )
    clashing = pd.concat([ITEMS, ITEMS[:1].assign(publisher="Q")]).assign(title="A title")
    split = load_data(ratings=RATINGS, users=USERS, items=clashing)
    assert split.protected_items is None
    assert "Exposure is not measured" in notes(split)
