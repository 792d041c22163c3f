"""The audit of a run that a study logged."""

from collections.abc import Iterable
from dataclasses import replace

from faircf import audit
from faircf.data import load_split
from faircf.errors import InputError
from faircf.recommender import Recommender
from studies.api.study import StrPath, find_run
from studies.choosing import findings
from studies.core.records import EMBEDDINGS


def audit_run(
    run: str,
    *,
    out: StrPath = ".",
    seed: int | None = None,
    quick: bool = False,
    extra: Iterable[str] = (),
    skip: Iterable[str] = (),
    device: str = "cpu",
) -> audit.Audit:
    """Audit a run's embeddings on its study's split, as `faircf audit --run` does. It writes nothing.

    Args:
        run: A trial's `run_id`, as trials.csv and MLflow show it.
        out: The folder that holds results/.
        seed: By default the run's own, so that `quick=True` gives the figures that it logged.
        quick: Only the audit that a search runs on each trial.
        extra: Further metrics, such as `paper_auc`.
        skip: Attacks to leave out, such as `auc_histories`.
        device: Where the lists are ranked: cpu or cuda.

    Returns:
        The audit. Its `details` also have `guaranteed`, and under `guarantee` what that covers.

    Raises:
        InputError: If no trial in `out` has this id, or it has no embeddings.
    """
    study, record = find_run(run, out=out)
    embeddings = study.trial_folder(record.trial) / EMBEDDINGS
    if record.error or not embeddings.is_file():
        raise InputError(f"Run {run} has no embeddings to audit. {record.error}".strip())
    model, split = Recommender.load(embeddings), load_split(study.folder)
    seed = record.seed if seed is None else seed
    found = audit.evaluate(model, split, seed=seed, full=not quick, extra=extra, skip=skip, device=device)
    proof = {"guaranteed": record.guaranteed, "guarantee": findings.guarantee(study, [record])}
    return replace(found, details=found.details | proof)
