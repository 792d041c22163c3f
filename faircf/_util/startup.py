"""Settings that make a process start and run faster: lazy imports, garbage collection and forking."""

import gc
import os
import sys
import time
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

IMPORTED_AT = time.time()  # `import faircf` comes here before it reads any kernel's source
_forkable = False


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """The package's `__getattr__`, which imports a name on first use from its module in `homes`."""

    def find(name: str) -> Any:
        if f"{package}.{name}" in homes.values():
            return import_module(f"{package}.{name}")
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)

    return find


def collect_rarely() -> None:
    """Collect garbage less often in our own processes. At the usual pace it is a third of torch's import."""
    gc.set_threshold(50_000)


def allow_forking() -> None:
    """Let workers be forked. Only a process of our own that has trained nothing yet may call this."""
    global _forkable
    _forkable = sys.platform == "linux"  # the libraries of macOS do not survive a fork


def claim_forking() -> bool:
    """Whether workers may be forked now. True once at most, since torch's threads start with training."""
    global _forkable
    allowed, _forkable = _forkable, False
    return allowed


def use_huge_pages() -> None:
    """Have torch ask Linux for them, as NumPy does. On large data it saves most of the page faults."""
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
