"""`faircf recommend`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from studies.api.shipping import recommend
from studies.commands.common import command_for, print_shipped
from studies.shipping.recommendations import Recommendations


def show(found: Recommendations, json: bool) -> None:
    lists = (list(rows) for _, rows in groupby(found.recommendations, key=lambda row: row["user"]))
    is_of_ratings = found.choice.study.domain.name == "ratings"
    source_labels = {
        "folded_in": " (new, folded in)" if is_of_ratings else " (from the clicks given)",
        "stale": " (known, so the new ratings only leave items out)",
        "fallback": " (unknown, so this is the average user's list)",
    }
    print_shipped("recommend", found, json, lists=lists, source_labels=source_labels)


app = command_for(
    "recommend",
    recommend,
    show,
    user=tuple[str, ...],
    all_users=Annotated[bool, Parameter(name="--all", negative=())],
    k=Annotated[int, Parameter(name=("--k", "-k"))],
    output=Path | None,
    rated=Annotated[tuple[str, ...], Parameter(name=("--rated", "--clicked"))],
    candidate=tuple[str, ...],
    articles=Path | None,
    ratings=Path | None,
    decimal=Literal[".", ","] | None,
)
