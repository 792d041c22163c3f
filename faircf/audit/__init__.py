"""The audit. It gets a model's outputs and a split, and nothing else from training."""

from typing import TYPE_CHECKING

from faircf._util.startup import lazy_names
from faircf.audit.gate import check_bounds
from faircf.audit.result import Audit, paired_error
from faircf.metrics.names import METRICS, available_metrics, check_metric, direction

if TYPE_CHECKING:
    from faircf.audit.evaluation import evaluate
    from faircf.audit.given_lists import audit_lists
    from faircf.audit.given_model import audit_embeddings
    from faircf.audit.leakage.attack import attack_auc, attack_aucs
    from faircf.metrics.outputs import Outputs
    from faircf.ranking.top_k import top_k

# These load numba, which the commands that only name metrics should not wait for.
_HOMES = {
    "Outputs": "faircf.metrics.outputs",
    "attack_auc": "faircf.audit.leakage.attack",
    "attack_aucs": "faircf.audit.leakage.attack",
    "audit_embeddings": "faircf.audit.given_model",
    "audit_lists": "faircf.audit.given_lists",
    "evaluate": "faircf.audit.evaluation",
    "top_k": "faircf.ranking.top_k",
}
__all__ = [
    "METRICS",
    "Audit",
    "Outputs",
    "attack_auc",
    "attack_aucs",
    "audit_embeddings",
    "audit_lists",
    "available_metrics",
    "check_bounds",
    "check_metric",
    "direction",
    "evaluate",
    "paired_error",
    "top_k",
]

__getattr__ = lazy_names(__name__, _HOMES)
