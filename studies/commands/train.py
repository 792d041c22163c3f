"""`faircf train`."""

from typing import Annotated, Any

from cyclopts import Parameter

from studies.api.training import FLAGS, Training, train
from studies.commands.common import command_for, print_result
from studies.core.errors import StudyError


def result_of(done: Training) -> dict[str, Any]:
    result = {"warnings": done.warnings, **done.row, **done.study.about}
    result |= {"guarantee": done.guarantee, "folder": done.study.folder, "embeddings": done.embeddings}
    if origin := done.origin:
        result |= {"from": origin.study, "from_trial": origin.trial, "refit": origin.refit}
        result |= {"bounds": origin.limits, "broken": done.broken}
        result["unchecked"] = origin.unchecked(done.record.metrics)
    return result | {"notes": done.notes}


def show(done: Training, json: bool) -> None:
    if json or not done.record.error:
        print_result("train", json, result_of(done), done=done)
    if done.record.error:
        raise StudyError(f"Training failed: {done.record.error}")
    if done.broken:
        raise StudyError(f"It breaks the bounds that it was chosen under: {'; '.join(done.broken)}.")


app = command_for("train", train, show, FLAGS.groups, source=Annotated[str | None, Parameter(name="--from")])
