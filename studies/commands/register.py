"""`faircf register`."""

from functools import partial

from studies.api.shipping import register
from studies.commands.common import command_for, print_shipped

app = command_for("register", register, partial(print_shipped, "register"))
