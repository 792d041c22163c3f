"""Each title is encoded once by a model, and kept in the user's cache for every later study."""

import hashlib
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pooch

from faircf._util.arrays import Floats
from faircf._util.files import cached, replacing
from faircf.news.text.encoder import TextEncoder

_TOGETHER = 4096  # titles in a file, and so the most work that an interruption loses


def embeddings(encoder: TextEncoder, titles: Sequence[str]) -> Floats:
    """(titles, width). The cache holds a hash of each title, and not its text."""
    folder = pooch.os_cache("faircf") / "sentences" / encoder.digest
    keys = [hashlib.sha256(title.encode(errors="replace")).hexdigest()[:32] for title in titles]
    wanted = dict(zip(keys, titles, strict=True))
    found: dict[str, Floats] = {}
    for path in sorted(folder.glob("[0-9a-f]*.npz")):
        found |= {key: vector for key, vector in (cached(path, _read) or {}).items() if key in wanted}
    # Titles of like length share their batches.
    missing = sorted(wanted.keys() - found.keys(), key=lambda key: (len(wanted[key]), key))
    for start in range(0, len(missing), _TOGETHER):
        print(f"Encoding titles, once: {start:,} of {len(missing):,} done", file=sys.stderr)
        some = missing[start : start + _TOGETHER]
        vectors = encoder.encode([wanted[key] for key in some])
        found |= zip(some, vectors, strict=True)
        with (
            suppress(OSError),
            replacing(folder / f"{uuid.uuid4().hex}.npz") as draft,
        ):  # home may be read-only
            np.savez(draft, keys=np.array(some, "S"), vectors=vectors)
    return np.array([found[key] for key in keys], np.float32)


def _read(path: Path) -> dict[str, Floats]:
    with np.load(path) as stored:
        return dict(zip(stored["keys"].astype(str).tolist(), stored["vectors"], strict=True))
