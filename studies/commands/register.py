"""`faircf register`."""

import shlex
import sys
from pathlib import Path

from faircf.errors import InputError
from studies.api.study import find_run, load_study
from studies.choosing.account import cautions, not_measured, unchosen
from studies.choosing.choice import chosen
from studies.choosing.origin import Origin
from studies.commands.common import Json, Out, command_app, print_json, printable
from studies.core.errors import StudyError
from studies.core.files import write_file
from studies.report import refresh
from studies.shipping.card import model_card
from studies.shipping.served import check_shippable, fold_in_leak, with_fold_in
from tracking import registry
from tracking.store import Store

app = command_app()


@app.default
def register(
    name: str | None = None,
    *,
    alias: str = "champion",
    model_name: str | None = None,
    trial: int | None = None,
    run: str | None = None,
    tracking_uri: str | None = None,
    out: Out = Path(),
    json: Json = False,
) -> None:
    """Put the chosen model in the MLflow registry, with a signature, a model card and an alias.

    Parameters
    ----------
    name
        The study, or a refit. By default, the folder's latest study.
    alias
        The name by which a server asks for this version.
    model_name
        The registered model. By default the study's name, which its refits share.
    trial
        Register this trial instead of the chosen one.
    run
        Register this run instead. Only --run or --trial takes a refit that broke its bounds.
    tracking_uri
        The study's store, where its address has changed or needs a password.
    """
    if run is None:
        study = load_study(name, out=out)
    else:
        study, record = find_run(run, out=out)
        if trial is not None or name not in (None, study.name, study.manifest.settings.get("from")):
            raise InputError(f"Run {run} is trial {record.trial} of {study.name}. Give --run alone.")
        trial = record.trial
    check_shippable(study)
    store, is_named = Store.at(out, tracking_uri or study.runs.tracking_uri), bool(model_name)
    model_name = model_name or study.manifest.settings.get("from") or study.name
    registry.check_names(model_name, alias)
    if not is_named:
        registry.check_ours(store, model_name)
    choice = chosen(study, trial)
    if not (run_id := choice.row.get("run_id")):
        raise InputError(
            f"Trial {choice.trial} is not in MLflow yet. Run the study's command again to log it."
        )

    origin = Origin.read(study, choice.trial)
    if origin and trial is None and (broken := origin.broken(choice.point.record.metrics)):
        raise StudyError(
            f"{study.name} breaks the bounds that it was chosen under: {'; '.join(broken)}. The alias "
            f"stays where it is. To register it all the same, pass --trial {choice.trial}."
        )

    print(f"Setting up and auditing the fold-in of new users for trial {choice.trial}", file=sys.stderr)
    model, fold_in = with_fold_in(choice)
    told = origin.sentences(choice.point.record.metrics) if origin else []
    card = model_card(choice, fold_in, told)
    tags = {"study": study.name, "trial": str(choice.trial), "method": choice.point.record.method}
    tags |= {"data_caveat": study.manifest.caveat} if study.manifest.caveat else {}
    entry = registry.register(store, run_id, model, name=model_name, alias=alias, card=card, tags=tags)
    write_file(study.folder / registry.CARD, card.encode())
    refresh(study, store)

    serve = f"MLFLOW_TRACKING_URI={shlex.quote(str(store))} mlflow models serve "
    serve += shlex.join(["-m", entry.uri, "--env-manager", "local", "--port", "5001"])
    notes = [*unchosen(choice), *told, *cautions(choice), *not_measured(choice)]
    notes.append(fold_in_leak(fold_in, choice.point.figures))
    if json:
        about = {"name": study.name, "caveat": study.manifest.caveat, "trial": choice.trial, "run_id": run_id}
        where = {"model": entry.name, "version": entry.version, "alias": alias, "model_uri": entry.uri}
        more = {"tracking_uri": str(store), "card": study.folder / registry.CARD, "serve_command": serve}
        return print_json(about | where | more | {"fold_in": fold_in, "notes": notes})
    print(f"{study.manifest.title}: trial {study.manifest.run_name(choice.point.record)}")
    print(f"It is {'now' if entry.is_new else 'still'} version {entry.version}, as {entry.uri}\n")
    print("\n".join(map(printable, notes)))
    print(f"\nCard:  {study.folder / registry.CARD}\nServe: {serve}")
