"""The short answer that a study ends with, and the parts of it that `choose` prints too."""

from typing import Any

from studies.choosing.choice import NoChoiceError, decide, is_recorded
from studies.choosing.decision import Choice
from studies.choosing.remedies import further, remaining
from studies.choosing.request import Request
from studies.core.study import Study
from studies.core.text import command_line

_COMPARED = ("base", "chosen", "better", "within_noise")


def recommendation(study: Study) -> Choice | None:
    """What `choose` gives when nothing is asked. Nothing is recorded."""
    try:
        return decide(study, Request())
    except NoChoiceError:
        return None


def answer(study: Study, choice: Choice | None) -> dict[str, Any]:
    """For --json and the template alike."""
    report = study.folder / "report.html"
    return {
        "recommended": choice and {**choice.row, "reason": choice.reason, **against_base(choice)},
        "has_recorded_choice": is_recorded(study),
        "report": report if report.is_file() else None,
        "next_command": command_line(study.out, "choose", study.name) if choice else further(study),
    }


def against_base(choice: Choice) -> dict[str, Any]:
    """What the point costs and gains, what ties with it, and what it still leaks."""
    values, base = choice.point.metrics, choice.point.base_metrics
    return {
        "against_base": {
            one.spec.name: {key: getattr(one, key) for key in _COMPARED} for one in choice.lines
        },
        "tied": choice.tied,
        "attributes": {
            name: {"protected": protected, "base": base.get(metric), "chosen": values.get(metric)}
            for name, metric, protected in choice.study.attributes
        },
        "leaks": [
            {
                "metric": leak.metric,
                "value": leak.value,
                "from": leak.surface,
                "remedy": leak.remedy,
                "command": leak.command,
            }
            for leak in remaining(choice)
        ],
    }
