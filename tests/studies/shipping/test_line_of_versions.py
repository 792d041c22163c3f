"""Any sequence of the weekly commands leaves the right model served, as read back from MLflow."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from faircf.pipeline.trials import Setup
from faircf.repairs.eraser import Eraser
from faircf.serving.model import ServedModel
from studies import StudyError, load_study, purge, recommend, register, run_study, update
from tests.stores import with_stores
from tests.tiny import tiny_frames
from tracking.store import Store

RATINGS, USERS = tiny_frames(n_users=80, n_items=60, n_ratings=1600)
TRIALS = 2, 3


@pytest.fixture(scope="module")
def small_study(tmp_path_factory):
    flags = {"base": "pmf", "method": "faircf", "rounds": 2, "trials": 2, "confirm": 0, "jobs": 1}
    out = with_stores(tmp_path_factory.mktemp("weekly") / "out")
    return run_study(
        ratings=RATINGS, users=USERS[["user", "gender"]], name="films", out=out, quiet=True, **flags
    )


@pytest.fixture(autouse=True)
def brief_fold_in(monkeypatch):
    """Its network would take a third of each week, and how well it hides a group is tested elsewhere."""
    monkeypatch.setattr("faircf.methods.erasing._ROUNDS", 5)


class Weeks(RuleBasedStateMachine):
    """Beside the product, it keeps what has been accepted and what each version should hold."""

    def __init__(self, first, scratch):
        super().__init__()
        self.out = shutil.copytree(first.out, Path(tempfile.mkdtemp(dir=scratch), "out"))
        self.client, self.seen = Store.at(self.out).client(), set()
        self.accepted = {(user, item): rating for user, item, rating in RATINGS.itertuples(index=False)}
        self.forgotten, self.unpurged, self.weeks, self.has_refits = set(), set(), 0, False
        self.choose(TRIALS[0], strict=False)
        self.versions, self.served = {}, None  # by number: its ratings, and its bound on the attacker
        self.serves(register("films", out=self.out).version)

    def serves(self, number, ratings=None):
        self.versions.setdefault(number, (ratings or dict(self.accepted), self.bound))
        self.served, self.chosen_when_served = number, self.chosen

    def ratings_of(self, number):
        return {
            pair: value for pair, value in self.versions[number][0].items() if pair[0] not in self.forgotten
        }

    def week(self, forget=()):
        """A new user, a changed rating, and a rating by each user who has been forgotten."""
        self.weeks += 1
        changed = next(pair for pair in self.accepted if pair[0] not in forget)
        rows = {(f"new{self.weeks}", f"i{item}"): item for item in (1, 2, 3)}
        rows |= {changed: self.accepted[changed] % 5 + 1} | {(user, "i1"): 5 for user in self.forgotten}
        self.forgotten |= set(forget)
        self.unpurged |= set(forget)
        self.accepted = {
            p: value for p, value in (self.accepted | rows).items() if p[0] not in self.forgotten
        }
        ratings = pd.DataFrame([(*pair, value) for pair, value in rows.items()])
        done = update("films", ratings=ratings, forget=forget or None, out=self.out, quiet=True)
        if done.registration:
            assert done.registration.is_new
            self.serves(done.registration.version)
            self.has_refits = True
        assert not (done.registration and self.chosen[1])
        self.seen.add(
            "passed" if done.registration else "failed" if done.training.record.error else "refused"
        )
        return done

    @rule(trial=st.sampled_from(TRIALS), strict=st.booleans())
    def choose(self, trial, strict):
        study = load_study("films", out=self.out)
        # No refit keeps the strict bounds, which are met only by the trial's very own value.
        own = study.record(trial).metrics["fairness_at_50"]
        parity = (own - 1e-9, own + 1e-9) if strict else (0, 99)
        self.bound, self.chosen = 0.99 if strict else 0.98, (trial, strict)
        bounds = f"fairness_at_50>={parity[0]},fairness_at_50<={parity[1]},auc_lists<=1,ndcg_at_10>=1%"
        study.choose(trial=trial, max_auc=self.bound, constraint=bounds)

    @rule()
    def next_week(self):
        self.week()

    @rule()
    def failed_week(self):
        with mock.patch.object(Setup, "train", side_effect=RuntimeError("The machine is on fire.")):
            assert "on fire" in self.week().broken[0]

    @rule()
    def forget(self):
        done = self.week([min(user for user, _ in self.accepted)])
        holding = [f"models:/films/{number}" for number in self.versions if self.holds_forgotten(number)]
        assert done.still_held.versions == holding
        if done.broken:  # the version that is served has them, until the command that is offered has run
            self.purge()

    @precondition(lambda self: self.unpurged)
    @rule()
    def purge(self):
        purge("films", out=self.out)
        self.unpurged.clear()
        self.seen.add("purged")
        for number in self.versions:
            self.assert_holds(self.client.get_model_version("films", number))

    def holds_forgotten(self, number):
        return not self.unpurged.isdisjoint(user for user, _ in self.versions[number][0])

    @rule()
    def register(self):
        if self.has_refits and self.chosen != self.chosen_when_served:
            with pytest.raises(StudyError, match="The choice has changed"):
                register("films", out=self.out)
        elif self.has_refits:
            assert register("films", out=self.out).version == self.served
        else:  # nothing is newer than the study's own trials
            self.serves(register("films", out=self.out).version, self.versions[1][0])

    @precondition(lambda self: len(self.versions) > 1)
    @rule(place=st.integers(0, 9))
    def go_back(self, place):
        others = [each for each in self.versions if each != self.served]
        number = others[place % len(others)]
        if self.holds_forgotten(number):
            with pytest.raises(StudyError, match="faircf purge films"):
                register("films", version=number, out=self.out)
            self.purge()
        assert register("films", version=number, out=self.out).version == number
        assert recommend("films", user="u9", out=self.out).version == number
        self.serves(number)
        self.seen.add("went back")

    @invariant()
    def the_right_model_is_served(self):
        version = self.client.get_model_version_by_alias("films", "champion")
        assert int(version.version) == self.served
        self.assert_holds(version)
        assert self.client.get_run(version.run_id).data.metrics["auc"] <= self.versions[self.served][1]

    def assert_holds(self, version):
        wanted = self.ratings_of(int(version.version))
        model = ServedModel.load(
            Path(url2pathname(version.source.removeprefix("file://")), "artifacts/served.npz"), Eraser
        )
        users = np.repeat(model.user_ids, np.diff(model.rated_starts))
        assert set(zip(users.tolist(), model.item_ids[model.rated_items].tolist(), strict=True)) == set(
            wanted
        )
        assert self.forgotten.isdisjoint(model.user_ids)
        trained_on = pd.read_parquet(self.out / "results" / version.tags["study"] / "split.parquet")
        assert trained_on.set_index(["user", "item"]).rating.to_dict() == wanted


@pytest.mark.slow
def test_any_sequence_serves_every_accepted_rating_no_forgotten_user_and_a_model_within_its_bounds(
    small_study, tmp_path
):
    few = settings(
        max_examples=2,
        stateful_step_count=7,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(2)(lambda: Weeks(small_study, tmp_path)), settings=few)


def test_one_sequence_with_every_outcome(small_study, tmp_path):
    weeks = Weeks(small_study, tmp_path)
    strict, loose = (partial(weeks.choose, TRIALS[1], is_strict) for is_strict in (True, False))
    steps = [weeks.failed_week, weeks.forget, partial(weeks.go_back, 0), strict, weeks.register]
    for step in [*steps, weeks.forget, loose, weeks.next_week, weeks.register]:
        step()
        weeks.the_right_model_is_served()
    assert weeks.seen == {"passed", "refused", "failed", "purged", "went back"}
