"""What choosing, the report and shipping need to know of ratings."""

from collections.abc import Mapping
from typing import Any

from faircf.audit.excess import leaks_more
from faircf.audit.names import direction, family
from faircf.guarantee import COVERED, NOT_COVERED
from faircf.training.version import TRAINING_VERSION
from studies.core.domain import Domain, Figures, Guarantee, MetricSpec, PublishedTable, Shipping, Term
from studies.core.records import Manifest
from studies.core.text import listed
from studies.domains.ratings import published
from studies.domains.ratings.served import LIMITS, serve


def _attack(name: str, label: str, meaning: str, **more: Any) -> MetricSpec:
    return MetricSpec(
        name, label, "minimize", meaning, reading="0.5 is chance", chance=0.5, clear_leak=0.6, **more
    )


RMSE = MetricSpec(
    "rmse", "RMSE", "minimize", "the error of predicted ratings", flag="max_rmse_loss", flag_takes="loss"
)
NDCG = MetricSpec(
    "ndcg_at_10", "nDCG@10", "maximize", "how well the top 10 finds what users liked", flag="min_ndcg"
)
FAIRNESS = MetricSpec(
    "fairness_at_50",
    "Fairness@50",
    "minimize",
    "how differently the groups' top-50 lists are scored",
    flag="max_fairness",
)
AUC = _attack(
    "auc",
    "attacker's AUC",
    "how well the best attacker reads a user's group from their vector",
    usual_bound=0.55,
    flag="max_auc",
    flag_takes="figure",
)
AUC_LISTS = _attack(
    "auc_lists",
    "AUC on lists",
    "how well an attacker reads the group from a user's top 50 alone",
    needs="the full audit, or a trial of this version of faircf",
)
AUC_HIDDEN = _attack(
    "auc_hidden",
    "AUC on hidden users",
    "the leak of users whose label training never saw",
    needs="enough labels hidden from training (--hide-labels)",
)


def _other_metric(name: str) -> MetricSpec:
    return MetricSpec(name, name, direction(name), chance=0.5 if "auc" in family(name) else None)


def _setting(manifest: Manifest) -> str:
    data = manifest.data
    kind = "clicks" if data["feedback"] == "implicit" else "ratings"
    return (
        f"with the base {manifest.labels['base']} ({data['users']:,} users, {data['items']:,} items, and "
        f"{data['parts']['train']:,} of {data['ratings']:,} {kind} for training), so as not to give away "
        f"users' {listed(data['protected'])}"
    )


def _remarks(references: Mapping[str, Figures]) -> list[str]:
    """A cost of fairness means little against a base that is no better than not personalising."""
    base, biases = references.get("none", {}), references.get("biases", {})
    weak = "so the cost of fairness against it says little. Try another --base"
    if RMSE.name in base and RMSE.name in biases and base[RMSE.name] >= biases[RMSE.name]:
        figures = f"RMSE {base[RMSE.name]:.4f} against {biases[RMSE.name]:.4f}"
        return [f"The unfair base does not beat biases only ({figures}), {weak}."]
    if (popular := base.get("popular_ndcg_at_10")) is None:
        return []
    if base[NDCG.name] <= popular:
        figures = f"nDCG@10 {base[NDCG.name]:.4f} against {popular:.4f}"
        return [f"The unfair base does not beat the most popular items ({figures}), {weak}."]
    return [f"Recommending the most popular items gives ndcg_at_10 {popular:.4f}."]


def _published(manifest: Manifest) -> PublishedTable:
    """The table for this data set if the paper has one, and otherwise MovieLens-1M's."""
    same = manifest.dataset in published.DATASET_NAMES and not manifest.caveat
    dataset = manifest.dataset if same else "ml1m"
    base = manifest.labels["base"] if manifest.labels.get("base") in published.BASE_NAMES else "lrgccf"
    number = published.TABLE_NUMBERS[dataset]
    rows = published.TABLES[number]["rows"][base]
    return PublishedTable(
        f"Table {number}: {published.DATASET_NAMES[dataset]}, on {published.BASE_NAMES[base]}",
        ["RMSE", "The paper's AUC", "The paper's Fairness@50", "Fairness@all"],
        {published.model_name(method, base): row for method, row in rows.items()},
        f"{'' if same else 'They are for other data. '}The paper's AUC is one attacker's on one split, where "
        "ours is the worst of several. Its Fairness@50 comes from another formula, and its RMSE from its own "
        "split.",
        published.CITATION,
    )


RATINGS = Domain(
    name="ratings",
    metrics=(RMSE, AUC, FAIRNESS, NDCG, AUC_LISTS, AUC_HIDDEN),
    unfairness=AUC.name,
    setting=_setting,
    other_metric=_other_metric,
    must_keep={NDCG.name: 0.9},  # near the front RMSE differs by noise while lists get worse
    terms={
        "none": Term("unfair base", "is the recommender with no fairness at all"),
        "biases": Term("biases only", "ranks the items alike for everyone, so a fair model has to beat it"),
        "beta": Term("β", "weighs fairness on the users' side"),
        "gamma": Term("γ", "weighs it on the items' side"),
        "d1_steps": Term("d1", "counts the steps of the users' adversary in each round"),
        "d2_steps": Term("d2", "counts those of the items' adversary"),
    },
    has_full_audit=True,
    audit_limits="A low AUC means that these attackers could not read the attribute from these vectors. "
    "It is no proof that none can, and it says nothing of attributes that were not protected.",
    tie_breaker=AUC_LISTS.name,
    leaks_more=leaks_more,
    remarks=_remarks,
    guarantee=Guarantee("exchange", COVERED, NOT_COVERED),
    training_version=TRAINING_VERSION,
    published=_published,
    shipping=Shipping(serve, LIMITS),
)
