"""What the news audit's main figures mean, and what those of the references say."""

from collections.abc import Mapping

from faircf.metrics import Figures, MetricSpec
from faircf.news.audit.names import direction

CLICK_AUC = MetricSpec(
    "click_auc", "click AUC", "maximize", "how well clicked items are ranked above the others"
)
MRR = MetricSpec("mrr", "MRR", "maximize", "how near the top the clicked items are")
NDCG = MetricSpec("ndcg_at_10", "nDCG@10", "maximize", "how well the top 10 finds the clicks")
RND = MetricSpec(
    "rnd_at_10",
    "rND@10",
    "minimize",
    "how far small providers' share of the top 10 is from their share of all",
    reading="0 is small providers' full share",
)
ER = MetricSpec("er_at_10", "ER@10", None, "small providers' exposure against large ones'; 1 is parity")
ATTACKER = MetricSpec(
    "provider_attacker_auc",
    "provider attacker's AUC",
    "minimize",
    "how well an item's vector gives its provider away",
    chance=0.5,
)


def other_metric(name: str) -> MetricSpec:
    return MetricSpec(name, name, direction(name))


def remarks(references: Mapping[str, Figures]) -> list[str]:
    popular = references.get("none", {}).get("popular_click_auc")
    return [] if popular is None else [f"Ranking by popularity gives click_auc {popular:.4f}."]
