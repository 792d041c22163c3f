"""`faircf recommend`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from faircf.serving.model import FALLBACK, FOLDED_IN
from studies.api.shipping import recommend
from studies.commands.common import command_for, print_lines, print_table, print_warnings, print_with_choice
from studies.shipping.recommendations import Recommendations

_SOURCES = {FOLDED_IN: " (new, folded in)", FALLBACK: " (unknown, so this is the average user's list)"}


def show(found: Recommendations, json: bool) -> None:
    if json:
        return print_with_choice(**vars(found))
    print_warnings(found.warnings)
    print(found.choice.heading)
    if found.output:
        print(f"Wrote {found.rows:,} recommendations for {found.users:,} user(s) to {found.output}")
    elif not found.rows:
        print("There is nothing left that they have not rated.")
    for (user, source), rows in groupby(found.recommendations, key=lambda row: (row["user"], row["source"])):
        print_lines("", f"User {user}{_SOURCES.get(source, '')}")
        cells = ([row["rank"], row["item"], row["score"], row["title"] or None] for row in rows)
        print_table(["rank", "item", "score", "title"], cells)
    for note in found.notes:
        print_lines("", note)


app = command_for(
    "recommend",
    recommend,
    show,
    user=tuple[str, ...],
    all_users=Annotated[bool, Parameter(name="--all", negative=())],
    k=Annotated[int, Parameter(name=("--k", "-k"))],
    output=Path | None,
    rated=tuple[str, ...],
    ratings=Path | None,
    decimal=Literal[".", ","] | None,
)
