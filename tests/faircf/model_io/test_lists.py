import gzip

import numpy as np
import pandas as pd
import pytest

from faircf import audit_embeddings
from faircf.data import DataOptions
from faircf.data.io import parts
from faircf.errors import InputError
from faircf.model_io.lists import ListLog

LISTS = {"1": ["30", "10", "20"], "2": ["20"], "10": ["10", "30"]}
ROWS = pd.DataFrame(
    [(int(user), int(item), rank, 1 / rank) for user in LISTS for rank, item in enumerate(LISTS[user], 1)],
    columns=["user", "item", "rank", "score"],
)
BY_USER = ROWS.groupby("user").agg(items=("item", list), scores=("score", list)).reset_index()


def read(source):
    notes = []
    lists = ListLog.read(source, DataOptions(), notes.append).lists(notes.append)
    items = [lists.item_ids[row[row >= 0]].tolist() for row in lists.items]
    return dict(zip(lists.user_ids.tolist(), items, strict=True)), lists.scores, " ".join(notes)


def written(tmp_path, text):
    (path := tmp_path / "lists.csv").write_text(text)
    return path


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "csv.gz"])
@pytest.mark.parametrize(
    "frame",
    [
        ROWS[::-1],
        ROWS[::-1].drop(columns="score").assign(rank=lambda rows: rows["rank"] - 1),
        ROWS[::-1].drop(columns="rank").rename(columns={"item": "Track ID", "score": "prediction"}),
        ROWS[["user", "item"]],
        BY_USER,
        BY_USER[["user", "items"]].rename(columns={"items": "recommendations"}),
    ],
)
def test_every_layout_gives_the_same_lists(tmp_path, monkeypatch, frame, suffix, in_parts):
    if in_parts:
        for name, small in {"LARGE_BYTES": 0, "_ROWS_A_PART": 2, "_LISTS_A_PART": 2}.items():
            monkeypatch.setattr(parts, name, small)
        monkeypatch.setattr(parts, "_TEXT_BYTES_A_PART", 64)
    path = tmp_path / f"lists.{suffix}"
    if suffix == "parquet":
        frame.to_parquet(path, index=False)
    elif suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        text = frame.to_csv(index=False).encode()
        path.write_bytes(gzip.compress(text) if suffix == "csv.gz" else text)
    lists, scores, _ = read(path)
    assert lists == LISTS
    if {"score", "scores", "prediction"} & set(frame):
        np.testing.assert_allclose(scores, [[1, 1 / 2, 1 / 3], [1, 0, 0], [1, 1 / 2, 0]])
    else:
        assert scores is None


@pytest.mark.parametrize(
    "cell", ["30 10 20", "30|10|20", '"30, 10, 20"', "[30 10 20]", '"{30,10,20}"', "['30' '10' '20']"]
)
def test_a_list_may_be_written_in_the_usual_ways(tmp_path, cell):
    assert read(written(tmp_path, f"user,items\n1,{cell}\n2,\n"))[0] == {"1": LISTS["1"]}


def test_sparks_recommendations_have_their_scores():
    recommendations = [[{"movieId": 7, "rating": 4.5}, {"movieId": 3, "rating": 4.0}]]
    lists, scores, _ = read(pd.DataFrame({"userId": [1], "recommendations": recommendations}))
    assert (lists, scores.tolist()) == ({"1": ["7", "3"]}, [[4.5, 4.0]])


def test_an_id_with_spaces_stays_whole(tmp_path):
    path = written(tmp_path, "user,item\nann,Let It Be\nann,Hey Jude\n")
    assert read(path)[0] == {"ann": ["Let It Be", "Hey Jude"]}


@pytest.mark.parametrize(
    ("text", "items", "note"),
    [
        ("user,item,rank\n1,b,1\n1,a,2\n1,b,3\n", ["b", "a"], "repeated"),
        ("user,item,score\n1,c,2\n1,b,1\n1,a,1\n", ["c", "a", "b"], "tie"),
        ("user,item,rank,score\n1,c,1,2\n1,b,2,1\n1,a,2,1\n", ["c", "a", "b"], "tie"),
        ("user,item,rank,score\n1,a,2,9\n1,b,1,1\n", ["b", "a"], ""),
        ("user,item,score\n1,b,1\n1,a,1\n", ["b", "a"], "all the same"),
        ("user,item,score\n1,b,1\n1,a,-inf\n1,c,0.5\n", ["b", "c"], "minus infinity"),
        ("user,items\n1,5 4 -1\n", ["5", "4"], "-1"),
        ("user;item;score\n1;a;0,25\n1;b;0,5\n", ["b", "a"], ""),
    ],
)
def test_repeats_ties_and_padding_give_the_right_list(tmp_path, text, items, note):
    lists, _, notes = read(written(tmp_path, text))
    assert lists == {"1": items}
    assert note in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user,item,rank\n1,a,1\n1,b,1\n", "tied at rank 1.*several lists"),
        ("user,items\n1,1 2\n1,3 4\n", "several lists"),
        ("user,item,score\n1,a,1\n1,b,\n", "score that is empty.*item 'b' of user '1'"),
        ("user,item,rank\n1,a,1\n1,b,top\n", "line 3: 'top'"),
        ("user,item,distance\n1,a,1\n1,b,2\n", "no column for the rank or the score"),
        ("user,thing,rank\n1,a,1\n", "no column for the item"),
        ("1,5,1\n1,6,2\n", "no header"),
        ("user,items\n1,[1 2 ... 9]\n", "cut short"),
        ('user,items\n1,"[(1, 0.5), (2, 0.4)]"\n', "holds pairs"),
        ("user,items,scores\n1,1 2,0.5\n", "2 items have 1 scores"),
        ("user,item,rank\n", "no lists"),
    ],
)
def test_an_ambiguous_log_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(written(tmp_path, text))


@pytest.mark.parametrize("column", ["items", "top10"])
def test_lists_are_not_read_as_vectors(tmp_path, column):
    rng = np.random.default_rng(0)
    users = pd.DataFrame({"user": range(60), "gender": ["f", "m"] * 30})
    lists = pd.DataFrame({"user": range(60), column: [rng.permutation(40)[:10] for _ in range(60)]})
    lists.to_parquet(tmp_path / "lists.parquet")
    with pytest.raises(InputError, match="--lists"):
        audit_embeddings(tmp_path / "lists.parquet", users=users)
