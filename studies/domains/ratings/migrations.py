"""Reading trials from before 0.3.0, whose `auc_lists` was the attack that is now called `auc_top_50`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from faircf.training.version import SERVED_LISTS_SINCE
from studies.core.records import Manifest, Record

_OLD_NAME = re.compile(r"^(plain_)?auc_lists")
# Where an audit's details are keyed by metric.
_BY_METRIC = ("attacks", "intervals", "floors", "resamples", "detectable")


def with_top_50(by_metric: Mapping[str, Any]) -> dict[str, Any]:
    return {_OLD_NAME.sub(r"\1auc_top_50", name): value for name, value in by_metric.items()}


def migrate(manifest: Manifest, records: Sequence[Record]) -> tuple[Manifest, list[Record]]:
    """A search that began with the old attack as an objective or a constraint keeps that attack."""
    if manifest.is_search and any(record.training_version < SERVED_LISTS_SINCE for record in records):
        constraints = list(with_top_50(dict.fromkeys(manifest.constraints)))
        manifest = replace(manifest, objectives=with_top_50(manifest.objectives), constraints=constraints)
    return manifest, list(map(_migrate_record, records))


def _migrate_record(record: Record) -> Record:
    if record.training_version >= SERVED_LISTS_SINCE:
        return record
    references = record.references and {name: with_top_50(each) for name, each in record.references.items()}
    return replace(record, metrics=with_top_50(record.metrics), references=references)


def migrate_audit(details: dict[str, Any], record: Record) -> dict[str, Any]:
    if record.training_version >= SERVED_LISTS_SINCE:
        return details
    verdicts = [
        verdict | {"way": "auc_top_50"} if verdict.get("way") == "auc_lists" else verdict
        for verdict in details.get("verdicts", ())
    ]
    renamed = {key: with_top_50(details[key]) for key in _BY_METRIC if key in details}
    return details | renamed | {"verdicts": verdicts}


def current_params(record: Record) -> dict[str, Any]:
    """The trial's hyperparameters, without the weight `lists` that faircf-lists had before the re-ranker."""
    had_weight = record.method == "faircf-lists" and record.training_version < SERVED_LISTS_SINCE
    return {
        name: value for name, value in record.params.items() if not (had_weight and name.startswith("lists"))
    }
