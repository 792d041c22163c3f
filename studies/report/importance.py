"""Hyperparameter importance: how much each one matters to each objective, judged on held-out trials."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from faircf._util.arrays import Floats
from studies.choosing.selection import repeats_a_model
from studies.core.records import COMPLETE, Record
from studies.core.study import Study

_REPEATS, _FOLDS, _SHUFFLES = 12, 4, 8
_FEWEST_TRIALS, _TRIALS_PER_HYPERPARAMETER = 12, 3
_CLEAR = 0.3  # the share of the variance to explain; pure noise seldom gets there


class Effects(NamedTuple):
    """How the hyperparameters bear on one metric."""

    explained: float  # the R² on trials that were held out
    shares: dict[str, float]  # by hyperparameter, adding up to 1; empty if it could all be noise


@dataclass(frozen=True)
class Importance:
    method: str
    hyperparameters: list[str]  # those that differ between its trials
    trials: int
    needed: int
    effects: dict[str, Effects]  # by metric; empty where there are fewer trials than needed


def importances(study: Study) -> list[Importance]:
    """One for each method whose hyperparameters were searched."""
    found, wanted = [], dict.fromkeys([*study.manifest.objectives, *study.qualities])
    for method in study.methods:
        records = [r for r in study.searched if r.method == method and r.state == COMPLETE]
        records = [record for record in records if not repeats_a_model(study, record)]
        if not (hyperparameters := _varied(records, study.manifest.knobs)):
            continue
        needed = max(_FEWEST_TRIALS, _TRIALS_PER_HYPERPARAMETER * len(hyperparameters))
        # Ranks suit both a log scale and a weight of 0, and keep one wild trial from deciding.
        settings = pd.DataFrame([r.params for r in records])[hyperparameters].rank()
        results = pd.DataFrame([r.metrics for r in records]).filter(wanted).dropna(axis=1).rank()
        judged = results.columns if len(records) >= needed else []
        effects = {metric: _effects(settings, results[metric].to_numpy()) for metric in judged}
        found.append(Importance(method, hyperparameters, len(records), needed, effects))
    return found


def _varied(records: list[Record], first: list[str]) -> list[str]:
    params = pd.DataFrame([record.params for record in records]).dropna(axis=1)
    in_order = dict.fromkeys([*first, *params])
    return [name for name in in_order if name in params and params[name].nunique() > 1]


def _effects(settings: pd.DataFrame, results: Floats) -> Effects:
    """Permutation importance: how much worse the trees predict once a hyperparameter is shuffled."""
    if not results.var():
        return Effects(0.0, {})
    rng = np.random.default_rng(0)
    columns = settings.shape[1]
    # (1 + columns, shuffles, trials, columns): the settings as they are, then with each column shuffled.
    versions = np.tile(settings.to_numpy(np.float32), (1 + columns, _SHUFFLES, 1, 1))
    for column in range(columns):
        versions[1 + column, ..., column] = rng.permuted(versions[0, ..., column], axis=1)
    errors = ((_cross_predicted(versions, results, rng) - results) ** 2).mean(axis=(1, 2))
    explained, losses = max(0.0, float(1 - errors[0] / results.var())), (errors[1:] - errors[0]).clip(0)
    if explained < _CLEAR or not losses.sum():
        return Effects(explained, {})
    return Effects(explained, dict(zip(settings.columns, (losses / losses.sum()).tolist(), strict=True)))


def _cross_predicted(versions: Floats, results: Floats, rng: np.random.Generator) -> Floats:
    """Each trial's result in each version of the settings, by the mean of the trees that did not see it.

    Single trees, since a scikit-learn forest for each fold would take many times as long.
    """
    from sklearn.tree import ExtraTreeRegressor

    settings, rows = versions[0, 0], versions.reshape(-1, versions.shape[-1])
    tree = ExtraTreeRegressor(random_state=np.random.RandomState(0))  # each fit draws on from this state
    total = np.zeros(versions.shape[:-1])
    for _ in range(_REPEATS):
        folds = rng.permutation(len(results)) % _FOLDS
        for unseen in (folds == fold for fold in range(_FOLDS)):
            tree.fit(settings[~unseen], results[~unseen], check_input=False)
            total += tree.predict(rows, check_input=False).reshape(total.shape) * unseen
    return total / _REPEATS
