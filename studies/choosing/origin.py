"""Where a model of `faircf train --from` came from, and the bounds that it still answers to."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from faircf.metrics.bounds import Constraint, Miss
from studies.core import records as stored
from studies.core.files import to_json
from studies.core.study import Study
from studies.core.text import listed

ORIGIN = "origin.json"


@dataclass(frozen=True)
class Origin:
    study: str
    trial: int
    reason: str
    limits: list[str]  # the choice's bounds, with shares of the base worked out
    figures: dict[str, float]  # the metrics that it was chosen on, under the key that origin.json has
    refit: bool
    trained_differently: bool = False  # an earlier version trained the trial that was chosen
    notes: list[str] = field(default_factory=list)  # what the domain has to say about a refit
    trained_on: str = "ratings"
    usual_bound: str = "--max-auc 0.55"

    @classmethod
    def read(cls, study: Study, trial: int) -> "Origin | None":
        path = study.trial_folder(trial) / ORIGIN
        return stored.read(cls, path) if path.is_file() else None

    def to_json(self) -> bytes:
        return to_json(asdict(self))

    @property
    def constraints(self) -> list[Constraint]:
        return [Constraint.parse(text) for text in self.limits]

    def unchecked(self, metrics: Mapping[str, float]) -> list[str]:
        return list(dict.fromkeys(c.metric for c in self.constraints if c.metric not in metrics))

    def broken(self, metrics: Mapping[str, float]) -> list[str]:
        checked = [limit for limit in self.constraints if limit.metric in metrics]
        return [str(Miss(limit, metrics[limit.metric])) for limit in checked if limit.excess(metrics) > 0]

    def sentences(self, metrics: Mapping[str, float]) -> list[str]:
        again = f"on all {self.trained_on} and audited in full" if self.refit else "again"
        said = [f"This is the setting of trial {self.trial} of {self.study}, trained {again}."]
        if self.trained_differently:
            said.append("An earlier version of faircf trained that trial differently: this is another model.")
        kept = [c for c in self.constraints if c.metric in metrics and c.excess(metrics) <= 0]
        if broken := self.broken(metrics):
            said.append(f"It BREAKS the bounds that it was chosen under: {listed(broken)}.")
        if kept:
            held = [f"{c.metric} at {'most' if c.at_most else 'least'} {c.bound:.4g}" for c in kept]
            said.append(f"It keeps {listed(held)}.")
        if unchecked := self.unchecked(metrics):
            why = f"no {self.trained_on} are held out of a refit" if self.refit else "it was not measured"
            said.append(f"The bound on {listed(unchecked)} cannot be checked: {why}.")
        if not (kept or broken):
            said.append(
                f"No bound was checked. Choose with one, such as {self.usual_bound}, to guard a refit."
            )
        return said + self.notes
