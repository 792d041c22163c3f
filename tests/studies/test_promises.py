"""What programs that follow the manual rely on. A name that changes here needs a step in the changelog."""

import json
import pickle
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import studies
from studies import cli
from tests.stores import with_stores

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROW = "trial state on_front method base beta gamma d1_steps d2_steps rmse auc fairness_at_50 ndcg_at_10 "
ROW += "test_rmse test_ndcg_at_10 seconds run_id"
NEWS_ROW = (
    "trial state on_front method backbone lambda_a lambda_u lambda_n click_auc mrr ndcg_at_10 er_at_10 "
)
NEWS_ROW += "rnd_at_10 provider_attacker_auc test_click_auc test_er_at_10 test_rnd_at_10 seconds run_id"
CHOICE = "name dataset caveat reason goal bounds decided_on against_base tied notes"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(FIXTURES / "format-1.tar.xz", folder, filter="data")
    return folder


def test_the_public_names():
    names = {"NoChoiceError", "Study", "audit_run", "load_study", "run_news_study", "run_study"}
    assert names <= set(studies.__all__)
    assert all(callable(getattr(studies, name)) for name in studies.__all__)


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("pareto", "demo-lrgccf-gender"),
        ("pareto --method faircf", "demo-lrgccf-gender"),
        ("pareto --base pmf --attribute gender,age", "demo-pmf-gender-age"),
        ("pareto --seed 1", "demo-lrgccf-gender-a4bbad"),
        ("pareto --beta .10:1 --constraint auc<=0.6 --sampler tpe", "demo-lrgccf-gender-66d8fa"),
        ("pareto --method faircf,leace", "demo-lrgccf-gender-9e3ebf"),
        ("pareto --feedback implicit --hide-labels 0.3 --rounds 2", "demo-lrgccf-gender-035174"),
        ("pareto --objectives rmse,auc", "demo-lrgccf-gender-21974b"),
        ("train", "demo-lrgccf-gender-train"),
        ("train --seed 1 --beta 2", "demo-lrgccf-gender-train-a4bbad"),
        ("news", "demo-nrms-providers"),
        ("news --backbone naml --seed 2", "demo-naml-providers-b105c5"),
        ("news --method mmr,tfrom --constraint er_at_10>=0.5", "demo-nrms-providers-e51ca7"),
        ("news --lambda-a 0:1 --objectives mrr,rnd_at_10", "demo-nrms-providers-885c58"),
    ],
)
def test_default_names(words, name, tmp_path, capsys):
    # With a file in its place, the study's folder is refused by name before anything is trained.
    (tmp_path / "results").touch()
    assert cli.run([*words.split(), "--dataset", "demo", "--out", str(with_stores(tmp_path))]) == 2
    assert f"{tmp_path / 'results' / name}:" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "leading"), [("kept", ROW), ("news", NEWS_ROW)])
def test_the_columns_of_trials_csv(stored, name, leading):
    columns = list(studies.load_study(name, out=stored).trials.columns)
    assert columns[: len(leading.split())] == leading.split()
    written = pd.read_csv(stored / "results" / name / "trials.csv")
    assert {column.replace("auc_lists", "auc_top_50") for column in written} <= set(columns)


@pytest.mark.parametrize(
    ("words", "keys"),
    [
        (
            "choose kept --trial 2",
            f"{ROW} {CHOICE} confirmed_auc_top_50 confirmed_auc_lists confirmed_auc_hidden",
        ),
        ("choose news", f"{NEWS_ROW} {CHOICE}"),
        ("report kept", "name caveat report"),
        ("recommend kept --user u1", "name caveat trial run_id notes fold_in recommendations"),
        (
            "register kept",
            "name caveat trial run_id model version alias model_uri tracking_uri card serve_command "
            "fold_in notes",
        ),
        (
            "pareto --settings {out}/results/kept/settings.toml --confirm 0",
            "name dataset caveat objectives constraints trials failed front references "
            "dominated_by_references hypervolume reference_point folder trials_csv experiment_id run_id "
            "ui_command",
        ),
        (
            "train --from kept",
            f"{ROW} name dataset caveat folder embeddings from from_trial refit bounds broken "
            "unchecked notes",
        ),
        (
            "audit --run {run} --quick",
            "run_id embeddings rmse auc fairness_at_50 full attacks verdicts groups intervals floors notes "
            "dataset caveat",
        ),
    ],
    ids=lambda text: text.split()[0],
)
def test_the_keys_of_json(stored, words, keys, capsys):
    run = pd.read_csv(stored / "results/kept/trials.csv")["run_id"][3]
    words = shlex.split(words.format(out=shlex.quote(str(stored)), run=run))
    assert cli.run([*words, "--json", "--out", str(stored)]) == 0
    assert set(keys.split()) <= set(json.loads(capsys.readouterr().out))


def test_a_choice_can_be_pickled_with_its_study(stored):
    choice = studies.load_study("kept", out=stored).choose(trial=3)
    copy = pickle.loads(pickle.dumps(choice))
    assert repr(copy) == repr(choice)
    assert copy.study.trials.equals(choice.study.trials)
