"""A model's vectors as files for other programs."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from faircf._util.arrays import Floats, Texts
from faircf._util.outputs import Output
from faircf.data import write_csv
from faircf.errors import InputError
from faircf.recommender import Recommender

MANIFEST = "export.json"
_ARRAYS = ("ids", "factors", "bias")


def export_vectors(model: Recommender, output: Output, format: str, about: Mapping[str, Any]) -> list[Path]:
    """Write the user and item vectors beside `output`, which is their manifest."""
    if format not in _WRITERS:
        raise InputError(f"Unknown format {format!r}. Use {', '.join(_WRITERS)}.")
    endings = [f"_{array}.npy" for array in _ARRAYS] if format == "npy" else [f"s.{format}"]
    output.check(kind + ending for kind in ("user", "item") for ending in endings)
    with output.files() as draft:
        _WRITERS[format](draft, "user", model.user_ids, model.user_factors, model.user_bias)
        _WRITERS[format](draft, "item", model.item_ids, model.item_factors, model.item_bias)
        if model.reranker:
            model.reranker.save(draft / "reranker.npz")
        names = [*sorted(file.name for file in draft.iterdir()), MANIFEST]
        manifest = {"format_version": 1, **about, "mu": model.mu, "rating_range": model.rating_range}
        (draft / MANIFEST).write_text(json.dumps(manifest | {"exported_files": names}, indent=1))
    return [output.path.with_name(name) for name in names]


def _parquet(folder: Path, kind: str, ids: Texts, factors: Floats, bias: Floats) -> None:
    starts = np.arange(len(ids) + 1) * factors.shape[1]
    vectors = pa.LargeListArray.from_arrays(starts, factors.ravel())
    pq.write_table(pa.table({kind: ids, "vector": vectors, "bias": bias}), folder / f"{kind}s.parquet")


def _csv(folder: Path, kind: str, ids: Texts, factors: Floats, bias: Floats) -> None:
    columns = {f"vector_{place}": column for place, column in enumerate(factors.T)}
    write_csv(pd.DataFrame({kind: ids, **columns, "bias": bias}), folder / f"{kind}s.csv")


def _npy(folder: Path, kind: str, ids: Texts, factors: Floats, bias: Floats) -> None:
    for name, array in zip(_ARRAYS, (ids, factors, bias), strict=True):
        np.save(folder / f"{kind}_{name}.npy", array, allow_pickle=False)


_WRITERS: dict[str, Callable[[Path, str, Texts, Floats, Floats], None]] = {
    "parquet": _parquet,
    "csv": _csv,
    "npy": _npy,
}
