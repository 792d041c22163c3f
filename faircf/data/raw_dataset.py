"""`RawDataset`, which every reader returns: the rows as they were read, before any is merged or split."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from faircf._util.arrays import Floats, Ints

# Takes an attribute and one of its values, and gives "file, line: " to start a message with.
Locator = Callable[[str, str], str]


def no_location(attribute: str, text: str) -> str:
    return ""


@dataclass(frozen=True, eq=False)
class RawDataset:
    """Ratings, users and items as a reader found them. `make_split` turns it into a `Split`."""

    name: str
    user: pd.Categorical  # (rows,) ids as text
    item: pd.Categorical  # (rows,)
    value: Floats  # (rows,)
    users: pd.DataFrame  # indexed by distinct ids, a column of text for each attribute; "" is no label
    time: Floats | None = None  # (rows,) float64
    part: Ints | None = None  # (rows,) where the user brought their own split
    titles: pd.Series | None = None  # indexed by distinct item ids
    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)  # this data set's usual cuts
    scale: Sequence[float] = ()  # where values are counts: the totals at which ratings 2, 3... begin
    caveat: str = ""
    counts: Mapping[str, int] = field(default_factory=dict)  # what the reader left out or changed
    where: Locator = no_location
    notes: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)  # the column that each role was read from
    providers: pd.Series | None = None  # indexed by distinct item ids, and named after its column
