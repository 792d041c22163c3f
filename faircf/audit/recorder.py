"""An audit in progress: what it is to measure, and the figures so far."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from faircf._util.arrays import Floats
from faircf.audit.additions import Additions
from faircf.audit.result import FORMAT_VERSION, Audit
from faircf.data.types import Split
from faircf.errors import InputError
from faircf.metrics.names import METRICS, USUAL_K, cutoff, family, for_attribute
from faircf.metrics.resampling import interval


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    resamples: Floats | None = None  # the figure with the users resampled
    floor: float | None = None  # its mean with the labels shuffled
    p_value: float | None = None
    bounds: tuple[float, float] = (0.0, math.inf)

    @property
    def error(self) -> float | None:
        return None if self.resamples is None else float(np.std(self.resamples, ddof=1))

    @property
    def interval(self) -> list[float] | None:
        return None if self.error is None else interval(self.value, self.error, *self.bounds)


class Recorder:
    def __init__(
        self,
        *,
        seed: int,
        full: bool,
        extra: Iterable[str] = (),
        skip: Iterable[str] = (),
        additions: Additions | None = None,
    ) -> None:
        if seed < 0:
            raise InputError(f"The seed must be 0 or more, not {seed}.")
        self.seed, self.full = seed, full
        self.additions = additions or Additions()
        self.extra = _names(extra)
        built_in = {name for name in self.extra if not self.additions.own(name)}
        self.cutoffs = sorted({USUAL_K, *self.additions.cutoffs, *filter(None, map(cutoff, built_in))})
        skipped = _names(skip)
        self.with_unprotected = full and "unprotected" not in skipped
        tiers = ("quick", "full") if full else ("quick",)
        self._wanted = {name for name, metric in METRICS.items() if metric.audit in tiers}
        self._wanted -= {family(name) for name in skipped - {"unprotected"}}
        self._wanted |= {family(name) for name in built_in}
        self._also_audited: list[str] = []
        self.metrics: dict[str, float] = {}
        self.details: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "full": full,
            "attacks": {},
            "verdicts": [],
            "groups": {},
            "intervals": {},
            "floors": {},
            "resamples": {},
            "notes": [],
            "doubts": [],
            "detectable": {},
        }

    def wants(self, *names: str) -> bool:
        return any(family(name) in self._wanted for name in names)

    def describe(self, split: Split | None) -> None:
        self.details |= {"dataset": split.name if split else "", "caveat": split.caveat if split else ""}
        self.also_audit(split.also_audited if split else ())

    def also_audit(self, attributes: Iterable[str]) -> None:
        """Attack these unprotected attributes, however quick the audit is."""
        self._also_audited = list(attributes)
        self.extra.update(for_attribute("auc", name) for name in self._also_audited)

    def note(self, sentence: str) -> None:
        if sentence not in self.details["notes"]:
            self.details["notes"].append(sentence)

    def doubt(self, *sentences: str) -> None:
        """Note a reason why nothing can be cleared. It must come before the attacks."""
        for sentence in sentences:
            self.note(sentence)
            if sentence not in self.details["doubts"]:
                self.details["doubts"].append(sentence)

    def limit(self, way: str, attribute: str, detectable: float, protected: bool = True) -> None:
        """Keep the least AUC that an attack could show. The bare name has the worst protected attribute's."""
        limits = self.details["detectable"]
        for name in (for_attribute(way, attribute), *[way] * protected):
            limits[name] = max(limits.get(name, 0.5), detectable)

    def record(self, name: str, figure: Estimate) -> None:
        """Log the figure, unless it is undefined. Most by attribute or group get no `_se` and so on."""
        if not math.isfinite(figure.value):
            return
        self.metrics[name] = float(figure.value)
        statistics = {"se": figure.error, "floor": figure.floor, "p_value": figure.p_value}
        if self.full and figure.interval is not None:
            statistics["low"], statistics["high"] = self.details["intervals"][name] = figure.interval
        if figure.floor is not None:
            self.details["floors"][name] = figure.floor
        bare = name.removeprefix("test_")
        is_watched = name in (for_attribute("auc", attribute) for attribute in self._also_audited)
        if is_watched or self.additions.own(bare) or bare == family(bare):
            self.metrics |= {f"{name}_{key}": value for key, value in statistics.items() if value is not None}
            if figure.resamples is not None and not name.startswith("test_"):
                self.details["resamples"][name] = figure.resamples.astype(np.float64).round(7).tolist()

    def record_worst(self, name: str, figures: dict[str, Estimate]) -> None:
        """Log each protected attribute's figure, and the largest under the bare name."""
        for attribute, figure in figures.items():
            self.record(for_attribute(name, attribute), figure)
        if defined := [figure for figure in figures.values() if math.isfinite(figure.value)]:
            worst = max(defined, key=lambda figure: figure.value)
            # Each attribute is one more chance of a false alarm (Bonferroni).
            p_values = [figure.p_value * len(defined) for figure in defined if figure.p_value is not None]
            p_value = min(1.0, *p_values) if p_values else None
            self.record(name, Estimate(worst.value, worst.resamples, worst.floor, p_value, worst.bounds))

    def close(self) -> Audit:
        for name in sorted(self.extra - self.metrics.keys()):
            if not any(name in note for note in self.details["notes"]):
                self.note(f"{name} was asked for, but cannot be measured on this data.")
        added = replace(self.additions, cutoffs=tuple(k for k in self.cutoffs if k != USUAL_K))
        if further := [asdict(spec) for spec in added.specs_with(self._also_audited)]:
            self.details["further_metrics"] = further
        return Audit(self.metrics, self.details)


def _names(names: Iterable[str]) -> set[str]:
    return {name.strip() for name in (names.split(",") if isinstance(names, str) else names)} - {""}
