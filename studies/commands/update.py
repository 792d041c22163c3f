"""`faircf update`."""

from studies.api.updating import GROUPS, Update, update
from studies.commands.common import command_for
from studies.commands.train import print_training, result_of
from studies.core.errors import StudyError


def show(done: Update, json: bool) -> None:
    shipped = {name: getattr(done.registration, name, None) for name in ("version", "model_uri", "fold_in")}
    result = result_of(done.training) | shipped | {"broken": done.broken}
    print_training(done.training, json, result)
    if done.broken:
        raise StudyError(
            f"The alias stays where it is: {'; '.join(done.broken)}. The next update starts from the version "
            "that is served, so pass it this data too."
        )


app = command_for("update", update, show, GROUPS)
