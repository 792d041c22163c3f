"""The FairCF paper's published values, which published.toml holds. None of them was measured here."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_STORED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CITATION, TABLES = _STORED["citation"], _STORED["tables"]
DATASET_NAMES, BASE_NAMES, METHOD_NAMES = _STORED["datasets"], _STORED["bases"], _STORED["methods"]
TABLE_NUMBERS = {TABLES[number]["dataset"]: number for number in ("3", "4", "5")}


class PublishedTable(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Mapping[str, Sequence[float]]  # by model
    remarks: str
    citation: str


def model_name(method: str, base: str) -> str:
    """What the paper's tables call this row."""
    return BASE_NAMES[base] if method == "none" else METHOD_NAMES[method]


def nearest_table(dataset: str, caveat: str, base: str | None) -> PublishedTable:
    """The table for this data set if the paper has one, and otherwise MovieLens-1M's."""
    same = dataset in DATASET_NAMES and not caveat
    dataset = dataset if same else "ml1m"
    base = base if base and base in BASE_NAMES else "lrgccf"
    number = TABLE_NUMBERS[dataset]
    rows = TABLES[number]["rows"][base]
    return PublishedTable(
        f"Table {number}: {DATASET_NAMES[dataset]}, on {BASE_NAMES[base]}",
        ["RMSE", "The paper's AUC", "The paper's Fairness@50", "Fairness@all"],
        {model_name(method, base): row for method, row in rows.items()},
        f"{'' if same else 'They are for other data. '}The paper's AUC is one attacker's on one split, where "
        "ours is the worst of several. Its Fairness@50 comes from another formula, and its RMSE from its own "
        "split.",
        CITATION,
    )
