"""What someone asks of an operating point: bounds on metrics, and what to be best at within them."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from faircf.audit.names import direction
from faircf.errors import InputError
from studies.core.front import Constraint
from studies.core.leaders import NDCG_KEPT
from studies.core.study import Study

KNEE = "knee"
NDCG = "ndcg_at_10"
_LARGEST_BARE_LOSS = 0.2  # whoever types 0.5 is likelier to mean 0.5 % than 50 %


@dataclass(frozen=True)
class Bound:
    """A limit on a metric. A relative one is a percentage of the unfair base's figure."""

    metric: str
    at_most: bool
    value: float
    relative: bool = False

    @classmethod
    def parse(cls, text: str) -> "Bound":
        bare = text.strip().removesuffix("%")
        found = Constraint.parse(bare)
        return cls(found.metric, found.at_most, found.bound, bare != text.strip())

    def __str__(self) -> str:
        return f"{self.metric}{'<=' if self.at_most else '>='}{self.value:.10g}{'%' * self.relative}"

    def against(self, base: Mapping[str, float]) -> Constraint:
        limit = base[self.metric] * self.value / 100 if self.relative else self.value
        return Constraint(self.metric, self.at_most, limit)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The fields are the flags of `faircf choose`, and the arguments of `Study.choose`."""

    max_rmse_loss: str | None = None
    """How much worse than the unfair base's the RMSE may be, as in 1% (or 0.01)."""
    max_auc: float | None = None
    """The most that the worst attacker's AUC may be. 0.5 is chance."""
    max_fairness: str | None = None
    """The most that Fairness@50 may be: a figure such as 0.02, or a share of the unfair base's, as in 50%."""
    min_ndcg: str | None = None
    """The least nDCG@10: a figure such as 0.12, or a share of the unfair base's. Default: 90%."""
    constraint: tuple[str, ...] = ()
    """A bound on any logged metric, as in 'auc_lists<=0.6' or 'recall_at_10>=95%'. Repeat it for more."""
    best: str | None = None
    """The metric to be best at within the bounds, or knee. By default the bounds decide."""
    unconfirmed: bool = False
    """Let trials that were not confirmed compete with those that were."""
    trial: int | None = None
    """Take this trial."""

    def bounds(self) -> list[Bound]:
        """Those that were asked for."""
        bounds = []
        if self.max_rmse_loss is not None:
            loss, percent = _number(self.max_rmse_loss, "--max-rmse-loss")
            if not percent and loss > _LARGEST_BARE_LOSS:
                raise InputError(f"--max-rmse-loss {loss:g} is ambiguous. For a percentage write {loss:g}%.")
            bounds.append(Bound("rmse", True, 100 + (loss if percent else 100 * loss), True))
        if self.max_auc is not None:
            auc, percent = _number(self.max_auc, "--max-auc")
            if percent or not 0 <= auc <= 1:
                raise InputError(f"--max-auc is from 0.5 (chance) to 1, such as 0.55, not {self.max_auc}.")
            bounds.append(Bound("auc", True, auc))
        if self.max_fairness is not None:
            bounds.append(Bound("fairness_at_50", True, *_number(self.max_fairness, "--max-fairness")))
        if self.min_ndcg is not None:
            ndcg, percent = _number(self.min_ndcg, "--min-ndcg")
            if not percent and ndcg > 1:
                raise InputError(f"nDCG is at most 1. For a share of the base's, write --min-ndcg {ndcg:g}%.")
            bounds.append(Bound(NDCG, False, ndcg, percent))
        texts = [self.constraint] if isinstance(self.constraint, str) else self.constraint
        return bounds + [Bound.parse(text) for given in texts for text in given.split(",")]


@dataclass(frozen=True)
class Rule:
    """A request as it applies to one study."""

    goal: str  # a metric, or KNEE
    bounds: tuple[Bound, ...]
    unconfirmed: bool = False

    @classmethod
    def of(cls, request: Request, study: Study) -> "Rule":
        asked, logged = request.bounds(), logged_metrics(study)
        for metric in [bound.metric for bound in asked] + [request.best or KNEE]:
            if metric != KNEE:
                _check(metric, logged, study)
        base = base_figures(study, confirmed=True)
        if absent := [bound.metric for bound in asked if bound.relative and bound.metric not in base]:
            raise InputError(f"The unfair base has no {absent[0]} to take a share of. Give a figure instead.")
        bounded = {bound.metric for bound in asked}
        bounds = [*asked, *standing_bounds(study, ndcg=NDCG not in bounded)]
        rule = cls(KNEE, tuple(dict.fromkeys(bounds)), request.unconfirmed)
        accuracy, leak = accuracy_and_leak(study)
        if request.best:
            return replace(rule, goal=request.best)
        if not asked:
            return rule
        # A budget on accuracy is there to be spent on fairness, unless fairness is bounded too.
        return replace(rule, goal=leak if accuracy in bounded and leak not in bounded else accuracy)


def standing_bounds(study: Study, *, ndcg: bool) -> list[Bound]:
    """Those that hold without being asked for: the search's own, and perhaps the floor on the lists."""
    floor = [Bound(NDCG, False, 100 * NDCG_KEPT, True)] if ndcg and NDCG in base_figures(study) else []
    return [*map(Bound.parse, study.manifest.constraints), *floor]


def accuracy_and_leak(study: Study) -> tuple[str, str]:
    """The two metrics that a choice trades. A study with no `auc` trades its first two objectives."""
    accuracy, *others = study.manifest.objectives
    leaks = [name for name in others if name == "auc"] or others or [accuracy]
    return accuracy, leaks[0]


def is_news(study: Study) -> bool:
    """A news study trades clicks against providers' exposure, and has metrics of its own."""
    return study.manifest.kind == "news" or "backbone" in study.manifest.labels


def is_minimised(metric: str, study: Study) -> bool:
    if way := study.manifest.objectives.get(metric):
        return way == "minimize"
    try:
        if is_news(study):
            from faircf.news.audit import names

            return names.direction(metric) == "minimize"
        return direction(metric) == "minimize"
    except InputError:
        raise InputError(f"There is no best {metric} in this study. Bound it with --constraint.") from None


def confirmed_figures(study: Study, trial: int) -> dict[str, float]:
    """The means over the trial's new seeds, under the metrics' own names. Empty if it has none."""
    found = {name.removeprefix("confirmed_"): value for name, value in study.confirmed.get(trial, {}).items()}
    return found if found.get("seeds") else {}


def base_figures(study: Study, *, confirmed: bool = False) -> dict[str, float]:
    """The unfair base's metrics, with the confirmed ones in their place if wanted."""
    for record in study.references:
        if record.method == study.manifest.references[0]:
            return record.metrics | (confirmed_figures(study, record.trial) if confirmed else {})
    return {}


def logged_metrics(study: Study) -> list[str]:
    return list(dict.fromkeys(name for r in (*study.records, *study.confirmations) for name in r.metrics))


def _check(metric: str, logged: list[str], study: Study) -> None:
    if metric.startswith("test_"):
        raise InputError(f"A choice may not rest on test ratings. Use {metric.removeprefix('test_')}.")
    if metric in logged:
        return
    accuracy, leak = accuracy_and_leak(study)
    close = difflib.get_close_matches(metric.lower().replace("@", "_at_"), logged, 1)
    if metric == "rmse":
        hint = f"Its accuracy is {accuracy}, so give a budget as --constraint '{accuracy}>=99%'."
    elif is_news(study) and metric in ("auc", "fairness_at_50"):
        hint = f"Bound its exposure instead, as in --constraint '{leak}<=50%'."
    elif metric == "auc_hidden":
        hint = "It is measured in a study with --hide-labels."
    elif metric == "auc_lists":
        hint = "It is measured when a study confirms its leading points."
    else:
        hint = f"Did you mean {close[0]}?" if close else "The metrics are the columns of trials.csv."
    raise InputError(f"The study {study.name} did not log {metric}. {hint}")


def _number(given: object, flag: str) -> tuple[float, bool]:
    """The number, and whether it was a percentage."""
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{flag} takes a number with a decimal point, or a percentage, not {text!r}.")
    return value, text.endswith("%")
