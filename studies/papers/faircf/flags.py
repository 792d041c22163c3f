"""What `faircf reproduce` measures, and how. The fields are the flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from faircf._util.checks import check_at_least
from faircf.data import DataOptions
from faircf.errors import InputError
from studies.core.published import BASE_NAMES, DATASET_NAMES, METHOD_NAMES, TABLES
from studies.papers.faircf.plan import PAPER, Row
from studies.papers.paper import chosen


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a row is measured."""

    recipe: str = "tuned"
    """tuned searches each row's setting. paper runs Algorithm 1 at Table 2's, and is far slower."""
    trials: int = 8
    """The settings that the tuned recipe tries for each row."""
    seeds: int = 3
    """The seeds that each row's values are the mean of."""
    rounds: int | None = None
    """Rounds of training, or epochs, instead of each method's own number. For trying the command out."""
    seed: int = 0
    """The seed of the search. The reported seeds follow it."""
    split_seed: int = 0
    """The seed of the random split."""
    data_dir: Path | None = None
    """The folder above the data sets' folders. Default: FAIRCF_DATA, then a download."""
    device: str = "cpu"
    """cpu or cuda, for training and top-K lists."""

    def __post_init__(self) -> None:
        check_at_least(self, trials=1, seeds=1, rounds=1, seed=0, split_seed=0)
        if self.recipe not in ("tuned", "paper"):
            raise InputError(f"Unknown recipe {self.recipe!r}. Use tuned or paper.")

    def data(self, dataset: str, attributes: Sequence[str]) -> DataOptions:
        return DataOptions(
            dataset, data_dir=self.data_dir, attribute=",".join(attributes), split_seed=self.split_seed
        )

    @property
    def default_name(self) -> str:
        """Runs that cannot share trials get different names."""
        unusual = {"rounds": self.rounds, "seed": self.seed, "split": self.split_seed}
        parts = ["reproduce", *(["paper"] if self.recipe == "paper" else [])]
        return "-".join([*parts, *(f"{name}{value}" for name, value in unusual.items() if value)])


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """Which tables and figures, and which of their rows."""

    table: tuple[str, ...] = ()
    """1, 3, 4, 5 or 6, or several as 3,4. With neither this nor --figure, every table and figure."""
    figure: tuple[str, ...] = ()
    """2, 3 or 4, or several."""
    dataset: tuple[str, ...] = ()
    """Only the rows on these of ml100k, ml1m and lastfm360k."""
    base: tuple[str, ...] = ()
    """Only the rows on pmf, or on lrgccf."""
    method: tuple[str, ...] = ()
    """Only the rows of these of none, biases, nips-non, nips-pop, icml2019, faircf-nic and faircf."""

    def __post_init__(self) -> None:
        known = {"table": TABLES, "figure": PAPER["figures"], "dataset": DATASET_NAMES, "base": BASE_NAMES}
        for flag, allowed in (known | {"method": ["none", "biases", *METHOD_NAMES]}).items():
            object.__setattr__(self, flag, chosen(flag, getattr(self, flag), allowed))

    def has(self, row: Row) -> bool:
        pairs = (self.dataset, row.group.dataset), (self.base, row.group.base), (self.method, row.method)
        return all(value in given for given, value in pairs if given)
