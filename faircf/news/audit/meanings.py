"""What the news audit's main figures mean, and what those of the references say."""

from collections.abc import Mapping

from faircf.metrics.descriptions import ER as ER
from faircf.metrics.descriptions import RND as RND
from faircf.metrics.spec import MetricSpec, MetricValues
from faircf.news.audit.names import direction

CLICK_AUC = MetricSpec(
    "click_auc", "click AUC", "maximize", "how well clicked items are ranked above the others"
)
MRR = MetricSpec("mrr", "MRR", "maximize", "how near the top the clicked items are")
NDCG = MetricSpec("ndcg_at_10", "nDCG@10", "maximize", "how well the top 10 finds the clicks")
ATTACKER = MetricSpec(
    "provider_attacker_auc",
    "provider attacker's AUC",
    "minimize",
    "how well an item's vector gives its provider away",
    chance=0.5,
)


def other_metric(name: str) -> MetricSpec:
    return MetricSpec(name, name, direction(name))


def remarks(references: Mapping[str, MetricValues]) -> list[str]:
    plain = references.get("none", {})
    untrained = {
        "popular": "popularity",
        "sentences": "the mean of the clicked titles' embeddings, untrained,",
    }
    return [
        f"Ranking by {how} gives click_auc {plain[f'{name}_click_auc']:.4f}."
        for name, how in untrained.items()
        if f"{name}_click_auc" in plain
    ]
