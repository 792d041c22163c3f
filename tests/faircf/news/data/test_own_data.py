"""The user's own items, clicks and providers, and Book-Crossing."""

import json

import numpy as np
import pandas as pd
import pytest

from faircf.data import limits
from faircf.errors import InputError
from faircf.news import load_news
from faircf.news.data.articles import tokens
from faircf.news.data.summary import describe, fingerprint
from tests.news_cases import own_tables, rows

ITEMS, CLICKS = own_tables()


def load(items=ITEMS, clicks=CLICKS, **options):
    return load_news(items=items, clicks=clicks, **options)


def clicked_pairs(split, part):
    users, items = part.user[part.shown.row_indices()][part.labels()], part.shown.flat()[part.labels()]
    return list(zip(split.behaviour.user_ids[users], split.catalogue.ids[items], strict=True))


def test_timed_clicks_are_split_by_time_and_a_history_holds_only_earlier_clicks():
    split, time = load(), CLICKS.set_index(["user", "item"])["timestamp"]
    behaviour, ids = split.behaviour, split.catalogue.ids
    parts = behaviour.train, behaviour.valid, behaviour.test
    train, valid, test = (time[clicked_pairs(split, part)] for part in parts)
    assert train.max() < valid.min() <= valid.max() < test.min()
    assert (len(valid), len(test)) == (72, 72)
    for part in parts:
        users = behaviour.user_ids[part.user]
        for user, history, shown in zip(users, rows(part.history, ids), rows(part.shown, ids), strict=True):
            mine = time[user].sort_values()
            assert history == mine.index[mine < mine[shown[0]]].tolist()
            assert part is behaviour.train or not set(shown[1:]) & set(mine.index)
    early = CLICKS["item"][CLICKS["timestamp"] < valid.min()].value_counts()
    assert behaviour.train_clicks.tolist() == early.reindex(ids, fill_value=0).tolist()


def test_without_times_each_user_with_five_clicks_gives_one_to_validation_and_one_to_test():
    clicks = pd.concat([CLICKS, CLICKS[:4].assign(user="few"), CLICKS[:1]]).drop(columns="timestamp")
    split = load(clicks=clicks)
    train, valid, test = (
        set(clicked_pairs(split, getattr(split.behaviour, n))) for n in ("train", "valid", "test")
    )
    assert len({user for user, _ in valid}) == len(valid) == len(test) == 40
    assert not train & valid | train & test | valid & test
    assert split.behaviour.train_clicks.sum() == 40 * 10
    assert "1 repeated click(s) counted once." in split.behaviour.notes
    assert "1 user(s) with fewer than 5 clicks left out." in split.behaviour.notes
    assert fingerprint(load(clicks=clicks, split_seed=1)) != fingerprint(split)


def test_impressions_keep_what_was_shown():
    log = [("u", f"a{n + k}", 1_700_000_000 + n, n, int(k == 0)) for n in range(20) for k in range(3)]
    split = load(clicks=pd.DataFrame(log, columns=["user", "item", "time", "impression", "clicked"]))
    behaviour, ids = split.behaviour, split.catalogue.ids
    assert [len(part) for part in (behaviour.train, behaviour.valid, behaviour.test)] == [14, 3, 3]
    assert sorted(rows(behaviour.valid.shown, ids)[0]) == ["a14", "a15", "a16"]
    assert rows(behaviour.valid.history, ids)[0] == [f"a{n}" for n in range(14)]
    assert clicked_pairs(split, behaviour.test) == [("u", "a17"), ("u", "a18"), ("u", "a19")]


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.to_csv(
            path, index=False, sep=";", encoding="utf-8-sig", lineterminator="\r\n"
        ),
        lambda frame, path: frame.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(path, index=False),
        lambda frame, path: frame.rename(columns=str.upper).to_csv(path, sep="\t"),
    ],
    ids=["spreadsheet", "reordered", "pandas"],
)
def test_files_as_people_save_them_give_the_same_split(save, tmp_path):
    save(ITEMS, tmp_path / "items.csv")
    save(CLICKS, tmp_path / "clicks.csv")
    assert fingerprint(load(tmp_path / "items.csv", tmp_path / "clicks.csv")) == fingerprint(load())


@pytest.mark.parametrize("form", ["json", "header", "bare", "reversed"])
def test_providers_come_from_json_or_a_table(form, tmp_path):
    path, table = tmp_path / f"p.{'json' if form == 'json' else 'csv'}", ITEMS[["item", "publisher"]]
    if form == "json":
        path.write_text(json.dumps(dict(table.to_numpy())))
    else:
        table.iloc[:, :: -1 if form == "reversed" else 1].to_csv(path, index=False, header=form != "bare")
    assert fingerprint(load(ITEMS.drop(columns="publisher"), providers=path)) == fingerprint(load())


def test_spellings_of_a_provider_are_one_and_a_blank_is_none():
    items = ITEMS.copy()
    items.loc[[1, 2, 3, 6, 7], "publisher"] = " BUGLE", "n/a", "", "Bugle.", "Ｂugle"
    split = load(items)
    assert split.catalogue.provider_names == ("Bugle", "Crier", "Dawn", "Äbendblatt")
    assert "2 item(s) have no provider, and count as unprotected." in describe(split, 0.5)["notes"]


def test_a_stand_in_is_called_one_and_is_kept_from_the_encoders():
    items = ITEMS.rename(columns={"publisher": "category"})
    split = load(items, provider_column="category")
    assert "stand-in" in split.caveat
    assert not split.catalogue.content.category.any()
    assert load(items.assign(publisher=ITEMS["publisher"])).catalogue.content.category.all()


def test_only_the_rows_that_a_column_marks_are_clicks():
    marks = np.arange(len(CLICKS)) % 4 > 0
    expected = fingerprint(load(clicks=CLICKS[marks]))
    assert fingerprint(load(clicks=CLICKS.assign(is_click=marks))) == expected
    bought = CLICKS.assign(purchased=marks.astype(int))
    with pytest.raises(InputError, match="--click-column 'purchased'"):
        load(clicks=bought)
    assert fingerprint(load(clicks=bought, click_column="purchased")) == expected
    assert fingerprint(load(clicks=bought, click_column="")) == fingerprint(load())
    with pytest.raises(InputError, match="'clk' says yes or no"):
        load(clicks=CLICKS.assign(clk=marks))


def test_words_in_other_scripts():
    assert tokens("Cafe\u0301 ｎｅｗｓ") == ["café", "news"]
    assert tokens("Größe, 新闻 and हिन्दी!") == ["größe", "新", "闻", "and", "हिन्दी"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"items": ITEMS.drop(columns="publisher")}, "no column for the provider.*--provider-column"),
        ({"items": ITEMS.assign(publisher="One")}, "at least two.*only 'One'"),
        ({"items": pd.concat([ITEMS, ITEMS[:1].assign(publisher="X")])}, "differs from an earlier row"),
        ({"clicks": CLICKS.assign(item="zz")}, "Its first item is 'zz'"),
        ({"clicks": CLICKS.assign(clicked=-1)}, "neither 0 for no click"),
        ({"clicks": CLICKS.assign(clicked=0)}, "No row of the clicks is a click"),
        ({"clicks": CLICKS[:2]}, "No impression is left"),
        ({"clicks": CLICKS.assign(timestamp=np.append(np.nan, CLICKS["timestamp"][1:]))}, "is no time"),
        ({"providers": pd.DataFrame({"item": ["x"], "provider": ["y"]})}, "names none of the items"),
        ({"providers": ITEMS[["item", "publisher"]], "provider_column": "owner"}, "no column 'owner'"),
        ({"dataset": "demo"}, "one or the other"),
        ({"clicks": None}, "both --items and --clicks"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises(InputError, match=message):
        load(**given)


@pytest.mark.parametrize(("kind", "most"), [("users", CLICKS["user"].nunique()), ("items", len(ITEMS))])
def test_the_limits_on_ids_hold_for_news(kind, most, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, kind, most)
    load()
    monkeypatch.setitem(limits.LIMITS, kind, most - 1)
    with pytest.raises(InputError, match=f"more than {most - 1} {kind}"):
        load()


@pytest.mark.parametrize(
    ("text", "message"),
    [("[1]", "must map ids"), ("{", "Cannot read"), ('{"a1": "X", "a1": "Y"}', "differs from an earlier")],
)
def test_bad_json_names_its_cause(text, message, tmp_path):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(InputError, match=message):
        load(providers=tmp_path / "p.json")


def test_book_crossings_official_dump(tmp_path):
    head = '"ISBN";"Book-Title";"Book-Author";"Year-Of-Publication";"Publisher";"Image-URL-S"'
    publishers = "Simon &amp; Schuster", "Gallimard Poésie"
    books = [f'"0{n}";"The \\"Book\\"; {n}";"A";"1999";"{publishers[n % 2]}";"url"' for n in range(10, 30)]
    ratings = [f'"{user}";"0{n}";"0"' for user in range(3) for n in range(10, 16)] + ['"1";"gone";"5"']
    (tmp_path / "BX-Books.csv").write_text("\r\n".join([head, *books]), "latin-1")
    (tmp_path / "BX-Book-Ratings.csv").write_text("\r\n".join(['"User-ID";"ISBN";"Book-Rating"', *ratings]))
    split = load_news("bookcrossing", data_dir=tmp_path)
    assert split.catalogue.provider_names == ("Gallimard Poésie", "Simon & Schuster")
    assert (split.catalogue.ids[0], split.caveat, split.behaviour.train_clicks.sum()) == ("010", "sample", 12)


def test_the_book_crossing_sample(real_data):
    about = describe(load_news("bookcrossing", data_dir=real_data("book-crossing-sample")), 0.5)
    assert about["items"] == 18_185
    shares = [count / about["items"] for count in about["protected_items"].values()]
    assert shares == pytest.approx([0.007, 0.022, 0.042], abs=0.003)
