"""Lists from any recommender, read from a log: whose they are, their items in order, and any scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from faircf._util.arrays import Bools, Floats, Ints, Texts
from faircf.data.io.table import Table
from faircf.data.pairs import number_ids
from faircf.data.settings import DataSettings, Source
from faircf.errors import InputError
from faircf.model_io.list_tables import read_entries, undictionaried
from faircf.model_io.vectors import Note
from faircf.repairs.reranker import NO_ITEM

MOST_PLACES = 1000
_PADDING = "-1"  # what FAISS and implicit put where a list runs out


@dataclass(frozen=True, eq=False)
class ImportedLists:
    user_ids: Texts
    item_ids: Texts
    items: Ints  # (users, places) rows of `item_ids`, best first, and padded with NO_ITEM
    scores: Floats | None  # (users, places), with 0 beside NO_ITEM

    @property
    def lengths(self) -> Ints:
        return (self.items != NO_ITEM).sum(axis=1)

    def of_users(self, rows: Ints) -> "ImportedLists":
        scores = None if self.scores is None else self.scores[rows]
        return ImportedLists(self.user_ids[rows], self.item_ids, self.items[rows], scores)

    def in_catalogue(self, item_ids: Texts) -> "ImportedLists":
        """The same lists as rows of `item_ids`, which has all of their items."""
        rows = np.append(pd.Index(item_ids).get_indexer(pd.Index(self.item_ids)), NO_ITEM).astype(np.int32)
        return replace(self, item_ids=item_ids, items=rows[self.items])


@dataclass(frozen=True, eq=False)
class _Rows:
    user: Ints
    item: Ints
    rank: Floats | None
    score: Floats | None

    def __getitem__(self, rows: Bools | Ints) -> "_Rows":
        return replace(self, **{name: cells[rows] for name, cells in vars(self).items() if cells is not None})

    @classmethod
    def joined(cls, parts: list["_Rows"]) -> "_Rows":
        present = [name for name, cells in vars(parts[0]).items() if cells is not None]
        columns: dict[str, Any] = {
            name: np.concatenate([vars(part)[name] for part in parts]) for name in present
        }
        return replace(parts[0], **columns)


@dataclass(frozen=True, eq=False)
class ListLog:
    """A log's rows, kept compactly and in the file's order. Only the lists that are asked for are sorted."""

    name: str
    user_ids: Texts
    item_ids: Texts
    parts: list[_Rows]

    @classmethod
    def read(cls, source: Source, options: DataSettings, note: Note) -> "ListLog":
        users, items, parts = _IdColumn("user"), _IdColumn("item"), []
        for entries in read_entries(source, options):
            table = entries.table
            user = users.add(table.columns[entries.user], table, entries.user, table.lines)
            item = items.add(entries.items, table, entries.item, entries.lines)
            rank = None if entries.rank is None else entries.rank.astype(np.float32)
            score = None if entries.score is None else entries.score.copy()  # frees Arrow's whole batch
            parts.append(_Rows(user if entries.owners is None else user[entries.owners], item, rank, score))
            for sentence in table.notes:
                note(sentence)
        pa.default_memory_pool().release_unused()
        name, (user_texts, item_texts) = table.name, (users.texts(), items.texts())
        has_user, has_item = np.asarray(user_texts != ""), ~item_texts.isin(["", _PADDING])
        are_used = np.zeros(len(user_texts), bool), np.zeros(len(item_texts), bool)
        without_id = masked = 0
        for number, rows in enumerate(parts):
            has_ids = has_user[rows.user] & has_item[rows.item]
            kept = has_ids if rows.score is None else has_ids & (rows.score != -np.inf)
            without_id, masked = without_id + int((~has_ids).sum()), masked + int((has_ids & ~kept).sum())
            parts[number] = rows = rows if kept.all() else rows[kept]
            are_used[0][rows.user] = are_used[1][rows.item] = True
        if not are_used[0].any():
            raise InputError(f"{name} has no lists: no row has both a user and an item.")
        if without_id:
            note(f"{name}: {without_id:,} place(s) with no user, no item or the item {_PADDING} left out.")
        if masked:
            note(f"{name}: {masked:,} item(s) with a score of minus infinity left out.")
        user_ids, user_rows = _numbered(user_texts, are_used[0], "user")
        item_ids, item_rows = _numbered(item_texts, are_used[1], "item")
        for number, rows in enumerate(parts):
            parts[number] = replace(rows, user=user_rows[rows.user], item=item_rows[rows.item])
        return cls(name, user_ids, item_ids, parts)

    def lists(self, note: Note, users: Bools | None = None) -> ImportedLists:
        """The lists of these users, or of all. The rank gives the order, or else the score, or the file."""
        users = np.ones(len(self.user_ids), bool) if users is None else users
        rows = _Rows.joined([part[users[part.user]] for part in self.parts])
        rows = self._in_order(self._with_usable_numbers(rows, note), note)
        lengths = np.bincount(rows.user, minlength=len(users))[users]
        if lengths.max() > MOST_PLACES:
            note(f"{self.name}: only the first {MOST_PLACES:,} places of each list were read.")
        places = np.arange(len(rows.user)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        rows = rows[places < MOST_PLACES]
        is_filled = np.arange(min(lengths.max(), MOST_PLACES)) < lengths[:, None]
        items, scores = np.full(is_filled.shape, NO_ITEM, np.int32), None
        items[is_filled] = rows.item
        if rows.score is not None:
            scores = np.zeros(is_filled.shape)
            scores[is_filled] = rows.score
        return ImportedLists(self.user_ids[users], self.item_ids, items, scores)

    def _with_usable_numbers(self, rows: _Rows, note: Note) -> _Rows:
        if rows.score is not None and (np.isnan(rows.score).all() or np.ptp(rows.score) == 0):
            note(f"{self.name}: the scores are all the same, or all empty, so they were not read.")
            rows = replace(rows, score=None)
        for what, numbers in (("rank", rows.rank), ("score", rows.score)):
            if numbers is not None and (wrong := ~np.isfinite(numbers)).any():
                raise InputError(
                    f"{self.name}: {wrong.sum():,} item(s) have a {what} that is empty or infinite, such as "
                    f"{self._entry(rows, int(wrong.argmax()))}. Give every item one, or leave the column out."
                )
        if rows.rank is None and rows.score is None:
            note(f"{self.name} has no rank or score, so each user's items were taken in the file's order.")
        return rows

    def _in_order(self, rows: _Rows, note: Note) -> _Rows:
        """Sorted by user and place, with each item at its first place alone."""
        keys = [key for key in (None if rows.score is None else -rows.score, rows.rank) if key is not None]
        # The id breaks a tie, so that the order of the file's rows does not.
        rows = rows[np.lexsort([rows.item, *keys, rows.user] if keys else [rows.user])]
        if (is_repeat := pd.Index(rows.user.astype(np.int64) << 32 | rows.item).duplicated()).any():
            note(
                f"{self.name}: {is_repeat.sum():,} item(s) are repeated in a list, such as "
                f"{self._entry(rows, int(is_repeat.argmax()))}. Each counts at its first place alone."
            )
            rows = rows[~is_repeat]
        if not keys:
            return rows
        order = rows.score if rows.rank is None else rows.rank
        assert order is not None
        is_tie = (np.diff(rows.user) == 0) & (np.diff(order) == 0)
        is_conflict = is_tie if rows.score is None else is_tie & (np.diff(rows.score) != 0)
        if is_conflict.any():
            row = int(is_conflict.argmax())
            raise InputError(
                f"{self.name}: two items are tied at rank {order[row]:g}: {self._entry(rows, row)}, and item "
                f"{str(self.item_ids[rows.item[row + 1]])!r}. If a user has several lists, keep one, such as "
                "the latest. Otherwise give each item its own rank, or equal scores to those that tie."
            )
        if is_tie.any():
            note(f"{self.name}: {is_tie.sum():,} item(s) tie with the one before. Ties go by item id.")
        return rows

    def _entry(self, rows: _Rows, row: int) -> str:
        return f"item {str(self.item_ids[rows.item[row]])!r} of user {str(self.user_ids[rows.user[row]])!r}"


def _numbered(texts: pd.Categorical, are_used: Bools, kind: str) -> tuple[Texts, Ints]:
    ids, positions = number_ids(texts[are_used], kind)
    rows = np.full(len(texts), -1, np.int32)
    rows[are_used] = positions
    return ids, rows


class _IdColumn:
    """A column's distinct values over all the parts of a table. They are read as ids once, at the end."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._distinct: Table | None = None  # with the line where each value first stood

    def add(self, column: pa.ChunkedArray, table: Table, position: int, lines: Ints) -> Ints:
        """Each cell's position among the distinct values."""
        column = undictionaried(column)
        if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
            raise InputError(f"{table.name}: the column {table.names[position]!r} holds no {self._kind} ids.")
        if self._distinct is None:
            none = pa.chunked_array([], column.type)
            self._distinct = Table(table.name, [table.names[position]], [none], lines[:0], table.unit)
        known = self._distinct.columns[0]
        assert known is not None
        # Encoding numbers the values as they first appear, so the known ones keep their numbers.
        both = pa.chunked_array([*known.chunks, *column.chunks], column.type)
        encoded = both.dictionary_encode(null_encoding="encode").combine_chunks()
        codes = encoded.indices.to_numpy()[len(known) :].copy()
        highest = np.maximum.accumulate(np.append(len(known) - 1, codes))
        lines = np.append(self._distinct.lines, lines[np.diff(highest) > 0])
        self._distinct = replace(
            self._distinct, columns=[pa.chunked_array([encoded.dictionary])], lines=lines
        )
        return codes

    def texts(self) -> pd.Categorical:
        assert self._distinct is not None
        return self._distinct.ids(0)
