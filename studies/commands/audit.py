"""`faircf audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import faircf
from faircf.audit import METRICS, Audit
from faircf.audit.model_files import ModelFiles
from faircf.data import DataOptions
from faircf.errors import InputError
from studies.api.auditing import audit_run
from studies.commands.common import command_for, print_result


def audit(
    *,
    run: str | None = None,
    split: Path | None = None,
    quick: bool = False,
    extra: str = "",
    skip: str = "",
    seed: int | None = None,
    device: str = "cpu",
    out: Path = Path(),
    **flags: Any,
) -> Audit:
    """Audit a run or anyone's embeddings, and give a verdict on each attack. It writes nothing.

    Args:
        run: A trial's run_id, as trials.csv and MLflow show it.
        split: The split that the model was trained on: a table of user, item, rating and part.
        quick: Only the audit that a search runs on each trial.
        extra: Further metrics, separated by commas, such as paper_auc.
        skip: Attacks to leave out, separated by commas, such as auc_histories,unprotected.
        seed: The seed of the folds and attackers. Default: the run's own, or 0.
        device: Where the lists are ranked: cpu or cuda.
    """
    common: dict[str, Any] = {"quick": quick, "extra": extra, "skip": skip, "device": device}
    embeddings = flags.pop("embeddings", None)
    if run is not None and embeddings is None:
        if flags or split:
            raise InputError("A run is audited on its study's own data. The data flags go with --embeddings.")
        found = audit_run(run, out=out, seed=seed, **common)
    elif embeddings is not None and run is None:
        found = faircf.audit_embeddings(embeddings, split=split, seed=seed or 0, **common, **flags)
    else:
        raise InputError("Pass either --run ID or --embeddings FILE.")
    return replace(
        found, details={"run_id": run, "embeddings": embeddings, "guaranteed": False} | found.details
    )


def show(found: Audit, json: bool) -> None:
    result = found.metrics | {name: value for name, value in found.details.items() if name != "resamples"}
    of_groups = {
        name: None for table in found.details["groups"].values() for row in table.values() for name in row
    }
    print_result("audit", json, result, metrics=found.metrics, known=METRICS, group_figures=of_groups)


app = command_for("audit", audit, show, {ModelFiles: "Your own model", DataOptions: "Data"})
