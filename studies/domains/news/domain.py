"""What choosing, the report and shipping need to know of news."""

from collections.abc import Mapping

from faircf.news.audit.names import direction
from studies.core.domain import Domain, Figures, MetricSpec, Term
from studies.core.records import Manifest
from studies.domains.news.served import SHIPPING

CLICK_AUC = MetricSpec(
    "click_auc", "click AUC", "maximize", "how well clicked items are ranked above the others"
)
MRR = MetricSpec("mrr", "MRR", "maximize", "how near the top the clicked items are")
NDCG = MetricSpec(
    "ndcg_at_10", "nDCG@10", "maximize", "how well the top 10 finds the clicks", flag="min_ndcg"
)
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


def _other_metric(name: str) -> MetricSpec:
    return MetricSpec(name, name, direction(name))


def _setting(manifest: Manifest) -> str:
    data = manifest.data
    return (
        f"with the backbone {manifest.labels['backbone']} ({data['users']:,} users, and "
        f"{data['items']:,} items from {data['providers']:,} providers), so as to give the least popular "
        f"{manifest.settings['protected_share']:.0%} of providers their share of the recommendations"
    )


def _remarks(references: Mapping[str, Figures]) -> list[str]:
    popular = references.get("none", {}).get("popular_click_auc")
    return [] if popular is None else [f"Ranking by popularity gives click_auc {popular:.4f}."]


NEWS = Domain(
    name="news",
    metrics=(CLICK_AUC, RND, MRR, NDCG, ER, ATTACKER),
    unfairness=RND.name,
    setting=_setting,
    other_metric=_other_metric,
    must_keep={NDCG.name: 0.9},
    terms={
        "none": Term("unfair base", "is the recommender with no fairness at all"),
        "random": Term("random", "is fair to every provider, and of no use to a reader"),
        "lambda_a": Term("λa", "weighs the adversary that guesses an item's provider"),
        "lambda_u": Term("λu", "keeps a user's fair and biased vectors apart"),
        "lambda_n": Term("λn", "keeps an item's fair and biased vectors apart"),
    },
    remarks=_remarks,
    shipping=SHIPPING,
)
