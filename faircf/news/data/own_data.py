"""The user's own tables: items, clicks and providers."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from faircf.data import column_names, open_table
from faircf.data.column_names import Names, given_names
from faircf.data.id_matching import check_joinable
from faircf.data.io.formats import read_table
from faircf.data.io.rows import ExpectedColumns
from faircf.data.io.table import Table
from faircf.data.own_data import misreadings
from faircf.data.own_data.ratings import find_column
from faircf.data.pairs import number_ids
from faircf.data.providers import blank_missing_providers, is_stand_in
from faircf.errors import InputError
from faircf.news.data.articles import Articles
from faircf.news.data.click_logs import ClickLog
from faircf.news.data.settings import NewsDataSettings

_ITEM: Names = (("newsid", "nid"), *column_names.ITEM, ("news", "story", "storyid"), *column_names.ID)
_TITLE: Names = (column_names.TITLE[0], ("headline",), *column_names.TITLE[1:])
_ABSTRACT: Names = (("abstract",), ("summary",), ("description",))
_CATEGORY: Names = (("category",), ("section",), ("genre",), ("author", "bookauthor"))
_SUBCATEGORY: Names = (("subcategory",),)
_IMPRESSION: Names = (("impression", "impressionid"),)
_CLICKED: Names = (("clicked",), ("click",), *column_names.CLICK_FLAGS, ("clicks",), ("label",))


def read_items(source: Path | pd.DataFrame, options: NewsDataSettings) -> tuple[Articles, list[str]]:
    item, title = given_names(options.item_column, _ITEM), given_names(options.title_column, _TITLE)
    provider = given_names(options.provider_column, column_names.PROVIDER)
    table = _open(source, options, "items", item, title, provider, _ABSTRACT, _CATEGORY, _SUBCATEGORY)
    key = _column(table, "item", options.item_column, _ITEM, or_usual=True)
    ids, rows = _distinct_ids(table, key)

    def cells(position: int | None) -> list[str]:
        return [] if position is None else _consistent_texts(table, key, position)[rows].tolist()

    titles = cells(_column(table, "title", options.title_column, _TITLE))
    notes = [f"{table.name}: {empty:,} item(s) have no title."] if (empty := titles.count("")) else []
    own = (
        None
        if options.providers is not None
        else _column(table, "provider", options.provider_column, column_names.PROVIDER)
    )
    if own is None:
        providers, more = read_providers(options, ids)
    else:
        providers, more = blank_missing_providers(cells(own)), []
    # A column that serves as the provider must not reach the fair half as content, nor may a finer one.
    category, finer = (table.find(names, "another name") for names in (_CATEGORY, _SUBCATEGORY))
    if is_stand_in(options.provider_column) or (own is not None and own in (category, finer)):
        category = finer = None
    abstracts = cells(table.find(_ABSTRACT, "another name"))
    articles = Articles(ids, titles, providers, abstracts, cells(category), cells(finer))
    return articles, [*table.notes, *notes, *more]


def read_later_articles(source: Path | pd.DataFrame, encoding: str) -> dict[str, dict[str, str]]:
    """Articles for a trained model, by id. Only the title is needed."""
    optional = {
        "provider": column_names.PROVIDER,
        "abstract": _ABSTRACT,
        "category": _CATEGORY,
        "subcategory": _SUBCATEGORY,
    }
    table = _open(source, NewsDataSettings(encoding=encoding), "articles", _ITEM, _TITLE, *optional.values())
    places = {
        role: table.find(names, "another name")
        for role, names in {"item": _ITEM, "title": _TITLE, **optional}.items()
    }
    key = places.pop("item")
    if key is None or places["title"] is None:
        raise table.missing_column_error(
            "for the item" if key is None else "for the title", "Name it in a header."
        )
    ids, rows = _distinct_ids(table, key)
    cells = {role: _consistent_texts(table, key, at)[rows] for role, at in places.items() if at is not None}
    return {item: {role: column[row] for role, column in cells.items()} for row, item in enumerate(ids)}


def read_providers(options: NewsDataSettings, ids: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each item's provider from --providers, or "" where it names none; and notes."""
    source, notes = options.providers, []
    assert source is not None
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() == ".json":
        source = _json_frame(Path(source).expanduser())
        table, key, position = open_table(source, label=Path(options.providers or "").name), 0, 1
    else:
        item, provider = (
            given_names(options.item_column, _ITEM),
            given_names(options.provider_column, column_names.PROVIDER),
        )
        table = _open(source, options, "providers", item, provider)
        if (
            len(table.names) == 2
            and not options.provider_column
            and table.find(provider, "--provider-column") != 0
        ):
            key, position = 0, 1
        else:
            key = _column(table, "item", options.item_column, _ITEM, or_usual=True)
            position = _column(table, "provider", options.provider_column, column_names.PROVIDER)
        notes = list(table.notes)
    named = dict(zip(table.ids(key).astype(str), _consistent_texts(table, key, position), strict=True))
    if named.keys().isdisjoint(ids):
        theirs = f"Its first id is {next(iter(named))!r}" if named else "It is empty"
        raise InputError(
            f"{table.name} names none of the items. {theirs}, and the items' first is {ids[0]!r}."
        )
    listed = list(named)
    if table.has_header:
        # Two unlike texts in the first row look like a header, but they are data if the first is an id.
        named.setdefault(table.names[key], table.names[position])
    check_joinable("item", ("the item table", ids), (table.name, listed))
    return blank_missing_providers([named.get(each, "") for each in ids]), notes


def read_clicks(
    source: Path | pd.DataFrame, options: NewsDataSettings, item_ids: Sequence[str]
) -> tuple[ClickLog, list[str]]:
    user, item = given_names(options.user_column, column_names.USER), given_names(options.item_column, _ITEM)
    time = given_names(options.time_column, column_names.TIME)
    click = given_names(options.click_column, _CLICKED)
    table = _open(source, options, "clicks", user, item, time, _IMPRESSION, click)
    user_at = _column(table, "user", options.user_column, column_names.USER)
    item_at = _column(table, "item", options.item_column, _ITEM[:-1], or_usual=True)
    is_named = table.find(given_names(options.item_column, ()), "--item-column") is not None
    misreadings.check_clicks_not_in_lists(table, item_at, is_named)
    users, items = table.ids(user_at), table.ids(item_at)
    if not is_named:
        misreadings.check_mostly_filled(table, "item", item_at, items)
    rows = pd.Index(item_ids).get_indexer(items.categories)[items.codes]
    kept = (rows >= 0) & np.asarray(users != "")
    if not kept.any():
        raise InputError(
            f"No row of {table.name} has both a user and a known item. Its first item is {items[0]!r}, "
            f"and the items' first is {item_ids[0]!r}."
        )
    check_joinable("item", (table.name, items.unique().astype(str)), ("the item table", item_ids))
    notes = [*table.notes, *misreadings.odd_ids_note(table, "user", users[kept])]
    if left_out := int((~kept).sum()):
        where = table.where(int(np.argmin(kept)))
        notes.append(f"{left_out:,} row(s) without a user or a known item left out, from {where}.")

    times, clicked, impression = None, np.ones(len(table), bool), None
    position = find_column(table, "time", options.time_column, column_names.TIME)
    if options.time_column is None:
        misreadings.check_finest_time(table, position)
    if position is not None:
        times = table.times(position, options.time_format, None)
        _refuse(table, position, np.isnan(times) & kept, "is no time. Give every row one, or drop the column")
    if (label := find_column(table, "click", options.click_column, _CLICKED)) is not None:
        counts = table.click_counts(label)
        _refuse(table, label, ~(counts >= 0) & kept, "is neither 0 for no click nor a count of clicks")
        clicked = counts > 0
    if options.click_column is None and clicked.all():
        in_use = "" if label is None else table.names[label]
        notes += misreadings.unread_click_column_notes(table, (user_at, item_at), "--click-column", in_use)
    if (group := table.find(_IMPRESSION, "another name")) is not None and not clicked[kept].all():
        _refuse(table, group, np.asarray(table.ids(group) == "") & kept, "names no impression")
        impression = number_ids(table.ids(group)[kept], "impression")[1]
    user_ids, codes = number_ids(users[kept], "user")
    log = ClickLog(
        user_ids, codes, rows[kept], clicked[kept], None if times is None else times[kept], impression
    )
    return log, notes


def _open(source: Path | pd.DataFrame, options: NewsDataSettings, label: str, *names: Names) -> Table:
    """Open a table. The first of `names` is its column of ids: users in the clicks, and otherwise items."""
    expect = frozenset(name for each in names for tier in each for name in tier)
    ids = {"users" if label == "clicks" else "items": names[0]}
    table = read_table(
        source, ExpectedColumns(expect, label != "providers", ids), options.encoding, None, label
    )
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    return table


def _column(table: Table, role: str, given: str | None, usual: Names, or_usual: bool = False) -> int:
    """Find the column for a role, or raise an error that names the flag to pass.

    With `or_usual`, the flag serves several files, so this one may use a usual name instead.
    """
    flag = f"--{role}-column"
    position = table.find(given_names(given, usual if or_usual or not given else ()), flag)
    if position is None:
        raise table.missing_column_error(
            f"{given!r}" if given else f"for the {role}", f"Name it in a header, or with {flag}."
        )
    return position


def _distinct_ids(table: Table, key: int) -> tuple[list[str], np.ndarray]:
    """The ids in an order that no file's row order affects, and a row for each."""
    column = table.ids(key)
    rows = np.flatnonzero(column != "")
    if not len(rows):
        raise InputError(f"{table.name} has no item with an id.")
    ids, codes = number_ids(column[rows], "item")
    return ids.tolist(), rows[np.unique(codes, return_index=True)[1]]


def _consistent_texts(table: Table, key: int, position: int) -> np.ndarray:
    """A column's texts. An id that is repeated with another text is refused."""
    ids, cells = table.ids(key), table.text(position)
    _, first, group = np.unique(ids.codes, return_index=True, return_inverse=True)
    folded = pd.factorize(cells.categories.str.casefold())[0][cells.codes]
    differs = (folded != folded[first][group]) & np.asarray(ids != "")
    _refuse(table, position, differs, "differs from an earlier row of the same item")
    return np.asarray(cells, dtype=object)


def _refuse(table: Table, position: int, wrong: np.ndarray, cause: str) -> None:
    if wrong.any():
        raise table.cell_error(position, table.text(position), wrong, cause)


def _json_frame(path: Path) -> pd.DataFrame:
    try:
        # Pairs rather than a dict, which would keep the last of two providers without a word.
        pairs = json.loads(path.read_bytes(), object_pairs_hook=tuple)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    if not isinstance(pairs, tuple) or any(isinstance(name, list | tuple) for _, name in pairs):
        raise InputError(f'{path.name} must map ids to providers, as in {{"N1": "Reuters", "N2": "AP"}}.')
    rows = [(item, "" if name is None else str(name)) for item, name in pairs]
    return pd.DataFrame(rows, columns=["item", "provider"], dtype=str)
