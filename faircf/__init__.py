"""Fair collaborative filtering: load data, train or repair a model, audit it."""

from typing import TYPE_CHECKING

from faircf.api import train
from faircf.caches import ensure_writable_caches
from faircf.errors import DivergedError, InputError
from faircf.startup import lazy_names, use_huge_pages

if TYPE_CHECKING:
    from faircf.audit import audit_embeddings, evaluate
    from faircf.data import load_data
    from faircf.recommender import Recommender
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

# These are slow to import, which `faircf --help` and a served model should not pay.
_HOMES = {
    "Recommender": "recommender",
    "audit_embeddings": "audit",
    "evaluate": "audit",
    "load_data": "data",
    "repair": "repairing",
}
__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__


ensure_writable_caches()
use_huge_pages()
