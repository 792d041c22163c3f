"""The few points of a front that someone is likely to ship, and so are worth confirming."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from studies.core.dominance import distances_to_ideal
from studies.core.records import COMPLETE, Record
from studies.core.study import Study


def by_distance_to_ideal(study: Study, points: Sequence[Record]) -> list[Record]:
    """The points in order, the knee first."""
    if not points:
        return []
    distances = distances_to_ideal(list(map(study.cost, points)), study.spans)
    return [points[i] for i in sorted(range(len(points)), key=distances.__getitem__)]


def leaders(study: Study, count: int) -> list[Record]:
    """The trials to confirm: `count` from the front, at least one for each method, and the alternatives."""
    if not count:
        return []
    fronts = [_worth_confirming(study, front) for front in study.own_fronts.values()]
    by_method = [_ranked(study, front) for front in fronts if front]
    joint = _ranked(study, [r for front in fronts for r in front if r.trial in study.on_joint_front])
    joint = joint if len(by_method) > 1 else []
    essential = _distinct([*joint[:1], *(ranking[0] for ranking in by_method)])
    in_turns = filter(None, chain.from_iterable(zip_longest(joint, *by_method)))
    in_order, wanted = _distinct([*essential, *in_turns]), max(count, len(essential))
    return in_order[:wanted] + _worth_confirming(study, study.alternatives)


def _worth_confirming(study: Study, records: Sequence[Record]) -> list[Record]:
    """The finished trials that this version trained. New seeds of an earlier one would be other models."""
    return [r for r in records if r.state == COMPLETE and r.training_version == study.domain.training_version]


def _ranked(study: Study, front: Sequence[Record]) -> list[Record]:
    """The knee, the fairest point, the most accurate one that is fair enough, then the rest."""
    base, unfairness = study.base_metrics(), study.domain.metric(study.domain.unfairness)
    floors = {name: share * base.get(name, 0.0) for name, share in study.domain.must_keep.items()}
    knee_first = by_distance_to_ideal(study, front)
    keeping = [r for r in knee_first if all(r.metrics.get(name, 0.0) >= low for name, low in floors.items())]
    useful = [r for r in keeping if not study.excess_leaks(r)]
    measured = [r for r in useful if unfairness.name in r.metrics]
    fairest = sorted(measured, key=lambda r: unfairness.sign * r.metrics[unfairness.name])[:1]
    bound = unfairness.usual_bound
    fair = [r for r in front if bound is not None and r.metrics.get(unfairness.name, math.inf) <= bound]
    # Where every fair point falls below a floor, one of them is still what the user will ask about.
    fair_enough = [r for r in fair if r in useful] or [r for r in fair if not study.excess_leaks(r)]
    return _distinct([*useful[:1], *fairest, *study.by_accuracy(fair_enough)[:1], *useful, *knee_first])


def _distinct(records: Iterable[Record]) -> list[Record]:
    return list({record.trial: record for record in records}.values())
