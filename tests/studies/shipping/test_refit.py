import numpy as np
import pandas as pd
import pytest

from faircf.errors import InputError
from studies import load_study, train
from tests.eq7 import assert_top_10
from tracking.store import Store


def test_from_repeats_the_chosen_trial(study, faircf):
    again, first = (
        faircf("train", "--from", "films", "--method", "faircf", "--split-seed", 0),
        study.row(study.record(2)),
    )
    assert again["from_trial"] == 2
    for name in ("beta", "gamma", "rmse", "auc", "fairness_at_50"):
        assert again[name] == first[name]


def test_a_flag_at_its_default_overrides_the_studys_or_is_refused(study, faircf):
    first = faircf("train", "--from", "films", "--seed", 5, "--no-log-embeddings")
    source, client = first["name"], Store.at(study.out).client()
    kept = faircf("train", "--from", source)
    typed = faircf("train", "--from", source, "--seed", 0, "--log-embeddings")
    called = train(source=source, seed=0, log_embeddings=True, out=study.out, quiet=True).row
    for row, seed, logs in ((first, 5, False), (kept, 5, False), (typed, 0, True), (called, 0, True)):
        assert row["seed"] == seed
        assert ("embeddings.npz" in [file.path for file in client.list_artifacts(row["run_id"])]) == logs
    assert first["rmse"] == kept["rmse"] != typed["rmse"] == called["rmse"]
    # The study's base is pmf, and trial 3 is of leace.
    faircf("choose", "films", "--trial", 3)
    for flag, default in (("--base", "lrgccf"), ("--method", "faircf")):
        assert f"{flag} does not go with --from" in faircf(
            "train", "--from", "films", flag, default, status=2
        )
    with pytest.raises(InputError, match="--base does not go with --from"):
        train(source="films", base="lrgccf", out=study.out)


def test_a_refit_takes_in_next_weeks_ratings_and_labels_and_can_be_registered(study, faircf, tmp_path):
    faircf("choose", "--trial", 2, "--max-auc", 0.99)
    old = pd.read_parquet(study.folder / "split.parquet").query("part == 'test'").iloc[0]
    new = [
        ("ann", "007", 5),
        ("ann", "fresh", 4),
        ("bob", "007", 2),
        (old.user, old["item"], old.rating % 5 + 1),
    ]
    pd.DataFrame(new, columns=["user", "item", "rating"]).to_csv(tmp_path / "week.csv", index=False)
    (tmp_path / "labels.csv").write_text("User;Gender\nann;MANN'S\n")
    files = ["--ratings", tmp_path / "week.csv", "--users", tmp_path / "labels.csv"]

    result = faircf("train", "--from", "films", "--refit", *files)
    assert (result["bounds"][:1], result["broken"], result["beta"]) == (
        ["auc<=0.99"],
        [],
        study.record(2).params["beta"],
    )
    assert "auc_lists" in result
    assert "rmse" not in result
    assert "does not cover 1 user(s) with no label" in result["notes"][-1]
    refit = load_study(result["name"], out=study.out)
    split = pd.read_parquet(refit.folder / "split.parquet").set_index(["user", "item"])
    assert (len(split), set(split.part)) == (6003, {"train"})
    assert [split.rating[user, item] for user, item, _ in new] == [rating for *_, rating in new]
    before, after = (
        pd.read_parquet(s.folder / "users.parquet").set_index("user").gender for s in (study, refit)
    )
    assert after["ann"] == "Mann's"
    assert after[before.index].tolist() == before.tolist()

    assert_top_10(faircf("recommend", refit.name, "--user", "ann")["recommendations"], refit, 0, "ann")
    entry = faircf("register", "--run", result["run_id"])
    assert (entry["model_uri"], entry["run_id"]) == ("models:/films@champion", result["run_id"])
    assert load_study(out=study.out).name == "films"


def test_a_refit_that_breaks_its_bounds_exits_1_and_does_not_take_the_alias(study, faircf, tmp_path):
    faircf("choose", "--trial", 2, "--max-auc", 0.95, "--min-ndcg", 0)
    # Next week, one group loves everything and the other hates it.
    split, users = (pd.read_parquet(study.folder / f"{name}.parquet") for name in ("split", "users"))
    split["rating"] = np.where(split.merge(users, on="user", how="left").gender == "Mann's", 5, 1)
    split.drop(columns="part").to_parquet(tmp_path / "week.parquet")

    result = faircf("train", "--from", "films", "--refit", "--ratings", tmp_path / "week.parquet", status=1)
    assert result["broken"][0] == f"auc {result['auc']:.4f} is above 0.9500"
    assert result["broken"][1].startswith("auc_lists")
    assert (result["unchecked"], result["held_out"]["ndcg_at_10"] > 0) == ([], True)
    assert any(note.startswith(f"Its auc is {result['auc']:.3f}, up from") for note in result["notes"])
    assert "--trial 0" in faircf("register", result["name"], status=1)
    assert not Store.at(study.out).client().search_registered_models()
    assert "BREAKS" in study.folder.joinpath(faircf("report", result["name"])["report"]).read_text("utf-8")


def test_bad_requests_name_their_cause(faircf, tmp_path):
    labels = tmp_path / "labels.csv"
    for text, says in {
        "user,gender\n007,X\n": "A new group needs a new study",
        "user,gender\n7,Mann's\n": "such as '7'",
        "user,town\n007,Ulm\n": "has no column gender",
    }.items():
        labels.write_text(text)
        assert says in faircf("train", "--from", "films", "--refit", "--users", labels, status=2)
    assert "--from NAME" in faircf("train", "--refit", status=2)
    assert "--beta does not go with --from" in faircf("train", "--from", "films", "--beta", 1, status=2)
    assert "it needs --refit" in faircf("train", "--from", "films", "--ratings", labels, status=2)
