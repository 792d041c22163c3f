"""Which models each of the paper's tables and figures needs. A model that several need is one `Row`."""

from typing import Literal, NamedTuple

from studies.core.published import BASE_NAMES, CITATION, DATASET_NAMES, TABLES, model_name
from studies.papers.paper import Paper

PAPER = Paper("faircf", citation=CITATION)
GENDER = ("gender",)


class Group(NamedTuple):
    """The rows that share one study."""

    dataset: str
    base: str
    attributes: tuple[str, ...] = GENDER
    purpose: Literal["tables", "figure3", "figure4"] = "tables"


class Row(NamedTuple):
    group: Group
    method: str
    weight: float | None = None  # Figure 3's β and γ

    @property
    def label(self) -> str:
        return "biases only" if self.method == "biases" else model_name(self.method, self.group.base)


def table_rows(number: str) -> dict[Row, dict[str, float]]:
    """The rows of one of Tables 3 to 6 in the paper's order, each with its published values."""
    table, rows = TABLES[number], {}
    references = [] if number == "6" else ["none", "biases"]  # the paper has no row for biases only
    for base, published in table["rows"].items():
        for name in [*references, *published]:
            method, *protects = name.split()
            group = Group(table["dataset"], base, tuple(protects) or GENDER)
            rows[Row(group, method)] = dict(zip(table["metrics"], published.get(name, ()), strict=False))
    return rows


def figure_rows(number: str, recipe: str) -> list[Row]:
    figure = PAPER["figures"][number]
    if number == "2":
        return [Row(Group(name, "lrgccf"), method) for name in DATASET_NAMES for method in figure["methods"]]
    if number == "3":
        group = Group("ml1m", "lrgccf", purpose="figure3")
        return [Row(group, "none"), *(Row(group, "faircf", weight) for weight in figure["weights"][recipe])]
    return [Row(Group("ml1m", base, purpose="figure4"), "none") for base in BASE_NAMES]


def methods_of(group: Group) -> list[str]:
    """Every method that any table or figure trains in this group, so that a later run can add to it."""
    rows = [row for number in TABLES if number != "1" for row in table_rows(number)]
    rows += [row for number in PAPER["figures"] for row in figure_rows(number, "tuned")]
    return list(dict.fromkeys(row.method for row in rows if row.group == group))
