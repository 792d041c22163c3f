"""A study's last trials are its leading points again, followed by the re-ranker."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from studies.core.leaders import leaders
from tests import toy
from tests.stores import assert_whole, in_optuna, results, with_stores


def run(out, trials, *, methods=("a",), acts=None, **options):
    problem = toy.problem(methods=methods, acts=acts)
    return toy.run(out, trials, toy=replace(problem, reranks=True), **options)


def reranked(study):
    return [record for record in study.searched if record.method.endswith("-lists")]


def settings(records):
    return [(record.method.removesuffix("-lists"), record.params) for record in records]


def leading(study, count):
    """The points that would be confirmed if none had been re-ranked."""
    plain = tuple(record for record in study.records if record not in reranked(study))
    return leaders(replace(study, records=plain), count)


def interrupt(job):
    raise KeyboardInterrupt


@pytest.mark.parametrize(("trials", "count"), [(2, 0), (3, 1), (15, 2)])
def test_they_are_the_last_of_the_trials_that_were_asked_for(out, trials, count):
    study = run(out, trials)
    assert len(study.searched) == trials
    assert reranked(study) == list(study.searched[trials - count :])
    assert settings(reranked(study)) == settings(leading(study, count))


@pytest.mark.slow
def test_they_are_confirmed_and_in_optuna_however_the_study_is_interrupted(out, tmp_path):
    whole = run(out, 10, confirm=2, confirm_seeds=1)
    assert sorted(whole.confirmed) == [0, 10, 11]
    assert [trial.params["method"] for trial in in_optuna(out).trials[-3:]] == ["a", "a-lists", "a-lists"]
    assert_whole(out, "toy")

    again = with_stores(tmp_path / "again")
    with pytest.raises(KeyboardInterrupt):
        run(again, 10, acts={11: interrupt})
    assert results(run(again, 10, confirm=2, confirm_seeds=1)) == results(whole)
    assert_whole(again, "toy")


def test_a_study_that_goes_on_reranks_its_new_leader_and_none_twice(out):
    first, study = reranked(run(out, 3)), run(out, 10)
    assert len(assert_whole(out, "toy").searched) == 10
    assert reranked(study) == [*first, study.records[-1]]
    assert settings(reranked(study))[-1:] == settings(leading(study, 1))


def test_each_of_several_methods_has_its_leader_reranked(out):
    study = run(out, 10, methods=("a", "worse"))
    assert [record.method for record in study.searched[-2:]] == ["a-lists", "worse-lists"]
    assert settings(reranked(study)) == settings(leading(study, 2))
    assert_whole(out, "toy")


def test_they_take_no_methods_only_trial(out):
    study = run(out, 3, methods=("a", "b", "worse"))
    assert [record.method for record in study.searched] == ["a", "b", "worse"]


def test_a_timeout_leaves_time_for_them(out, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    for module in ("search", "coordinator"):
        monkeypatch.setattr(f"studies.engine.{module}.time", clock)

    def take_time(job):
        time.sleep(0.002)  # the time that is set aside follows from how long trials have taken
        clock.now = 0 if job.trial < 5 else 600 - 1e-6 if job.trial < 10 else 600

    study = run(out, None, timeout="10m", acts=dict.fromkeys(range(11), take_time))
    assert reranked(study) == list(study.records[6:]) != []
    assert settings(reranked(study)) == settings(leading(study, 2))
