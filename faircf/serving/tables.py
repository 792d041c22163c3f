"""A served model's answers as tables, written a block of users at a time."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from faircf.data import write_csv
from faircf.serving.model import Answer


def as_frame(answer: Answer) -> pd.DataFrame:
    return pd.DataFrame(answer._asdict())


def write_answers(answers: Iterable[Answer], path: Path) -> int:
    """Write CSV or Parquet, as the name ends, and return the number of rows."""
    write = _write_csv if path.suffix.lower() == ".csv" else _write_parquet
    return write(map(as_frame, answers), path)


def _write_csv(frames: Iterable[pd.DataFrame], path: Path) -> int:
    rows = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for block, frame in enumerate(frames):
            text = io.StringIO()
            write_csv(frame, text)
            file.write(text.getvalue().partition("\n")[2] if block else text.getvalue())
            rows += len(frame)
    return rows


def _write_parquet(frames: Iterable[pd.DataFrame], path: Path) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds, rows = {"rank": pa.int64(), "score": pa.float64()}, 0
    schema = pa.schema({name: kinds.get(name, pa.string()) for name in Answer._fields})
    with pq.ParquetWriter(path, schema) as writer:
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, schema, preserve_index=False))
            rows += len(frame)
    return rows
