"""`faircf train`."""

from collections.abc import Mapping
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
        result |= {"bounds": list(map(str, origin.constraints)), "broken": done.broken}
        result["held_out"] = origin.held_out
        result["unchecked"] = origin.unchecked(done.record.metrics)
    return result | {"notes": done.notes}


def print_training(done: Training, json: bool, result: Mapping[str, Any]) -> None:
    """A failed training has no table to print, but it still gets its JSON."""
    if json or not done.record.error:
        may_register = done.origin is not None and not (result["broken"] or done.warnings)
        print_result("train", json, result, done=done, table=_table(done), may_register=may_register)


def _table(done: Training) -> list[tuple[str, float | None, float | None, float]]:
    """For each metric worth showing: its name, the unfair base's value, that when chosen, and that now."""
    study, origin, now = done.study, done.origin, done.record.metrics
    base, when_chosen = study.base_of(done.record), origin.figures if origin else {}
    if origin:
        base, now = {**origin.held_out_base, **base}, origin.measured(now)
    bounded = [limit.metric for limit in origin.constraints] if origin else []
    names = dict.fromkeys([*study.notable, *study.manifest.columns, *bounded])
    return [(name, base.get(name), when_chosen.get(name), now[name]) for name in names if name in now]


def show(done: Training, json: bool) -> None:
    print_training(done, json, result_of(done))
    if done.record.error:
        raise StudyError(f"Training failed: {done.record.error}")
    if done.broken:
        raise StudyError(f"It breaks the bounds that it was chosen under: {'; '.join(done.broken)}.")


app = command_for("train", train, show, FLAGS.groups, source=Annotated[str | None, Parameter(name="--from")])
