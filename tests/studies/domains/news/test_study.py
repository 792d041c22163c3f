"""`faircf news`, against real stores."""

import json
import shutil

import pandas as pd
import pytest

from faircf.errors import InputError
from faircf.news import ProFairRec, Sizes, evaluate, fit, load_news
from faircf.recommender import Recommender
from studies import load_study, recommend, register, run_news_study
from studies.cli import run
from tests.news_cases import own_tables, write_own
from tests.stores import assert_whole, results, trials_csv, with_stores
from tracking.store import Store

QUICK = ["--dim", "8", "--word-dim", "8", "--epochs", "2", "--jobs", "1"]
SEARCH = ["--method", "profairrec,tfrom", "--lambda-n", "0.5", "--name", "own", "--confirm", "1"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_own(tmp_path_factory.mktemp("news"))


@pytest.fixture(scope="module")
def study(files, tmp_path_factory):
    out = with_stores(tmp_path_factory.mktemp("out"))
    flags = [*files, *QUICK, *SEARCH, "--confirm-seeds", "1", "--trials", "3", "--out", str(out)]
    assert run(["news", *flags]) == 0
    return load_study(out=out)


def test_every_trial_is_in_every_store(study):
    table = trials_csv(assert_whole(study.out, "own"))
    assert table["method"].tolist() == ["none", "random", "profairrec", "tfrom", "profairrec"]
    assert (
        table[["backbone", "click_auc", "mrr", "ndcg_at_10", "er_at_10", "rnd_at_10"]].notna().all(axis=None)
    )
    assert "auc" not in table
    assert not table["on_front"][:2].any()
    assert table.loc[4, ["lambda_a", "lambda_u", "lambda_n"]].tolist() == [0.004, 0.02, 0.5]
    assert table["confirmed_seeds"].notna().sum() == 3
    assert (study.folder / "front.png").stat().st_size


def test_the_python_api_trains_a_trial_again(study):
    items, clicks = own_tables()
    split, record = load_news(items=items, clicks=clicks), study.record(2)
    ranker = fit(split, "nrms", ProFairRec(**record.params), Sizes(dim=8, word_dim=8, epochs=2)).ranker
    assert evaluate(ranker, split).metrics["click_auc"] == pytest.approx(
        record.metrics["click_auc"], abs=1e-3
    )
    stored = Recommender.load(study.trial_folder(2) / "embeddings.npz")
    assert stored.item_factors == pytest.approx(ranker.news_vectors, abs=1e-3)
    assert not (study.trial_folder(3) / "embeddings.npz").exists()


def test_choose_and_report_take_it(study, capsys):
    assert run(["choose", "own", "--best", "rnd_at_10", "--json", "--out", str(study.out)]) == 0
    chosen = json.loads(capsys.readouterr().out)
    assert chosen["trial"] in study.on_front
    assert run(["report", "own", "--out", str(study.out)]) == 0
    assert "rND@10" in (study.folder / "report.html").read_text()


def test_a_trial_with_vectors_is_registered_and_served_without_what_was_clicked(study, tmp_path):
    import mlflow

    out, (_, clicks) = shutil.copytree(study.out, tmp_path / "copy"), own_tables()
    model = Recommender.load(study.trial_folder(2) / "embeddings.npz")
    reader = str(model.user_ids[0])
    expected = model.top_k(reader, 10_000, exclude=clicks.loc[clicks["user"] == reader, "item"])
    assert len(expected) < len(model.item_ids)

    given = pd.DataFrame(recommend("own", user=reader, k=10_000, trial=2, out=out).recommendations)
    done = register("own", trial=2, out=out)
    source = Store(out).client().get_model_version_by_alias("own", "champion").source
    served = mlflow.pyfunc.load_model(source).predict(pd.DataFrame({"user": [reader]}), {"k": 10_000})
    for answer in (given, served):
        assert dict(zip(answer["item"], answer["score"], strict=True)) == pytest.approx(
            dict(expected), abs=1e-5
        )
    assert "as of their last impression" in done.card.read_text()

    new = recommend("own", rated=expected[0][0], trial=2, out=out)
    assert {row["source"] for row in new.recommendations} == {"fallback"}
    assert "folds no new reader in" in new.notes[0]
    with pytest.raises(InputError, match="Re-rankers store none"):
        register("own", trial=3, out=out)


def test_it_resumes_from_its_settings_file_unless_a_setting_changed(study, tmp_path, capsys):
    out = shutil.copytree(study.out, tmp_path / "copy")
    again = ["news", "--settings", str(study.folder / "settings.toml"), "--out", str(out)]
    assert run([*again, "--trials", "4", "--confirm", "0", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["trials"] == 4
    assert load_study(out=out).records[:5] == study.records
    assert run([*again, "--protected-share", "0.3"]) == 2
    assert "protected_share was 0.5 and is now 0.3" in capsys.readouterr().err


@pytest.mark.slow
def test_workers_and_dataframes_give_the_same_trials(study, out):
    items, clicks = own_tables()
    settings = study.folder / "settings.toml"
    other = run_news_study(
        settings=settings, items=items, clicks=clicks, lambda_n=(0.5, 0.5), jobs=2, out=out
    )
    assert other.trials["click_auc"].tolist() == pytest.approx(study.trials["click_auc"].tolist(), abs=1e-3)
    assert results(other).splitlines()[0] == results(study).splitlines()[0]


def test_describe_trains_nothing(files, tmp_path, capsys):
    assert run(["news", *files, "--describe", "--out", str(tmp_path)]) == 0
    assert "40 users, and 60 items from 4 providers" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--backbone bert", "Unknown backbone 'bert'"),
        ("--backbone dkn", "dkn is a plain model"),
        ("--method random", "are in every study"),
        ("--method mmr --lambda-a 1", "mmr has no knob lambda_a"),
        ("--method tfrom --set alpha=0:2", "from 0 to 1"),
        ("--set biased=2", "0 or 1"),
        ("--lambda-a 1:0.1", "LOW:HIGH"),
        ("--objectives click_auc,er_at_10", "Search on rnd_at_10"),
        ("--constraint test_click_auc>=0.5", "may not see test"),
        ("--protected-share 30", "between 0 and 1"),
        ("--dim 9", "multiple of the 2 attention heads"),
        ("--size huge", "small or paper"),
        ("--word-vectors glove.txt", "is no file or folder"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(flags, message, files, tmp_path, capsys):
    assert run(["news", *files, *flags.split(), "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
