"""Last.fm-360K, collected by Òscar Celma (2010). Its 17.6 million lines are read a block at a time."""

from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from faircf._util.arrays import Ints
from faircf.data.io.downloads import Release, open_member, parse_fields
from faircf.data.raw_dataset import RawDataset
from faircf.errors import InputError

_PLAYS, _PROFILES = "usersha1-artmbid-artname-plays.tsv", "usersha1-profile.tsv"
LASTFM = Release(
    "lastfm360k",
    "https://zenodo.org/records/6090214/files/lastfm-dataset-360K.tar.gz",
    ("lastfm-dataset-360K", "lastfm-360k", "lastfm-360k-sample"),
    _PLAYS,
    "635e6ed3fc873aa4ba33aba0ebce02b1",
)
FULL_LINES = 17_559_530
# 1 + floor(log5(plays)), at most 5. A scale fitted to the data would have seen the held-out plays.
PLAYS_SCALE = (5, 25, 125, 625)
_AGE_BINS = (20, 25, 30)
_PLAUSIBLE_AGES = (10, 99)  # the profiles have ages such as -1337
_ID_BYTES = 48


def read_lastfm(data_dir: Path | None) -> RawDataset:
    place = LASTFM.locate(data_dir)
    coded = pa.dictionary(pa.int32(), pa.binary())
    types = {"user": coded, "mbid": coded, "name": coded, "plays": pa.int32()}
    with open_member(place, _PLAYS) as stream:
        plays, malformed = parse_fields(stream, types, skip_malformed=True)
    if not len(plays):
        raise InputError(f"{_PLAYS} in {place} has no line with a user, an MBID, a name and plays.")
    lines, count = len(plays) + malformed, plays["plays"].fill_null(0).to_numpy()
    (user, user_ids), (mbid, mbids), (name, names) = (_coded(plays[key]) for key in ("user", "mbid", "name"))
    del plays
    pa.default_memory_pool().release_unused()

    # An artist is its MusicBrainz id, and its name where it has none.
    no_mbid, no_name = (
        np.array([not text for text in texts])[codes] for texts, codes in ((mbids, mbid), (names, name))
    )
    item = np.where(no_mbid, len(mbids) + name, mbid)
    # 86 lines of the official file have a date, such as "dec 27, 2008", in place of the user's hash.
    no_user = np.array([not text or b" " in text for text in user_ids])[user]
    kept = (count > 0) & ~(no_mbid & no_name) & ~no_user
    # An artist whose name has several spellings takes the first in the alphabet, whatever the rows' order.
    by_name = sorted(range(len(names)), key=lambda i: (not names[i], names[i]))
    first = np.full(len(mbids) + len(names), len(names) - 1, dtype=np.int32)
    np.minimum.at(first, item, np.argsort(by_name).astype(np.int32)[name])
    item_ids = pd.Index([*map(_text, mbids), *map(_name_id, names)])
    titles = pd.Series([_text(names[by_name[rank]]) for rank in first], index=item_ids)

    users, profile_counts = _profiles(place)
    counts = {
        "rows_read": lines,
        "malformed_rows": malformed,
        "empty_ratings": int((count <= 0).sum()),
        "rows_without_id": int(((count > 0) & ~kept).sum()),
        "rows_without_mbid": int((no_mbid & kept).sum()),
        **profile_counts,
    }
    return RawDataset(
        "lastfm360k",
        pd.Categorical.from_codes(user[kept], pd.Index(list(map(_text, user_ids)))),
        pd.Categorical.from_codes(item[kept], item_ids),
        count[kept].astype(np.float32),
        users,
        titles=titles,
        bins={"age": _AGE_BINS},
        scale=PLAYS_SCALE,
        caveat="sample" if lines < FULL_LINES else "",
        counts=counts,
    )


def _coded(column: pa.ChunkedArray) -> tuple[Ints, list[bytes]]:
    whole = column.combine_chunks()
    return whole.indices.to_numpy(), whole.dictionary.to_pylist()


def _text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _name_id(name: bytes) -> str:
    """Ids are stored at the width of the longest, and some names run to hundreds of characters."""
    if len(name) <= _ID_BYTES:
        return f"name:{_text(name)}"
    return f"name:{name[: _ID_BYTES - 17].decode(errors='ignore')}~{blake2b(name, digest_size=8).hexdigest()}"


def _profiles(place: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    types = dict.fromkeys(("user", "gender", "age", "country", "signup"), pa.string())
    with open_member(place, _PROFILES) as stream:
        table, malformed = parse_fields(stream, types, skip_malformed=True)
    users = table.select(["user", "gender", "age"]).to_pandas().drop_duplicates("user").set_index("user")
    odd = (users.age != "") & ~pd.to_numeric(users.age, errors="coerce").between(*_PLAUSIBLE_AGES)
    counts = {
        "malformed_user_rows": malformed,
        "repeated_user_rows": len(table) - len(users),
        "implausible_ages": int(odd.sum()),
    }
    return users.assign(age=users.age.mask(odd, "")), counts
