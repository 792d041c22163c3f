"""A third domain, all in this file: ovens, which trade the crispness of bread against their smoke."""

from functools import partial

import pytest

from faircf.errors import InputError
from faircf.hyperparameters.declaration import Hyperparameter
from faircf.hyperparameters.search_space import Space
from faircf.metrics.spec import MetricSpec
from studies import NoChoiceError, load_study
from studies.choosing.choice import decide
from studies.choosing.request import Request
from studies.comparing.comparison import Comparison
from studies.comparing.measures import Question
from studies.core.domain import Domain, Term
from studies.core.records import Manifest
from studies.engine.problem import Outcome, Problem
from studies.engine.search import search
from studies.engine.search_options import RunOptions
from studies.report import publish
from tests.stores import with_stores
from tracking.store import Store

OVENS = Domain(
    name="ovens",
    metrics=(
        MetricSpec("crisp", "crispness", "maximize", "how loud the crust is"),
        MetricSpec("smoke", "smoke in the room", "minimize", reading="0 is clean air", usual_bound=3),
        MetricSpec("loaves", "loaves an hour", "maximize"),
    ),
    unfairness="smoke",
    must_keep={"loaves": 0.5},
    setting=lambda manifest: f"with {manifest.labels['fuel']}, so as to clear the air",
    terms={"open": Term("open fire", "has no damper"), "damper": Term("δ", "closes the flue")},
)


def bake(shared, job):
    damper = {"open": 0.0, "cold": 1.0}.get(job.method, job.params.get("damper"))
    return Outcome({"crisp": 10 - 8 * damper**2, "smoke": 10 * (1 - damper), "loaves": 20 - 12 * damper})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    objectives = {"crisp": "maximize", "smoke": "minimize"}
    about = {"labels": {"fuel": "birch"}, "dataset": "rye", "knobs": ["damper"]}
    manifest = Manifest("bakery", "bake", objectives, ["flue"], ["open", "cold"], {}, **about)
    starts = [{"damper": damper} for damper in (0.1, 0.5, 0.75, 0.9)]
    spaces = {"flue": Space.within({"damper": Hyperparameter(0.5, 0.01, 0.99)}, {}, starts)}
    problem = Problem(manifest, partial(str), bake, spaces, domain=OVENS)
    out = with_stores(tmp_path_factory.mktemp("out"))
    return search(problem, RunOptions(out=out, trials=4, confirm=2, jobs=1), quiet=True)


def test_it_gets_a_study(study):
    assert list(study.front["damper"]) == [0.1, 0.5, 0.75, 0.9]
    # The knee, and the least smoke that keeps half of the loaves, with the open fire as the control.
    assert set(study.confirmed) == {0, 3, 4}
    run = Store(study.out).client().get_run(study.trials["run_id"][3])
    assert run.info.run_name == "003 flue δ=0.5"


def test_it_gets_a_choice(study):
    choice = decide(study, Request(best="smoke", unconfirmed=True))
    assert choice["damper"] == 0.75
    assert "lowest smoke in the room of the 3 trials with loaves an hour at least 50 %" in repr(choice)
    assert decide(study, Request(constraint=("smoke<=60%",)))["damper"] == 0.5
    with pytest.raises(NoChoiceError):
        decide(study, Request(constraint=("smoke<=0.5",)))
    with pytest.raises(InputError, match="--constraint 'crisp>=99%'"):
        decide(study, Request(max_auc=0.6))


def test_it_gets_a_comparison(study):
    table = Comparison([study], Question.of([study], None, None, [])).table
    assert table.loc[0, ["crisp_at_25%", "crisp_at_50%"]].tolist() == [5.5, 8]


def test_it_gets_a_report_in_its_own_words(study):
    page = publish(study, Store(study.out)).read_text("utf-8").partition("<script")[0]
    for said in (
        "on rye with birch, so as to clear the air",
        "0 is clean air",
        "open fire",
        "δ closes the flue",
    ):
        assert said in page
    assert not [word for word in ("RMSE", "AUC", "nDCG", "attacker", "provider") if word in page]


def test_its_folder_is_not_taken_for_another_domains(study):
    with pytest.raises(InputError, match="bakery is a study of ovens"):
        load_study(out=study.out)
