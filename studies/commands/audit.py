"""`faircf audit`."""

from pathlib import Path
from typing import Annotated, Any

from faircf import audit as audits
from faircf.audit import METRICS, Audit
from faircf.data import DataOptions
from faircf.errors import InputError
from studies.api.auditing import audit_run
from studies.choosing.findings import verdict_table
from studies.commands.common import (
    Json,
    Out,
    Switch,
    command_app,
    flags,
    print_json,
    print_lines,
    print_table,
)
from studies.core.text import with_caveat
from studies.domains.flags import flat

app = command_app()


@app.default
def audit(
    *,
    run: str | None = None,
    embeddings: Path | None = None,
    item_embeddings: Path | None = None,
    mu: float | None = None,
    split: Path | None = None,
    quick: Switch = False,
    extra: str = "",
    skip: str = "",
    seed: int | None = None,
    device: str = "cpu",
    json: Json = False,
    out: Out = Path(),
    data: Annotated[DataOptions, flags("Data")] = DataOptions(),  # noqa: B008
) -> None:
    """Audit a run or anyone's embeddings, and give a verdict on each attack. It writes nothing.

    Args:
        run: A trial's run_id, as trials.csv and MLflow show it.
        embeddings: An embeddings.npz, or a CSV or Parquet table of user vectors: an id, numbers, and
            optionally bias.
        item_embeddings: A table of item vectors, laid out in the same way.
        mu: The constant that the model adds to every score, if the embeddings do not hold it.
        split: The split that the model was trained on: a table of user, item, rating and part.
        quick: Only the audit that a search runs on each trial.
        extra: Further metrics, separated by commas, such as paper_auc.
        skip: Attacks to leave out, separated by commas, such as auc_histories,unprotected.
        seed: The seed of the folds and attackers. Default: the run's own, or 0.
        device: Where the lists are ranked: cpu or cuda.
    """
    if (run is None) == (embeddings is None):
        raise InputError("Pass either --run ID or --embeddings FILE.")
    if device != "cpu":
        from faircf.training.graph import check_device

        check_device(device)
    common: dict[str, Any] = {"quick": quick, "extra": extra, "skip": skip, "device": device}
    foreign: dict[str, Any] = {"item_embeddings": item_embeddings, "mu": mu, "split": split}
    if run is not None:
        if data != DataOptions() or any(value is not None for value in foreign.values()):
            raise InputError("A run is audited on its study's own data. The data flags go with --embeddings.")
        result = audit_run(run, out=out, seed=seed, **common)
    else:
        assert embeddings is not None
        result = audits.audit_embeddings(embeddings, seed=seed or 0, **common, **foreign, **flat(data))

    if json:
        details = {name: value for name, value in result.details.items() if name != "resamples"}
        subject = {"run_id": run, "embeddings": embeddings, "guaranteed": False}
        return print_json(subject | result.metrics | details)
    print_audit(f"run {run}" if run else str(embeddings), result)


def print_audit(subject: str, result: Audit) -> None:
    metrics, details = result.metrics, result.details
    where = f" on {details['dataset']}" if details["dataset"] else ""
    title = f"{'Full' if details['full'] else 'Quick'} audit of {subject}{where}"
    print_lines(with_caveat(title, details["caveat"]))
    if details.get("guarantee"):
        print_lines("", details["guarantee"])

    if verdicts := details["verdicts"]:
        print("\nWhat an attacker learns (AUC: 0.5 is chance, 1 is certainty)\n")
        print(verdict_table(verdicts), end="\n\n")
        for one in verdicts:
            if one["way"] == "auc" and one["protected"]:
                print_lines(one["text"])

    judged = {one["way"] for one in verdicts}
    rows = []
    for name in METRICS:
        if name in metrics and name not in judged:
            interval = "{:.4f} to {:.4f}".format(*span) if (span := details["intervals"].get(name)) else None
            floor, on_test = details["floors"].get(name), metrics.get(f"test_{name}")
            rows.append([name, metrics[name], interval, floor, on_test])
    if rows:
        print("\nFigures (those on held-out ratings are on validation)\n")
        print_table(["metric", "value", "95 % interval", "shuffled", "on test"], rows)

    if groups := [(name, *group) for name, table in details["groups"].items() for group in table.items()]:
        names = list(dict.fromkeys(name for _, _, figures in groups for name in figures))
        print("\nWho pays\n")
        print_table(
            ["attribute", "group", *names],
            [[attribute, group, *map(figures.get, names)] for attribute, group, figures in groups],
        )
    notes = details["notes"] + ([] if details["full"] else ["Leave out --quick for verdicts and intervals."])
    if notes:
        print_lines("", *notes)
