"""Tables as Markdown, padded so that they read well in a terminal too."""

from collections.abc import Sequence

from studies.comparing.tables import Table
from studies.core.templates import escaped
from studies.core.text import printable


def markdown(tables: Sequence[Table]) -> str:
    return "\n".join(map(_table, tables))


def _table(table: Table) -> str:
    rows = [[_text(cell) for cell in row] for section in ([table.header], *table.sections) for row in section]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    columns = list(zip(table.alignments, widths, strict=True))
    rows.insert(1, ["-" * (width - 1) + (":" if side == "r" else "-") for side, width in columns])
    lines = [
        " | ".join(_padded(cell, *column) for cell, column in zip(row, columns, strict=True)) for row in rows
    ]
    grid, notes = [f"| {line} |" for line in lines], [f"- {_text(note)}" for note in table.notes]
    return "\n".join([f"Table: {_text(table.caption)}", "", *grid, "", *notes, ""])


def _padded(cell: str, side: str, width: int) -> str:
    return cell.rjust(width) if side == "r" else cell.ljust(width)


def _text(text: str) -> str:
    return escaped(".md", printable(text))
