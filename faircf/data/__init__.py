"""Files, DataFrames and built-in data sets in; one checked, seeded `Split` out."""

from typing import TYPE_CHECKING

from faircf._util.startup import lazy_names

if TYPE_CHECKING:
    from faircf.data.datasets.synthetic import generate
    from faircf.data.io.formats import open_table, write_csv
    from faircf.data.limits import estimate_memory
    from faircf.data.loading import DataOptions, load_data
    from faircf.data.own_data.reader import load_attributes
    from faircf.data.refit import all_ratings
    from faircf.data.storage import load_split, save_split
    from faircf.data.summary import describe, fingerprint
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
    "Attribute": "faircf.data.types",
    "DataOptions": "faircf.data.loading",
    "Ratings": "faircf.data.types",
    "Split": "faircf.data.types",
    "TrainingData": "faircf.data.types",
    "UNLABELLED": "faircf.data.types",
    "all_ratings": "faircf.data.refit",
    "describe": "faircf.data.summary",
    "estimate_memory": "faircf.data.limits",
    "fingerprint": "faircf.data.summary",
    "generate": "faircf.data.datasets.synthetic",
    "load_attributes": "faircf.data.own_data.reader",
    "load_data": "faircf.data.loading",
    "load_split": "faircf.data.storage",
    "open_table": "faircf.data.io.formats",
    "save_split": "faircf.data.storage",
    "write_csv": "faircf.data.io.formats",
}
__getattr__ = lazy_names(__name__, _HOMES)
