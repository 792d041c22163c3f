"""The decorators that compile every kernel, with a cache on disk that never holds outdated code.

numba links a kernel's callees and constants into its machine code, but checks only the kernel's own file for
changes. So we give numba a cache locator that names each cache file by a hash of all the kernel's sources.
"""

import hashlib
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching

from faircf._kernels.sources import sources_of
from faircf._util import startup

Function = TypeVar("Function", bound=Callable[..., Any])

# numba's own order: NUMBA_CACHE_DIR, then `__pycache__` beside the source, then the user's cache folder.
_PLACES = (caching.UserProvidedCacheLocator, caching.InTreeCacheLocator, caching.UserWideCacheLocator)
_config: Any = numba.config  # numba fills it in as it starts, which its declared types do not show
_CONFIGURING = threading.Lock()


def compiled_with(**options: Any) -> Callable[[Function], Function]:
    """Make a decorator like `numba.njit(**options)`, whose kernels are cached and release the GIL."""

    def decorate(function: Function) -> Function:
        cache = not any(map(_changed_in_this_run, sources_of(function)))
        # The setting is put back at once, so that other libraries' kernels are cached as they expect.
        with _CONFIGURING:
            usual = _config.CACHE_LOCATOR_CLASSES
            _config.CACHE_LOCATOR_CLASSES = f"{__name__}.{SourceHashLocator.__name__}"
            try:
                return cast(Function, numba.njit(cache=cache, nogil=True, **options)(function))
            finally:
                _config.CACHE_LOCATOR_CLASSES = usual

    return decorate


# The usual choice. numba links a kernel to another copy of its callee once both come from the cache. If the
# compiler could reorder sums or approximate, the first study after an install would differ from the later
# ones. So it may only fuse a product with its sum.
compiled = compiled_with(error_model="numpy", fastmath={"contract"})
# For kernels that must round each operation as NumPy does.
compiled_strictly = compiled_with()


def _changed_in_this_run(source: Path) -> bool:
    """Whether this process may have imported an earlier version of the file, which no hash of it shows."""
    return startup.IMPORTED_AT < source.stat().st_ctime <= time.time()


class SourceHashLocator:
    """A locator for numba's `CACHE_LOCATOR_CLASSES`: numba's usual folder, and our hash in the file names."""

    def __init__(self, function: Callable[..., Any], py_file: str, place: Any) -> None:
        self._name, self._place = function.__name__, place
        self._py_file = py_file  # numba's warnings read it
        digest = hashlib.sha256(f"{numba.__version__} {np.__version__}".encode())
        for source in sources_of(function):
            digest.update(source.read_bytes())
        self._hash = digest.hexdigest()[:16]

    @classmethod
    def from_function(cls, function: Callable[..., Any], py_file: str) -> "SourceHashLocator | None":
        for kind in _PLACES:
            if place := kind.from_function(function, py_file):
                return cls(function, py_file, place)
        return None

    def get_cache_path(self) -> str:
        return self._place.get_cache_path()

    def get_source_stamp(self) -> str:
        return self._hash

    def get_disambiguator(self) -> str:
        # numba writes a new index before its code. Under one name, the index could point to the old code.
        return self._hash

    def ensure_cache_path(self) -> None:
        """Make the folder and clear it of outdated kernels. numba calls this before it saves one."""
        self._place.ensure_cache_path()
        this_python = f"py{sys.version_info.major}{sys.version_info.minor}"
        for file in Path(self.get_cache_path()).glob(f"*.{this_python}*.nb[ci]"):
            with suppress(OSError):  # another worker may be clearing too
                if self._is_outdated(file):
                    file.unlink()

    def _is_outdated(self, file: Path) -> bool:
        """Whether MODULE.KERNEL-HASH.* holds another version of this kernel, or a kernel that is gone."""
        qualified, _, version = file.name.partition("-")
        module, kernel = qualified.split(".")[0], qualified.split(".")[-1]
        source = Path(self._py_file).with_name(f"{module}.py")
        if source == Path(self._py_file) and kernel == self._name:
            return not version.startswith(self._hash)
        return not source.exists() or f"def {kernel}(".encode() not in source.read_bytes()
