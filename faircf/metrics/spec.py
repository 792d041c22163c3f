"""How a metric is described to people: its label, which way is better, and what a change in it means."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

from faircf.errors import InputError

MetricValues = Mapping[str, float]


@dataclass(frozen=True)
class MetricSpec:
    """A metric, as tables, axes, sliders, the card and the rules of a choice need it."""

    name: str
    label: str
    direction: str | None  # "minimize" or "maximize"; None where neither end is better
    meaning: str = ""
    _: KW_ONLY
    reading: str = ""  # how to read a value, as in "0.5 is chance"
    chance: float | None = None  # an attacker's zero, which makes a change a difference and not a share
    usual_bound: float | None = None  # what most people would accept
    clear_leak: float | None = None  # from here on, a choice comes with a warning
    needs: str = ""  # what it takes to be measured, if a study may lack it
    on_test: bool = False
    instead: str = ""  # the metric to be best at, where neither end of this one is better

    @property
    def sign(self) -> int:
        """The factor that turns a value into a cost, of which less is better."""
        if self.direction is None:
            fix = f"Use {self.instead}, or bound" if self.instead else "Bound"
            raise InputError(f"There is no best {self.name} in this study. {fix} it with --constraint.")
        return 1 if self.direction == "minimize" else -1

    @property
    def axis_label(self) -> str:
        better = f"{'lower' if self.sign > 0 else 'higher'} is better"
        return f"{self.label} ({'; '.join(filter(None, [better, self.reading]))})"

    def change(self, before: float, after: float) -> str:
        """As in "-0.240" or "+0.75 %"."""
        if self.chance is not None or not before:
            return f"{after - before:+.3f}"
        percent = 100 * (after - before) / abs(before)
        return f"{percent:+.{2 if abs(percent) < 10 else 0}f} %"


@dataclass(frozen=True)
class Comparison:
    """One metric, for the unfair base and the chosen model."""

    spec: MetricSpec
    base: float | None
    chosen: float
    searched: float | None = None  # what the search saw, where `chosen` is the confirmed value
    margin: float | None = None  # the difference from the base that may be noise

    @property
    def better(self) -> bool | None:
        if self.base is None or self.base == self.chosen or self.spec.direction is None:
            return None
        return self.spec.sign * (self.chosen - self.base) < 0

    @property
    def within_noise(self) -> bool:
        if self.base is None or self.margin is None:
            return False
        return abs(self.chosen - self.base) <= self.margin

    @property
    def change(self) -> str:
        return "" if self.base is None else self.spec.change(self.base, self.chosen)

    @property
    def outcome(self) -> str:
        if self.within_noise:
            return "within noise"
        return {True: "gained", False: "given up", None: ""}[self.better]
