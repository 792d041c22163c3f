"""The FairCF paper's published figures, which published.toml holds. None of them was measured here."""

import tomllib
from importlib.resources import files

_STORED = tomllib.loads((files(__package__) / "published.toml").read_text(encoding="utf-8"))
CITATION, TABLES = _STORED["citation"], _STORED["tables"]
DATASET_NAMES, BASE_NAMES, METHOD_NAMES = _STORED["datasets"], _STORED["bases"], _STORED["methods"]
TABLE_NUMBERS = {TABLES[number]["dataset"]: number for number in ("3", "4", "5")}


def model_name(method: str, base: str) -> str:
    """What the paper's tables call this row."""
    return BASE_NAMES[base] if method == "none" else METHOD_NAMES[method]
