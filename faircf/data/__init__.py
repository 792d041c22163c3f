"""Files, DataFrames and built-in data sets in; one checked, seeded `Split` out."""

from typing import TYPE_CHECKING

from faircf.startup import lazy_names

if TYPE_CHECKING:
    from faircf.data.formats import open_table, write_csv
    from faircf.data.limits import estimate_memory
    from faircf.data.options import DataOptions, load_data
    from faircf.data.own import load_attributes
    from faircf.data.refit import all_ratings
    from faircf.data.storage import load_split, save_split
    from faircf.data.summary import describe, fingerprint
    from faircf.data.synthetic import generate
    from faircf.data.types import UNLABELLED, Attribute, Ratings, Split, TrainingData

__all__ = [
    "UNLABELLED",
    "Attribute",
    "DataOptions",
    "Ratings",
    "Split",
    "TrainingData",
    "all_ratings",
    "describe",
    "estimate_memory",
    "fingerprint",
    "generate",
    "load_attributes",
    "load_data",
    "load_split",
    "open_table",
    "save_split",
    "write_csv",
]

# Most of them load pandas.
_HOMES = {
    "Attribute": "types",
    "DataOptions": "options",
    "Ratings": "types",
    "Split": "types",
    "TrainingData": "types",
    "UNLABELLED": "types",
    "all_ratings": "refit",
    "describe": "summary",
    "estimate_memory": "limits",
    "fingerprint": "summary",
    "generate": "synthetic",
    "load_attributes": "own",
    "load_data": "options",
    "load_split": "storage",
    "open_table": "formats",
    "save_split": "storage",
    "write_csv": "formats",
}
__getattr__ = lazy_names(__name__, _HOMES)
