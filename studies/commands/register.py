"""`faircf register`."""

from studies.api.shipping import register
from studies.commands.common import command_for, print_lines, print_warnings, print_with_choice
from studies.shipping.registration import Registration


def show(done: Registration, json: bool) -> None:
    if json:
        return print_with_choice(**vars(done))
    version = f"It is {'now' if done.is_new else 'still'} version {done.version}, as {done.model_uri}"
    print_warnings(done.warnings)
    print_lines(done.choice.heading, version, "", *done.notes, "")
    print(f"Card:  {done.card}\nServe: {done.serve_command}")


app = command_for("register", register, show)
