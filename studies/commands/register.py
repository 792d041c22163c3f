"""`faircf register`."""

from studies.api.shipping import register
from studies.commands.common import command_for, print_result
from studies.shipping.registration import Registration


def show(done: Registration, json: bool) -> None:
    result = done.choice.about | vars(done)
    print_result("register", json, result, choice=result.pop("choice"))


app = command_for("register", register, show)
