"""An attack's result in plain words."""

from typing import Any

from faircf.audit.gate import BLIND
from faircf.audit.recorder import Estimate, Recorder
from faircf.metrics.names import for_attribute

LEVEL = 0.01  # an audit tries several ways in, so each is held to a strict level
SLIGHT = 0.6
# Each way in, as a table's label and as words for a sentence.
WAYS = {
    "auc": ("vector and bias", "the user's vector and bias"),
    "auc_lists": ("top-50 list", "the top-50 list alone"),
    "auc_hidden": ("hidden users' vectors", "the vectors of users whose label training never saw"),
    "auc_20pct_labels": ("vectors, 20 % labelled", "the vectors, to an attacker with 20 % of the labels"),
    "auc_5pct_labels": ("vectors, 5 % labelled", "the vectors, to an attacker with 5 % of the labels"),
    "auc_rated_items": ("mean of rated items", "the mean vector of the items that the user rated"),
    "auc_items": ("item vectors", "the item vectors, against the group that favours each item"),
    "auc_histories": ("raw history (no model)", "the raw rating history, which no model changes"),
}


def verdict(
    way: str, attribute: str, figure: Estimate, raw_auc: float, protected: bool, recorder: Recorder
) -> dict[str, Any]:
    assert figure.p_value is not None
    assert figure.interval is not None
    label, source = WAYS[way]
    detectable = recorder.details["detectable"][for_attribute(way, attribute)]
    # Histories are the data's own, so no doubt about the model touches them.
    is_doubted = bool(recorder.details["doubts"]) and way != "auc_histories"
    if figure.p_value > LEVEL and (is_doubted or detectable > BLIND or figure.value >= SLIGHT):
        word = "cannot rule out a leak"
        whom = "items are rated often enough" if way == "auc_items" else "users have a label and a vector"
        why = f"too few {whom} to show a leak below {max(detectable, figure.value):.2f}"
        why = "the vectors may not be these users' own" if is_doubted else why
        reason = f"The best attacker's AUC of {figure.value:.3f} is within chance, but {why}."
    elif figure.p_value > LEVEL:
        word = "no leak found"
        reason = (
            f"The best attacker's AUC of {figure.value:.3f} is within chance ({figure.floor:.3f} with "
            f"shuffled labels). A leak of up to {figure.interval[1]:.3f} could have been missed."
        )
    else:
        word = "slight leak" if figure.value < SLIGHT else "leak"
        reason = (
            f"An attacker reaches AUC {figure.value:.3f}, against {figure.floor:.3f} with shuffled labels."
        )
        if raw_auc < 0.5:
            reason += (
                f" Its raw AUC is {raw_auc:.3f}: the attribute is over-corrected, and it flips its sign."
            )
    return {
        "way": way,
        "from": label,
        "attribute": attribute,
        "protected": protected,
        "verdict": word,
        "auc": figure.value,
        "interval": figure.interval,
        "floor": figure.floor,
        "p_value": figure.p_value,
        "text": f"{word.capitalize()} for {attribute} in {source}. {reason}",
    }
