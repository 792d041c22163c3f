"""Whether a model gives away more than the base that it was made from."""

import math
from collections.abc import Mapping

_ATTACKS = ("auc", "auc_lists", "auc_hidden")
# A rise is clear if it is above both. The two audits' errors are taken as independent, which overstates them.
_MARGIN, _STANDARD_ERRORS = 0.03, 2.0


def leaks_more(metrics: Mapping[str, float], base: Mapping[str, float]) -> list[str]:
    """The attacks that do clearly better on a model than on its base, and than on shuffled labels."""
    return [name for name in _ATTACKS if name in metrics and name in base and _rose(name, metrics, base)]


def _rose(name: str, metrics: Mapping[str, float], base: Mapping[str, float]) -> bool:
    before = max(base[name], metrics.get(f"{name}_floor", 0.5))
    error = math.hypot(metrics.get(f"{name}_se", 0.0), base.get(f"{name}_se", 0.0))
    return metrics[name] - before > max(_MARGIN, _STANDARD_ERRORS * error)
