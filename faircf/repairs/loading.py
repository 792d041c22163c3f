"""Reading a saved repair of any kind."""

import json
import zlib
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from faircf.errors import InputError
from faircf.repairs.fitted import FORMAT_VERSION, FittedRepair
from faircf.repairs.lists import ListRepair
from faircf.repairs.vectors import VectorRepair

_KINDS: dict[str, type[FittedRepair]] = {each.kind: each for each in (ListRepair, VectorRepair)}


def load_repair(file: str | PathLike[str]) -> Any:
    """Read what `faircf repair --save` wrote. Loading and applying it need NumPy alone, and run no pickle.

    Args:
        file: The saved repair.

    Returns:
        The fitted repair, of the kind that was saved.

    Raises:
        InputError: The file is missing, damaged, not a saved repair, or from a later release.
    """
    stored = _arrays_in(Path(file).expanduser())
    if "repair_format_version" not in stored:
        raise InputError(f"{file} is not a saved repair. `faircf repair --save FILE` writes one.")
    try:
        if int(stored["repair_format_version"]) > FORMAT_VERSION or str(stored["kind"]) not in _KINDS:
            raise ValueError("it is from a later release; upgrade faircf")
        common = {"item_ids": stored["item_ids"], "metrics": json.loads(str(stored["metrics"]))}
        return _KINDS[str(stored["kind"])].from_arrays(stored, **common)
    except KeyError as error:
        raise InputError(f"Cannot read the repair in {file}: it lacks the array {error}.") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"Cannot read the repair in {file}: {error}.") from None


def _arrays_in(path: Path) -> dict[str, Any]:
    """No arrays, if it is not an .npz of plain arrays."""
    try:
        with path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            return {} if isinstance(stored, np.ndarray) else dict(stored)
    except OSError as error:
        raise InputError(f"Cannot read the repair in {path}: {error.strerror or error}.") from None
    except (BadZipFile, zlib.error, EOFError):
        raise InputError(f"Cannot read the repair in {path}: the file is damaged or cut short.") from None
    except ValueError:
        return {}
