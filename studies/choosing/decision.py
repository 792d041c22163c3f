"""One trial, the rule that it was picked under, and what to know of it. sentences.txt.jinja has the words."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from faircf.errors import InputError
from faircf.metrics.bounds import Miss
from faircf.metrics.spec import Comparison, MetricSpec
from studies.choosing import study_notes
from studies.choosing.against_base import compared
from studies.choosing.noise import Noise
from studies.choosing.origin import Origin
from studies.choosing.points import Point, best_of, qualifying
from studies.choosing.request import KNEE, Request, Rule, deciding, standing_bounds
from studies.core.records import EMBEDDINGS, Record
from studies.core.study import Study
from studies.core.templates import render

if TYPE_CHECKING:
    from faircf.recommender import Recommender


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """An operating point. `trial` is its number, `reason` says why, and `choice["rmse"]` reads its `row`."""

    study: Study
    point: Point
    rule: Rule
    reason: str
    request: Request = field(default_factory=Request)

    def __repr__(self) -> str:
        return render("choosing/choice.txt.jinja", choice=self).rstrip()

    def __getitem__(self, column: str) -> Any:
        return self.row[column]

    @property
    def trial(self) -> int:
        return self.point.trial

    @property
    def row(self) -> dict[str, Any]:
        """Its row of trials.csv."""
        return self.study.row(self.point.record)

    @property
    def about(self) -> dict[str, Any]:
        """What a JSON answer says of the model that it comes from."""
        return self.study.about | {name: self.row.get(name) for name in ("trial", "run_id", "guaranteed")}

    @property
    def recommender(self) -> "Recommender":
        from faircf.recommender import Recommender  # `choose` does without NumPy

        path = self.study.trial_folder(self.trial) / EMBEDDINGS
        if not path.is_file():
            raise InputError(
                f"Trial {self.trial} of {self.study.name} has no {EMBEDDINGS} to recommend from."
            )
        return Recommender.load(path)

    @property
    def heading(self) -> str:
        return f"{self.study.manifest.title}: trial {self.study.run_name(self.point.record)}"

    @property
    def guarantee(self) -> str | None:
        """What is and is not covered, if it is guaranteed."""
        return study_notes.guarantee(self.study, [self.point.record])

    @property
    def warnings(self) -> list[str]:
        """That it leaks clearly more than its base, if it does."""
        return study_notes.warnings(self.study, [self.point.record])

    @property
    def study_warnings(self) -> list[str]:
        """Its own warnings, or else those on the study's other trials."""
        return self.warnings or study_notes.warnings(self.study)

    @property
    def cautions(self) -> list[str]:
        return self.say("doubts") + self.say("leaks") + study_notes.remarks(self.study, self.point.record)

    def say(self, topic: str) -> list[str]:
        """The sentences of the macro with this name."""
        return study_notes.say(topic, self)

    @cached_property
    def origin(self) -> Origin | None:
        """The choice in another study that this trial was trained again from."""
        return Origin.read(self.study, self.trial)

    @property
    def deciding(self) -> list[str]:
        return deciding(self.rule.goal, self.study)

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.study)

    @cached_property
    def lines(self) -> list[Comparison]:
        names = [*self.study.notable, *(bound.metric for bound in self.rule.bounds), *self.deciding]
        return compared(self.study, self.point, dict.fromkeys(names), self.noise)

    @cached_property
    def tied(self) -> list[int]:
        """The other trials within the bounds that differ from this one by no more than noise."""
        others = [point for point in qualifying(self.study, self.rule) if point.trial != self.trial]
        return [point.trial for point in others if self.noise.tied(self.point, point, self.deciding)]

    @property
    def missed(self) -> list[Miss]:
        """The bounds that it does not meet, those that were set aside for it included."""
        standing = standing_bounds(self.study, [bound.metric for bound in self.rule.bounds])
        return self.point.misses(list(dict.fromkeys([*self.rule.bounds, *standing])))

    @cached_property
    def unconfirmed_rival(self) -> int | None:
        """A trial that was passed over only because it was not confirmed."""
        study, rule = self.study, self.rule
        if not self.point.confirmed or self.request.trial is not None or rule.unconfirmed:
            return None
        # Like against like: on the figures that the search saw of each.
        as_searched = [replace(point, confirmed={}) for point in qualifying(study, rule)]
        points = [point for point in as_searched if rule.goal in (KNEE, *point.metrics)]
        best = best_of(points, study, rule).trial if points else self.trial
        return None if best in (self.trial, *self.tied, *study.confirmed) else best

    @property
    def unbeaten_references(self) -> list[tuple[Record, MetricSpec]]:
        """A choice should be fairer than the unfair base, and more accurate than the other references."""
        study, point, found = self.study, self.point, []
        for record in study.references:
            spec = study.domain.metric(study.unfairness if record is study.base else study.accuracy)
            values = point.base_metrics if record is study.base else record.metrics
            gain = spec.sign * (values[spec.name] - point.metrics[spec.name])
            if gain <= 0 or self.noise.tied(point, Point.of(study, record), [spec.name]):
                found.append((record, spec))
        return found

    @property
    def leaks(self) -> list[MetricSpec]:
        """The attacks that clearly succeed."""
        values, domain = self.point.metrics, self.study.domain
        # What the guarantee covers differs from chance by noise alone, however high a few users make it.
        covered = domain.unfairness if self.guarantee else None
        attacks = [spec for spec in domain.metrics if spec.name != covered]
        return [spec for spec in attacks if spec.clear_leak and values.get(spec.name, 0) >= spec.clear_leak]


def alternatives(study: Study, but: int | None = None) -> list[str]:
    """What each method that was tried once, beside the search, gains and costs."""
    records = [record for record in study.alternatives if record.trial != but]
    each = [Choice(study, Point.of(study, record), Rule(KNEE, ()), "") for record in records]
    return [sentence for choice in each for sentence in choice.say("alternative")]
