"""The audit. It gets a recommender and a split, and nothing else from training."""

from typing import TYPE_CHECKING

from faircf.audit.gate import check_bounds
from faircf.audit.names import METRICS, available_metrics, check_metric, direction
from faircf.audit.result import Audit, paired_error
from faircf.startup import lazy_names

if TYPE_CHECKING:
    from faircf.audit.attack import attack_auc, attack_aucs
    from faircf.audit.evaluation import evaluate
    from faircf.audit.foreign import audit_embeddings
    from faircf.audit.ranking import top_k

# These load numba, which the commands that only name metrics should not wait for.
_LAZY = {
    "attack_auc": "attack",
    "attack_aucs": "attack",
    "audit_embeddings": "foreign",
    "evaluate": "evaluation",
    "top_k": "ranking",
}

__all__ = [
    "METRICS",
    "Audit",
    "attack_auc",
    "attack_aucs",
    "audit_embeddings",
    "available_metrics",
    "check_bounds",
    "check_metric",
    "direction",
    "evaluate",
    "paired_error",
    "top_k",
]

__getattr__ = lazy_names(__name__, _LAZY)
