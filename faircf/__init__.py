"""Fair collaborative filtering: load data, train or repair a model, audit it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from faircf.api import train
from faircf.caches import ensure_writable_caches
from faircf.errors import DivergedError, InputError
from faircf.recommender import Recommender

if TYPE_CHECKING:
    from faircf.audit import audit_embeddings, evaluate
    from faircf.data import load_data
    from faircf.repairing import repair

__all__ = [
    "DivergedError",
    "InputError",
    "Recommender",
    "audit_embeddings",
    "evaluate",
    "load_data",
    "repair",
    "train",
]

# These take seconds to import, which `faircf --help` and a served model should not pay.
_HOMES = {
    "audit_embeddings": "faircf.audit",
    "evaluate": "faircf.audit",
    "load_data": "faircf.data",
    "repair": "faircf.repairing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'faircf' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


ensure_writable_caches()
