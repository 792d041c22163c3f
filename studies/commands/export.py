"""`faircf export`."""

from pathlib import Path

from studies.api.shipping import Export, export
from studies.commands.common import command_for, print_result


def show(done: Export, json: bool) -> None:
    result = done.choice.about | vars(done)
    print_result("export", json, result, choice=result.pop("choice"))


app = command_for("export", export, show, output=Path)
