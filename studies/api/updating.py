"""`update`: refitting the chosen model on new data, and serving it if its bounds still hold."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faircf.audit.model_files import ModelFiles
from faircf.data import DataOptions
from faircf.errors import InputError
from studies.api.study import StrPath, load_study
from studies.api.training import Training, check_flags_with_source, retrain
from studies.choosing.choice import chosen
from studies.core.text import command_line
from studies.domains.flags import grouped
from studies.domains.ratings.domain import RATINGS
from studies.engine.search_options import StoreOptions
from studies.report import refresh
from studies.report.mlflow_view import REGISTERED, or_warning
from studies.shipping import shipping_of
from studies.shipping.registration import Registration, register_choice
from tracking import registry
from tracking.store import Store

GROUPS = {DataOptions: "New data", ModelFiles: "Your new model"}


@dataclass(frozen=True)
class Update:
    training: Training
    broken: list[str]  # why the alias stayed where it was
    registration: Registration | None


def update(
    name: str,
    *,
    alias: str = "champion",
    model_name: str | None = None,
    device: str = "cpu",
    tracking_uri: str | None = None,
    out: StrPath = ".",
    quiet: bool = False,
    **flags: Any,
) -> Update:
    """Refit or repair on new data, audit, and move the alias only if the chosen bounds hold.

    Args:
        name: The study whose choice gives the setting and the bounds. It is the same every week.
        alias: The version that is served. Its data is what the new data is added to.
        model_name: The registered model. By default the study's name.
        device: cpu or cuda.
        tracking_uri: The study's store, where its address has changed or needs a password.
        out: The folder that holds mlflow.db and results/.
        quiet: Show no progress.
        **flags: `ratings` and `users`, with the flags that say how to read them. For a study of a model from
            elsewhere, `embeddings` names its new version.

    Returns:
        The `training`, and its `registration`. That is None if anything is `broken`, for trained or for
        folded-in users.

    Raises:
        InputError: For bad data or flags.
    """
    new, files = grouped(flags, *GROUPS)
    study = load_study(name, out=out)
    if study.domain.name != RATINGS.name:
        refit = command_line(study.out, "train", "--from", study.name, "--refit")
        raise InputError(
            f"{study.name} is a {study.domain.name} study, and update takes only ratings. Run `{refit}`, "
            "and then the command that it ends with."
        )
    if "from" in study.manifest.settings:
        raise InputError(f"Name the study that the choice was made in: {study.manifest.settings['from']}.")
    stores = StoreOptions(out=Path(out), tracking_uri=tracking_uri or study.runs.tracking_uri)
    store = Store.at(out, stores.tracking_uri)
    model = registry.model_name(store, model_name, study.name, alias)
    choice = last = chosen(study)
    check_flags_with_source(flags, choice, refit=True)
    if served := registry.aliased(store, model, alias):
        earlier = load_study(served.study, out=out)
        if earlier.manifest.settings.get("from") == study.name:
            last = chosen(earlier, served.trial)

    done = retrain(choice, stores, quiet, refit=True, new=new, device=device, files=files, last=last)
    if done.record.error or not done.origin:
        return Update(done, [f"training failed: {done.record.error}"], None)
    fold_in = shipping_of(study).serve(done.study.folder, done.record, done.record.metrics, True).fold_in
    broken = [*done.broken, *(f"for folded-in users, {miss}" for miss in done.origin.missed(fold_in))]
    if done.origin.constraints and not fold_in:
        broken.append("too few users have a label to audit the fold-in")
    if done.warnings:
        broken.append("it leaks clearly more than its base")
    if broken:
        return Update(done, broken, None)
    registration = register_choice(chosen(done.study, done.record.trial), store, model, alias)
    with or_warning(REGISTERED):
        refresh(done.study, store)
    return Update(done, [], registration)
