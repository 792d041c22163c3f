"""The means that ProFairRec's authors report, on all of MIND with providers that were never released."""

CITATION = (
    "Qi, Wu, Wu, Sun, Wu, Wang, Huang and Xie, ProFairRec: Provider Fairness-aware News Recommendation, "
    "SIGIR 2022 (its slides)"
)
STATISTICS = {"items": 130_379, "providers": 1_705, "users": 1_000_000, "impressions": 4_979_946}
STATISTICS |= {"clicks": 7_583_733, "non_clicks": 183_124_199}
TITLE_WORDS = 11.78

# (backbone, method) -> click AUC, MRR and nDCG@10, in percent.
_CLICKS = {
    ("gru", "none"): (66.50, 32.06, 40.45),
    ("dkn", "none"): (66.70, 32.41, 40.88),
    ("hifiark", "none"): (67.49, 33.04, 41.57),
    ("gnewsrec", "none"): (68.41, 33.59, 42.24),
    ("naml", "none"): (67.22, 33.01, 41.54),
    ("naml", "profairrec"): (67.13, 32.86, 41.38),
    ("kred", "none"): (67.55, 33.27, 41.83),
    ("kred", "profairrec"): (67.51, 33.11, 41.71),
    ("npa", "none"): (67.13, 32.90, 41.45),
    ("npa", "profairrec"): (67.13, 32.86, 41.39),
    ("lstur", "none"): (68.35, 33.48, 42.16),
    ("lstur", "profairrec"): (67.46, 32.83, 41.35),
    ("nrms", "none"): (68.08, 33.43, 42.07),
    ("nrms", "profairrec"): (67.64, 33.08, 41.67),
    # The slides do not say which model these two re-rank. Here they re-rank NRMS.
    ("nrms", "ofair"): (67.46, 33.08, 41.62),
    ("nrms", "tfrom"): (67.53, 33.12, 41.63),
}
# ER@10, @30 and @50, then rND@10, @30 and @50. The slides do not say at which r.
_EXPOSURE = {
    ("naml", "none"): (0.1646, 0.2099, 0.2236, 0.8316, 0.8130, 0.8022),
    ("naml", "profairrec"): (0.2644, 0.2721, 0.2822, 0.7303, 0.7271, 0.7232),
    ("kred", "none"): (0.1518, 0.2271, 0.2572, 0.8447, 0.8138, 0.7940),
    ("kred", "profairrec"): (0.2223, 0.2627, 0.2918, 0.7730, 0.7565, 0.7425),
    ("npa", "none"): (0.1503, 0.1894, 0.2086, 0.8462, 0.8301, 0.8189),
    ("npa", "profairrec"): (0.2444, 0.2499, 0.2584, 0.7506, 0.7483, 0.7452),
    ("nrms", "none"): (0.1237, 0.1991, 0.2378, 0.8734, 0.8423, 0.8202),
    ("nrms", "profairrec"): (0.3644, 0.3941, 0.4156, 0.6295, 0.6174, 0.6071),
    ("lstur", "none"): (0.1583, 0.2086, 0.2254, 0.8381, 0.8174, 0.8050),
    ("lstur", "profairrec"): (0.3765, 0.4491, 0.4865, 0.6174, 0.5879, 0.5668),
}
CLICK_METRICS = ("test_click_auc", "test_mrr", "test_ndcg_at_10")
EXPOSURE_METRICS = tuple(f"test_{name}_at_{k}" for name in ("er", "rnd") for k in (10, 30, 50))


def figures(backbone: str, method: str) -> dict[str, float]:
    """Under our metrics' names. Empty for a model that the slides do not have."""
    clicks = [round(percent / 100, 4) for percent in _CLICKS.get((backbone, method), ())]
    exposure = _EXPOSURE.get((backbone, method), ())
    return dict(zip(CLICK_METRICS, clicks, strict=False)) | dict(
        zip(EXPOSURE_METRICS, exposure, strict=False)
    )
