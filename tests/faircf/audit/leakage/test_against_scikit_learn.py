"""The quick panel against scikit-learn's attackers on MovieLens-1M. With -s it prints both sides."""

import time

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from faircf import methods
from faircf.audit import attack_aucs
from faircf.audit.leakage.attack import standardise
from faircf.audit.leakage.folds import stratified_folds
from faircf.bases import fit_base
from faircf.data import load_data

RIVALS = {
    "logistic": LogisticRegression(max_iter=1000),
    "mlp": MLPClassifier(early_stopping=True, random_state=0),
    "trees": HistGradientBoostingClassifier(random_state=0),
    "kernel": SVC(),
}


@pytest.mark.slow
def test_scikit_learn_finds_no_more_than_the_quick_audit(real_data):
    split = load_data("ml1m", data_dir=real_data("ml-1m"))
    data, (gender,) = split.for_training(), split.protected
    base = fit_base(data, "lrgccf")
    fair = methods.fit(data, base, "faircf", methods.settle("faircf", ["gender"], {})).recommender
    folds = stratified_folds(gender, 0)
    rows = [(np.flatnonzero(train), np.flatnonzero(~train)) for train in folds.train]
    attack_aucs(base.recommender.user_factors[:, :2], gender)  # compiles the kernels

    for name, model in (("unfair base", base.recommender), ("faircf", fair)):
        x = standardise(np.column_stack([model.user_factors, model.user_bias]))
        worst = {}
        for side in ("ours", "scikit-learn"):
            started = time.process_time()
            if side == "ours":
                aucs = attack_aucs(x, gender)
            else:
                aucs = {
                    kind: cross_val_score(rival, x, gender.codes, cv=rows, scoring="roc_auc").mean()
                    for kind, rival in RIVALS.items()
                }
            worst[side] = max(max(auc, 1 - auc) for auc in aucs.values())
            shown = ", ".join(f"{kind} {auc:.3f}" for kind, auc in aucs.items())
            print(f"{name}, {side}: {shown}; {time.process_time() - started:.1f} CPU s")
        assert worst["ours"] > worst["scikit-learn"] - 0.01
        assert (worst["ours"] > 0.78) == (name == "unfair base")
