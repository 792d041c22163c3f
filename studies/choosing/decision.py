"""One trial, with the rule that it was picked under."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from studies.choosing import findings
from studies.choosing.noise import Noise
from studies.choosing.origin import Origin
from studies.choosing.points import Point, qualifying
from studies.choosing.request import Request, Rule, deciding
from studies.core.study import Study


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    study: Study
    point: Point
    rule: Rule
    reason: str
    request: Request = field(default_factory=Request)

    @property
    def trial(self) -> int:
        return self.point.trial

    @property
    def row(self) -> dict[str, Any]:
        """Its row of trials.csv."""
        return self.study.row(self.point.record)

    @property
    def heading(self) -> str:
        return f"{self.study.manifest.title}: trial {self.study.run_name(self.point.record)}"

    @property
    def guarantee(self) -> str | None:
        """What is and is not covered, if it is guaranteed."""
        return findings.guarantee(self.study, [self.point.record])

    @property
    def warnings(self) -> list[str]:
        """That it leaks clearly more than its base, if it does."""
        return findings.warnings(self.study, [self.point.record])

    @property
    def deciding(self) -> list[str]:
        return deciding(self.rule.goal, self.study)

    @cached_property
    def origin(self) -> Origin | None:
        """The choice in another study that this trial was trained again from."""
        return Origin.read(self.study, self.trial)

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.study)

    @cached_property
    def tied(self) -> list[int]:
        """The other trials within the bounds that differ from this one by no more than noise."""
        others = [point for point in qualifying(self.study, self.rule) if point.trial != self.trial]
        return [point.trial for point in others if self.noise.tied(self.point, point, self.deciding)]
