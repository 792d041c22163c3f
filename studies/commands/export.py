"""`faircf export`."""

from functools import partial
from pathlib import Path

from studies.api.shipping import export
from studies.commands.common import command_for, print_shipped

app = command_for("export", export, partial(print_shipped, "export"), output=Path)
