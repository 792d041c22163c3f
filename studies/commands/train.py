"""`faircf train`."""

from typing import Annotated

from cyclopts import Parameter

from faircf.data import DataOptions
from studies.api import training
from studies.commands.common import (
    Json,
    Switch,
    command_app,
    command_line,
    flags,
    on_stderr,
    print_json,
    print_lines,
    print_table,
    print_warnings,
)
from studies.core.errors import StudyError
from studies.core.naming import changed
from studies.domains.flags import flat
from studies.domains.ratings.options import ModelOptions
from studies.engine.options import StoreOptions

app = command_app()


@app.default
def train(
    *,
    source: Annotated[str | None, Parameter(name="--from")] = None,
    refit: Switch = False,
    guaranteed: Switch = False,
    json: Json = False,
    model: Annotated[ModelOptions, flags("Model")] = ModelOptions(),  # noqa: B008
    stores: Annotated[StoreOptions, flags("Output")] = StoreOptions(),  # noqa: B008
    data: Annotated[DataOptions, flags("Data")] = DataOptions(),  # noqa: B008
) -> None:
    """Train, audit and log one setting. The methods none and biases give the two references.

    Args:
        source: Take this study's data and chosen setting, and exit with 1 if the bounds of the choice are
            broken.
        refit: With --from: train on all ratings and audit in full. --ratings and --users add next week's
            data.
        guaranteed: With --from: take only a guaranteed setting.
    """
    given = changed(flat(model, stores, data), flat(ModelOptions(), StoreOptions(), DataOptions()))
    done = on_stderr(training.train, source=source, refit=refit, guaranteed=guaranteed, **given)
    if json:
        _print_json(done)
    elif not done.record.error:
        _print_for_people(done)
    if done.record.error:
        raise StudyError(f"Training failed: {done.record.error}")
    if done.broken:
        raise StudyError(f"It breaks the bounds that it was chosen under: {'; '.join(done.broken)}.")


def _print_json(done: training.Training) -> None:
    values = {"warnings": done.warnings, **done.row, **done.study.about}
    values |= {"guarantee": done.guarantee, "folder": done.study.folder, "embeddings": done.embeddings}
    if origin := done.origin:
        values |= {"from": origin.study, "from_trial": origin.trial, "refit": origin.refit}
        values |= {"bounds": origin.limits, "broken": done.broken}
        values["unchecked"] = origin.unchecked(done.record.metrics)
    print_json(values | {"notes": done.notes})


def _print_for_people(done: training.Training) -> None:
    study, origin, metrics = done.study, done.origin, done.record.metrics
    print_warnings(done.warnings)
    print(f"\n{study.manifest.title}: {study.run_name(done.record)}\n")
    bounded = [limit.metric for limit in origin.constraints] if origin else []
    names = dict.fromkeys([*study.notable, *study.manifest.columns, *bounded])
    base = study.base_of(done.record)
    before = origin.figures if origin else {}
    print_table(
        ["metric", "unfair base", "when chosen", "now" if origin else f"trial {done.record.trial}"],
        [[name, base.get(name), before.get(name), metrics[name]] for name in names if name in metrics],
    )
    print_lines(
        "", "Figures are on validation unless they start with test_. --json gives every metric.", *done.notes
    )
    if done.guarantee:
        print_lines("", done.guarantee)
    print(f"\nRun:        {done.row['run_id']}\nEmbeddings: {done.embeddings}")
    print(f"Browse:     {command_line(study.out, 'ui', study.name)}")
    if origin and not (done.broken or done.warnings):
        print(f"Next:       {command_line(study.out, 'register', study.name)}")
