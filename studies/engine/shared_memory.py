"""Handing every local worker the same arrays without a copy each.

The arrays' bytes go to one file that the workers map. What holds them together travels down the
workers' own pipes, so nothing is ever unpickled from disk.
"""

import mmap
import pickle
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

_ALIGNMENT = 64


@dataclass(frozen=True)
class Mapped:
    skeleton: bytes
    path: Path
    extents: tuple[tuple[int, int], ...]  # start and end of each array in the file


def share(value: object, path: Path) -> Mapped:
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    extents = []
    path.unlink(missing_ok=True)
    with path.open("wb") as file:
        for buffer in buffers:
            start = file.tell()
            file.write(buffer.raw())
            extents.append((start, file.tell()))
            file.write(bytes(-file.tell() % _ALIGNMENT))
        file.write(b"\0")  # an empty file cannot be mapped
    return Mapped(skeleton, path, tuple(extents))


@lru_cache(maxsize=1)
def attach(mapped: Mapped) -> Any:
    with mapped.path.open("rb") as file:
        # Copy-on-write rather than read-only, which torch warns of and numba compiles again for.
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(mapped.skeleton, buffers=[memory[start:end] for start, end in mapped.extents])
