"""AUC, MRR and nDCG@10 of each impression, as MIND's scorer defines them on a ranking."""

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf._util.ragged import Ragged

_K = 10


def click_metrics(clicked: Bools, lengths: Ints) -> dict[str, Floats]:
    """Compute each impression's AUC, MRR and nDCG@10, all impressions at once.

    `clicked` holds the labels in ranked order, one impression after another. Each impression needs a click
    and a non-click.
    """
    rows = Ragged.of_lengths(clicked.astype(np.int8), lengths)
    impression, rank = rows.row_indices()[clicked], rows.offsets()[clicked] + 1

    def per_impression(values: Floats | Ints) -> Floats:
        return np.asarray(np.bincount(impression, values, len(lengths)), np.float64)

    clicks = np.bincount(impression, minlength=len(lengths))
    wrong_pairs = per_impression(rank) - clicks * (clicks + 1) / 2
    ideal_dcg = np.cumsum(1 / np.log2(np.arange(_K) + 2))[np.minimum(clicks, _K) - 1]
    return {
        "click_auc": 1 - wrong_pairs / (clicks * (lengths - clicks)),
        # The mean over all the clicks, not the first click's alone.
        "mrr": per_impression(1 / rank) / clicks,
        "ndcg_at_10": per_impression((rank <= _K) / np.log2(rank + 1)) / ideal_dcg,
    }
