"""What a metric can need, from a model's outputs and from the data. It imports nothing heavy."""

from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from faircf.data.types import Split


class Need(Enum):
    """Something that a metric cannot be measured without. Its value names it in a sentence."""

    USER_VECTORS = "user vectors"
    ITEM_VECTORS = "item vectors"
    BASE_VECTORS = "the unfair base's user vectors"
    PREVIOUS_VECTORS = "the last release's user vectors"
    LISTS = "ranked lists"
    LIST_SCORES = "a score for each listed item"
    PAIR_SCORES = "a score for every pair of a user and an item"

    HISTORIES = "the users' training ratings"
    EXPLICIT = "explicit ratings"
    IMPLICIT = "implicit feedback"
    PROVIDERS = "the items' providers"
    HIDDEN_LABELS = "labels that were hidden from training"
    HELD_OUT = "held-out ratings"


# Why a study's data may not meet a need, and what to do about it.
DATA_ADVICE = {
    Need.EXPLICIT: "clicks have no ratings to predict; use ndcg_at_10",
    Need.IMPLICIT: "it is the reference for implicit feedback",
    Need.PROVIDERS: "the items have no providers; pass --items with a column of them (--provider-column)",
    Need.HIDDEN_LABELS: "no labels are hidden; pass --hide-labels 0.3",
    Need.BASE_VECTORS: "only the full audit of a trial attacks beside the unfair base",
    Need.PREVIOUS_VECTORS: "only `faircf update` has an earlier release to attack beside",
    Need.HELD_OUT: "no ratings are held out",
}


def met_by(split: "Split") -> set[Need]:
    """The needs that this data meets."""
    is_met = {
        Need.HISTORIES: len(split.train) > 0,
        Need.EXPLICIT: split.feedback == "explicit",
        Need.IMPLICIT: split.feedback == "implicit",
        Need.PROVIDERS: split.protected_items is not None,
        Need.HIDDEN_LABELS: bool(split.hidden.any()),
        Need.HELD_OUT: len(split.valid) + len(split.test) > 0,
    }
    return {need for need, met in is_met.items() if met}
