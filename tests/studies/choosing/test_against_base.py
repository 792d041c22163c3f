"""Sorting a trial's metrics into gains and costs."""

from faircf.metrics.spec import Comparison
from studies.choosing.against_base import headline
from tests.written import figures, write_study


def test_fairness_is_the_gain_and_quality_the_cost(tmp_path):
    study = write_study(tmp_path, [figures(0.81, 0.55)])
    metric = study.domain.metric
    rmse, ndcg = (
        Comparison(metric("rmse"), 0.8, 0.808),
        Comparison(metric("ndcg_at_10"), 0.1, 0.101, None, 0.01),
    )
    neither, no_base = (
        Comparison(metric("fairness_at_50"), 0.1, 0.05),
        Comparison(metric("auc_lists"), None, 0.6),
    )
    assert headline(study, [rmse, Comparison(metric("auc"), 0.8, 0.55), neither, ndcg, no_base]) == [
        "Against the unfair model, the attacker's AUC goes from 0.800 to 0.550, where 0.5 is chance.",
        "Its RMSE is 1.00 % worse and nDCG@10 ties with the base's (+1.00 %, within noise).",
    ]
    assert headline(study, [rmse, no_base]) == []
