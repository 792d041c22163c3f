"""Where release 0.1.0 kept public names. Pickles and old imports still ask for them there."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_HOMES = {
    "studies.auditing": "studies",
    "studies.errors": "studies.core.errors",
    "studies.front": "studies.core.front",
    "studies.news": "studies",
    "studies.news.run": "studies",
    "studies.ratings": "studies",
    "studies.ratings.run": "studies",
    "studies.records": "studies.core.records",
    "studies.study": "studies.api.study",
}


def keep_old_modules() -> None:
    for old, home in _HOMES.items():
        sys.modules[old] = ModuleType(old)
        vars(sys.modules[old])["__getattr__"] = partial(_from_home, home)


def _from_home(home: str, name: str) -> Any:
    if name.startswith("_"):  # tools that inspect every loaded module must not set off imports
        raise AttributeError(name)
    return getattr(import_module(home), name)
