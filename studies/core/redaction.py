"""Leaving users' ids out of text that others will read: the report, and all that goes to a shared store.

A note quotes whatever it takes from the data, so it loses its quotations. An exception can say anything, so
only its type is kept.
"""

import re
from dataclasses import replace
from typing import Any

from studies.core.records import TRACEBACK
from studies.core.study import Study

_QUOTED = re.compile(
    r"""(?P<column>(?:\bcolumn|--[a-z-]+)\ )?  # a column's name, or a flag's value, is no user's
    (?<!\w) (?: '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" ) (?!\w)""",
    re.VERBOSE,
)


def without_quotations(value: Any) -> Any:
    """A sentence, or JSON values with sentences among them, with an ellipsis for each quoted value."""
    if isinstance(value, str):
        blanked = _QUOTED.sub(lambda found: found[0] if found["column"] else "'…'", value)
        return blanked.replace(", such as '…'.", ".")
    if isinstance(value, dict):
        return {name: without_quotations(each) for name, each in value.items()}
    return list(map(without_quotations, value)) if isinstance(value, list) else value


def without_message(error: str) -> str:
    """A trial's error, with only the type of an exception."""
    kind, colon, _ = error.partition(": ")
    is_exception = colon and kind.isidentifier() and kind != "diverged"
    return f"{kind} (see the trial's {TRACEBACK} in the study's folder)" if is_exception else error


def redacted(study: Study) -> Study:
    """The study with no user's id in its notes or errors."""
    manifest = replace(study.manifest, data=without_quotations(study.manifest.data))
    records, confirmations = (
        tuple(replace(record, error=without_message(record.error)) for record in each)
        for each in (study.records, study.confirmations)
    )
    return replace(study, manifest=manifest, records=records, confirmations=confirmations)
