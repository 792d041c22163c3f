"""What front.png shows of a study."""

from itertools import compress

from faircf.plots.front import FrontPlot, Series
from studies.core.front import undominated
from studies.core.records import COMPLETE, Record
from studies.core.study import Study


def front_plot(study: Study) -> FrontPlot:
    others = [r for r in study.searched if r.state == COMPLETE and r.trial not in study.on_front]
    return FrontPlot(
        f"{study.manifest.title}: {len(study.on_front)} of {len(study.searched)} trials on the front",
        {name: study.domain.metric(name).axis_label for name in study.manifest.objectives},
        [_series(study, method, study.by_accuracy(front)) for method, front in study.fronts.items()],
        {study.domain.term(record.method).label: record.metrics for record in study.references},
        [record.metrics for record in others],
    )


def _series(study: Study, method: str, front: list[Record]) -> Series:
    # An alternative is shown as its method's even off the front.
    shown = front or [r for r in study.alternatives if r.method == method and r.state == COMPLETE]
    label = method + " (guaranteed)" * any(r.guaranteed for r in shown) + ": front" * bool(front)
    # With three objectives a point can be on the front for the one that a panel leaves out.
    edges = {
        name: [r.metrics for r in compress(front, undominated(study.costs(front)[:, [0, column]]))]
        for column, name in enumerate(study.manifest.objectives)
    }
    return Series(label, {record.trial: record.metrics for record in shown}, bool(front), edges)
