"""The flags that say where a model's user vectors, or its item vectors, are to be found."""

from dataclasses import dataclass

from faircf.data import DataOptions, column_names
from faircf.errors import InputError
from faircf.model_io.vectors import Note


@dataclass(frozen=True)
class VectorFlags:
    """The values of --user-key, --user-bias and --user-ids, or of the same three for items."""

    kind: str  # "user" or "item"
    key: str | None
    bias: str | None
    ids: str | None
    first_id: int | None
    options: DataOptions
    note: Note

    def __post_init__(self) -> None:
        for flag, value in (("key", self.key), ("bias", self.bias), ("ids", self.ids)):
            if value is not None and not isinstance(value, str) and not hasattr(value, "__fspath__"):
                raise InputError(
                    f"{self.kind}_{flag} is a name or a path, not a {type(value).__name__}. "
                    "For arrays in memory, use Recommender.from_arrays."
                )

    @property
    def named(self) -> bool:
        """Whether any of the three flags was given."""
        return (self.key, self.bias, self.ids) != (None, None, None)

    @property
    def id_names(self) -> column_names.Names:
        """The names that a column of these ids may have."""
        usual = column_names.USER if self.kind == "user" else column_names.ITEM
        return [
            *column_names.given_names(getattr(self.options, f"{self.kind}_column"), usual),
            *column_names.ID,
        ]
