"""`faircf update`."""

from dataclasses import asdict
from pathlib import Path

from studies.api.updating import GROUPS, Update, update
from studies.commands.common import command_for
from studies.commands.train import print_training, result_of
from studies.core.errors import StudyError
from studies.core.text import printable


def show(done: Update, json: bool) -> None:
    shipped = {name: getattr(done.registration, name, None) for name in ("version", "model_uri", "fold_in")}
    result = result_of(done.training) | shipped | {"broken": done.broken, "remedies": done.remedies}
    result |= {"notes": [*done.training.notes, *done.notes]}
    result["still_held"] = done.still_held and asdict(done.still_held)
    print_training(done.training, json, result)
    if done.broken:
        lines = [f"The alias stays where it is: {'; '.join(done.broken)}.", *done.remedies]
        unprinted = done.notes if done.training.record.error and not json else []
        raise StudyError("\n".join(map(printable, [*lines, *unprinted])))


app = command_for("update", update, show, GROUPS, forget=Path | None)
