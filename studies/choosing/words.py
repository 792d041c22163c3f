"""Metrics, bounds and changes as someone who has not read the paper would say them."""

from collections.abc import Sequence

from studies.choosing.request import KNEE, Bound, Rule, accuracy_and_leak, is_minimised
from studies.core.study import Study

# name -> (label, what it measures)
_METRICS = {
    "rmse": ("RMSE", "the error of predicted ratings"),
    "ndcg_at_10": ("nDCG@10", "how well the top 10 finds what users liked"),
    "auc": ("attacker's AUC", "how well the best attacker reads a user's group from their vector"),
    "auc_lists": ("AUC on lists", "how well an attacker reads the group from a user's top 50 alone"),
    "auc_hidden": ("AUC on hidden users", "the leak of users whose label training never saw"),
    "fairness_at_50": ("Fairness@50", "how differently the groups' top-50 lists are scored"),
    "click_auc": ("click AUC", "how well clicked items are ranked above the others"),
    "mrr": ("MRR", "how near the top the clicked items are"),
    "provider_attacker_auc": ("provider attacker's AUC", "how well an item's vector gives its provider away"),
    "er_at_10": ("ER@10", "small providers' exposure in the top 10, against large ones'; 1 is parity"),
    "rnd_at_10": ("rND@10", "how far small providers' share of the top 10 is from their share of all"),
}


def label(metric: str) -> str:
    return _METRICS.get(metric, (metric, ""))[0]


def meaning(metric: str) -> str:
    return _METRICS.get(metric, (metric, ""))[1]


def listed(words: Sequence[object]) -> str:
    """As in "a, b and c"."""
    *first, last = map(str, words)
    return f"{', '.join(first)} and {last}" if first else last


def bound_in_words(bound: Bound) -> str:
    side = "at most" if bound.at_most else "at least"
    if not bound.relative:
        return f"{label(bound.metric)} {side} {bound.value:.10g}"
    if bound.at_most and bound.value >= 100:
        return f"{label(bound.metric)} within {bound.value - 100:.6g} % of the unfair base's"
    return f"{label(bound.metric)} {side} {bound.value:.6g} % of the unfair base's"


def goal_in_words(rule: Rule, study: Study) -> str:
    if rule.goal == KNEE:
        return f"the knee (the best balance of {listed([label(name) for name in study.manifest.objectives])})"
    if rule.goal == accuracy_and_leak(study)[0]:
        return "the most accurate"
    return f"the one with the {'lowest' if is_minimised(rule.goal, study) else 'highest'} {label(rule.goal)}"


def is_attack(metric: str) -> bool:
    """An AUC's zero is 0.5, so its change is told as a difference and not as a share."""
    return "auc" in metric.split("_") and "click" not in metric


def change(metric: str, before: float, after: float) -> str:
    if is_attack(metric) or not before:
        return f"{after - before:+.3f}"
    percent = 100 * (after - before) / abs(before)
    return f"{percent:+.{2 if abs(percent) < 10 else 0}f} %"
