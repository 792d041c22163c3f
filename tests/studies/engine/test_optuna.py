"""The study in Optuna's store, as Optuna's own functions and dashboard see it."""

import json
import shutil
import urllib.request
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from sqlalchemy import event

from faircf.hyperparameters.declaration import Hyperparameter
from faircf.hyperparameters.search_space import Space
from faircf.methods import hyperparameters
from studies import load_study
from studies.engine import search
from studies.engine.optuna_storage import Storage
from studies.engine.optuna_study import OptunaStudy
from studies.engine.problem import Outcome
from studies.engine.search_options import RunOptions
from tests import toy
from tests.processes import free_port, listening, python, until
from tests.stores import assert_told, assert_whole, in_optuna, with_stores
from tracking.urls import sqlite_url

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning", "ignore:PedAnova")
FORMAT_1 = Path(__file__).parents[2] / "fixtures/format-1.tar.xz"


def run_aloud(out, trials, problem=None, **options):
    options = RunOptions(out=out, trials=trials, jobs=1, confirm=0, **options)
    return search.search(problem or toy.problem(), options)


def assert_all_told(study):
    trials = in_optuna(study.out, study.name).trials
    for record in study.records:
        assert_told(trials[record.trial], record, study)


def interrupt(job):
    raise KeyboardInterrupt


def by_hand(x=0.5):
    return optuna.trial.create_trial(
        params={"x": x}, distributions={"x": FloatDistribution(0.01, 10, log=True)}, values=[0.1, 0.1]
    )


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A random search, with a hyperparameter that does nothing."""
    problem = toy.problem(sampler="random", constraints=["auc<=0.85"], acts={5: toy.diverge})
    spaces = {"a": Space.within(toy.KNOBS | {"idle": Hyperparameter(1.0, 0.1, 10.0)}, {}, [{"x": 20.0}])}
    return toy.run(with_stores(tmp_path_factory.mktemp("searched")), 30, toy=replace(problem, spaces=spaces))


def test_scales_names_and_best_trials(searched):
    study = in_optuna(searched.out)
    assert_all_told(searched)
    assert study.metric_names == ["rmse", "auc"]
    assert {trial.number for trial in study.best_trials} == searched.on_front
    assert study.trials[5].user_attrs["error"].startswith("diverged")
    # The starting point lies beyond the range of x, and all trials share one range all the same.
    assert {pair for trial in study.trials for pair in trial.distributions.items()} == {
        ("method", CategoricalDistribution(["a"])),
        ("x>0", CategoricalDistribution([False, True])),
        ("x", FloatDistribution(0.01, 20, log=True)),
        ("steps", IntDistribution(1, 20, log=True)),
        ("idle", FloatDistribution(0.1, 10, log=True)),
    }
    assert {trial.params["x>0"] for trial in study.trials[2:]} == {False, True}


def importances(study, objective):
    return optuna.importance.get_param_importances(study, target=lambda trial: trial.values[objective])


def test_importances_are_those_of_the_searched_trials_alone(searched):
    study, plain = in_optuna(searched.out), optuna.create_study(directions=["minimize"] * 2)
    plain.add_trials(study.trials[2:])
    assert [importances(study, each) for each in (0, 1)] == [importances(plain, each) for each in (0, 1)]
    assert importances(study, 1)["x"] > 0.5 > 0.1 > importances(study, 1)["idle"]
    # This evaluator sees only the parameters that all complete trials have, which a reference would empty.
    forest = optuna.importance.FanovaImportanceEvaluator(seed=0)
    found = optuna.importance.get_param_importances(study, evaluator=forest, target=lambda t: t.values[0])
    assert found["steps"] > 0.5


def test_plots_show_the_searched_trials(searched):
    study, plots = in_optuna(searched.out), optuna.visualization
    front = plots.plot_pareto_front(study)
    assert (front.layout.xaxis.title.text, front.layout.yaxis.title.text) == ("rmse", "auc")
    assert sorted(x for trace in front.data for x in trace.x) == sorted(searched.trials["rmse"][2:].dropna())
    assert sorted(front.data[-1].x) == sorted(searched.front["rmse"])
    assert (
        plots.plot_slice(study, ["x"], target=lambda t: t.values[1], target_name="auc").layout.xaxis.type
        == "log"
    )
    assert [bars.name for bars in plots.plot_param_importances(study).data] == ["rmse", "auc"]
    assert sum(len(bars.y) for bars in plots.plot_timeline(study).data) == 32


@pytest.mark.slow
def test_the_dashboard_serves_the_study(searched, tmp_path):
    pytest.importorskip("optuna_dashboard")
    port, url = free_port(), sqlite_url(searched.out / "optuna.db")
    serve = f"import optuna_dashboard as d; d.run_server({url!r}, host='127.0.0.1', port={port})"
    with python("-c", serve, log=tmp_path / "log") as server:
        until(lambda: listening(port) or server.poll() is not None)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        shown, ranked = (
            json.load(direct.open(f"http://127.0.0.1:{port}/api/studies/1{path}"))
            for path in ("", "/param_importances")
        )
    assert shown["objective_names"] == ["rmse", "auc"]
    # The dashboard takes no account of constraints.
    feasible = set(searched.trials.query("feasible")["trial"])
    assert {trial["number"] for trial in shown["best_trials"]} & feasible == searched.on_front
    assert {each["name"]: each["distribution"] for each in shown["union_search_space"]}["x"]["log"]
    for_auc = {each["name"]: each["importance"] for each in ranked["param_importances"][1]}
    assert for_auc == pytest.approx(importances(in_optuna(searched.out), 1))


def test_enqueued_trials_run_under_their_own_numbers_whatever_the_total(out):
    problem = toy.problem(methods=("a", "worse"))
    toy.run(out, 2, toy=problem)
    study = in_optuna(out)
    study.enqueue_trial({"method": "worse", "x": 0.123456, "steps": 7}, user_attrs={"memo": "mine"})
    study.enqueue_trial({"steps": 19})
    study.enqueue_trial({"method": "a", "x": 0, "steps": 4})
    study.enqueue_trial(study.trials[2].params | {"steps": 5}, user_attrs=study.trials[2].user_attrs)
    study.enqueue_trial({"method": "a", "x>0": False, "steps": 6})
    toy.run(out, 2, toy=problem)
    records = assert_whole(out, "toy").records
    assert [record.method for record in records[4:]] == ["worse", "a", "a", "a", "a"]
    assert [record.params["steps"] for record in records[4:]] == [7, 19, 4, 5, 6]
    assert [records[trial].params["x"] for trial in (4, 6, 7, 8)] == [0.123456, 0, 1, 0]
    assert in_optuna(out).trials[4].user_attrs["memo"] == "mine"


def test_an_enqueued_trial_that_cannot_run_fails_with_the_reason(out, capfd):
    toy.run(out, 1)
    reasons = {
        "There is no hyperparameter y": {"y": 1},
        "the study's range is 0.01 to 10": {"x": 11},
        "must be a number": {"x": "a lot"},
        "must be a whole number": {"steps": 1.5},
        "The study's methods are a": {"method": "none"},
        "already tried": {"x": 1.0, "steps": 1},
    }
    for params in reasons.values():
        in_optuna(out).enqueue_trial(params)
    study = run_aloud(out, 2)
    said = capfd.readouterr().err
    for trial, reason in zip(in_optuna(out).trials[3:9], reasons, strict=True):
        assert trial.state.name == "FAIL"
        assert reason in trial.user_attrs["error"]
        assert said.count(reason) == 1
    assert [record.trial for record in study.records] == [0, 1, 2, 9]
    assert_all_told(study)
    assert toy.run(out, 2).records == study.records


def test_a_trial_enqueued_while_another_runs_or_while_the_sampler_thinks_is_run(out, monkeypatch):
    def meanwhile(job):
        assert in_optuna(out).trials[job.trial].state.name == "RUNNING"
        in_optuna(out).enqueue_trial({"x": 3, "steps": 3})

    def suggest(*arguments, real=search.suggest, **options):
        if options["trial"] == len(in_optuna(out).trials) == 4:
            in_optuna(out).enqueue_trial({"x": 4, "steps": 4})
        return real(*arguments, **options)

    monkeypatch.setattr(search, "suggest", suggest)
    toy.run(out, 3, toy=toy.problem(acts={2: meanwhile}))
    assert [record.params["x"] for record in assert_whole(out, "toy").records[2:]] == [1, 3, 4]


def test_an_enqueued_trial_outlasts_ctrl_c_and_a_timeout(out, capfd):
    toy.run(out, 1)
    in_optuna(out).enqueue_trial({"x": 3, "steps": 3})
    with pytest.raises(KeyboardInterrupt):
        toy.run(out, 1, toy=toy.problem(acts={3: interrupt}))
    run_aloud(out, 1, timeout="0.000001s")
    assert "still waiting: trial 3" in capfd.readouterr().err
    toy.run(out, 1)
    assert assert_whole(out, "toy").records[3].params == {"x": 3, "steps": 3}


def test_an_added_trial_keeps_its_number_and_the_study_gets_all_of_its_own(out):
    toy.run(out, 1)
    in_optuna(out).add_trials([by_hand(), in_optuna(out).trials[2]])
    added = in_optuna(out).trials[3:]
    study = toy.run(out, 3)
    assert [record.trial for record in study.records] == [0, 1, 2, 5, 6]
    assert_all_told(study)
    assert in_optuna(out).trials[3:5] == added


def test_a_trial_whose_number_was_taken_behind_its_back_is_still_told(out, capfd):
    """As when the store is away, and the user adds to it before the study has caught up."""
    toy.run(out, 1)
    earlier = (out / "optuna.db").read_bytes()
    toy.run(out, 4)
    (out / "optuna.db").write_bytes(earlier)
    in_optuna(out).add_trial(by_hand())
    in_optuna(out).enqueue_trial({"x": 0.0123})
    study = run_aloud(out, 5)
    assert "Trial 4, enqueued in Optuna, is refused. Another trial had begun" in capfd.readouterr().err
    trials = in_optuna(out).trials
    assert [trial.user_attrs.get("faircf_trial") for trial in trials] == [0, 1, 2, None, None, 5, 3, 4, 8]
    for record, number in zip(study.records, [0, 1, 2, 6, 7, 5, 8], strict=True):
        assert_told(trials[number], record, study)


def test_a_users_trial_with_other_kinds_of_distribution_does_not_stop_the_study(out):
    toy.run(out, 0)
    kinds = {"x": FloatDistribution(0, 1), "steps": CategoricalDistribution([2, 3])}
    in_optuna(out).add_trial(
        optuna.trial.create_trial(params={"x": 0, "steps": 2}, distributions=kinds, values=[1, 1])
    )
    toy.run(out, 1)
    assert in_optuna(out).trials[3].params == {"method": "a", "x": 1.0}


def test_writing_to_optuna_can_be_cut_off_after_any_write(out):
    """Each attempt lands one more write and loses the rest, as if the process were killed there."""
    study, writes = toy.run(out, 2, toy=toy.problem(acts={3: toy.diverge})), []
    optuna.delete_study(study_name="toy", storage=sqlite_url(out / "optuna.db"))

    def cut_off(connection, cursor, statement, *rest):
        if not statement.startswith(("SELECT", "PRAGMA")):
            if connection.get_transaction() not in writes and writes:
                raise KeyboardInterrupt
            writes.append(connection.get_transaction())

    attempts, queue = 0, None
    with closing(Storage(study, None)) as storage:
        event.listen(storage.engine, "before_cursor_execute", cut_off)
        event.listen(storage.engine, "handle_error", lambda _: writes.clear())  # that write did not land
        while queue is None and attempts < 100:
            attempts += 1
            writes.clear()
            with suppress(KeyboardInterrupt):
                queue = OptunaStudy(storage, study, toy.problem().spaces, print).update(study, [], {})
    assert 20 < attempts < 100
    assert optuna.get_all_study_names(sqlite_url(out / "optuna.db")) == ["toy"]
    assert_whole(out, "toy")


@pytest.fixture
def first_release(tmp_path):
    """The stored rating study, and a stand-in for its problem whose trials take no time."""
    shutil.unpack_archive(FORMAT_1, tmp_path, filter="data")
    kept = load_study("kept", out=tmp_path)
    spaces = {"faircf": Space(hyperparameters("faircf", ["gender"]))}
    outcome = Outcome(kept.records[3].metrics)
    return replace(toy.problem(), manifest=kept.manifest, spaces=spaces, trial=lambda shared, job: outcome)


def test_a_study_of_the_first_release_is_written_anew(first_release, tmp_path):
    news = in_optuna(tmp_path, "news").trials
    assert_all_told(toy.run(tmp_path, 2, toy=first_release))
    study = in_optuna(tmp_path, "kept")
    assert study.metric_names == ["rmse", "auc", "fairness_at_50"]
    assert study.trials[3].distributions["beta"] == FloatDistribution(0.01, 40, log=True)
    assert in_optuna(tmp_path, "news").trials == news


def test_one_that_the_user_has_added_to_goes_on_as_it_is(first_release, tmp_path, capfd):
    in_optuna(tmp_path, "kept").enqueue_trial({"beta": 0.5, "gamma": 0})
    in_optuna(tmp_path, "kept").set_user_attr("owner", "me")
    study = run_aloud(tmp_path, 2, first_release)
    assert "keeps the linear scales" in capfd.readouterr().err
    kept = in_optuna(tmp_path, "kept")
    assert (len(kept.trials), kept.user_attrs["owner"]) == (5, "me")
    assert (study.records[4].params["beta"], study.records[4].params["gamma"]) == (0.5, 0)
    assert_told(kept.trials[4], study.records[4], study)
