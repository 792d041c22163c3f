"""The whole command, on small synthetic files in the official layouts. They count as samples."""

import io
import json
import shutil
from contextlib import redirect_stdout
from statistics import fmean, stdev

import numpy as np
import pandas as pd
import pytest

import studies
from faircf.bases import TrainedBase
from faircf.errors import InputError
from studies.api.study import load_study
from studies.cli import run
from tracking.store import Store

USERS, ITEMS, EACH = 60, 70, 15


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    people = [(u + 1, "FM"[u % 2], (18, 35, 50)[u % 3]) for u in range(USERS)]
    rated = [(u, i + 1, rng.integers(1, 6)) for u, _, _ in people for i in rng.permutation(ITEMS)[:EACH]]
    files = {
        "ml-1m/ratings.dat": [f"{u}::{i}::{r}" for u, i, r in rated],
        "ml-1m/users.dat": [f"{u}::{gender}::{age}::0::0" for u, gender, age in people],
        "ml-1m/movies.dat": [f"{i + 1}::Film {i}::Drama" for i in range(ITEMS)],
        "lastfm-360k/usersha1-artmbid-artname-plays.tsv": [
            f"{u}\t{i}\ta{i}\t{5**r - 1}" for u, i, r in rated
        ],
        "lastfm-360k/usersha1-profile.tsv": [f"{u}\t{g.lower()}\t{age}\tPeru\t" for u, g, age in people],
    }
    for name, lines in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("\n".join(lines) + "\n")
    return root


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture(scope="module")
def reproduce(data, out):
    def command(words, status=0):
        where = ["--data-dir", str(data), "--out", str(out), "--jobs", "1"]
        with redirect_stdout(io.StringIO()) as printed:
            assert run(["reproduce", *words.split(), *where]) == status
        return json.loads(printed.getvalue()) if "--json" in words else printed.getvalue()

    return command


TABLE_4 = "--table 4 --base pmf --method faircf --trials 2 --seeds 2 --rounds 2"
GENDER = "reproduce-rounds2-ml1m-pmf-gender"


@pytest.fixture(scope="module")
def table_4(reproduce):
    return reproduce(f"{TABLE_4} --json")


def test_a_row_is_the_mean_of_new_seeds_of_the_setting_chosen_on_validation(table_4, out):
    (row,) = table_4["tables"]["4"]["rows"]
    study = load_study(row["study"], out=out)
    assert [record.method for record in study.records] == ["none", "faircf", "faircf"]
    assert row["trial"] == min(study.searched, key=lambda record: record.metrics["auc"]).trial
    assert row["setting"] == study.record(row["trial"]).params
    assert row["seeds"] == [1, 2]
    errors = [again.metrics["test_rmse"] for again in study.confirmations if again.trial == row["trial"]]
    assert row["measured"]["test_rmse"] == {"mean": fmean(errors), "sd": stdev(errors)}
    assert {"paper_auc", "paper_fairness_at_50", "auc", "fairness_at_50"} < set(row["measured"])
    assert "paper_auc" not in study.searched[0].metrics


def test_the_files_hold_what_was_printed(table_4, out):
    (row,), folder = table_4["tables"]["4"]["rows"], out / "results" / table_4["name"]
    rmse = row["measured"]["test_rmse"]
    sheet = pd.read_csv(folder / "table-4.csv").iloc[0]
    assert (sheet.method, sheet.caveat, sheet.beta) == ("faircf", "sample", row["setting"]["beta"])
    assert (sheet.test_rmse, sheet.test_rmse_sd) == pytest.approx((rmse["mean"], rmse["sd"]))
    text = (folder / "table-4.md").read_text(encoding="utf-8")
    assert f"| PMF | FairCF | {rmse['mean']:.4f} ± {rmse['sd']:.4f} |" in text
    assert "trained for only 2 rounds" in text


def test_a_row_is_a_run_in_mlflow(table_4, out):
    (row,) = table_4["tables"]["4"]["rows"]
    logged = Store.at(out, None).client().get_run(row["run_id"]).data
    assert logged.metrics["confirmed_paper_auc"] == pytest.approx(row["measured"]["paper_auc"]["mean"])
    assert logged.tags["data_caveat"] == "sample"


def test_running_again_trains_only_what_is_missing(table_4, reproduce, out):
    before = load_study(GENDER, out=out)
    shutil.rmtree(next((before.folder / "confirmations").glob("*-seed-2")))
    assert reproduce(f"{TABLE_4} --json") == table_4
    after = load_study(GENDER, out=out)
    assert after.records == before.records
    assert after.confirmations[0] == before.confirmations[0]
    assert after.confirmations[1].started > before.confirmations[1].started


def test_table_6_reuses_the_gender_rows_and_the_bases(table_4, reproduce, out, monkeypatch):
    monkeypatch.delattr("faircf.bases.fit_base")
    table = reproduce("--table 6 --base pmf --method faircf --trials 1 --seeds 1 --rounds 2 --json")
    gender, age, both = table["tables"]["6"]["rows"]
    assert (gender["study"], gender["trial"]) == (GENDER, 1)
    assert [row["protected"] for row in (age, both)] == [["age"], ["gender", "age"]]
    assert "beta_age" in both["setting"]
    for row in (gender, age, both):
        assert {"paper_auc_gender", "paper_micro_f1_age", "auc_age", "majority_rate_age"} < set(
            row["measured"]
        )


def test_the_papers_recipe_on_a_lastfm_sample(reproduce, out):
    words = "--table 5 --figure 2 --dataset lastfm360k --base lrgccf --method faircf --recipe paper"
    done = reproduce(f"{words} --seeds 1 --rounds 1 --json")
    table = done["tables"]["5"]
    (row,) = table["rows"]
    assert [row["setting"][key] for key in ("beta", "gamma", "d1_steps", "d2_steps")] == [40, 80, 20, 20]
    study = load_study(row["study"], out=out)
    assert (len(study.records), len(study.confirmations)) == (1, 0)
    assert TrainedBase.load(study.folder / "cache" / "base.npz").layer_attention
    assert "(sample)" in table["title"]
    assert row["published"] is None
    points = pd.DataFrame(done["figures"]["2"]["points"])
    assert set(points.subject) == {"Lastfm-360K (sample)"}
    assert not points.published.any()
    ours = points[points.measure.str.contains("Eq. 14")].set_index("x")["mean"]
    assert list(ours.index) == [10, 20, 30, 40, 50]
    assert ours[50] == row["measured"]["fairness_at_50"]["mean"]


def test_figure_3_sets_both_weights(reproduce, out):
    done = reproduce("--figure 3 --recipe paper --seeds 1 --rounds 1 --json")
    study = load_study("reproduce-paper-rounds1-ml1m-lrgccf-figure3", out=out)
    points = [p for p in done["figures"]["3"]["points"] if p["measure"] == "test RMSE"]
    assert [point["x"] for point in points] == [None, 1, 10, 50, 100, 200]
    for point, record in zip(points, study.records, strict=True):
        assert point["x"] == record.params.get("beta") == record.params.get("gamma")
        assert point["mean"] == record.metrics["test_rmse"]


def test_figure_4_watches_a_base_overfit(reproduce, out):
    printed = reproduce("--figure 4 --base pmf --seeds 1 --rounds 6")
    folder = out / "results" / "reproduce-rounds6"
    points = pd.read_csv(folder / "figure-4.csv")
    rmse = points[points.measure == "validation RMSE"]
    assert list(rmse.x) == [1, 5, 6]
    assert rmse["mean"].nunique() == 3
    assert (folder / "figure-4.png").read_bytes().startswith(b"\x89PNG")
    assert "PMF: over the epochs, the correlation" in printed


def test_table_1_counts_a_sample_and_does_not_compare_it(reproduce):
    printed = reproduce("--table 1 --dataset ml1m")
    assert f"MovieLens-1M (sample) {USERS} {ITEMS} {USERS * EACH} 21.4286" in " ".join(printed.split())
    assert "6,040" not in printed


@pytest.mark.slow
def test_with_no_table_or_figure_named_all_are_made_from_python(data, out):
    quick = {"seeds": 1, "trials": 1, "rounds": 2, "jobs": 1}
    done = studies.reproduce(dataset="ml1m", base="lrgccf", method=["none"], data_dir=data, out=out, **quick)
    assert (list(done.tables), list(done.figures)) == (["1", "4", "6"], ["2", "3", "4"])
    assert all(file.exists() for file in done.files)
    with pytest.raises(InputError, match="Did you mean table"):
        studies.reproduce(tables=3)
    with pytest.raises(InputError, match="faircf or profairrec"):
        studies.reproduce("other")


def test_table_1_on_real_data_is_the_published(real_data, tmp_path, capsys):
    words = ["--table", "1", "--dataset", "ml100k", "--json", "--out", str(tmp_path)]
    assert run(["reproduce", *words, "--data-dir", str(real_data("ml-100k"))]) == 0
    (row,) = json.loads(capsys.readouterr().out)["tables"]["1"]["rows"]
    counted = {name: found["mean"] for name, found in row["measured"].items()}
    assert counted == pytest.approx(row["published"], abs=0.005)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--table 2", "choose from 1, 3, 4, 5, 6"),
        ("--figure 2,five", "'five'"),
        ("--table 4 --method leace", "--method is 'leace'"),
        ("--table 3 --dataset ml1m", "No row"),
        ("--table 4 --seeds 0", "--seeds must be at least 1"),
        ("--table 4 --recipe best", "tuned or paper"),
        ("--table 4 --name ../up", "cannot name"),
        ("--table 3,4 --name unread", "u.data"),
    ],
)
def test_bad_input_is_refused_before_any_training(reproduce, out, capsys, words, cause):
    before = set(out.glob("results/*"))
    reproduce(words, status=2)
    assert cause in capsys.readouterr().err
    assert set(out.glob("results/*")) == before


def test_a_name_cannot_mix_settings(table_4, reproduce, capsys):
    reproduce("--table 4 --base pmf --rounds 3 --name reproduce-rounds2", status=2)
    assert "rounds was 2 and is now 3" in capsys.readouterr().err
