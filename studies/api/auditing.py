"""The audit of a run that a study logged, and any audit's report."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from faircf import audit
from faircf._util.outputs import Output
from faircf.audit.additions import AuditOptions, Several
from faircf.data import load_split
from faircf.errors import InputError
from studies.api.logged_embeddings import embeddings_of
from studies.api.study import StrPath, find_run
from studies.choosing import study_notes
from studies.core.outputs import output_at
from studies.report.audit_summary import audit_page


def audit_run(
    run: str,
    *,
    out: StrPath = ".",
    seed: int | None = None,
    quick: bool = False,
    extra: Iterable[str] = (),
    skip: Iterable[str] = (),
    device: str = "cpu",
    cutoffs: Several = None,
    metric: Several = None,
    attacker: Several = None,
    tracking_uri: str | None = None,
) -> audit.Audit:
    """Audit a run's embeddings on its study's split, as `faircf audit --run` does. It writes nothing.

    Args:
        run: A trial's `run_id`, as trials.csv and MLflow show it.
        out: The folder that holds results/.
        seed: By default the run's own, so that `quick=True` gives the values that it logged.
        quick: Only the audit that a search runs on each trial.
        extra: Further metrics, such as `paper_auc`.
        skip: Attacks to leave out, such as `auc_histories`.
        device: Where the lists are ranked: cpu or cuda.
        cutoffs: Further list lengths for nDCG and recall. By default the study's, as with the next two.
        metric: Metrics of your own, as classes or "module:Class". "" leaves out the study's.
        attacker: Attackers of your own, likewise.
        tracking_uri: The study's store, if the run's embeddings are only there and its address has changed or
            needs a password.

    Returns:
        The audit. Its `details` also have `guaranteed`, and under `guarantee` what that covers.

    Raises:
        InputError: If no trial in `out` has this id, or it has no embeddings.
    """
    study, record = find_run(run, out=out)
    study.check_has_vectors()
    model = None if record.error else embeddings_of(study, record, run, tracking_uri)
    if model is None:
        raise InputError(f"Run {run} has no embeddings to audit. {record.error}".strip())
    split = load_split(study.folder)
    seed = record.seed if seed is None else seed
    given = {"cutoffs": cutoffs, "metric": metric, "attacker": attacker}
    own = AuditOptions.among(study.manifest.settings | {k: v for k, v in given.items() if v is not None})
    found = audit.evaluate(
        model, split, seed=seed, full=not quick, extra=extra, skip=skip, device=device, **own.further
    )
    proof = {"guaranteed": record.guaranteed, "guarantee": study_notes.guarantee(study, [record])}
    return replace(found, details=found.details | proof)


def write_audit_report(found: audit.Audit, file: StrPath, *, overwrite: bool = False) -> Path:
    """Write an audit as one HTML page that works offline, as `faircf audit --report` does.

    Args:
        found: What `audit_run`, `faircf.evaluate` or `faircf.audit_embeddings` returned.
        file: Where to. Its name ends in .html.
        overwrite: Also replace a file that this command did not write, or that has changed since.

    Returns:
        The file.

    Raises:
        InputError: If another file is in the way.
    """
    from studies.domains.ratings.domain import RATINGS

    output = report_output(file, ".", overwrite)
    domain = RATINGS.with_metrics(found.details.get("further_metrics", ()))
    with output.file() as draft:
        draft.write_bytes(audit_page(found, domain).encode())
    return output.path


def report_output(file: StrPath, out: StrPath, overwrite: bool, inputs: Iterable[object] = ()) -> Output:
    if Path(file).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report takes a file whose name ends in .html, not {file}.")
    return output_at(file, out, overwrite, inputs)
