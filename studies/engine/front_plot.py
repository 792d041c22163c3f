"""front.png: the first objective against each of the others, with the references beside the front."""

from itertools import compress
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faircf.plots.figures import COLOURS, plain, png
from studies.core.front import undominated
from studies.core.records import COMPLETE, Record
from studies.core.study import Study

_MARKERS = "os^Dv<>p"


def front_png(study: Study) -> bytes:
    first, *others = study.manifest.objectives
    panels = others or [first]
    # The references are far from the front, so a second row shows the front alone.
    rows = 2 if len(study.on_front) > 1 else 1
    figure = Figure(figsize=(max(7, 5.6 * len(panels)), 0.8 + 3.8 * rows), layout="constrained")
    for close_up, row in enumerate(figure.subplots(rows, len(panels), squeeze=False)):
        for axes, other in zip(row, panels, strict=True):
            _panel(axes, study, other, first, bool(close_up))
    figure.suptitle(
        plain(f"{study.manifest.title}: {len(study.on_front)} of {len(study.searched)} trials on the front")
    )
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return png(figure, dpi=110)


def _panel(axes: Axes, study: Study, across: str, up: str, close_up: bool) -> None:
    def places(records: list[Record]) -> tuple[list[float], list[float]]:
        return [r.metrics[across] for r in records], [r.metrics[up] for r in records]

    names = list(study.manifest.objectives)
    rest = [r for r in study.searched if r.state == COMPLETE and r.trial not in study.on_front]
    for index, (method, front) in enumerate(study.fronts.items()):
        colour, marker = COLOURS[index % len(COLOURS)], _MARKERS[index % len(_MARKERS)]
        # An alternative is drawn in its method's colour even off the front, where it is hollow.
        shown = front or [r for r in rest if r.method == method and r in study.alternatives]
        label = method + " (guaranteed)" * any(r.guaranteed for r in shown) + ": front" * bool(front)
        style: dict[str, Any] = {
            "edgecolors": colour,
            "facecolors": colour if front else "none",
            "marker": marker,
        }
        axes.scatter(*places(shown), s=46, zorder=3, label=plain(label), **style)
        # With three objectives a point can be on the front for the one that this panel leaves out.
        unbeaten = undominated(study.costs(front)[:, [names.index(across), names.index(up)]])
        edge = sorted(compress(front, unbeaten), key=lambda record: record.metrics[across])
        axes.plot(*places(edge), color=colour, linewidth=1, alpha=0.6)
    for record, marker in zip(() if close_up else study.references, "X*P", strict=False):
        label = study.domain.term(record.method).label
        axes.scatter(*places([record]), s=130, c="black", marker=marker, zorder=4, label=label)
    # The front and the references set the limits, so that one wild trial cannot flatten them.
    axes.margins(0.1)
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()} if study.on_front else {}
    axes.scatter(*places(rest), s=18, facecolors="none", edgecolors="#888888", label="other trials")
    axes.set(xlabel=_label(study, across), ylabel=_label(study, up), **limits)
    axes.grid(alpha=0.2)
    if close_up:
        axes.set_title("Close-up, with the trials' numbers", fontsize=9)
        _number(axes, {r.trial: (r.metrics[across], r.metrics[up]) for r in study.front_records})


def _number(axes: Axes, places: dict[int, tuple[float, float]]) -> None:
    """Number each point, unless that would cover an earlier number."""
    taken: list[tuple[float, float]] = []
    for trial, place in places.items():
        x, y = axes.transLimits.transform(place)
        if all(abs(x - left) > 0.035 or abs(y - low) > 0.045 for left, low in taken):
            taken.append((x, y))
            axes.annotate(str(trial), place, (4, 4), textcoords="offset points", fontsize=8)


def _label(study: Study, name: str) -> str:
    spec = study.domain.metric(name)
    better = f"{'lower' if spec.sign > 0 else 'higher'} is better"
    return plain(f"{spec.label} ({'; '.join(filter(None, [better, spec.reading]))})")
