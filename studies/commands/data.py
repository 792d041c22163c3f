"""`faircf data`."""

from pathlib import Path
from typing import Any

from faircf.data import DataOptions, describe, load_data
from studies.commands.common import command_for, print_result


def data(*, out: Path = Path(), **flags: Any) -> dict[str, Any]:
    """It writes nothing, and takes --out only because every command does."""
    return describe(load_data(**flags))


app = command_for("data", data, lambda about, json: print_result("data", json, about), {DataOptions: "Data"})
