"""A model's vectors as files for other programs."""

import json
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from faircf._util.arrays import Floats, Texts
from faircf.data import write_csv
from faircf.errors import InputError
from faircf.recommender import Recommender

MANIFEST = "export.json"


def export_vectors(model: Recommender, folder: Path, format: str, about: Mapping[str, Any]) -> list[Path]:
    """Write the user and item vectors and a manifest. Only an earlier export's files are replaced."""
    if format not in _WRITERS:
        raise InputError(f"Unknown format {format!r}. Use {', '.join(_WRITERS)}.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--output takes a folder, and {folder} is a file.")
    earlier = _earlier_files(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as scratch:
        draft = Path(scratch)
        _WRITERS[format](draft, "user", model.user_ids, model.user_factors, model.user_bias)
        _WRITERS[format](draft, "item", model.item_ids, model.item_factors, model.item_bias)
        names = [*sorted(file.name for file in draft.iterdir()), MANIFEST]
        if taken := [name for name in names if (folder / name).exists() and name not in earlier]:
            raise InputError(
                f"{folder / taken[0]} is not from an earlier export. Give --output another folder."
            )
        manifest = {"format_version": 1, **about, "mu": model.mu, "rating_range": model.rating_range}
        (draft / MANIFEST).write_text(json.dumps(manifest | {"exported_files": names}, indent=1))
        for name in names:
            (draft / name).replace(folder / name)
    for name in earlier.difference(names):  # another format's, which would now hold other vectors
        (folder / name).unlink()
    return [folder / name for name in names]


def _earlier_files(folder: Path) -> set[str]:
    try:
        listed = json.loads((folder / MANIFEST).read_bytes())["exported_files"]
        return {file.name for file in folder.iterdir() if file.name in listed}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _parquet(folder: Path, kind: str, ids: Texts, factors: Floats, bias: Floats) -> None:
    starts = np.arange(len(ids) + 1) * factors.shape[1]
    vectors = pa.LargeListArray.from_arrays(starts, factors.ravel())
    pq.write_table(pa.table({kind: ids, "vector": vectors, "bias": bias}), folder / f"{kind}s.parquet")


def _csv(folder: Path, kind: str, ids: Texts, factors: Floats, bias: Floats) -> None:
    columns = {f"vector_{place}": column for place, column in enumerate(factors.T)}
    write_csv(pd.DataFrame({kind: ids, **columns, "bias": bias}), folder / f"{kind}s.csv")


def _npy(folder: Path, kind: str, ids: Texts, factors: Floats, bias: Floats) -> None:
    for name, array in (("ids", ids), ("factors", factors), ("bias", bias)):
        np.save(folder / f"{kind}_{name}.npy", array, allow_pickle=False)


_WRITERS: dict[str, Callable[[Path, str, Texts, Floats, Floats], None]] = {
    "parquet": _parquet,
    "csv": _csv,
    "npy": _npy,
}
