"""What is shown of one audit, both in the terminal and on its own page."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from faircf import __version__
from faircf.audit import METRICS, Audit
from studies.choosing.headlines import advice, headlines
from studies.core.domain import Domain
from studies.core.redaction import without_quotations
from studies.core.templates import render


class GroupRow(NamedTuple):
    attribute: str
    group: str
    users: int
    cells: list[str]


class GroupTable(NamedTuple):
    metrics: list[str]
    rows: list[GroupRow]


def audit_summary(found: Audit) -> dict[str, Any]:
    """The audit's details, with its metrics and notes sorted into the parts that the templates print."""
    # An audit that was made in Python lacks what the command adds.
    defaults: dict[str, Any] = {
        "run_id": None,
        "embeddings": None,
        "lists": None,
        "guaranteed": False,
        "checks": [],
        "doubts": [],
    }
    details = defaults | found.details
    known = [*METRICS, *(spec["name"] for spec in details.get("further_metrics", ()))]
    with_verdict = {one["way"] for one in details["verdicts"]}
    return details | {
        "metrics": found.metrics,
        "headlines": headlines(details["verdicts"]),
        "advice": advice(details["verdicts"]),
        "other_metrics": [name for name in known if name in found.metrics and name not in with_verdict],
        "group_tables": _group_tables(details["groups"], details["group_intervals"]),
        "notes": [note for note in details["notes"] if note not in details["doubts"]],
    }


def _group_tables(groups: Mapping[str, Any], intervals: Mapping[str, Any]) -> list[GroupTable]:
    """The groups' accuracy, and then their other metrics. Both mappings go by attribute, group and metric."""
    by_group = {(name, group): values for name, each in groups.items() for group, values in each.items()}
    names = list(dict.fromkeys(name for values in by_group.values() for name in values if name != "users"))
    accuracy = [name for name in names if name.removeprefix("test_").startswith(("rmse", "ndcg"))]
    tables = []
    for metrics in filter(None, [accuracy, [name for name in names if name not in accuracy]]):
        rows = []
        for (attribute, group), values in by_group.items():
            known = intervals.get(attribute, {}).get(group, {})
            cells = [_with_margin(values.get(name), known.get(name)) for name in metrics]
            rows.append(GroupRow(attribute, group, values["users"], cells))
        tables.append(GroupTable(metrics, rows))
    return tables


def _with_margin(value: float | None, interval: list[float] | None) -> str:
    if value is None:
        return ""
    margin = f" ± {max(value - interval[0], interval[1] - value):.4f}" if interval else ""
    return f"{value:.4f}{margin}"


def audit_page(found: Audit, domain: Domain) -> str:
    """The audit as one HTML page that works offline."""
    summary = audit_summary(found)
    only_here = {
        "domain": domain,
        "version": __version__,
        # The page may be passed on, so it leaves out the ids that notes give as examples.
        "notes": without_quotations(summary["notes"]),
    }
    return render("report/audit.html", **summary | only_here)
