"""For whom an audit's AUCs hold, and whether there are labels enough to hide an attribute."""

import math
from statistics import NormalDist

import numpy as np

from faircf.audit.leakage.folds import FOLDS
from faircf.audit.recorder import Recorder
from faircf.data.types import Attribute
from faircf.metrics.needs import Need
from faircf.metrics.outputs import AuditInputs

_TOO_HIGH, _AIM = 0.57, 0.55  # AUCs
_NORMAL = NormalDist()


def note_who_is_covered(inputs: AuditInputs, attribute: Attribute, recorder: Recorder) -> None:
    known, users = attribute.without(inputs.split.hidden), inputs.split.n_users
    labels = int(known.labelled.sum())
    about: dict[str, float] = {"users": users, "labelled": labels}
    recorder.details.setdefault("labels", {})[attribute.name] = about
    if silent := int((~attribute.labelled).sum()):
        recorder.note(
            f"The AUCs for {attribute.name} are measured on the {labels:,} users with a label. They hold "
            f"for the {silent:,} without one only as far as those resemble them, and only if no user's own "
            "label shaped their output."
        )
    sizes = np.bincount(known.codes[known.labelled])
    if Need.USER_VECTORS not in inputs.needs_met or (sizes >= FOLDS).sum() < 2:
        return
    columns = int(np.linalg.matrix_rank(np.atleast_2d(np.cov(inputs.user_vectors.T)), rtol=1e-6))
    share = sizes[sizes >= FOLDS].min() / labels
    about["unremovable_auc"] = remaining = unremovable_auc(columns, labels, share)
    if remaining > _TOO_HIGH:
        about["labels_needed"] = needed = labels_needed(columns, share, _AIM)
        recorder.note(
            f"{labels:,} labels are too few to hide {attribute.name} in {columns} directions. A leak of "
            f"up to AUC {remaining:.2f} cannot be told from noise, so an attacker with more labels may find "
            f"it. About {needed:,} labels would bring that down to {_AIM}."
        )


def unremovable_auc(columns: int, labels: int, share: float) -> float:
    """The leak that the labels cannot show, and so no method can remove, for a group with this share of them.

    By chance, the groups' means differ by √(columns / (labels · share · (1 − share))) standard deviations.
    """
    distance = math.sqrt(columns / (labels * share * (1 - share)))
    return _NORMAL.cdf(distance / math.sqrt(2))


def labels_needed(columns: int, share: float, auc: float) -> int:
    """The number of labels at which `unremovable_auc` is `auc`, rounded up to hundreds."""
    distance = _NORMAL.inv_cdf(auc) * math.sqrt(2)
    return 100 * math.ceil(columns / (distance**2 * share * (1 - share)) / 100)
