"""What a user's item table says: each item's title, and its provider."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from faircf.data import column_names
from faircf.data.column_names import given_names, plain
from faircf.data.io.formats import open_table
from faircf.data.io.table import Table
from faircf.data.own_data.ratings import find_column
from faircf.data.own_data.users import by_id, id_column
from faircf.data.settings import DataSettings, Source
from faircf.errors import InputError


@dataclass(frozen=True, eq=False)
class Items:
    """The titles and providers of an item table. Each Series is indexed by distinct ids."""

    table: Table
    ids: pd.Index
    titles: pd.Series | None
    providers: pd.Series | None  # named after its column
    notes: list[str]


def read_items(source: Source, options: DataSettings, in_ratings: str, rated: pd.Index) -> Items:
    """Read the item table. `in_ratings` is the name that the column of ids has in the ratings."""
    names = given_names(options.item_column, [[plain(in_ratings)], *column_names.ITEM])
    expect = [*names, *column_names.ID, *given_names(options.title_column, column_names.TITLE)]
    expect += given_names(options.provider_column, column_names.PROVIDER)
    table = open_table(
        source, encoding=options.encoding, sheet=options.sheet, expect=expect, only=True, label="items"
    )
    key = id_column(table, "item", names) if table.has_header else 0
    title = find_column(table, "title", options.title_column, column_names.TITLE, 1)
    try:
        providers, notes = _providers(table, key, options), []
    except InputError as error:
        # A column that merely has a usual name must not stop those who came for the titles.
        if options.provider_column or title is None:
            raise
        providers, notes = None, [f"Exposure is not measured. {error}"]
    if title is None and providers is None:
        fix = "Name it with --title-column or --provider-column."
        raise table.missing_column_error("for the title or the provider", fix)
    titles = None if title is None else _titles(table, key, title)
    if not any(
        (given.index.get_indexer(rated) >= 0).any() for given in (titles, providers) if given is not None
    ):
        what = "provider" if titles is None else "title"
        raise InputError(f"{table.name} has a {what} for none of the rated items, such as {rated[0]!r}.")
    return Items(table, pd.Index(table.ids(key).unique().astype(str)), titles, providers, notes)


def _titles(table: Table, key: int, position: int) -> pd.Series:
    titles = pd.Series(table.text(position).astype(str), index=table.ids(key).astype(str), dtype=str)
    titles = titles[titles != ""].sort_values()
    if repeated := int((again := titles.index.duplicated()).sum()):
        table.counts["repeated_item_rows"] = repeated
    return titles[~again]


def _providers(table: Table, key: int, options: DataSettings) -> pd.Series | None:
    if (position := find_column(table, "provider", options.provider_column, column_names.PROVIDER)) is None:
        return None
    ids = table.ids(key)
    kept = np.asarray(ids != "")
    return by_id(table, position, ids[kept], kept, "item").rename(table.names[position])
