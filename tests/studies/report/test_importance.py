from dataclasses import replace

import numpy as np

from studies.core.records import COMPLETE, Record
from studies.report.importance import importances
from studies.report.page import render
from tests.written import figures, write_study


def made_up(out, counts):
    """β sets the AUC and γ the RMSE, Fairness@50 is noise, and nDCG@10 never changes."""
    rng, study = np.random.default_rng(0), write_study(out, [], methods=list(counts))
    records = list(study.records)
    for method in (method for method, count in counts.items() for _ in range(count)):
        beta, gamma, steps, noise = rng.uniform(size=4).tolist()
        params = {"beta": 10 ** (4 * beta), "gamma": gamma, "d1_steps": int(10 * steps), "rounds": 3}
        metrics = figures(0.8 + (gamma - 0.5) ** 2, 0.8 - 0.3 * beta + 0.05 * noise, noise)
        records.append(Record(len(records), method, params, 0, COMPLETE, metrics))
    return replace(study, records=tuple(records))


def test_the_hyperparameter_that_sets_an_objective_is_found_and_noise_is_called_noise(tmp_path):
    study = made_up(tmp_path, {"faircf": 30})
    (found,) = importances(study)
    assert found.hyperparameters == ["beta", "gamma", "d1_steps"]
    assert found.effects["auc"].shares["beta"] > 0.9
    assert found.effects["rmse"].shares["gamma"] > 0.9
    assert found.effects["fairness_at_50"].shares == found.effects["ndcg_at_10"].shares == {}
    assert importances(study) == [found]


def test_each_method_is_judged_on_its_own_trials_if_it_has_enough(tmp_path):
    study = made_up(tmp_path, {"faircf": 20, "kernel": 5, "leace": 1})
    enough, too_few = importances(study)
    assert (enough.trials, too_few.trials, too_few.effects) == (20, 5, {})
    page = render(study)
    assert f">{100 * enough.effects['auc'].shares['beta']:.0f} %" in page
    assert "kernel has 5 finished trials, which is too few" in page
