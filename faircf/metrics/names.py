"""Which metrics exist, which way is better, and when each is measured. It imports nothing heavy."""

import difflib
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from faircf.errors import InputError

if TYPE_CHECKING:
    from faircf.data.types import Attribute, Split

Direction = Literal["minimize", "maximize"]
USUAL_K = 10  # of nDCG and recall, whose entries below stand for every other K too
CUTOFFS = (10, 20, 30, 40, 50)
EXPOSURE_CUTOFFS = (10, 30, 50)
STATISTICS = ("se", "low", "high", "floor", "p_value")
_EXPOSURE = ("er", "er_distance", "rnd", "rnd_per_user")
_AT_ANY_K = re.compile(r"^((?:test_)?(?:ndcg|recall)_at_)([1-9][0-9]{0,8})(?=_|$)")


@dataclass(frozen=True)
class Metric:
    """`audit` is the first that measures it; "extra" is measured only when asked for by name."""

    audit: Literal["quick", "full", "extra"]
    direction: Direction | None = "minimize"
    held_out: bool = False  # on validation ratings, with a twin that starts with `test_`
    by_attribute: bool = True  # also as `<name>_<attribute>`
    overall: bool = True  # under its bare name, which for attributes is the worst protected one


METRICS: dict[str, Metric] = {
    "rmse": Metric("quick", held_out=True, by_attribute=False),
    "ndcg_at_10": Metric("quick", "maximize", held_out=True, by_attribute=False),
    "recall_at_10": Metric("quick", "maximize", held_out=True, by_attribute=False),
    "popular_ndcg_at_10": Metric("quick", None, held_out=True, by_attribute=False),
    "coverage_at_10": Metric("quick", "maximize", by_attribute=False),
    "fairness_at_50": Metric("quick"),
    "fairness_at_all": Metric("quick"),
    **{
        f"{kind}_at_{k}": Metric("quick", None if kind == "er" else "minimize", by_attribute=False)
        for kind in _EXPOSURE
        for k in EXPOSURE_CUTOFFS
    },
    "auc": Metric("quick"),
    **{
        f"raw_auc_{attacker}": Metric("quick", None, overall=False)
        for attacker in ("logistic", "mlp", "trees", "kernel")
    },
    "micro_f1": Metric("quick", overall=False),
    "majority_rate": Metric("quick", None, overall=False),
    "auc_lists": Metric("full"),
    "auc_hidden": Metric("full"),
    "auc_rated_items": Metric("full"),
    "auc_items": Metric("full"),
    "auc_5pct_labels": Metric("full"),
    "auc_20pct_labels": Metric("full"),
    "auc_histories": Metric("full", None),
    "rmse_gap": Metric("full", held_out=True),
    "ndcg_at_10_gap": Metric("full", held_out=True),
    **{
        f"{kind}_unfairness": Metric("full", held_out=True)
        for kind in ("value", "absolute", "underestimation", "overestimation")
    },
    **{f"fairness_at_{k}": Metric("extra") for k in CUTOFFS[:-1]},
    **{f"paper_fairness_at_{k}": Metric("extra") for k in CUTOFFS},
    "paper_auc": Metric("extra"),
    "paper_micro_f1": Metric("extra", overall=False),
    "sampled_fairness_at_50": Metric("extra"),
    "sampled_fairness_at_all": Metric("extra"),
    "sampled_paper_fairness_at_50": Metric("extra"),
    "sampled_users": Metric("quick", None, by_attribute=False),
    "sampled_kernel_users": Metric("quick", None, by_attribute=False),
}
_NEED_RATINGS = {"rmse", "rmse_gap", *(name for name in METRICS if name.endswith("_unfairness"))}
_NEED_PROVIDERS = {f"{kind}_at_{k}" for kind in _EXPOSURE for k in EXPOSURE_CUTOFFS}
_ALSO_UNPROTECTED = {"auc", "micro_f1", "majority_rate", "paper_auc", "paper_micro_f1"}


def cutoff(name: str) -> int | None:
    """The K of a name such as `test_ndcg_at_20_gap` or `recall_at_5`."""
    return int(found[2]) if (found := _AT_ANY_K.match(name)) else None


def _at(name: str, k: int | None) -> str:
    return _AT_ANY_K.sub(rf"\g<1>{k}", name)


@lru_cache(maxsize=4096)
def _entry(name: str) -> str | None:
    bare = _at(name, USUAL_K).removeprefix("test_")
    fitting = [known for known in METRICS if bare == known or bare.startswith(f"{known}_")]
    return max(fitting, key=len, default=None)


def is_known(name: str) -> bool:
    return _entry(name) is not None


def family(name: str) -> str:
    """The entry of METRICS that a logged name belongs to, at its own K: `rmse` for `test_rmse_gender_f`."""
    if (entry := _entry(name)) is None:
        raise _unknown(name, list(METRICS))
    return _at(entry, cutoff(name))


def definition(name: str) -> Metric:
    return METRICS[_at(family(name), USUAL_K)]


def without_statistic(name: str) -> str:
    return re.sub(f"_({'|'.join(STATISTICS)})$", "", name)


def searched_as(name: str) -> str:
    """The objective that stands for a metric. ER is best at 1, so a search lowers its distance from 1."""
    return (
        name.replace("er_", "er_distance_") if name in _NEED_PROVIDERS and name.startswith("er_at") else name
    )


def direction(name: str) -> Direction:
    """Say which way a metric is better.

    Args:
        name: The metric, as it is logged.

    Returns:
        "minimize" or "maximize", as Optuna takes them.

    Raises:
        InputError: The name is unknown, or neither way is better.
    """
    return better(name, definition(name))


def better(name: str, metric: Metric) -> Direction:
    if metric.direction is None or without_statistic(name) != name:
        raise InputError(f"{name} is there for reference: neither direction of it is better.")
    return metric.direction


def for_attribute(name: str, attribute: str) -> str:
    """`auc_gender`. An attribute called `lists` gets `auc_of_lists_`, as `auc_lists` is taken."""
    joined = f"{name}_{attribute}"
    taken = family(joined) != family(name) or joined.endswith(tuple(f"_{word}" for word in STATISTICS))
    return f"{name}_of_{attribute}_" if taken else joined


def for_groups(name: str, attribute: "Attribute") -> list[str]:
    """`rmse_gender_f` and so on. Groups whose names differ only in signs are told apart by position."""
    words = [re.sub(r"\W+", "_", group.casefold()).strip("_") for group in attribute.groups]
    if len({*words, "", *STATISTICS}) < len(words) + 1 + len(STATISTICS):
        words = [f"{word}_{position}".lstrip("_") for position, word in enumerate(words)]
    return [f"{for_attribute(name, attribute.name)}_{word}" for word in words]


def available_metrics(split: "Split") -> list[str]:
    """List the metrics that this data supports.

    Args:
        split: The data.

    Returns:
        Every name that `evaluate` takes in `extra` and can measure on it. Those of nDCG and recall are
            listed at 10, and take any other K too.
    """
    names = []
    for name, metric in METRICS.items():
        if _why_not(name, split):
            continue
        attributes = split.protected + (split.unprotected if name in _ALSO_UNPROTECTED else ())
        forms = [name] if metric.overall else []
        forms += [for_attribute(name, attribute.name) for attribute in attributes if metric.by_attribute]
        if f"{name}_gap" in METRICS:
            forms += [form for attribute in attributes for form in for_groups(name, attribute)]
        prefixes = [prefix for prefix, part in (("", split.valid), ("test_", split.test)) if len(part)]
        names += [prefix + form for prefix in (prefixes if metric.held_out else [""]) for form in forms]
    return names


def check_metric(name: str, split: "Split") -> None:
    """Refuse a metric that a trial could not log.

    Args:
        name: The metric.
        split: The trial's data.

    Raises:
        InputError: The name is unknown, or the data cannot support it.
    """
    if reason := _why_not(_at(family(name), USUAL_K), split):
        raise InputError(f"{name} cannot be measured: {reason}.")
    if _at(name, USUAL_K) not in (available := available_metrics(split)):
        raise _unknown(name, available)


def _why_not(name: str, split: "Split") -> str | None:
    if name in _NEED_RATINGS and split.feedback == "implicit":
        return "clicks have no ratings to predict; use ndcg_at_10"
    if name == "popular_ndcg_at_10" and split.feedback == "explicit":
        return "it is the reference for implicit feedback"
    if name in ("sampled_users", "sampled_kernel_users"):
        return "it is logged only where the attackers sample users"
    if name in _NEED_PROVIDERS and split.protected_items is None:
        return "the items have no providers; pass --items with a column of them (--provider-column)"
    if name == "auc_hidden" and not split.hidden.any():
        return "no labels are hidden; pass --hide-labels 0.3"
    if METRICS[name].held_out and not len(split.valid) + len(split.test):
        return "no ratings are held out"
    return None


def _unknown(name: str, known: list[str]) -> InputError:
    if ":" in name:
        return InputError(f"Load {name} with --metric, and call it by the name in its `spec`.")
    typed = name.casefold().replace("@", "_at_")
    close = [_at(each, cutoff(typed) or USUAL_K) for each in difflib.get_close_matches(typed, known)]
    hint = f"Did you mean {' or '.join(close)}?" if close else f"Choose from {', '.join(known)}."
    return InputError(f"There is no metric {name!r}. {hint}")
