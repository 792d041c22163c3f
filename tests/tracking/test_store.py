import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from faircf.errors import InputError
from tests.stores import with_stores
from tracking.databases import ensure_database
from tracking.experiment import Entry, Experiment
from tracking.store import Store
from tracking.urls import StoreError


def migrate(url):
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
        connection.execute("CREATE TABLE once (x)")


def test_a_database_is_created_whole_and_once(tmp_path):
    def killed(url):
        migrate(url)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ensure_database(tmp_path / "a.db", killed)
    assert not (tmp_path / "a.db").exists()
    made = []
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda _: ensure_database(tmp_path / "a.db", lambda u: made.append(migrate(u))), range(4)
            )
        )
    assert len(made) == 1
    assert [path.name for path in tmp_path.glob("*a.db*") if path.suffix != ".lock"] == ["a.db"]


def test_a_new_store_opens_in_mlflow(tmp_path):
    assert [found.name for found in Store(with_stores(tmp_path)).client().search_experiments()] == ["Default"]


@pytest.mark.parametrize(
    ("revision", "is_own", "advice"),
    [
        ("f00000000000", True, "newer MLflow .* pip install --upgrade 'mlflow>"),
        ("f00000000000", False, "newer MLflow .* pip install --upgrade 'mlflow>"),
        ("451aebb31d03", False, "older MLflow .* pip install mlflow=="),
    ],
)
def test_a_store_of_another_mlflow_is_left_as_it_is(revision, is_own, advice, tmp_path):
    database = with_stores(tmp_path / "theirs") / "mlflow.db"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = ?", [revision])
        connection.execute("DROP TABLE model_version_tags")  # a missing table sets off MLflow's migration
    before = database.read_bytes()
    store = Store.at(database.parent if is_own else tmp_path, f"sqlite:///{database}")
    for opening in (store.client,) if is_own else (store.prepare, store.client):
        with pytest.raises(InputError, match=advice):
            opening()
    assert database.read_bytes() == before


def test_the_flag_wins_over_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:hunter2@127.0.0.1:9")
    assert str(Store.at(tmp_path)) == "http://me@127.0.0.1:9"
    assert "hunter2" not in repr(Store.at(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert Store.at(".", "sqlite:///mlflow.db") == Store(tmp_path)


def test_a_sqlite_address_keeps_its_escapes_and_options(tmp_path, monkeypatch):
    (tmp_path / "a%20b").mkdir()
    monkeypatch.chdir(tmp_path / "a%20b")
    store = Store.at(tmp_path, "sqlite:///my%20runs.db?timeout=9")
    assert store.uri.endswith("/a%2520b/my runs.db?timeout=9")
    assert Store.at(tmp_path, str(store)) == store


@pytest.mark.parametrize("address", ["databricks", "databricks://profile", "databricks-uc"])
def test_databricks_is_refused(address, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="tracking URI is Databricks"):
        Store.at(tmp_path, address)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", address)
    store = Store.at(tmp_path)
    with pytest.raises(InputError, match="MLFLOW_REGISTRY_URI is Databricks"):
        assert store.registry


def test_a_half_logged_run_is_finished_not_repeated(tmp_path):
    store, note = Store(with_stores(tmp_path)), tmp_path / "note.txt"
    curve = [(step, 1.0 / (1 + step)) for step in range(1000)]
    entry = Entry(
        "t", {"o'neil": "<b>"}, metrics={"auc@o'neil": 0.5}, curves={"loss": curve}, files={"note.txt": note}
    )
    with pytest.raises(StoreError):
        Experiment(store, "id", Entry("study")).log_trial(0, entry)
    note.write_text("now it is there")
    experiment = Experiment(store, "id", Entry("study"))
    assert not experiment.trials
    experiment.log_trial(0, entry)
    (run,) = experiment.client.search_runs([experiment.experiment_id], "tags.trial = '0'")
    assert (run.info.status, run.data.params, run.data.metrics["auc_o_neil"]) == (
        "FINISHED",
        {"o_neil": "<b>"},
        0.5,
    )
    steps = sorted(
        point.step for point in experiment.client.get_metric_history(run.info.run_id, "curve/loss")
    )
    assert (steps[0], steps[-1], len(steps)) == (0, 999, 51)


def test_an_experiment_deleted_in_the_ui_comes_back_on_resume(tmp_path):
    store = Store(with_stores(tmp_path))
    first = Experiment(store, "id", Entry("study"))
    first.log_trial(0, Entry("t"))
    first.client.delete_experiment(first.experiment_id)
    again = Experiment(store, "id", Entry("study"))
    again.amend_trial(0, Entry(tags={"on_front": "true"}))
    assert (again.parent_run_id, again.trials[0].run_id) == (first.parent_run_id, first.trials[0].run_id)


def test_an_experiment_renamed_in_the_ui_is_still_the_studys(tmp_path):
    store = Store(with_stores(tmp_path))
    first = Experiment(store, "id", Entry("study"))
    first.client.rename_experiment(first.experiment_id, "a better name")
    assert Experiment(store, "id", Entry("study")).parent_run_id == first.parent_run_id
    assert first.client.get_experiment_by_name("study") is None


def test_a_study_moved_without_its_artifacts_writes_nothing_to_its_old_place(tmp_path):
    old, note = with_stores(tmp_path / "old"), tmp_path / "note.txt"
    note.write_text("kept")
    Experiment(Store(old), "id", Entry("study"))
    new = old.rename(tmp_path / "new")
    Experiment(Store(new), "id", Entry("study")).log_trial(0, Entry("t", files={"deep/note.txt": note}))
    assert not old.exists()
    assert [file.read_text() for file in new.glob("artifacts/id/*/artifacts/deep/note.txt")] == ["kept"]
