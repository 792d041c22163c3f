"""Pareto studies: run one, read one back, choose from it and ship the choice."""

from typing import TYPE_CHECKING

from faircf._util.startup import lazy_names

if TYPE_CHECKING:
    from studies.api.auditing import audit_run, write_audit_report
    from studies.api.browsing import open_ui, write_report
    from studies.api.comparing import compare
    from studies.api.logged_embeddings import load_embeddings
    from studies.api.purging import purge
    from studies.api.reproducing import reproduce
    from studies.api.running import run_news_study, run_study
    from studies.api.shipping import export, recommend, register
    from studies.api.study import Study, load_study
    from studies.api.training import train
    from studies.api.updating import update
    from studies.choosing.refusal import NoChoiceError
    from studies.core.errors import StudyError

# Imported on first use, so that `faircf --help` and the workers load only what they need.
_HOMES = {
    "NoChoiceError": "studies.choosing.refusal",
    "Study": "studies.api.study",
    "StudyError": "studies.core.errors",
    "audit_run": "studies.api.auditing",
    "compare": "studies.api.comparing",
    "export": "studies.api.shipping",
    "load_embeddings": "studies.api.logged_embeddings",
    "load_study": "studies.api.study",
    "open_ui": "studies.api.browsing",
    "purge": "studies.api.purging",
    "recommend": "studies.api.shipping",
    "register": "studies.api.shipping",
    "reproduce": "studies.api.reproducing",
    "run_news_study": "studies.api.running",
    "run_study": "studies.api.running",
    "train": "studies.api.training",
    "update": "studies.api.updating",
    "write_audit_report": "studies.api.auditing",
    "write_report": "studies.api.browsing",
}
__all__ = [
    "NoChoiceError", "Study", "StudyError", "audit_run", "compare", "export", "load_embeddings",
    "load_study", "open_ui", "purge", "recommend", "register", "reproduce", "run_news_study", "run_study",
    "train", "update", "write_audit_report", "write_report",
]  # fmt: skip

__getattr__ = lazy_names(__name__, _HOMES)
