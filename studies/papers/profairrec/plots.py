"""The points that the slides' figures show."""

from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean

import numpy as np
import pandas as pd

from faircf.metrics.names import EXPOSURE_CUTOFFS
from faircf.news.data.providers import SHARES
from faircf.news.methods import SWEPT
from studies.core.front import undominated
from studies.core.records import COMPLETE, Record
from studies.papers.measured_rows import Measured
from studies.papers.profairrec.plan import MAIN, ROWS, Row

_SWEEP_METRICS = ("click_auc", "catalogue_recall_at_50", "er_at_10", "rnd_at_10", "provider_attacker_auc")


def exposure(found: Mapping[Row, Measured]) -> pd.DataFrame:
    points = [
        (row.label, f"{share:.0%}", f"{name}@K", k, fmean(values))
        for row, share, name, k in product(ROWS["models"], SHARES, ("ER", "rND"), EXPOSURE_CUTOFFS)
        if (values := found[row].values(f"test_{name.lower()}_at_{k}_r{share * 100:.0f}"))
    ]
    return pd.DataFrame(points, columns=["model", "r", "measure", "K", "mean"])


def tradeoff(search: Mapping[str, Sequence[Record]]) -> pd.DataFrame:
    points = []
    for method, tried in search.items():
        whole = [record for record in tried if record.state == COMPLETE]
        costs = np.array([(-r.metrics["click_auc"], r.metrics["rnd_at_10"]) for r in whole])
        for record, on_front in zip(whole, undominated(costs), strict=True):
            swept = {name: record.params[name] for name in SWEPT if name in record.params}
            metrics = {name: record.metrics.get(name) for name in _SWEEP_METRICS}
            named = {"model": Row(MAIN, method).label, "method": method}
            points.append(named | {"on_front": bool(swept and on_front)} | swept | metrics)
    return pd.DataFrame(points)
