"""Writing recommendations to a file, a block of users at a time."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from faircf.data import write_csv
from faircf.errors import InputError
from faircf.serving.model import Answer
from studies.core.files import replacing


def check_output(path: Path, study_folder: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"--output takes a file that ends in .csv or .parquet, not {path}.")
    if path.resolve().parent == study_folder and path.stem in ("trials", "split", "users", "items"):
        raise InputError(f"{path} is one of the study's own files. Give --output another name.")


def write_answers(answers: Iterable[Answer], path: Path) -> int:
    """Return the number of rows. The file is replaced only once it is whole."""
    frames, rows = (pd.DataFrame(answer._asdict()) for answer in answers), 0
    with replacing(path) as draft:
        if path.suffix.lower() == ".csv":
            with draft.open("w", encoding="utf-8", newline="") as file:
                for block, frame in enumerate(frames):
                    text = io.StringIO()
                    write_csv(frame, text)
                    file.write(text.getvalue().partition("\n")[2] if block else text.getvalue())
                    rows += len(frame)
            return rows
        import pyarrow as pa
        import pyarrow.parquet as pq

        kinds = {"rank": pa.int64(), "score": pa.float64()}
        schema = pa.schema({name: kinds.get(name, pa.string()) for name in Answer._fields})
        with pq.ParquetWriter(draft, schema) as writer:
            for frame in frames:
                writer.write_table(pa.Table.from_pandas(frame, schema, preserve_index=False))
                rows += len(frame)
    return rows
