"""A served model in MLflow's registry."""

import platform
import re
import shlex
import shutil
import sys
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from faircf import reranker as reranker_code
from faircf.errors import InputError
from faircf.serving import model as served_code
from faircf.serving.model import ServedModel
from faircf.serving.package import Package, of_vectors
from tracking.artifacts import log_files
from tracking.store import Store
from tracking.tags import STUDY_TAG, TRIAL_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion

CARD = "model_card.md"
_ARTIFACT = "model"
_DESCRIPTION = "A fair recommender. Each version has its model card."
_LONGEST_DESCRIPTION = 5000


@dataclass(frozen=True)
class Registered:
    model: str
    version: int
    is_new: bool  # False if the run already had a version under this name
    alias: str
    model_uri: str
    tracking_uri: str
    serve_command: str


class Source(NamedTuple):
    study: str
    trial: int


def model_name(store: Store, asked: str | None, usual: str, alias: str) -> str:
    """The name to register under, checked before any work is done."""
    check_names(asked or usual, alias)
    if not asked:
        check_ours(store, usual)
    return asked or usual


def check_names(name: str, alias: str) -> None:
    """Refuse a name or alias that cannot be in a URI. MLflow would do so only after logging the model."""
    if not re.fullmatch(r"\w[\w.+-]{0,199}", name):
        raise InputError(f"{name!r} cannot name a model. Use letters, digits and . _ + -.")
    if not re.fullmatch(r"[\w-]{1,100}", alias, re.ASCII) or re.fullmatch(
        r"latest|v\d+", alias, re.IGNORECASE
    ):
        raise InputError(
            f"{alias!r} cannot be an alias. Use letters, digits, _ and -, but not latest or v1, v2..."
        )


def check_ours(store: Store, name: str) -> None:
    """Refuse a name that the user did not ask for, if it is that of a model of their own."""
    client = store.registry.client()
    with store.registry.errors():
        namesakes = client.search_registered_models(f"name = '{name}'")
        if not namesakes or namesakes[0].description == _DESCRIPTION:
            return
        versions = client.search_model_versions(f"name = '{name}'")
        if versions and all(_is_ours(store, each) for each in versions):
            return  # only the description was edited
    raise InputError(
        f"MLflow at {store.registry} has a registered model {name} that faircf did not make. Give another "
        f"name as --model-name, or pass --model-name {name} to add a version to it and move its alias."
    )


def register(
    store: Store,
    run_id: str,
    model: ServedModel | Package,
    *,
    name: str,
    alias: str,
    card: str,
    tags: Mapping[str, str],
) -> Registered:
    """Add the model to its run, and point the alias at it. Registering a run again adds no version.

    `tags` must hold the trial's number, which marks the version as ours.
    """
    check_names(name, alias)
    tracking, client = store.client(), store.registry.client()
    with store.errors(), tempfile.TemporaryDirectory() as scratch:
        run = tracking.get_run(run_id).info
        if run.lifecycle_stage != "active":
            raise InputError(f"The run {run.run_name} was deleted in MLflow. Restore it, or choose another.")
        folder = _save(model if isinstance(model, Package) else of_vectors(model), card, Path(scratch))
        files = [file for file in folder.rglob("*") if file.is_file()]
        log_files(tracking, run, {file.relative_to(scratch).as_posix(): file for file in files})
    with store.registry.errors():
        _ensure_registered_model(client, name)
        # Only the run's id goes into the filter, so no name is ever read as part of a query.
        of_the_run = client.search_model_versions(f"run_id = '{run_id}'")
        found = [each for each in of_the_run if each.name == name and _is_ours(store, each)]
        source = f"{run.artifact_uri}/{_ARTIFACT}"
        entry = found[0] if found else client.create_model_version(name, source, run_id, dict(tags))
        client.update_model_version(name, entry.version, card[:_LONGEST_DESCRIPTION])
        for key, value in tags.items():
            client.set_model_version_tag(name, entry.version, key, value)
        client.set_registered_model_alias(name, alias, entry.version)
    uri = f"models:/{name}@{alias}"
    return Registered(name, int(entry.version), not found, alias, uri, str(store), _serve_command(store, uri))


def aliased(store: Store, name: str, alias: str) -> Source | None:
    """The trial that the alias serves now, if there is one of ours."""
    client = store.registry.client()
    with store.registry.errors():
        namesakes = client.search_registered_models(f"name = '{name}'")
        number = client.get_registered_model(name).aliases.get(alias) if namesakes else None
        entry = client.get_model_version(name, number) if number else None
        if entry is None or not _is_ours(store, entry):
            return None
        return Source(entry.tags["study"], int(entry.tags[TRIAL_TAG]))


def _serve_command(store: Store, model_uri: str) -> str:
    """The shell command that serves the alias."""
    addresses = {"MLFLOW_TRACKING_URI": store}
    if store.registry != store:
        addresses["MLFLOW_REGISTRY_URI"] = store.registry
    environment = " ".join(f"{name}={shlex.quote(str(address))}" for name, address in addresses.items())
    mlflow = f"{environment} mlflow"
    model, how = shlex.quote(model_uri), "--env-manager local --port 5001"
    if store.is_server or unquote(str(store.out)) == str(store.out):
        return f"{mlflow} models serve -m {model} {how}"
    # MLflow reads %20 in a model's path as a space, so it gets a copy in a plain folder.
    download = f'{mlflow} artifacts download -u {model} -d "$copy"'
    return f'copy=$(mktemp -d) && {download} && mlflow models serve -m "$copy" {how}'


def _is_ours(store: Store, entry: "ModelVersion") -> bool:
    from mlflow.exceptions import MlflowException

    if not (entry.run_id and TRIAL_TAG in entry.tags):
        return False
    client = store.client()
    try:
        experiment = client.get_run(entry.run_id).info.experiment_id
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False  # a registry can serve several tracking stores
    return STUDY_TAG in client.get_experiment(experiment).tags


def _ensure_registered_model(client: "MlflowClient", name: str) -> None:
    from mlflow.exceptions import MlflowException

    try:
        client.create_registered_model(name, description=_DESCRIPTION)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _save(package: Package, card: str, scratch: Path) -> Path:
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    # Ids are text: an integer column would serve the id 1.7 as user 1.
    request: list[Any] = [
        ColSpec("string", "user"),
        ColSpec("string", "item", required=False),
        ColSpec("double", "rating", required=False),
        *(ColSpec("string", column, required=False) for column in package.columns),
    ]
    kinds = {"rank": "long", "score": "double"}
    answer: list[Any] = [
        ColSpec(kinds.get(column, "string"), column) for column in served_code.Answer._fields
    ]
    params = ParamSchema([ParamSpec("k", "long", 10), ParamSpec("vectors", "boolean", False)])
    signature = ModelSignature(Schema(request), Schema(answer), params)

    folder = scratch / _ARTIFACT
    code = [
        shutil.copyfile(served_code.__file__, scratch / "faircf_served.py"),
        shutil.copyfile(reranker_code.__file__, scratch / "faircf_reranker.py"),
    ]
    artifacts = package.write(scratch)
    python = f"python={platform.python_version()}"
    libraries = ("mlflow", "numpy", "pandas", *package.requirements)
    pinned = [f"{name}=={version(name).partition('+')[0]}" for name in libraries]  # not torch's "+cpu"
    search_path = list(sys.path)
    try:
        sys.path.insert(0, str(scratch))
        with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
            mlflow.pyfunc.save_model(
                str(folder),
                python_model=str(Path(__file__).with_name("served_model.py")),
                code_paths=[str(path) for path in (*code, *package.code)],
                artifacts={name: str(path) for name, path in artifacts.items()},
                signature=signature,
                # Given only the requirements, MLflow warns where pip is not installed, as under uv.
                conda_env={"channels": ["conda-forge"], "dependencies": [python, "pip", {"pip": pinned}]},
            )
    finally:
        sys.path[:] = search_path
    (folder / CARD).write_text(card, encoding="utf-8")
    return folder
