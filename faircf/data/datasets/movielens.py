"""MovieLens-1M and MovieLens-100K, from GroupLens (Harper and Konstan 2015)."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from faircf.data.attributes.grouping import AGE_BINS
from faircf.data.io.downloads import Release, open_member, parse_fields
from faircf.data.raw_dataset import RawDataset
from faircf.errors import InputError

_HOME = "https://files.grouplens.org/datasets/movielens"
ML1M = Release("ml1m", f"{_HOME}/ml-1m.zip", ("ml-1m",), "ratings.dat", "c4d9eecfca2ab87c1945afe126590906")
ML100K = Release("ml100k", f"{_HOME}/ml-100k.zip", ("ml-100k",), "u.data", "0e33842e24a9c977be4e0107933c0723")
_FULL_ROWS = {"ml1m": 1_000_209, "ml100k": 100_000}

_OCCUPATIONS = (
    "other", "academic/educator", "artist", "clerical/admin", "college/grad student", "customer service",
    "doctor/health care", "executive/managerial", "farmer", "homemaker", "K-12 student", "lawyer",
    "programmer", "retired", "sales/marketing", "scientist", "self-employed", "technician/engineer",
    "tradesman/craftsman", "unemployed", "writer",
)  # fmt: skip


def read_ml1m(data_dir: Path | None) -> RawDataset:
    place = ML1M.locate(data_dir)
    users = _by_id(place, "users.dat", b"::", ["gender", "age", "occupation"])
    users["occupation"] = users.occupation.replace({str(i): name for i, name in enumerate(_OCCUPATIONS)})
    return _dataset(ML1M, place, b"::", users, _by_id(place, "movies.dat", b"::", ["title"]))


def read_ml100k(data_dir: Path | None) -> RawDataset:
    place = ML100K.locate(data_dir)
    users = _by_id(place, "u.user", b"|", ["age", "gender", "occupation"])
    return _dataset(ML100K, place, b"\t", users, _by_id(place, "u.item", b"|", ["title"]))


def _fields(place: Path, name: str, separator: bytes, kind: pa.DataType, least: int) -> pa.Table:
    with open_member(place, name) as stream:
        lines = filter(bytes.strip, stream.read().removeprefix(b"\xef\xbb\xbf").splitlines())
        text = b"\n".join(lines).replace(separator, b"\t") + b"\n"
        width = text[: text.index(b"\n")].count(b"\t") + 1
        if width < least:
            raise InputError(
                f"{name} in {place} is not the official file. For your own data, pass --ratings."
            )
        return parse_fields(pa.BufferReader(text), {str(i): kind for i in range(width)}, "latin-1")[0]


def _by_id(place: Path, name: str, separator: bytes, names: list[str]) -> pd.DataFrame:
    frame = _fields(place, name, separator, pa.string(), len(names) + 1).to_pandas()
    frame = frame.iloc[:, : len(names) + 1].apply(lambda cells: cells.str.strip()).set_index("0")
    if (again := frame.index.duplicated()).any():
        raise InputError(f"{name} in {place} has the id {frame.index[again][0]!r} twice.")
    return frame.set_axis(names, axis=1)


def _dataset(
    release: Release, place: Path, separator: bytes, users: pd.DataFrame, items: pd.DataFrame
) -> RawDataset:
    fields = _fields(place, release.ratings_file, separator, pa.int64(), 3)
    if any(column.null_count for column in fields.columns):
        raise InputError(
            f"{release.ratings_file} in {place} has empty fields, which the official file has not."
        )
    user, item, value, *time = (column.to_numpy() for column in fields.columns)
    return RawDataset(
        release.name,
        pd.Categorical(user).rename_categories(str),
        pd.Categorical(item).rename_categories(str),
        value.astype("float32"),
        users,
        time[0].astype(float) if time else None,
        titles=items.title,
        bins={"age": AGE_BINS},
        caveat="sample" if len(value) < _FULL_ROWS[release.name] else "",
    )
