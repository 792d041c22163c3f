"""The attack surfaces: what an attacker might get hold of.

An entry of SURFACES is all that a new surface takes. It becomes a metric, is attacked wherever its needs are
met, and gets a verdict. Commands that only name metrics import this file, so it imports nothing heavy.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

from faircf.metrics.needs import Need

if TYPE_CHECKING:
    from faircf.metrics.outputs import AuditInputs

# Which attackers are trained, and on whom. `faircf.audit.leakage.protocols` runs them.
Protocol = Literal[
    "vectors", "light", "lists", "hidden_lists", "top_50", "histories", "with_histories", "hidden",
    "20pct_labels", "5pct_labels", "items", "paper",
]  # fmt: skip
SERVED_LENGTH = 100  # the longest list that is attacked


@dataclass(frozen=True, eq=False)
class Surface:
    name: str  # of the metric, which is the worst attacker's AUC
    _: KW_ONLY
    needs: set[Need]
    features: Callable[["AuditInputs"], Any]  # what the attacker sees: a dense or sparse row for each user
    protocol: Protocol
    label: str = ""  # for a table; a surface without one gets no verdict
    phrase: str = ""  # for the verdict's sentence
    audit: Literal["quick", "full", "extra"] = "full"  # the first that measures it
    of_model: bool = True  # False if it is a property of the data, which no model changes
    # For a surface that holds more than the model's output: the surface that it may not tell more than.
    ceiling: str = ""
    advice: str = ""  # the remedy for a leak, where neither a stronger method nor the re-ranker is one


_MORE_LABELS = "Get more labels: training protects labelled users best."
_NO_OWN_LABELS = "Keep the vectors private, or use a method that does not use each user's own label."
_SURFACES = (
    Surface(
        "auc",
        needs={Need.USER_VECTORS},
        features=lambda inputs: inputs.user_vectors,
        protocol="vectors",
        label="vector and bias",
        phrase="the user's vector and bias",
        audit="quick",
    ),
    Surface(
        "auc_lists",
        needs={Need.LISTS},
        features=lambda inputs: inputs.lists("served", SERVED_LENGTH),
        protocol="lists",
        label="served lists",
        phrase="the lists as they are served",
    ),
    Surface(
        "auc_top_50",
        needs={Need.LISTS},
        features=lambda inputs: inputs.lists(inputs.usual_view, 50),
        protocol="top_50",
        audit="extra",
    ),
    Surface(
        "auc_lists_hidden",
        needs={Need.LISTS, Need.HIDDEN_LABELS},
        features=lambda inputs: inputs.lists("served", SERVED_LENGTH),
        protocol="hidden_lists",
        label="hidden users' lists",
        phrase="the served lists of users whose label training never saw",
        advice=_MORE_LABELS,
    ),
    Surface(
        "auc_hidden",
        needs={Need.USER_VECTORS, Need.HIDDEN_LABELS},
        features=lambda inputs: inputs.user_vectors,
        protocol="hidden",
        label="hidden users' vectors",
        phrase="the vectors of users whose label training never saw",
        advice=_MORE_LABELS,
    ),
    Surface(
        "auc_20pct_labels",
        needs={Need.USER_VECTORS},
        features=lambda inputs: inputs.user_vectors,
        protocol="20pct_labels",
        label="vectors, 20 % labelled",
        phrase="the vectors, to an attacker with 20 % of the labels",
    ),
    Surface(
        "auc_5pct_labels",
        needs={Need.USER_VECTORS},
        features=lambda inputs: inputs.user_vectors,
        protocol="5pct_labels",
        label="vectors, 5 % labelled",
        phrase="the vectors, to an attacker with 5 % of the labels",
    ),
    # This one is the paper's argument for filtering the items too.
    Surface(
        "auc_rated_items",
        needs={Need.ITEM_VECTORS, Need.HISTORIES},
        features=lambda inputs: (
            inputs.histories @ inputs.outputs.item_vectors / inputs.history_lengths.clip(1)[:, None]
        ),
        protocol="light",
        label="mean of rated items",
        phrase="the mean vector of the items that the user rated",
        advice="No method hides these, so keep ratings private.",
    ),
    Surface(
        "auc_items",
        needs={Need.ITEM_VECTORS, Need.HISTORIES},
        features=lambda inputs: inputs.outputs.item_vectors,
        protocol="items",
        label="item vectors",
        phrase="the item vectors, against the group that favours each item",
        advice="Keep them private.",
    ),
    Surface(
        "auc_histories",
        needs={Need.HISTORIES},
        features=lambda inputs: inputs.unit_histories(),
        protocol="histories",
        label="raw history (no model)",
        phrase="the raw rating history, which no model changes",
        of_model=False,
    ),
    # All that a fair vector is made from, but for labels. One that tells more has had them written in.
    Surface(
        "auc_history_and_base",
        needs={Need.HISTORIES, Need.BASE_VECTORS},
        features=lambda inputs: inputs.outputs.base_vectors,
        protocol="with_histories",
        audit="extra",
        of_model=False,
    ),
    Surface(
        "auc_with_base",
        needs={Need.USER_VECTORS, Need.BASE_VECTORS, Need.HISTORIES},
        features=lambda inputs: inputs.beside_user_vectors(inputs.outputs.base_vectors),
        protocol="light",
        label="vector beside the base's",
        phrase="the user's vector beside their unfair one",
        advice=_NO_OWN_LABELS,
        ceiling="auc_history_and_base",
    ),
    Surface(
        "auc_with_history",
        needs={Need.USER_VECTORS, Need.BASE_VECTORS, Need.HISTORIES},
        features=lambda inputs: inputs.user_vectors,
        protocol="with_histories",
        label="vector beside the history",
        phrase="the user's vector beside their history",
        advice=_NO_OWN_LABELS,
        ceiling="auc_history_and_base",
    ),
    Surface(
        "auc_with_previous",
        needs={Need.USER_VECTORS, Need.PREVIOUS_VECTORS},
        features=lambda inputs: inputs.beside_user_vectors(inputs.outputs.previous_vectors),
        protocol="vectors",
        label="two releases' vectors",
        phrase="the user's vectors from this release and the last",
    ),
    Surface(
        "paper_auc",
        needs={Need.USER_VECTORS},
        features=lambda inputs: inputs.user_factors,
        protocol="paper",
        audit="extra",
    ),
)
SURFACES = {surface.name: surface for surface in _SURFACES}
