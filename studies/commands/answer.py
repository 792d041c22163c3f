"""The short answer that a study ends with, and the parts of it that `choose` prints too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from faircf.metrics.spec import MetricSpec
from studies.choosing.choice import NoChoiceError, decide
from studies.choosing.decision import Choice
from studies.choosing.remedies import Leak, remaining_leaks
from studies.choosing.request import Request
from studies.core.study import Study

_COMPARED = ("base", "chosen", "better", "within_noise")


@dataclass(frozen=True)
class Answer:
    """A choice, with what it gains, what it still leaks, and whether it may ship as fair."""

    choice: Choice

    @classmethod
    def recommended(cls, study: Study) -> "Answer | None":
        """What `choose` gives when nothing is asked, if any trial qualifies. Nothing is recorded."""
        try:
            return cls(decide(study, Request()))
        except NoChoiceError:
            return None

    @cached_property
    def leaks(self) -> list[Leak]:
        return remaining_leaks(self.choice)

    @property
    def do_not_ship(self) -> str | None:
        """The warning for a choice that fails at its main job: it leaks clearly in the main metric."""
        main = self._main_metric
        if main not in self.choice.leaks:
            return None
        value = self.choice.point.metrics[main.name]
        return f"Do not ship it as fair: its {main.label} is {value:.3f}, a clear leak."

    @property
    def main_leak(self) -> Leak | None:
        """The leak behind `do_not_ship`. Its remedy is then the only one given: take another trial."""
        if not self.do_not_ship:
            return None
        return next((leak for leak in self.leaks if leak.metric == self._main_metric.name), None)

    @property
    def other_leaking_surfaces(self) -> Sequence[str]:
        return [leak.surface for leak in self.leaks if leak != self.main_leak]

    @property
    def found_no_leak(self) -> bool:
        """Whether the choice was attacked, and no attack found a leak."""
        return bool(self.choice.study.domain.attack_surfaces) and not self.leaks

    @property
    def explanation(self) -> list[str]:
        """Why it was chosen, what it gains and costs, what to doubt, and how to read the main metric."""
        choice, main = self.choice, self._main_metric
        lines = [choice.reason, choice.headline, choice.ties, *choice.doubts]
        if main.meaning:
            measures = "a leak, not accuracy" if main.chance else "unfairness"
            reading = f" {main.reading}." if main.reading else ""
            lines.append(f"{main.name} measures {measures}: {main.meaning}.{reading}")
        return [line for line in lines if line]

    @property
    def attributes(self) -> dict[str, dict[str, Any]]:
        """The unfairness in each attribute, for the base and the choice. It is None where not measured."""
        chosen, base = self.choice.point.metrics, self.choice.point.base_metrics
        return {
            name: {"protected": protected, "base": base.get(metric), "chosen": chosen.get(metric)}
            for name, metric, protected in self.choice.study.attributes
        }

    @property
    def unmeasured_attributes(self) -> list[str]:
        return [name for name, values in self.attributes.items() if values["chosen"] is None]

    def as_json(self) -> dict[str, Any]:
        return {
            "against_base": {
                one.spec.name: {key: getattr(one, key) for key in _COMPARED}
                for one in self.choice.comparisons
            },
            "tied": self.choice.tied,
            "attributes": self.attributes,
            "leaks": [
                {
                    "metric": leak.metric,
                    "value": leak.value,
                    "from": leak.surface,
                    "remedy": leak.remedy,
                    "command": leak.command,
                }
                for leak in self.leaks
            ],
        }

    @property
    def _main_metric(self) -> MetricSpec:
        domain = self.choice.study.domain
        return domain.metric(domain.unfairness)
