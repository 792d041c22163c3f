"""The flags that a stored study gives to a command that names it and no data."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faircf._util.checks import names_in
from faircf.errors import InputError
from studies.core import records as stored
from studies.core.records import MANIFEST, RESULTS, RUNS, SETTINGS, Manifest, Runs, study_folder
from studies.domains.flags import Flags, combinations

_BUDGET = ("trials", "timeout")


def named_study(command: Flags, given: Mapping[str, Any]) -> Path | None:
    """The folder of the study that these flags go on with. None if they say where the data is."""
    if not given.get("name") or any(given.get(flag) is not None for flag in command.sources):
        return None
    out = Path(given.get("out", ".")).resolve()
    names = [*(one["name"] for one in combinations(given, command.several)), given["name"]]
    for folder in (study_folder(out, name) for name in names):
        if (folder / MANIFEST).is_file():
            return folder
    others = ", ".join(sorted(path.parent.name for path in out.glob(f"{RESULTS}/*/{MANIFEST}")))
    raise InputError(
        f"{out} has no study {given['name']} to go on with. It has: {others or 'none'}. "
        "To start one, give --dataset or your own files."
    )


def recalled(command: Flags, given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The study's own flags, with those that are given in their place. Methods and enqueued settings add."""
    manifest = stored.read(Manifest, folder / MANIFEST)
    if manifest.kind != command.command:
        raise InputError(f"{folder.name} was made by `faircf {manifest.kind}`, so go on with that command.")
    kept: dict[str, Any] = command.read(folder / SETTINGS) | _stores(folder)
    given = {flag: value for flag, value in given.items() if value is not None}
    if given.keys() & _BUDGET:  # the last run's total would cut a new time short, and the other way round
        kept = {flag: value for flag, value in kept.items() if flag not in _BUDGET}
    # A hyperparameter has one range, whether its own flag gave it or --set.
    replaced = {*given, *map(_hyperparameter, given.get("set", ()))}
    kept_settings = [text for text in kept.get("set", ()) if _hyperparameter(text) not in replaced]
    kept = {flag: value for flag, value in kept.items() if flag not in replaced or flag not in command.ranges}
    added: dict[str, Any] = {
        "set": (*kept_settings, *given.get("set", ())),
        "enqueue": tuple(dict.fromkeys([*kept.get("enqueue", ()), *given.get("enqueue", ())])),
    }
    if given.get("method", "all") != "all":
        added["method"] = ",".join(dict.fromkeys([*manifest.methods, *names_in(given["method"])]))
    return kept | given | added


def _hyperparameter(setting: str) -> str:
    """The name in a --set such as "beta=0.1:1"."""
    return setting.partition("=")[0].strip().replace("-", "_")


def _stores(folder: Path) -> dict[str, Any]:
    """Where and how the study was last logged. The addresses lack their passwords, which a flag can give."""
    runs = stored.read(Runs, folder / RUNS) if (folder / RUNS).is_file() else Runs()
    tracking_uri = None if os.environ.get("MLFLOW_TRACKING_URI") else runs.tracking_uri
    logged = {"log_embeddings": True} if runs.real_ids else {}  # settings.toml can only turn it off
    return {"tracking_uri": tracking_uri, "storage": runs.storage} | logged
