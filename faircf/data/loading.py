"""From settings to a `Split`: they are checked, and handed to the reader that serves their source."""

from dataclasses import dataclass
from typing import Any, get_args

from faircf._util.checks import check_at_least, flag_of
from faircf.data.datasets.lastfm import read_lastfm
from faircf.data.datasets.movielens import read_ml1m, read_ml100k
from faircf.data.datasets.synthetic import demo
from faircf.data.id_matching import check_labels_fit_ratings
from faircf.data.make_split import make_split
from faircf.data.own_data.reader import read_own
from faircf.data.providers import check_share
from faircf.data.raw_dataset import RawDataset
from faircf.data.settings import DataSettings, SplitBy
from faircf.data.types import Feedback, Split
from faircf.errors import InputError

_PUBLIC = {"ml100k": read_ml100k, "ml1m": read_ml1m, "lastfm360k": read_lastfm}
DATASETS = ("demo", *_PUBLIC)

_OWN_DATA_ONLY = (
    "users", "items", "valid_ratings", "test_ratings", "user_column", "item_column", "rating_column",
    "time_column", "title_column", "users_header", "time_format", "decimal", "sheet", "ratings_format",
    "provider_column",
)  # fmt: skip


@dataclass(frozen=True)
class DataOptions(DataSettings):
    """Which data to read, which attributes to protect, and how to divide the ratings."""

    def load(self) -> Split:
        """Read, check and divide the data, as `load_data` does."""
        self._check()
        split = make_split(self._read(), self)
        if self.users is not None:
            check_labels_fit_ratings(split)
        return split

    def _read(self) -> RawDataset:
        if self.dataset is None:
            return read_own(self)
        return demo() if self.dataset == "demo" else _PUBLIC[self.dataset](self.data_dir)

    def _check(self) -> None:
        if (self.dataset is None) == (self.ratings is None):
            raise InputError(
                f"Pass either --dataset ({', '.join(DATASETS)}) or your own data as --ratings FILE"
                + ("." if self.dataset is None else ", not both.")
            )
        choices = {
            "dataset": DATASETS,
            "feedback": get_args(Feedback),
            "split_by": get_args(SplitBy),
            "decimal": (".", ","),
            "ratings_format": ("adjacency",),
        }
        for name, allowed in choices.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise InputError(
                    f"{flag_of(name)} is {value!r}; choose from {', '.join(map(repr, allowed))}."
                )
        for name in _OWN_DATA_ONLY:
            if self.dataset is not None and getattr(self, name) is not None:
                raise InputError(f"{flag_of(name)} goes with --ratings, not with --dataset.")
        if self.dataset is not None and self.split_by == "column":
            raise InputError("--split-by column goes with --ratings, not with --dataset.")
        if not self.attributes:
            raise InputError("--attribute is empty. Name the column to protect, such as gender.")
        if not 0 <= self.hide_labels < 1:
            raise InputError(
                f"--hide-labels is a share from 0 to below 1, such as 0.3, not {self.hide_labels}."
            )
        if self.pool_rare is not None and self.pool_rare < 2:
            raise InputError(f"--pool-rare is a number of users from 2 up, such as 30, not {self.pool_rare}.")
        check_at_least(self, k_core=1)
        check_share(self.protected_share)
        if self.provider_column and self.items is None:
            raise InputError("--provider-column names a column of --items. Pass that table too.")
        if "rating" in self.allowed_ranges and (self.dataset is not None or self.feedback == "implicit"):
            raise InputError("--allowed-range for the rating goes with your own explicit --ratings.")
        if self.valid_ratings is not None and self.test_ratings is None:
            raise InputError("--valid-ratings goes with --test-ratings. Pass a held-out file alone as that.")
        if self.test_ratings is not None and self.split_by != "random":
            raise InputError("--split-by cannot be used with your own --test-ratings.")


def load_data(dataset: str | None = None, **options: Any) -> Split:
    """Read, check and divide a built-in data set or your own ratings.

    Args:
        dataset: `demo` (synthetic), `ml100k`, `ml1m` or `lastfm360k`. Leave it out to read `ratings`.
        **options: The fields of `DataOptions`, named as the flags of `faircf data` are. The tables
            (`ratings`, `users`, `items`, `valid_ratings`, `test_ratings`) may be paths or DataFrames.

    Returns:
        The training, validation and test ratings, with the users' attributes. Its `record` says what
        was left out or merged.

    Raises:
        InputError: A file cannot be read or is ambiguous, the options contradict each other, the data is
            past a limit, or a protected attribute cannot be audited. The message names the cause.
        TypeError: An option is not a field of `DataOptions`.

    Example:
        ```python
        split = load_data(ratings="ratings.csv", users="users.csv", attribute="gender")
        ```
    """
    return DataOptions(dataset, **options).load()
