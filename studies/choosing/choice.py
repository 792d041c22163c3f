"""Choosing an operating point, and keeping the choice in the study's folder."""

from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from faircf.errors import InputError
from studies.choosing import words
from studies.choosing.noise import Noise
from studies.choosing.points import Point, best_of, candidates, nearest, qualifying
from studies.choosing.request import KNEE, Bound, Request, Rule
from studies.core.errors import StudyError
from studies.core.files import read_json, to_json, write_file
from studies.core.records import COMPLETE, EMBEDDINGS, method_label
from studies.core.study import Study

if TYPE_CHECKING:
    from faircf.recommender import Recommender

CHOICE = "choice.json"
_NEAREST = 3


class NoChoiceError(StudyError):
    """No trial meets the bounds. `nearest` holds those that miss by least, as rows of trials.csv."""

    def __init__(self, study: Study, rule: Rule) -> None:
        self.bounds = [str(bound) for bound in rule.bounds]
        self.nearest = [
            study.row(point.record) | {"misses": list(map(str, point.misses(rule.bounds)))}
            for point in nearest(study, rule, _NEAREST)
        ]
        wanted = words.listed([*map(words.bound_in_words, rule.bounds)] or [rule.goal])
        lines = [f"  trial {row['trial']}: {'; '.join(row['misses'])}" for row in self.nearest]
        super().__init__(
            f"No trial of {study.manifest.title} has {wanted}. The nearest:\n" + "\n".join(lines) + "\n"
            "Loosen a bound, run more trials, or take one with --trial."
            if lines
            else f"{study.manifest.title} has no finished trial to choose, its references aside."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """One trial and the reason for it. `choice["rmse"]` reads its row of trials.csv."""

    study: Study
    point: Point
    rule: Rule
    reason: str
    request: Request = field(default_factory=Request)

    def __repr__(self) -> str:
        from studies.choosing.account import as_text

        return as_text(self)

    def __getitem__(self, column: str) -> Any:
        return self.row[column]

    @property
    def trial(self) -> int:
        return self.point.trial

    @property
    def row(self) -> dict[str, Any]:
        return self.study.row(self.point.record)

    @property
    def recommender(self) -> "Recommender":
        from faircf.recommender import Recommender

        path = self.study.trial_folder(self.trial) / EMBEDDINGS
        if not path.is_file():
            raise InputError(
                f"Trial {self.trial} of {self.study.name} has no {EMBEDDINGS} to recommend from."
            )
        return Recommender.load(path)

    @property
    def deciding(self) -> list[str]:
        """The metrics that ranked the points."""
        return list(self.study.manifest.objectives) if self.rule.goal == KNEE else [self.rule.goal]

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.study)

    @cached_property
    def tied(self) -> list[int]:
        """The other trials within the bounds that differ from this one by no more than noise."""
        others = [point for point in qualifying(self.study, self.rule) if point.trial != self.trial]
        return [point.trial for point in others if self.noise.tied(self.point, point, self.deciding)]

    def save(self) -> None:
        stored = {
            "trial": self.trial,
            "reason": self.reason,
            "goal": self.rule.goal,
            "bounds": [str(bound) for bound in self.rule.bounds],
            "request": asdict(self.request),
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        write_file(self.study.folder / CHOICE, to_json(stored))


def decide(study: Study, request: Request) -> Choice:
    """The choice for this request. Nothing is written."""
    rule = Rule.of(request, study)
    if request.trial is not None:
        point = _by_number(study, request.trial)
        if request.bounds() and (missed := point.misses(request.bounds())):
            raise StudyError(f"Trial {point.trial} does not meet the bounds: {words.listed(missed)}.")
        kept = replace(rule, bounds=tuple(request.bounds()))
        return Choice(study, point, kept, "It was picked by its number.", request)
    if not (points := qualifying(study, rule)):
        raise NoChoiceError(study, rule)
    point = best_of(points, study, rule)
    confirmed = (
        sum(bool(each.confirmed) for each in points) if point.confirmed and not rule.unconfirmed else 0
    )
    count, kind = confirmed or len(points), "confirmed trial" if confirmed else "trial"
    among = f"the only {kind}" if count == 1 else f"{words.goal_in_words(rule, study)} of the {count} {kind}s"
    within = f" with {words.listed([*map(words.bound_in_words, rule.bounds)])}" if rule.bounds else ""
    return Choice(study, point, rule, f"It is {among}{within}.", request)


def is_recorded(study: Study) -> bool:
    return (study.folder / CHOICE).is_file()


def recorded(study: Study) -> Choice | None:
    """The last choice that was made. It stands, even if the study has gone on since."""
    if not is_recorded(study):
        return None
    stored = read_json(study.folder / CHOICE)
    try:
        request = Request(**stored["request"])
        rule = Rule(stored["goal"], tuple(map(Bound.parse, stored["bounds"])), request.unconfirmed)
        return Choice(study, _by_number(study, stored["trial"]), rule, stored["reason"], request)
    except (KeyError, TypeError) as error:
        raise InputError(f"Cannot read {study.folder / CHOICE}: {error}. Choose again.") from None


def chosen(study: Study, trial: int | None = None) -> Choice:
    """What ships: this trial, or the recorded choice, or what `choose` gives when nothing is asked."""
    if trial is None and (choice := recorded(study)):
        return choice
    if trial is None and study.manifest.kind == "train" and (points := candidates(study)):
        return replace(decide(study, Request(trial=points[-1].trial)), reason="It was trained last.")
    return decide(study, Request(trial=trial))


def _by_number(study: Study, trial: int) -> Point:
    record = study.record(trial)
    if record.method in study.manifest.references:
        raise InputError(
            f"Trial {trial} is a reference ({method_label(record.method)}), not a fair model. "
            f"Its files are in {study.trial_folder(trial)}."
        )
    if record.state != COMPLETE:
        raise InputError(f"Trial {trial} failed, so there is no model: {record.error}")
    return Point.of(study, record)
