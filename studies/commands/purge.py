"""`faircf purge`."""

from dataclasses import asdict
from pathlib import Path

from studies.api.purging import Purge, purge
from studies.commands.common import command_for, print_result


def show(done: Purge, json: bool) -> None:
    print_result("purge", json, asdict(done), holders=done.purged)


app = command_for("purge", purge, show, forget=Path | None)
