"""What is shown of one audit, both in the terminal and on its own page."""

from typing import Any

from faircf import __version__
from faircf.audit import METRICS, Audit
from studies.choosing.headlines import advice, headlines
from studies.core.domain import Domain
from studies.core.redaction import without_quotations
from studies.core.templates import render


def audit_summary(found: Audit) -> dict[str, Any]:
    """The audit's details, with its metrics and notes sorted into the parts that the templates print."""
    # An audit that was made in Python lacks what the command adds.
    defaults: dict[str, Any] = {
        "run_id": None,
        "embeddings": None,
        "guaranteed": False,
        "checks": [],
        "doubts": [],
    }
    details = defaults | found.details
    known = [*METRICS, *(spec["name"] for spec in details.get("further_metrics", ()))]
    with_verdict = {one["way"] for one in details["verdicts"]}
    group_rows = [row for by_group in details["groups"].values() for row in by_group.values()]
    return details | {
        "metrics": found.metrics,
        "headlines": headlines(details["verdicts"]),
        "advice": advice(details["verdicts"]),
        "other_metrics": [name for name in known if name in found.metrics and name not in with_verdict],
        "group_columns": list(dict.fromkeys(name for row in group_rows for name in row)),
        "notes": [note for note in details["notes"] if note not in details["doubts"]],
    }


def audit_page(found: Audit, domain: Domain) -> str:
    """The audit as one HTML page that works offline."""
    summary = audit_summary(found)
    only_here = {
        "domain": domain,
        "version": __version__,
        "group_metrics": [name for name in summary["group_columns"] if name != "users"],
        # The page may be passed on, so it leaves out the ids that notes give as examples.
        "notes": without_quotations(summary["notes"]),
    }
    return render("report/audit.html", **summary | only_here)
