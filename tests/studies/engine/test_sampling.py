import numpy as np
import pytest
from optuna.samplers import GPSampler

from faircf.errors import InputError
from faircf.hyperparameters.search_space import Space, holds
from studies.engine.problem import SAMPLERS
from studies.engine.quick_gp import QuickGPSampler
from studies.engine.sampling import Observation, suggest
from tests.toy import KNOBS, figures


def explore(space, count, sampler="random", seed=0, history=()):
    history = list(history)
    for trial in range(len(history), count):
        point = suggest(space, history, objectives=2, sampler=sampler, seed=seed, trial=trial)
        if point is None:
            break
        history.append(Observation(point, list(figures("a", point).values())))
    return history


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_sampler_stays_in_range_and_resumes_where_it_was(sampler):
    whole = explore(Space(KNOBS), 10, sampler)
    assert all(holds(KNOBS[name], value) for seen in whole for name, value in seen.params.items())
    assert len({tuple(seen.params.values()) for seen in whole}) == 10
    assert explore(Space(KNOBS), 10, sampler, history=whole[:9]) == whole
    assert explore(Space(KNOBS), 3, sampler, seed=1) != whole[:3]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_sampler_copes_with_failed_running_and_infeasible_trials(sampler):
    seen = explore(Space(KNOBS), 11)
    history = [Observation(s.params, s.costs, {"auc<=0.7": s.costs[1] - 0.7}) for s in seen[:9]]
    history += [Observation(seen[9].params), Observation(seen[10].params, running=True)]
    point = suggest(Space(KNOBS), history, objectives=2, sampler=sampler, seed=0, trial=10)
    assert point not in [s.params for s in seen]
    assert all(holds(KNOBS[name], value) for name, value in point.items())


@pytest.mark.parametrize("sampler", ["tpe", "nsga2"])
def test_a_sampler_learns_from_the_history(sampler):
    def miss(name):
        late = [s for seed in range(3) for s in explore(Space(KNOBS), 36, name, seed)[20:]]
        return np.mean([abs(np.log(s.params["steps"] / 8)) for s in late])

    assert miss(sampler) < 0.8 * miss("random")


def test_a_switchable_hyperparameter_is_sometimes_off():
    values = [seen.params["x"] for seen in explore(Space(KNOBS), 60)]
    assert 4 <= values.count(0) <= 22


def test_starts_come_first_take_fixed_values_and_respect_ranges():
    starts = [{"x": 20.0, "steps": 3}, {"x": 0.5}]
    assert [s.params for s in explore(Space.within(KNOBS, {}, starts), 2)] == [
        {"x": 20.0, "steps": 3},
        {"x": 0.5, "steps": 2},
    ]
    assert Space.within(KNOBS, {"x": "0.1:1", "steps": "7"}, starts).starts == [{"x": 0.5, "steps": 7}]


@pytest.mark.parametrize(("ranges", "size"), [({"x": "0", "steps": "2:4"}, 3), ({"x": "1", "steps": "5"}, 1)])
def test_a_finite_space_runs_out_without_a_repeat(ranges, size):
    assert len(explore(Space.within(KNOBS, ranges), 9, "tpe")) == size


def test_a_range_from_zero_holds_zero_and_a_range_above_it_does_not():
    from_zero = [s.params["x"] for s in explore(Space.within(KNOBS, {"x": "0:0.001"}), 30)]
    assert min(from_zero) == 0 < max(from_zero) <= 0.001
    assert min(s.params["x"] for s in explore(Space.within(KNOBS, {"x": "0.01:10"}), 30)) >= 0.01


@pytest.mark.parametrize(
    ("ranges", "says"),
    [
        ({"x": "2:1"}, "from 2 down to 1"),
        ({"x": "1:2:3"}, "a number or LOW:HIGH"),
        ({"x": ""}, "a number or LOW:HIGH"),
        ({"x": "-1:2"}, "0 or more"),
        ({"x": "1:inf"}, "finite"),
        ({"steps": "1.5"}, "whole number"),
    ],
)
def test_bad_ranges(ranges, says):
    with pytest.raises(InputError, match=says):
        Space.within(KNOBS, ranges)


def test_the_gp_sampler_still_has_the_private_setting_that_we_lower():
    assert set(vars(QuickGPSampler(seed=0, n_startup_trials=1))) == set(vars(GPSampler()))


def test_the_quick_search_finds_points_as_promising_as_optuna_s_own(monkeypatch):
    shares = []

    def both(sampler, acqf, best_params, quick=QuickGPSampler._optimize_acqf):
        ours, theirs = quick(sampler, acqf, best_params), GPSampler._optimize_acqf(sampler, acqf, best_params)
        shares.append(np.exp(acqf.eval_acqf_no_grad(ours) - acqf.eval_acqf_no_grad(theirs)))
        return ours

    monkeypatch.setattr(QuickGPSampler, "_optimize_acqf", both)
    explore(Space(KNOBS), 12, "gp")
    assert len(shares) >= 4
    assert 0.95 < np.median(shares) < 1.05
