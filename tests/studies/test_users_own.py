"""No command changes what the user keeps in the same stores, even under the same names and paths."""

import shutil
import signal
import sqlite3
import threading
from contextlib import closing

import optuna
import pytest

from studies import cli, load_study
from tests import toy
from tests.news_cases import write_own
from tests.processes import free_port, listening, until
from tests.stores import assert_told, in_optuna, with_stores
from tracking.store import Store
from tracking.urls import sqlite_url


def rows(out):
    """Every row of both databases."""
    found = set()
    for name in ("mlflow.db", "optuna.db"):
        with closing(sqlite3.connect(out / name)) as database:
            found |= {line for line in database.iterdump() if line.startswith("INSERT")}
    return {line for line in found if "sqlite_sequence" not in line}


def add_own(out, name, elsewhere):
    """An experiment with a run, a model with a version and an alias, and an empty Optuna study."""
    client = Store(out).client()
    experiment = client.create_experiment(name, (elsewhere / "artifacts" / name).as_uri())
    run = client.create_run(experiment, tags={"trial": "2", "chosen": "true"}).info
    client.create_registered_model(name)
    client.create_model_version(name, run.artifact_uri, run.run_id, tags={"trial": "2", "study": name})
    client.set_registered_model_alias(name, "champion", "1")
    optuna.create_study(storage=sqlite_url(out / "optuna.db"), study_name=name)


def seen_by_the_user(out, name):
    client, study = Store(out).client(), in_optuna(out, name)
    experiment = client.get_experiment_by_name(name)
    runs = [run.to_dictionary() for run in client.search_runs([experiment.experiment_id])]
    model = client.get_registered_model(name)
    versions = [dict(each) for each in client.search_model_versions(f"name = '{name}'")]
    return (
        experiment.tags,
        runs,
        model.aliases,
        model.tags,
        versions,
        study.user_attrs,
        study.metric_names,
        study.trials,
    )


@pytest.fixture
def out(tmp_path):
    """It also holds the runs of a study in another folder."""
    out = with_stores(tmp_path / "out")
    add_own(out, "mine", out)
    add_own(out, "far", tmp_path / "elsewhere")
    toy.run(with_stores(tmp_path / "other"), 1, tracking_uri=sqlite_url(out / "mlflow.db"))
    return out


def ctrl_c_once_serving(port):
    until(lambda: listening(port))
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.slow
def test_every_command_leaves_the_users_own_alone_also_after_a_move(out, tmp_path, tiny_flags, capfd):
    before, seen, ran = rows(out), seen_by_the_user(out, "mine"), set()

    def faircf(command, *words, status=0):
        assert cli.run([command, *map(str, words), "--out", str(out)]) == status
        assert before <= rows(out), command
        assert seen_by_the_user(out, "mine") == seen, command
        ran.add(command)

    study = [*tiny_flags, "--name", "mine", "--confirm", 0, "--jobs", 1]
    faircf("pareto", *study, "--trials", 1)
    assert "Optuna has another study mine, so this one is mine-" in capfd.readouterr().err
    faircf("choose", "mine", "--trial", 2)
    faircf("register", "mine", status=2)
    assert "registered model mine that faircf did not make" in capfd.readouterr().err
    faircf("register", "mine", "--model-name", "ours")

    out = shutil.move(out, tmp_path / "moved")
    faircf("report", "mine")
    faircf("pareto", *study, "--trials", 2)
    faircf("compare", "mine")
    faircf("recommend", "mine", "--user", "u1")
    faircf("audit", "--run", load_study("mine", out=out).trials["run_id"][2], "--quick")
    faircf("update", "mine", "--model-name", "ours")
    faircf("export", "mine", "--output", tmp_path / "vectors")
    vectors = ["--embeddings", tmp_path / "vectors/users.parquet", "--output", tmp_path / "fair.npz"]
    faircf("repair", *vectors, *tiny_flags[2:4], "--method", "exchange")
    faircf("train", *tiny_flags, "--name", "far")
    faircf("data", *tiny_flags[:4])
    quick = ["--dim", 8, "--word-dim", 8, "--epochs", 1, "--jobs", 1, *write_own(tmp_path)]
    faircf("news", *quick, "--confirm", 0, "--trials", 0)
    faircf("reproduce", "--paper", "profairrec", "--part", "ablation", *quick, "--trials", 1, "--seeds", 1)
    (tmp_path / "forget.txt").write_text("u1\n")
    faircf("purge", "mine", "--forget", tmp_path / "forget.txt")
    port = free_port()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=ctrl_c_once_serving, args=(port,), daemon=True).start()
    try:
        faircf("ui", "mine", "--port", port)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert ran == set(cli.COMMANDS)

    ours = load_study("mine", out=out)
    told = in_optuna(out, f"mine-{ours.manifest.id[:8]}").trials
    for trial, record in zip(told, ours.records, strict=True):
        assert_told(trial, record, ours)
    assert Store(out).client().get_model_version_by_alias("ours", "champion").source.startswith(out.as_uri())
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("bring", [shutil.move, shutil.copytree])
def test_only_our_own_runs_follow_the_folder(out, tmp_path, bring):
    before = rows(out)
    study, client = toy.run(out, 1, toy=toy.problem("mine")), Store(out).client()
    ours = client.get_run(study.trials["run_id"][2]).info
    # The user's own run in our experiment, deleted, and their own version made from our run.
    theirs = client.create_run(ours.experiment_id, tags={"trial": "two"}).info
    client.delete_run(theirs.run_id)
    client.create_registered_model("from-ours")
    client.create_model_version("from-ours", ours.artifact_uri, ours.run_id)

    there = bring(out, tmp_path / "there")
    toy.run(there, 2, toy=toy.problem("mine"))
    client = Store(there).client()
    assert before <= rows(there)
    assert client.get_run(ours.run_id).info.artifact_uri.startswith(there.as_uri())
    after = client.get_run(theirs.run_id).info
    assert (after.artifact_uri, after.lifecycle_stage) == (theirs.artifact_uri, "deleted")
    assert client.get_model_version("from-ours", "1").source == ours.artifact_uri


def test_a_users_namesake_in_a_shared_optuna_store_is_not_taken_over(out, tmp_path):
    url = sqlite_url(with_stores(tmp_path / "shared") / "optuna.db")
    own = optuna.create_study(storage=url, study_name="toy", directions=["minimize"] * 2)
    study = toy.run(out, 1, storage=url)
    assert (own.trials, own.user_attrs) == ([], {})
    assert len(in_optuna(out, f"toy-{study.manifest.id[:8]}", url).trials) == 3
