"""The few points of a front that someone is likely to ship, and so are worth confirming."""

from collections.abc import Sequence
from itertools import zip_longest

from studies.core.records import Record
from studies.core.study import Study

# Near the front RMSE differs by noise while lists get worse, so a point must keep this much of nDCG@10.
NDCG_KEPT = 0.9
_USUAL_AUC_BOUND = 0.55


def by_distance_to_ideal(study: Study, points: Sequence[Record]) -> list[Record]:
    """The points in order, the knee first."""
    if not points:
        return []
    distance = study.scale.distance_to_ideal(study.costs(points))
    return [points[i] for i in distance.argsort(kind="stable")]


def leaders(study: Study, count: int) -> list[Record]:
    """Up to `count` front points, and more only where that is needed for every method to have one."""
    if not count:
        return []
    ranked = [_ranked(study, front) for front in study.fronts.values() if front]
    joint = _ranked(study, [r for r in study.searched if r.trial in study.on_joint_front])
    first = {r.trial: r for r in [*joint[:1], *(front[0] for front in ranked)]}
    rest = {r.trial: r for rank in zip_longest(joint, *ranked) for r in rank if r}
    return list((first | rest).values())[: max(count, len(first))]


def _ranked(study: Study, front: Sequence[Record]) -> list[Record]:
    """The knee, the least leaky point, the most accurate one that is fair enough, then the rest."""
    # The first reference is the unfair model, whose lists are the ones to keep.
    base = next((r for r in study.references if r.method == study.manifest.references[0]), None)
    floor = NDCG_KEPT * base.metrics.get("ndcg_at_10", 0.0) if base else 0.0
    useful = by_distance_to_ideal(study, [r for r in front if r.metrics.get("ndcg_at_10", 0.0) >= floor])
    ranked = useful[:1]
    if audited := [r for r in useful if "auc" in r.metrics]:
        ranked.append(min(audited, key=lambda r: r.metrics["auc"]))
    if fair := [r for r in audited if r.metrics["auc"] <= _USUAL_AUC_BOUND]:
        ranked.append(fair[int(study.costs(fair)[:, 0].argmin())])
    return list({r.trial: r for r in [*ranked, *useful, *by_distance_to_ideal(study, front)]}.values())
