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
    "vectors", "light", "lists", "histories", "hidden", "20pct_labels", "5pct_labels", "items", "paper"
]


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
        features=lambda inputs: inputs.lists("validation", 50).matrix(inputs.split.n_items),
        protocol="lists",
        label="top-50 list",
        phrase="the top-50 list alone",
    ),
    Surface(
        "auc_hidden",
        needs={Need.USER_VECTORS, Need.HIDDEN_LABELS},
        features=lambda inputs: inputs.user_vectors,
        protocol="hidden",
        label="hidden users' vectors",
        phrase="the vectors of users whose label training never saw",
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
    ),
    Surface(
        "auc_items",
        needs={Need.ITEM_VECTORS, Need.HISTORIES},
        features=lambda inputs: inputs.outputs.item_vectors,
        protocol="items",
        label="item vectors",
        phrase="the item vectors, against the group that favours each item",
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
    Surface(
        "paper_auc",
        needs={Need.USER_VECTORS},
        features=lambda inputs: inputs.user_factors,
        protocol="paper",
        audit="extra",
    ),
)
SURFACES = {surface.name: surface for surface in _SURFACES}
