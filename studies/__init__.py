"""Pareto studies: run one, read one back, choose from it and ship the choice."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from studies.moved import keep_old_modules

if TYPE_CHECKING:
    from studies.api.auditing import audit_run
    from studies.api.study import Study, load_study
    from studies.choosing.choice import NoChoiceError
    from studies.domains.news.run import run_news_study
    from studies.domains.ratings.run import run_study

# Imported on first use, so that `faircf --help` and the workers load only what they need.
_HOMES = {
    "NoChoiceError": "choosing.choice",
    "Study": "api.study",
    "audit_run": "api.auditing",
    "load_study": "api.study",
    "run_news_study": "domains.news.run",
    "run_study": "domains.ratings.run",
}
__all__ = ["NoChoiceError", "Study", "audit_run", "load_study", "run_news_study", "run_study"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'studies' has no attribute {name!r}")
    return getattr(import_module(f"studies.{_HOMES[name]}"), name)


keep_old_modules()
