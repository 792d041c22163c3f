"""The fitted repair of lists: a user's candidates and history in, a fair list out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from faircf.repairs.fitted import FittedRepair
from faircf.reranker import Reranker

_PREFIX = "reranker_"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ListRepair(FittedRepair):
    """Re-ranks any user's candidates, so that their list does not show their group."""

    kind: ClassVar[str] = "lists"
    reranker: Reranker

    def to_arrays(self) -> dict[str, Any]:
        return self.reranker.to_arrays(_PREFIX)

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Any], **common: Any) -> Self:
        return cls(reranker=Reranker.from_arrays(stored, _PREFIX), **common)
