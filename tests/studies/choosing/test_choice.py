import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from studies import NoChoiceError, cli, load_study
from studies.choosing.choice import chosen
from tests.processes import ROOT
from tests.written import REFERENCES, figures, write_news_study, write_study

# The unfair base has RMSE 0.8, AUC 0.8, Fairness@50 0.1 and nDCG@10 0.1.
TRIALS = [
    figures(0.801, 0.70, 0.09, test_rmse=0.9),  # 2
    figures(0.806, 0.56, 0.06, 0.099, test_rmse=0.8),  # 3
    figures(0.815, 0.54, 0.02, 0.095, test_rmse=0.7),  # 4
    figures(0.860, 0.51, 0.01, 0.092),  # 5
    figures(0.803, 0.50, 0.00, 0.089),  # 6: the best in every objective, with lists that are too poor
    None,  # 7
]


@pytest.fixture
def choose(tmp_path, capsys):
    """Runs `faircf choose --json`, and returns its object, or its message where that is all."""

    def run(flags="", status=0):
        assert cli.run(["choose", *shlex.split(flags), "--out", str(tmp_path), "--json"]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if printed.out else printed.err

    return run


@pytest.mark.parametrize(
    ("flags", "trial"),
    [
        ("", 4),
        ("--max-auc 0.6", 4),
        ("--max-auc 0.6 --best rmse", 3),
        ("--max-auc 0.56 --best rmse", 3),
        ("--max-auc 0.75 --best rmse", 2),
        ("--best rmse", 3),
        ("--max-auc 0.55", 4),
        ("--max-fairness 0.015", 5),
        ("--max-fairness 15%", 5),
        ("--max-rmse-loss 1%", 6),
        ("--max-rmse-loss 1% --min-ndcg 90%", 3),
        ("--max-rmse-loss 0.02", 4),
        ("--max-auc 0.55 --min-ndcg 0", 4),
        ("--max-auc 0.55 --min-ndcg 85% --best rmse", 6),
        ("--max-rmse-loss 10% --min-ndcg 0.094", 4),
        ("--constraint 'auc<=0.6' --constraint 'fairness_at_50<=0.03'", 4),
        ("--best auc", 5),
        ("--best ndcg_at_10 --max-auc 0.55", 4),
        ("--best knee --max-auc 0.6", 4),
        ("--trial 6", 6),
    ],
)
def test_the_rules(tmp_path, choose, flags, trial):
    write_study(tmp_path, TRIALS)
    assert choose(flags)["trial"] == trial


def test_it_says_what_is_given_up_and_gained_and_then_reports_test(tmp_path, choose, capsys):
    write_study(tmp_path, TRIALS)
    picked = choose("--best rmse")
    assert (picked["rmse"], picked["test_rmse"], picked["decided_on"]) == (0.806, 0.8, "searched")
    assert [picked["against_base"][name]["better"] for name in ("rmse", "auc")] == [False, True]
    assert cli.run(["choose", "--best", "rmse", "--out", str(tmp_path)]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"rmse 0.8000 0.8060 +0.75 % given up", "auc 0.8000 0.5600 -0.240 gained"} < set(lines)


def test_where_nothing_qualifies_no_reference_stands_in_and_the_last_choice_stays(tmp_path, choose):
    study = write_study(tmp_path, TRIALS[:4])
    choose("--trial 3")
    # Biases only meets the first bounds, and the unfair base the second.
    for flags, nearest in (("--max-auc 0.505 --min-ndcg 0", [5, 4, 3]), ("--max-rmse-loss 0%", [2, 3, 4])):
        none = choose(flags, status=1)
        assert none["trial"] is None
        assert [row["trial"] for row in none["nearest"]] == nearest
    assert none["nearest"][0]["misses"] == ["rmse 0.8010 is above 0.8000", "auc 0.700 is a clear leak"]
    assert chosen(study).trial == 3


def test_the_usual_floor_gives_way_where_no_fair_point_keeps_it(tmp_path, choose):
    poor_lists = [
        figures(0.801, 0.7),
        figures(0.81, 0.54, ndcg=0.07),
        figures(0.8, 0.5, 0.2, 0.08),
    ]
    study = write_study(tmp_path, poor_lists, constraints=["fairness_at_50<=0.1"])
    unasked = chosen(study)  # what recommend and register take
    assert (unasked.trial, unasked.missed) == (3, [])
    with pytest.raises(NoChoiceError, match="Or loosen a bound"):
        study.choose(min_ndcg="90%")
    assert choose("--max-auc 0.6")["trial"] == choose("--best rmse")["trial"] == 3
    picked = choose()
    assert picked["trial"] == 3
    assert picked["bounds"] == ["fairness_at_50<=0.1", "auc<=0.6", "auc_lists<=0.6", "ndcg_at_10>=65%"]
    assert "The usual floor, nDCG@10 at least 90 % of the unfair base's, is set aside" in picked["reason"]
    assert "misses a bound" not in " ".join(picked["notes"])
    assert chosen(study).bounds == unasked.bounds
    assert "It is under the usual floor, nDCG@10 at least 90 %" in " ".join(choose("--trial 3")["notes"])


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--trial 0", "a reference (unfair base)"),
        ("--trial 1", "a reference (biases only)"),
        ("--trial 7", "the loss is nan"),
        ("--trial 99", "no trial 99"),
        ("--max-rmse-loss 1", "write 1%"),
        ("--max-rmse-loss 0.5", "write 0.5%"),
        ("--max-rmse-loss 1,5%", "decimal point"),
        ("--max-auc 55", "--max-auc is from 0.5"),
        ("--max-auc nan", "--max-auc takes a number"),
        ("--min-ndcg 90", "--min-ndcg 90%"),
        ("--constraint 'test_rmse<=1'", "may not rest on test"),
        ("--best test_rmse", "may not rest on test"),
        ("--constraint 'ndcg@10>=0'", "Did you mean ndcg_at_10?"),
        ("--constraint 'auc_hidden<=0.6'", "--hide-labels"),
        ("--constraint auc", "Cannot read the constraint"),
        ("other", "It has: made-up"),
    ],
)
def test_bad_requests_name_their_cause(tmp_path, choose, flags, says):
    write_study(tmp_path, TRIALS)
    assert says in choose(flags, status=2)


def test_confirmed_figures_decide(tmp_path, choose):
    again = {
        0: [figures(0.8, 0.82, 0.1, auc_lists=0.75)],
        3: [figures(0.806, 0.60, auc_lists=0.7), figures(0.806, 0.62, auc_lists=0.7)],
        4: [figures(0.815, 0.55, auc_lists=0.58)],
    }
    write_study(tmp_path, TRIALS, again)
    picked = choose("--max-auc 0.58 --best rmse")  # trial 3 met this by luck
    assert (picked["trial"], picked["decided_on"], picked["confirmed_auc_lists"]) == (4, "confirmed", 0.58)
    assert (picked["auc"], picked["confirmed_auc"], picked["against_base"]["auc"]["base"]) == (
        0.54,
        0.55,
        0.82,
    )
    assert choose("--constraint 'auc_lists<=0.6' --best rmse")["trial"] == 4

    leaking = "--max-auc 0.75 --constraint 'auc_lists<=0.75' --best rmse"
    picked = choose(leaking)
    assert picked["trial"] == 3
    assert any("Trial 2 looks better, but was not confirmed" in note for note in picked["notes"])
    assert any("AUC on lists is 0.700" in note for note in picked["notes"])
    assert choose(f"{leaking} --unconfirmed")["trial"] == 2

    picked = choose("--max-auc 0.52")
    assert (picked["trial"], picked["decided_on"]) == (5, "searched")
    assert any("was not confirmed" in note for note in picked["notes"])


def test_a_bound_holds_for_the_stored_model_too(tmp_path, choose):
    write_study(tmp_path, TRIALS, {3: [figures(0.806, 0.52)]})
    assert choose("--max-auc 0.55")["trial"] == 4


def test_attacks_that_were_not_measured_are_named(tmp_path, choose):
    write_study(tmp_path, [figures(0.81, 0.54, auc_lists=None)])
    picked = choose("--trial 2")
    assert picked["confirmed_auc_lists"] is picked["confirmed_auc_hidden"] is None
    assert [note.split(":")[0] for note in picked["notes"][:2]] == [
        "auc_lists was not measured",
        "auc_hidden was not measured",
    ]


def test_ties_use_the_paired_error(tmp_path, choose):
    # Each RMSE alone is uncertain by 0.02, and a difference by 0.0014, since the users are the same.
    rng = np.random.default_rng(0)
    users, rmses = rng.normal(0, 0.02, 200), {0: 0.8, 2: 0.801, 3: 0.802, 4: 0.81}
    resamples = {t: {"rmse": (v + users + rng.normal(0, 0.001, 200)).tolist()} for t, v in rmses.items()}
    write_study(tmp_path, [figures(rmses[t], 0.55, rmse_se=0.02) for t in (2, 3, 4)], resamples=resamples)
    picked = choose("--max-auc 0.6")
    assert (picked["trial"], picked["tied"], picked["against_base"]["rmse"]["within_noise"]) == (2, [3], True)
    assert not choose("--trial 4")["against_base"]["rmse"]["within_noise"]


def test_a_change_on_test_is_not_lost_in_each_figures_own_error(tmp_path, choose):
    on_test = [{"test_rmse": rmse, "test_rmse_se": 0.02} for rmse in (0.8, 0.81)]
    references = REFERENCES | {"none": REFERENCES["none"] | on_test[0]}
    write_study(tmp_path, [figures(0.81, 0.55) | on_test[1]], references=references)
    assert not choose()["against_base"]["test_rmse"]["within_noise"]


def test_a_trial_no_better_than_a_reference_is_called_so(tmp_path, choose):
    write_study(tmp_path, [figures(0.91, 0.81)])
    notes = " ".join(choose("--trial 2")["notes"])
    assert "AUC it is not clearly better than the reference 'unfair base'" in notes
    assert "RMSE it is not clearly better than the reference 'biases only'" in notes


def test_the_searchs_own_constraints_stand(tmp_path, choose):
    write_study(tmp_path, TRIALS, constraints=["fairness_at_50<=0.05"])
    assert choose("--max-auc 0.6")["trial"] == 4


def test_python_records_the_choice_and_it_outlasts_further_trials(tmp_path):
    choice = write_study(tmp_path, TRIALS).choose(max_rmse_loss=0.01, min_ndcg="90%")
    assert (choice.trial, choice["auc"]) == (3, 0.56)
    assert "only trial with no clear leak in auc or auc_lists, RMSE within 1 %" in choice.reason
    write_study(tmp_path, [*TRIALS, figures(0.8, 0.5)])
    later = chosen(load_study(out=tmp_path))
    assert (later.trial, later.reason, later.rule) == (3, choice.reason, choice.rule)


def test_a_news_study_trades_clicks_against_exposure(tmp_path, choose, capsys):
    write_news_study(tmp_path)
    picks = {
        "": 3,
        "--constraint 'rnd_at_10<=0.25'": 4,
        "--constraint 'er_at_10>=0.75'": 4,
        "--constraint 'click_auc>=98%'": 2,
        "--best mrr": 3,
    }
    assert {flags: choose(flags)["trial"] for flags in picks} == picks
    picked = choose()
    assert [picked["against_base"][name]["better"] for name in ("rnd_at_10", "mrr")] == [True, False]
    assert "auc_lists" not in json.dumps(picked)
    assert "rnd_at_10<=50%" in choose("--max-auc 0.6", status=2)
    refused = {
        "recommend --user 1": "has no encoders.npz to serve",
        "train --from made-up --refit": "has no split.npz",
    }
    for command, says in refused.items():
        assert cli.run([*command.split(), "--out", str(tmp_path)]) == 2
        assert says in capsys.readouterr().err


def test_choosing_loads_nothing_heavy(tmp_path):
    write_study(tmp_path, TRIALS)
    code = (
        f"import sys; from studies import cli; assert not cli.run(['choose', '--out', {str(tmp_path)!r}]); "
        "print({'torch', 'mlflow', 'optuna', 'numba', 'pandas', 'scipy', 'numpy'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT, check=True)
    assert done.stdout.endswith("set()\n")


def test_no_other_trial_ships_in_the_name_of_a_chosen_one_that_was_deleted(tmp_path, capsys):
    study = write_study(tmp_path, TRIALS, settings={"feedback": "explicit"})
    study.choose(trial=3)
    record = study.trial_folder(3) / "record.json"
    later = json.dumps(json.loads(record.read_text()) | {"started": 1.0})
    for damage in (lambda: record.write_text(later), lambda: shutil.rmtree(record.parent)):
        damage()
        assert cli.run(["recommend", "--user", "1", "--out", str(tmp_path)]) == 1
        assert f"Run `faircf choose made-up --out {tmp_path}` again" in capsys.readouterr().err
    assert cli.run(["report", "--out", str(tmp_path)]) == 0
    assert load_study(out=tmp_path).choose().trial == chosen(load_study(out=tmp_path)).trial == 4
