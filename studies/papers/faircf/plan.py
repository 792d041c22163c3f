"""Which models each of the paper's tables and figures needs. A model that several need is one `Row`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from studies.domains.ratings.published import BASE_NAMES, DATASET_NAMES, PERFORMANCE, TABLE_6, TABLE_NUMBERS

TABLES = (1, 3, 4, 5, 6)
FIGURES = (2, 3, 4)
GENDER = ("gender",)
FIGURE_2_METHODS = ("none", "icml2019", "faircf-nic", "faircf")
# The paper's five values. The tuned recipe's useful weights are smaller, so it gets two more.
FIGURE_3_WEIGHTS = {"paper": (1, 10, 50, 100, 200), "tuned": (0.01, 0.1, 1, 10, 50, 100, 200)}


class Group(NamedTuple):
    """The rows that share one study."""

    dataset: str
    base: str
    attributes: tuple[str, ...] = GENDER
    purpose: Literal["tables", "figure3", "figure4"] = "tables"


@dataclass(frozen=True)
class Row:
    group: Group
    method: str
    weight: float | None = None  # Figure 3's β and γ


def table_rows(number: int) -> list[Row]:
    """In the paper's order. Tables 3 to 5 also get biases only, which the paper has not."""
    if number == 6:
        return [
            Row(Group("ml1m", base, attributes or GENDER), method)
            for base, rows in TABLE_6.items()
            for method, attributes in rows
        ]
    return [
        Row(Group(dataset, base), method)
        for (dataset, base), rows in PERFORMANCE.items()
        if TABLE_NUMBERS[dataset] == number
        for method in dict.fromkeys(["none", "biases", *rows])
    ]


def figure_rows(number: int, recipe: str) -> list[Row]:
    if number == 2:
        return [Row(Group(name, "lrgccf"), method) for name in DATASET_NAMES for method in FIGURE_2_METHODS]
    if number == 3:
        group = Group("ml1m", "lrgccf", purpose="figure3")
        return [Row(group, "none"), *(Row(group, "faircf", weight) for weight in FIGURE_3_WEIGHTS[recipe])]
    return [Row(Group("ml1m", base, purpose="figure4"), "none") for base in BASE_NAMES]


def methods_of(group: Group) -> list[str]:
    """Every method that any table or figure trains in this group, so that a later run can add to it."""
    rows = [row for number in TABLES for row in table_rows(number)]
    rows += [row for number in FIGURES for row in figure_rows(number, "tuned")]
    return list(dict.fromkeys(row.method for row in rows if row.group == group))
