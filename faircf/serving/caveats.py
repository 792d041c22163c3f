"""What whoever serves a rating model is to be told: what it holds, and what a folded-in user leaks."""

from faircf.metrics.spec import MetricValues

LIMITS = (
    "The model holds no user's label. It does hold which items each user has rated, and the directions "
    "that the fold-in erases. Both give groups away, so keep its files as private as the ratings.",
)


def fold_in_leak(figures: MetricValues, trained: MetricValues) -> str:
    """What a new user is to be told. `trained` holds the figures of the trained vectors."""
    if "auc" not in figures or "plain_auc" not in figures:
        return "A folded-in user is not protected by training. This data has too few labels to audit that."
    lists = f", and {figures['auc_lists']:.3f} on their top-50 lists" if "auc_lists" in figures else ""
    return (
        "A folded-in user is not protected by training, only by an erasure afterwards. With this "
        f"study's own users folded in, an attacker's AUC is {figures['auc']:.3f} on their vectors{lists} "
        f"(0.5 is chance). Without the erasure it would be {figures['plain_auc']:.3f}, and on trained "
        f"vectors it is {trained['auc']:.3f}."
    )
