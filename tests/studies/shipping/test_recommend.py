import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from faircf.serving import lists
from studies import cli, run_study
from tests.eq7 import assert_top_10
from tests.processes import ROOT
from tests.tiny import tiny_frames


def test_lists_are_eq_7_without_what_was_rated(study, faircf, awkward):
    flags = [word for user in awkward for word in ("--user", user)]
    for trial, more in ((2, []), (3, ["--trial", 3])):
        rows = faircf("recommend", *flags, *more)["recommendations"]
        for user in awkward:
            assert_top_10(rows, study, trial, user)


def test_the_terminal_shows_titles(study, faircf, capsys):
    best = faircf("recommend", "--user", "o'neil", "-k", 100)["recommendations"]
    assert cli.run(["recommend", "--user", "o'neil", "-k", "100", "--out", str(study.out)]) == 0
    lines = [line.strip().split(None, 3) for line in capsys.readouterr().out.splitlines()[-len(best) :]]
    assert lines == [[str(r["rank"]), r["item"], f"{r['score']:.4f}", r["title"]] for r in best]


def test_it_says_when_nothing_was_chosen(study, faircf):
    assert faircf("recommend", "--user", "007")["notes"] == []
    (study.folder / "choice.json").unlink()
    for path in study.folder.glob("*/0002*/record.json"):  # so few rounds hide little, and a leak is refused
        record = json.loads(path.read_text("utf-8"))
        record["metrics"] |= {"auc": 0.52, "auc_lists": 0.52}
        path.write_text(json.dumps(record), "utf-8")
    suggested = faircf("recommend", "--user", "007")
    assert suggested["notes"][0].startswith("Nothing has been chosen")
    assert suggested["trial"] == faircf("choose")["trial"]


def test_files_hold_everyone_and_no_formula(study, faircf, tmp_path, awkward):
    for name in ("all.csv", "all.parquet"):
        faircf("recommend", "--all", "-k", 100, "--output", tmp_path / name)
    exact = pd.read_parquet(tmp_path / "all.parquet")
    assert len(exact) == 300 * 100 - 6000
    assert all(set(awkward) < set(exact[column]) for column in ("user", "item", "title"))
    with (tmp_path / "all.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for column in ("user", "item", "title"):
        assert [row[column] for row in rows] == exact[column].replace("=1+1", "'=1+1").tolist()


def test_the_ranker_for_large_catalogues_agrees(faircf, monkeypatch):
    plain = faircf("recommend", "--all", "--user", "nobody")["recommendations"]
    monkeypatch.setattr(lists, "_MANY_SCORES", 0)
    assert faircf("recommend", "--all", "--user", "nobody")["recommendations"] == plain


def test_an_unknown_user_gets_a_stated_fallback(faircf):
    answer = faircf("recommend", "--user", "7")  # not the user 007
    assert [row["source"] for row in answer["recommendations"]] == ["fallback"] * 10
    assert "does not know '7'. The fallback is the average user's list" in answer["notes"][0]


def test_a_new_user_who_rated_only_unknown_items_is_told_that(faircf):
    answer = faircf("recommend", "--user", "ann", "--rated", "gone=5")
    assert {row["source"] for row in answer["recommendations"]} == {"fallback"}
    notes = " ".join(answer["notes"])
    assert "knows none of the items that 'ann' rated" in notes
    assert "--rated" not in notes  # they have just passed it


def test_a_new_user_is_folded_in_and_told_of_the_leak(faircf, tmp_path):
    typed = faircf(
        "recommend", "--user", "ann", *(f"--rated={r}" for r in ("=1+1=5", "007=1", "gone=3")), "-k", 100
    )
    rows = typed["recommendations"]
    assert {row["source"] for row in rows} == {"folded_in"}
    assert len({row["item"] for row in rows} - {"=1+1", "007"}) == len(rows) == 98
    assert "'gone'" in typed["notes"][0]
    assert all(
        f"{typed['fold_in'][name]:.3f}" in typed["notes"][1] for name in ("auc", "auc_lists", "plain_auc")
    )

    saved = tmp_path / "new.csv"
    saved.write_bytes("User;Item;Rating\r\nann;=1+1;5,0\r\n\r\nann;007;1,0\r\n".encode("utf-8-sig"))
    assert faircf("recommend", "--ratings", saved, "-k", 100)["recommendations"] == rows
    assert "The scale is 1 to 5" in faircf("recommend", "--rated", "007=9", status=2)


def test_bad_requests_name_their_cause_and_lose_nothing(study, faircf, tmp_path):
    kept = tmp_path / "kept.csv"
    faircf("recommend", "--user", "007", "--output", kept)
    before = kept.read_text()
    requests = {
        (): "Say for whom",
        ("--all", "-k", 0, "--output", kept): "k must be at least 1",
        ("--all", "--output", tmp_path / "lists.txt"): ".csv or .parquet",
        ("--all", "--output", study.folder / "trials.csv"): "the study's own files",
        ("--rated", "007"): "ITEM=RATING",
        ("--rated", "007=nan"): "ITEM=RATING",
        ("--user", "a", "--user", "b", "--rated", "007=1"): "one user",
        ("--ratings", tmp_path / "absent.csv"): "absent.csv",
        ("--all", "--trial", 0): "not a fair model",
    }
    for words, says in requests.items():
        assert says in faircf("recommend", *words, status=2)
    assert kept.read_text() == before


@pytest.mark.slow
def test_clicks_with_two_attributes_and_hidden_labels_go_the_whole_way(study, faircf):
    ratings, users = tiny_frames(400, 100, 8000)
    clicks = run_study(
        **{"ratings": ratings[["user", "item"]], "users": users, "feedback": "implicit", "hide_labels": 0.3},
        **{
            "attribute": "gender,age",
            "base": "pmf",
            "rounds": 3,
            "trials": 2,
            "confirm": 1,
            "confirm_seeds": 1,
        },
        **{"jobs": 1, "name": "clicks", "out": study.out, "quiet": True},
    )
    assert "ndcg_at_10>=99%" in faircf("choose", "--max-rmse-loss", "1%", status=2)
    assert faircf("choose", "--min-ndcg", "10%", status=1)["trial"] is None  # so few rounds hide little
    picked = faircf("choose", "--best", "auc", "--min-ndcg", "10%", "--constraint", "auc<=0.9,auc_lists<=0.9")
    assert (picked["name"], picked["goal"], picked["decided_on"]) == ("clicks", "auc", "confirmed")
    assert {"auc_lists", "auc_hidden"} < set(picked["against_base"])

    page = faircf("report")["report"]
    assert "users&#39; gender and age" in clicks.folder.joinpath(page).read_text("utf-8")
    assert_top_10(faircf("recommend", "--user", "u1")["recommendations"], clicks, picked["trial"], "u1")
    assert (
        faircf("recommend", "--rated", "i1", "--rated", "i2")["recommendations"][0]["source"] == "folded_in"
    )
    card = clicks.folder.joinpath(faircf("register")["card"]).read_text("utf-8")
    assert f"{picked['confirmed_auc_hidden']:.4f}" in card
    assert " age served lists " in " ".join(card.split())
    refit = faircf("train", "--from", "clicks", "--refit")
    assert (refit["unchecked"], refit["beta_age"]) == ([], picked["beta_age"])


def test_a_later_trial_under_the_same_number_gets_a_fold_in_of_its_own(study, faircf):
    first = faircf("recommend", "--rated", "007=1", "--trial", 2)["recommendations"]
    shutil.rmtree(study.trial_folder(2))
    record = shutil.copytree(study.trial_folder(3), study.trial_folder(2)) / "record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"trial": 2}))
    later, same = (faircf("recommend", "--rated", "007=1", "--trial", n)["recommendations"] for n in (2, 3))
    assert later == same != first


def test_one_list_loads_nothing_heavy_and_is_the_same_without_the_cache(study, faircf):
    command = ["recommend", "--user", "007", "--json", "--out", str(study.out)]
    code = f"import sys, studies.cli as c; c.run({command}); sys.exit('pandas' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT, check=True)
    for damage in (lambda path: path.write_bytes(b"PK"), Path.unlink):
        damage(study.folder / "cache" / "rated.npz")
        assert faircf("recommend", "--user", "007") == json.loads(done.stdout)
