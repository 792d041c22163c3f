"""AUC, MRR and nDCG@10 of each impression, as MIND's scorer defines them on a ranking."""

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf._util.ragged import Ragged

_K = 10


def click_metrics(clicked: Bools, lengths: Ints) -> dict[str, Floats]:
    """`clicked` holds each impression's labels in ranked order. Each needs a click and a non-click."""
    rows = Ragged.of_lengths(clicked.astype(np.int8), lengths)
    owner, rank = rows.owners()[clicked], rows.offsets()[clicked] + 1

    def total(values: Floats | Ints) -> Floats:
        return np.asarray(np.bincount(owner, values, len(lengths)), np.float64)

    clicks = np.bincount(owner, minlength=len(lengths))
    wrong_pairs = total(rank) - clicks * (clicks + 1) / 2
    ideal = np.cumsum(1 / np.log2(np.arange(_K) + 2))[np.minimum(clicks, _K) - 1]
    return {
        "click_auc": 1 - wrong_pairs / (clicks * (lengths - clicks)),
        # The mean over all the clicks, not the first click's alone.
        "mrr": total(1 / rank) / clicks,
        "ndcg_at_10": total((rank <= _K) / np.log2(rank + 1)) / ideal,
    }
