"""The fitted repair of vectors: a user's vector and history in, a fair vector out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from faircf._util.arrays import Floats, Ints, Texts
from faircf.errors import InputError
from faircf.repairs.eraser import Eraser
from faircf.repairs.fitted import FittedRepair

if TYPE_CHECKING:
    from faircf.repairs.torch_module import RepairModule

_PREFIX = "eraser_"
_SCALARS = ("has_bias", "reads_histories", "feedback", "mu")
_USERS_PER_BLOCK = 8192
_SAME_ITEMS = 0.02  # the relative change in the item vectors that rounding to half precision stays below


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class VectorRepair(FittedRepair):
    """Moves any user's vector, so that it does not show their group. It belongs to one trained model.

    Attributes:
        has_bias: Whether that model has user biases. Each vector then has its bias as a last column.
        reads_histories: Whether it was fitted with ratings, and so needs each user's history.
    """

    kind: ClassVar[str] = "vectors"
    eraser: Eraser
    has_bias: bool
    reads_histories: bool
    feedback: Literal["explicit", "implicit"]
    # Of the model, which its files may not hold.
    item_checksums: Floats  # (items,), which tell it from another model
    mu: float
    rating_range: tuple[float, float]

    @property
    def width(self) -> int:
        """The number of columns that it takes and returns."""
        return len(self.eraser.origin) - (not self.has_bias)

    def apply(
        self, users: Sequence[object], vectors: Any, histories: Sequence[Iterable[object]] | None = None
    ) -> Floats:
        """Repair the vectors of any users, known or new. It needs no label.

        Args:
            users: The users' ids. They ensure that a user's own label has no part in their vector.
            vectors: (users, `width`), as the model computes them. A row of zeros stays so.
            histories: For each user, the ids of the items that they have rated or clicked. Items that the
                fit never saw are passed over. Only a repair that was fitted without ratings needs none.

        Returns:
            (users, `width`) fair vectors, as float32.

        Raises:
            InputError: The shapes do not fit, a value is not finite, or the histories are missing.
        """
        vectors = np.asarray(vectors, np.float64)
        self.check_request(users, vectors.shape, None if histories is None else len(histories))
        if not np.isfinite(vectors).all():
            raise InputError("The vectors hold a value that is not finite.")
        if any(isinstance(items, str | bytes) for items in (histories if histories is not None else ())):
            raise InputError("Each user's history is a list of item ids, and not one id.")
        rows = [self._known_rows(items) for items in ([()] * len(users) if histories is None else histories)]
        ids, fair = [str(user) for user in users], np.zeros(vectors.shape, np.float32)
        profiles = vectors if self.has_bias else np.pad(vectors, [(0, 0), (0, 1)])
        for start in range(0, len(ids), _USERS_PER_BLOCK):
            block = slice(start, start + _USERS_PER_BLOCK)
            fair[block] = self.eraser.erase(ids[block], profiles[block], rows[block])[:, : self.width]
        fair[~vectors.any(axis=1)] = 0
        return fair

    def to_torch(self) -> "RepairModule":
        """The same function as a `torch.nn.Module`, to put after a user tower.

        Returns:
            A module that is called as `module(users, vectors, histories)`. `histories` is a tensor,
                (users, length), of positions in `item_ids`, which is padded with -1.
        """
        from faircf.repairs.torch_module import RepairModule

        return RepairModule(self)

    def check_request(self, users: Sequence[object], shape: Sequence[int], histories: int | None) -> None:
        """Refuse vectors of this shape, or this number of histories, unless there is one for each user."""
        if isinstance(users, str):
            raise InputError("`users` is a list of ids, even for one user.")
        if tuple(shape) != (len(users), self.width):
            bias = ", with the bias last" if self.has_bias else ""
            raise InputError(
                f"The repair takes {self.width} columns for each of the {len(users):,} user(s){bias}, but "
                f"the vectors have shape {tuple(shape)}."
            )
        if histories is None and self.reads_histories:
            raise InputError("This repair was fitted with users' histories, and needs them too.")
        if histories not in (None, len(users)):
            raise InputError(f"There are {len(users):,} users, but {histories:,} histories.")

    def check_items(self, ids: Texts, factors: Floats) -> None:
        """Refuse the items of another model. Further items are fine."""
        rows = self.rows_of_items(ids)
        ours, theirs = self.item_checksums[rows[rows >= 0]], checksums(factors[rows >= 0])
        if np.linalg.norm(ours - theirs) > _SAME_ITEMS * np.linalg.norm(ours):
            raise InputError(
                "These item vectors are not those that the repair was fitted with, so it would not protect "
                "these users. Fit a new repair whenever the model is trained again."
            )

    def _known_rows(self, items: Iterable[object]) -> Ints:
        rows = self.rows_of_items(items)
        return np.unique(rows[rows >= 0])

    def to_arrays(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in (*_SCALARS, "item_checksums", "rating_range")
        } | self.eraser.to_arrays(_PREFIX)

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Any], **common: Any) -> Self:
        return cls(
            eraser=Eraser.from_arrays(stored, _PREFIX),
            item_checksums=stored["item_checksums"],
            rating_range=tuple(stored["rating_range"].tolist()),
            **{name: stored[name].item() for name in _SCALARS},
            **common,
        )


def checksums(factors: Floats) -> Floats:
    """(rows,): each vector's product with one fixed direction."""
    return (factors @ np.cos(np.arange(factors.shape[1]))).astype(np.float32)
