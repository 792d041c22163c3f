"""MIND's official files, unpacked or zipped. Behaviours are streamed, and kept as row numbers alone."""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from faircf._util.arrays import Ints
from faircf._util.ragged import Ragged
from faircf.data.column_names import plain
from faircf.data.io.downloads import open_member
from faircf.errors import InputError
from faircf.news.data.articles import Articles, Mention, catalogue_of, tokens
from faircf.news.data.own_data import read_providers
from faircf.news.data.settings import NewsDataSettings
from faircf.news.data.split import (
    HISTORY,
    Behaviour,
    Impressions,
    NewsSplit,
    parts_by_time,
    split_impressions,
)

NEWS, BEHAVIOURS, ENTITIES = "news.tsv", "behaviors.tsv", "entity_embedding.vec"
_FOLDERS = ("", "mind", "MIND", "MINDlarge", "MINDsmall", "mind-sample")
_PARTS = [(f"MIND{size}_train", f"MIND{size}_dev") for size in ("large", "small", "demo")]
_PARTS += [("train", "dev"), ("train", "valid")]
_COLUMNS = {"category": 1, "subcategory": 2}
_SMALLEST_RELEASE = 70_000  # impressions; MINDsmall's dev part has 73,152
_VALID_SHARE_BESIDE_DEV = 0.1
_BLOCK_BYTES = 2**24


def read_mind(root: Path, options: NewsDataSettings) -> NewsSplit:
    places = _locate(root)
    column = _COLUMNS.get(plain(options.provider_column or ""))
    if options.providers is None and column is None:
        raise InputError(
            "MIND does not say who provides each article. Give --providers FILE of news ids and providers, "
            "or let a column stand in for them with --provider-column category (or subcategory)."
        )
    rows, mentions = _news(places)
    ids, categories, subcategories, titles, abstracts = map(list, zip(*rows, strict=True))
    if options.providers is not None:
        providers, notes = read_providers(options, ids)
    else:
        providers, notes = [row[column or 0] for row in rows], []
    if column is not None:
        # Either column gives the other away, so the encoders get neither.
        categories, subcategories = [], []
    vectors = [(place, ENTITIES) for place in places if _holds(place, ENTITIES)]
    articles = Articles(ids, titles, providers, abstracts, categories, subcategories, mentions, vectors)
    catalogue = catalogue_of(articles, options.word_vectors)
    behaviour = _behaviour(places, ids)
    is_sample = len(behaviour.train) + len(behaviour.valid) + len(behaviour.test) < _SMALLEST_RELEASE
    return NewsSplit("mind", catalogue, behaviour, "sample" if is_sample else "", tuple(notes))


def _locate(root: Path) -> list[Path]:
    """The training part, and the dev part if it is there."""
    for folder in (root / name for name in _FOLDERS):
        if _holds(folder, BEHAVIOURS):
            return [folder]
        for names in _PARTS:
            train, dev = (
                [p for p in (folder / n, folder / f"{n}.zip") if _holds(p, BEHAVIOURS)] for n in names
            )
            if train and (dev or names[1] != "dev" or not _holds(folder / "valid", BEHAVIOURS)):
                return train[:1] + dev[:1]
    raise InputError(
        f"{root} holds neither {BEHAVIOURS} nor MINDsmall_train or MINDlarge_train. Accept its licence and "
        "download it at https://msnews.github.io, then give its folder as --data-dir."
    )


def _holds(place: Path, name: str) -> bool:
    if place.is_file() and zipfile.is_zipfile(place):
        with zipfile.ZipFile(place) as archive:
            return any(Path(member).name == name for member in archive.namelist())
    return (place / name).is_file()


def _news(places: Sequence[Path]) -> tuple[list[list[str]], dict[int, list[Mention]]]:
    rows: dict[str, list[str]] = {}
    mentions = {}
    for place in places:
        with open_member(place, NEWS) as stream:
            number = 0
            try:
                for number, line in enumerate(io.TextIOWrapper(stream, "utf-8-sig", newline="\n"), 1):
                    cells = [cell.strip() for cell in line.split("\t")]
                    cells[:3] = [cell.strip('"') for cell in cells[:3]]  # a title may have quotes of its own
                    if not any(cells) or cells[0] in rows:
                        continue
                    if len(cells) < 8 or any(cells[8:]):
                        raise InputError(f"{place / NEWS}, line {number}: {len(cells)} fields, not MIND's 8.")
                    if not cells[1]:
                        raise InputError(f"{place / NEWS}, line {number}: no category, so it is no article.")
                    if found := _mentions(cells[6], cells[7]):
                        mentions[len(rows)] = found
                    rows[cells[0]] = cells[:5]
            except UnicodeError:
                raise InputError(f"{place / NEWS} is not UTF-8 text, as MIND's files are.") from None
            except (json.JSONDecodeError, KeyError, TypeError):
                raise InputError(
                    f"{place / NEWS}, line {number}: the entities are not MIND's JSON."
                ) from None
    if not rows:
        raise InputError(f"{places[0] / NEWS} is empty.")
    return list(rows.values()), mentions


def _mentions(title: str, abstract: str) -> list[Mention]:
    found: dict[str, Mention] = {}
    for in_title, text in ((True, title), (False, abstract)):
        if text.startswith('"'):  # pandas and spreadsheets save the JSON in quotes, and double its own
            text = text[1:-1].replace('""', '"')
        for each in json.loads(text) if text not in ("", "[]") else ():
            entity, times = each["WikidataId"], len(each["OccurrenceOffsets"])
            words = tuple(tokens(" ".join(each["SurfaceForms"])))
            earlier = found.get(entity, Mention(entity, each["Type"], in_title, 0, words))
            found[entity] = earlier._replace(times=earlier.times + times)
    return list(found.values())


def _behaviour(places: Sequence[Path], ids: Sequence[str]) -> Behaviour:
    known = pa.array(ids)
    # "N7-0" and "N7-1" stand side by side, so one look-up gives both the item and the label.
    labelled = pa.array([f"{item}-{label}" for item in ids for label in "01"])
    users, unknown = [], 0
    columns: dict[str, list[np.ndarray]] = {
        name: []
        for name in ("time", "part", "history", "history_lengths", "shown", "shown_lengths", "clicked")
    }
    for part, place in enumerate(places):
        for block in _blocks(place):
            history, missing = _items(block["history"], known)
            shown, more = _items(block["shown"], labelled, place)
            unknown += missing + more
            users.append(pc.utf8_trim_whitespace(block["user"]))
            history = history.last(HISTORY)
            for name, values in {
                "time": _times(block["time"], place),
                "part": np.full(len(block), 2 * part, np.int8),
                "history": history.flat(),
                "history_lengths": history.lengths,
                "shown": shown.values >> 1,
                "shown_lengths": shown.lengths,
                "clicked": (shown.values & 1).astype(bool),
            }.items():
                columns[name].append(values)
    if not users:
        raise InputError(f"{places[0] / BEHAVIOURS} has no impressions.")
    # Each list is let go as soon as it is joined, so only one column is ever held twice.
    whole = {name: np.concatenate(columns.pop(name)) for name in list(columns)}
    user = pa.concat_arrays(users).dictionary_encode()
    history, shown = (
        Ragged.of_lengths(whole[name], whole[f"{name}_lengths"]) for name in ("history", "shown")
    )
    impressions = Impressions(user.indices.to_numpy(), history, shown, whole["clicked"])
    times, parts = whole["time"], whole["part"]
    if len(places) == 1 or parts.all():
        parts = parts_by_time(times)
    else:
        cut = np.quantile(times[parts == 0], 1 - _VALID_SHARE_BESIDE_DEV, method="lower")
        parts[(parts == 0) & (times > cut)] = 1
    user_ids = np.array(user.dictionary.to_pylist(), dtype=np.str_)
    behaviour = split_impressions(impressions, times, parts, user_ids, len(ids))
    if not unknown:
        return behaviour
    note = f"{unknown:,} mention(s) of articles that are not in {NEWS} left out."
    return replace(behaviour, notes=(*behaviour.notes, note))


def _blocks(place: Path) -> Iterator[pa.RecordBatch]:
    names = ["impression", "user", "time", "history", "shown"]
    with open_member(place, BEHAVIOURS) as stream:
        # Arrow's own reader would run far ahead of us, and hold gigabytes of text.
        while text := stream.read(_BLOCK_BYTES) + stream.readline():
            table = csv.read_csv(
                pa.BufferReader(text),
                csv.ReadOptions(column_names=names, block_size=len(text) + 1, use_threads=False),
                csv.ParseOptions(delimiter="\t", invalid_row_handler=_skip_if_blank),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            # A spreadsheet leaves rows of bare tabs.
            yield from table.filter((pc.field("user") != "") | (pc.field("shown") != "")).to_batches()


def _skip_if_blank(row: csv.InvalidRow) -> str:
    return "error" if row.text.strip() else "skip"


def _items(cells: pa.Array, known: pa.Array, labelled_in: Path | None = None) -> tuple[Ragged, int]:
    """Each cell's positions in `known`, and how many of its words are not there."""
    lists = pc.ascii_split_whitespace(cells)
    words = lists.flatten()
    codes = pc.index_in(words, known).fill_null(-1).to_numpy()
    missing = np.flatnonzero(codes < 0)
    unknown = words.take(missing)
    unknown = unknown.filter(pc.not_equal(unknown, ""))
    if labelled_in and len(bare := unknown.filter(pc.invert(pc.match_substring_regex(unknown, "-[01]$")))):
        raise InputError(
            f"{labelled_in / BEHAVIOURS}: {bare[0].as_py()[:40]!r} has no label, as in N7-1. "
            "MIND's test part has none, so use its train and dev parts."
        )
    offsets = lists.offsets.to_numpy()
    missing_before = np.searchsorted(missing, offsets)
    lengths = np.diff(offsets - missing_before)
    return Ragged.of_lengths(codes[codes >= 0], lengths), len(unknown)


def _times(cells: pa.Array, place: Path) -> Ints:
    times = pc.strptime(pc.utf8_trim_whitespace(cells), "%m/%d/%Y %I:%M:%S %p", "s", error_is_null=True)
    if times.null_count:
        wrong = cells.filter(times.is_null())[0].as_py()
        raise InputError(f"{place / BEHAVIOURS}: {wrong[:40]!r} is not a time such as 11/15/2019 8:55:22 AM.")
    return times.cast(pa.int64()).to_numpy()
