"""`faircf train`."""

import sys
from contextlib import redirect_stdout
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from faircf.data import DataOptions
from faircf.errors import InputError
from studies.api.study import Study, load_study
from studies.choosing.account import FURTHER_ATTACKS
from studies.choosing.choice import chosen
from studies.choosing.origin import Origin
from studies.commands.common import Json, command_app, command_line, flags, print_json, print_table, printable
from studies.core.errors import StudyError
from studies.core.records import EMBEDDINGS, Record
from studies.domains.ratings import run as ratings
from studies.domains.ratings.options import ModelOptions
from studies.engine.options import StoreOptions
from studies.shipping.served import check_shippable

app = command_app()

_FOR_NEW_DATA = (
    "ratings", "user_column", "item_column", "rating_column", "time_column", "time_format", "decimal",
    "encoding", "sheet", "users", "users_header", "missing_labels",
)  # fmt: skip


@app.default
def train(
    *,
    source: Annotated[str | None, Parameter(name="--from")] = None,
    refit: Annotated[bool, Parameter(negative=())] = False,
    json: Json = False,
    model: Annotated[ModelOptions, flags("Model")] = ModelOptions(),  # noqa: B008
    stores: Annotated[StoreOptions, flags("Output")] = StoreOptions(),  # noqa: B008
    data: Annotated[DataOptions, flags("Data")] = DataOptions(),  # noqa: B008
) -> None:
    """Train, audit and log one setting. The methods none and biases give the two references.

    Parameters
    ----------
    source
        Take this study's data and chosen setting, and exit with 1 if the bounds of the choice are broken.
    refit
        With --from: train on all ratings and audit in full. --ratings and --users add next week's data.
    """
    if source is not None:
        return _train_from(load_study(source, out=stores.out), refit, json, model, stores, data)
    if refit:
        raise InputError(
            "--refit goes with --from NAME: it trains that study's chosen setting on all ratings."
        )
    with redirect_stdout(sys.stderr):
        study, record = ratings.train(data.load(), data, model, stores)
    print_trial(study, record, json)


def _train_from(
    source: Study, refit: bool, json: bool, model: ModelOptions, stores: StoreOptions, data: DataOptions
) -> None:
    for given, allowed in ((model, ("seed", "device")), (data, _FOR_NEW_DATA if refit else ())):
        for name in (
            f.name for f in fields(given) if f.name not in allowed and getattr(given, f.name) != f.default
        ):
            flag = f"--{name.replace('_', '-')}"
            why = "it needs --refit" if name in _FOR_NEW_DATA else "the study gives the data and the setting"
            raise InputError(f"{flag} does not go with --from: {why}.")
    check_shippable(source)
    choice = chosen(source)

    from studies.domains.ratings.refit import retrain

    stores = replace(stores, tracking_uri=stores.tracking_uri or source.runs.tracking_uri)
    with redirect_stdout(sys.stderr):
        study, record = retrain(
            choice, stores, refit=refit, new=data, seed=model.seed or None, device=model.device
        )
    if (origin := Origin.read(study, record.trial)) is None:
        return print_trial(study, record, json)
    _print_against_origin(study, record, origin, json, stores.out)
    if broken := origin.broken(record.metrics):
        raise StudyError(f"It breaks the bounds that it was chosen under: {'; '.join(broken)}.")


def _print_against_origin(study: Study, record: Record, origin: Origin, json: bool, out: Path) -> None:
    manifest, metrics = study.manifest, record.metrics
    notes = [*origin.sentences(metrics), *_about_new_data(manifest.data)]
    if json:
        held = {
            "bounds": origin.limits,
            "broken": origin.broken(metrics),
            "unchecked": origin.unchecked(metrics),
        }
        more = {
            "from": origin.study,
            "from_trial": origin.trial,
            "refit": origin.refit,
            **held,
            "notes": notes,
        }
        return print_json(_as_json(study, record) | more)
    print(f"\n{manifest.title}: {manifest.run_name(record)}\n")
    names = dict.fromkeys([*manifest.columns, *FURTHER_ATTACKS, *(c.metric for c in origin.constraints)])
    rows = [[name, origin.figures.get(name), metrics[name]] for name in names if name in metrics]
    print_table(["metric", "when chosen", "now"], rows)
    print("\n" + "\n".join(map(printable, notes)))
    print(f"\nRun:  {study.row(record)['run_id']}")
    if not origin.broken(metrics):
        print(f"Next: {command_line(out, 'register', study.name)}")


def _about_new_data(data: dict[str, Any]) -> list[str]:
    said, new = [], data.get("new_ratings", {})
    if counts := [f"{name.replace('_', ' ')}: {count:,}" for name, count in new.items() if count]:
        said.append(f"New ratings: {'; '.join(counts)}.")
    if "new_labels" in data:
        said.append(f"Users with a new label: {data['new_labels']:,}.")
    unlabelled = max(data["users"] - sum(data["groups"][name].values()) for name in data["protected"])
    if unlabelled and new.get("new_users"):
        said.append(f"The audit does not cover {unlabelled:,} user(s) with no label. --users gives labels.")
    return said


def _as_json(study: Study, record: Record) -> dict[str, Any]:
    embeddings = None if record.error else study.trial_folder(record.trial) / EMBEDDINGS
    about = {"name": study.name, "dataset": study.manifest.dataset, "caveat": study.manifest.caveat}
    return study.row(record) | about | {"folder": study.folder, "embeddings": embeddings}


def print_trial(study: Study, record: Record, json: bool) -> None:
    manifest, row = study.manifest, _as_json(study, record)
    if json:
        print_json(row)
    elif not record.error:
        print(f"\n{manifest.title}: {manifest.run_name(record)}\n")
        names = [name for name in manifest.columns if name in record.metrics]
        print_table(names, [[record.metrics[name] for name in names]])
        print("\nFigures are on validation unless they start with test_. --json gives every metric.")
        print(f"\nRun:        {row['run_id']}\nEmbeddings: {row['embeddings']}")
        print(f"Browse:     {command_line(study.out, 'ui', study.name)}")
    if record.error:
        raise StudyError(f"Training failed: {record.error}")
