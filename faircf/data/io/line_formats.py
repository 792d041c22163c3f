"""Text in which a line is not a row of cells: JSON lines, and lists of each user's items."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from faircf.data.io.rows import ExpectedColumns, FirstRow, Row
from faircf.errors import InputError

_JSON = re.compile(r"""\s*(\{\s*(["']|$)|\[\s*([\[{]|$))""")
# Numbers stay as they were written, so that a long id loses no digit.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_REMARKS = ("#", "//", "```")
_GAP = r'\s,;"\[\]'  # what parts the cells of a list
# The user of a line that has an item. A remark has none.
ADJACENCY_USER = rf"^[{_GAP}]*(?P<id>[^#/`{_GAP}][^{_GAP}]*)[{_GAP}]+[^{_GAP}]"


def is_json(head: Iterable[str]) -> bool:
    return bool(_JSON.match(next(filter(_is_data, head), "")))


def _is_data(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(_REMARKS)


def json_first_row(name: str, head: Iterable[str]) -> FirstRow:
    """Make a header for JSON lines from the keys that the first lines have."""
    records = [record for _, record in _records(name, head)]
    keys = list(dict.fromkeys(key for record in records for key in record))
    return FirstRow(0, keys, is_header=True, known=0, agreeing=len(records))


def json_value(key: str) -> str:
    """A regular expression whose group `id` is the key's value, or its start."""
    return rf'"{re.escape(key)}"\s*:\s*"?(?P<id>[^",}}]+)'


def json_rows(name: str, lines: Iterable[str], keys: list[str]) -> Iterator[Row]:
    for line, record in _records(name, lines):
        yield line, ["" if (value := record.get(key)) is None else str(value) for key in keys]


def _records(name: str, lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(lines, 1):
        if not _is_data(text):
            continue
        try:
            record = _DECODER.decode(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict) or all(isinstance(value, dict | list) for value in record.values()):
            raise InputError(
                f"{name}, line {line}: JSON is read as one whole object a line, with a key for each column, "
                "in double quotes. pandas writes that with to_json(orient='records', lines=True)."
            )
        yield line, record


def adjacency_first_row(head: Iterable[str]) -> FirstRow:
    """Make a header for adjacency lists. A line with an item counts as one row, the fewest that it has."""
    rows = sum(bool(re.match(ADJACENCY_USER, line)) for line in head)
    return FirstRow(0, ["user", "item"], is_header=True, known=2, agreeing=rows)


def adjacency_rows(lines: Iterable[str], expected: ExpectedColumns) -> Iterator[Row]:
    """A row for each item on a line that starts with its user. Spaces, tabs or commas part them."""
    for line, text in enumerate(lines, 1):
        user, *items = [cell.strip("'") for cell in re.findall(f"[^{_GAP}]+", text)] or [""]
        is_header = line == 1 and expected.known([user])
        if _is_data(text) and not is_header:
            yield from ((line, [user, item]) for item in items)
