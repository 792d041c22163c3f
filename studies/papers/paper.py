"""A paper's paper.toml, which holds the titles, columns and notes of its tables and figures."""

import tomllib
from collections.abc import Collection, Sequence
from importlib.resources import files
from typing import Any

from faircf._util.checks import names_in
from faircf.errors import InputError
from studies.core.templates import environment
from studies.papers.tables import Line, Table, View


class Paper(dict[str, Any]):
    """The file's sections, by name. The `values` of a method fill in a template."""

    def __init__(self, name: str, **more: Any) -> None:
        text = (files(__package__) / name / "paper.toml").read_text(encoding="utf-8")
        super().__init__(tomllib.loads(text), name=name, **more)

    def views(self, table: str) -> list[View]:
        return [View(**self["views"][name]) for name in self["tables"][table]["views"]]

    def table(self, name: str, lines: Sequence[Line], notes: Sequence[str] = (), **values: Any) -> Table:
        return Table(_filled(self["tables"][name]["title"], values), self.views(name), lines, notes)

    def title(self, figure: str, **values: Any) -> str:
        return _filled(self["figures"][figure]["title"], values)

    def note(self, name: str, **values: Any) -> str:
        return _filled(self["notes"][name], values)


def chosen(flag: str, value: object, known: Collection[str]) -> tuple[str, ...]:
    """The names that a flag gives, in a list or between commas, in the order of `known`."""
    texts = value if isinstance(value, list | tuple) else [value]
    given = [word for text in texts for word in names_in(str(text).lower()) or [""]]
    if unknown := [word for word in given if word not in known]:
        raise InputError(f"--{flag} is {unknown[0]!r}; choose from {', '.join(known)}.")
    return tuple(word for word in known if word in given)


def _filled(template: str, values: dict[str, Any]) -> str:
    return environment(".txt").from_string(template).render(values)
