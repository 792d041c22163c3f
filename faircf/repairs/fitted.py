"""What every fitted repair has, and its file: an .npz of plain arrays, without pickle."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, Any, ClassVar, Self

import numpy as np

from faircf._util.arrays import Ints, Texts
from faircf._util.outputs import Output

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FittedRepair(ABC):
    """A repair that was fitted once, and applies to any user, with no label.

    It holds a classifier of the attributes, so keep it as private as the ratings.

    Attributes:
        kind: What it repairs: "lists" or "vectors".
        item_ids: The items that it knows.
        metrics: What was measured on users whom the fit never saw, with the unrepaired values under `before`.
    """

    kind: ClassVar[str]
    item_ids: Texts
    metrics: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.item_ids):,} items)"

    @abstractmethod
    def to_arrays(self) -> dict[str, Any]:
        """The arrays that this kind adds to the file."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, stored: Mapping[str, Any], **common: Any) -> Self:
        """The reverse of `to_arrays`. `common` has the fields of `FittedRepair`."""

    def rows_of_items(self, items: Iterable[object]) -> Ints:
        """Each id's row in `item_ids`, or -1 for an item that the fit never saw."""
        return np.array([self._row_of_item.get(str(item), -1) for item in items], np.intp)

    @cached_property
    def _row_of_item(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.item_ids.tolist())}

    def save(self, file: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the repair, for `faircf.load_repair`.

        Args:
            file: The path, which by custom ends in .npz.
            overwrite: Also replace a file that faircf did not write, or that has changed since.
        """
        self.write(Output(Path(file).expanduser(), overwrite))

    def write(self, output: Output) -> None:
        with output.file() as draft, draft.open("wb") as file:
            self.dump(file)

    def dump(self, file: IO[bytes]) -> None:
        common: dict[str, Any] = {
            "repair_format_version": FORMAT_VERSION,
            "kind": self.kind,
            "item_ids": self.item_ids,
        }
        metrics = json.dumps(self.metrics, default=float)
        np.savez_compressed(file, metrics=metrics, **common, **self.to_arrays())
