"""An output of a command, which replaces nothing that the studies in its folder are made of."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path

from faircf._util.files import cached
from faircf._util.outputs import Output, as_inputs
from studies.core.records import MANIFEST, RESULTS, SETTINGS


def output_at(
    path: str | os.PathLike[str], out: str | os.PathLike[str], overwrite: bool, inputs: Iterable[object] = ()
) -> Output:
    """Check the path before any work is done. `inputs` are the command's other arguments."""
    protected = as_inputs(inputs)
    for manifest in sorted(Path(out).glob(f"{RESULTS}/*/{MANIFEST}")):
        folder = manifest.parent.resolve()
        protected.setdefault(folder, "one of the study's own files")
        settings = cached(folder / SETTINGS, lambda file: tomllib.loads(file.read_text("utf-8-sig"))) or {}
        for value in settings.values():
            if isinstance(value, str) and os.path.lexists(folder / value):
                protected.setdefault(folder / value, f"a source of the study {folder.name}")
    return Output(Path(path).expanduser(), overwrite, protected)
