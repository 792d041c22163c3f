"""Files of named arrays, told by content: npy, npz, safetensors and torch. Nothing is unpickled."""

import pickle
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faircf.data.io.downloads import DAMAGED
from faircf.errors import InputError
from faircf.model_io.vectors import RERANKER_PREFIX, as_array, check_format, stored_reranker
from faircf.repairs.reranker import Reranker

_OLD_TORCH = b"\x80\x02\x8a\x0al\xfc\x9c"  # what torch.save wrote before version 1.6
_PICKLES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib"}
_LISTED = 30
_SAVE_ARRAYS = (
    "Load it in your own code, and save the arrays: "
    "numpy.savez(FILE, user_factors=..., user_ids=..., item_factors=..., item_ids=...)."
)


@dataclass(frozen=True, eq=False)
class TensorFile:
    """The arrays of one file, by their keys."""

    name: str
    arrays: Mapping[str, np.ndarray | None]  # None for Python objects, which are never loaded
    reranker: Reranker | None = None  # that of one of our own files, whose arrays are not among the others

    def __getitem__(self, key: str) -> np.ndarray:
        if (array := self.arrays[key]) is None:
            raise InputError(
                f"{self.name}: {key} holds Python objects, which only pickle reads, and a pickle can run "
                "any code. Save ids with numpy.array(ids, dtype=str), and vectors with numpy.stack(rows)."
            )
        return array

    def shape(self, key: str) -> tuple[int, ...]:
        array = self.arrays[key]
        return () if array is None else array.shape

    def matching(self, key: str) -> list[str]:
        """The key itself, or else the keys that hold it between dots, as `model.user.weight` does `user`."""
        return [key] if key in self.arrays else [full for full in self.arrays if f".{key}." in f".{full}."]

    @property
    def contents(self) -> str:
        """A sentence that lists the keys, those of the largest arrays first."""
        keys = sorted(self.arrays, key=lambda key: -np.prod(self.shape(key)))
        listed = [f"{key[:80]} {self.shape(key) or ''}".strip() for key in keys[:_LISTED]]
        more = f" and {len(keys) - _LISTED} more" if len(keys) > _LISTED else ""
        return f"Its keys are: {', '.join(listed) or 'none'}{more}."


def open_tensors(source: object) -> TensorFile | None:
    """The file's arrays, or None if it is something else, such as a table."""
    if not isinstance(source, str | Path) or not (path := Path(source).expanduser()).is_file():
        return None
    try:
        if (arrays := _read(path)) is None:
            return None
        if reranker := stored_reranker(arrays):
            arrays = {key: array for key, array in arrays.items() if not key.startswith(RERANKER_PREFIX)}
    except InputError:
        raise
    except (*DAMAGED, KeyError, ValueError) as error:
        raise InputError(f"Cannot read {path} as embeddings: {error}.") from error
    return TensorFile(path.name, arrays, reranker)


def _read(path: Path) -> Mapping[str, np.ndarray | None] | None:
    with path.open("rb") as file:
        start = file.read(9)
    suffix = path.suffix.lower()
    if start.startswith(b"\x93NUMPY"):
        return {path.stem: _without_objects(lambda: np.load(path, allow_pickle=False))}
    if start.startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
        if any(member.endswith("/data.pkl") for member in members):
            return _read_torch(path)
        if suffix == ".npz" or all(member.endswith(".npy") for member in members):
            return _read_npz(path)
    if start.startswith(_OLD_TORCH):
        return _read_torch(path)
    if start[4:] == b"\0\0\0\0{":  # the length of a JSON header, and its first character
        return _read_safetensors(path)
    if start.startswith(_PICKLES) or _PICKLE_SUFFIXES.intersection(map(str.lower, path.suffixes[-2:])):
        raise InputError(f"{path.name} is a pickle, which can run any code and is not read. {_SAVE_ARRAYS}")
    if start.startswith(b"\x89HDF"):
        raise InputError(f"{path.name} is an HDF5 file, which is not read. {_SAVE_ARRAYS}")
    if suffix in (".npy", ".npz", ".safetensors", ".pt", ".pth", ".ckpt"):
        raise ValueError(f"it does not start as a {suffix} file does, so it is damaged or misnamed")
    return None


def _without_objects(load: Any) -> np.ndarray | None:
    try:
        return np.asarray(load())
    except ValueError as error:
        if "allow_pickle" in str(error):
            return None
        raise


def _read_npz(path: Path) -> dict[str, np.ndarray | None]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        check_format(stored)
        return {key: _without_objects(lambda key=key: stored[key]) for key in stored}


def _read_safetensors(path: Path) -> dict[str, np.ndarray]:
    from safetensors import SafetensorError
    from safetensors.torch import load_file  # NumPy has no bfloat16

    try:
        return dict(_flattened(load_file(path)))
    except SafetensorError as error:
        raise ValueError(error) from error


def _read_torch(path: Path) -> dict[str, np.ndarray]:
    import torch

    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            stored = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path.name} holds Python objects besides tensors, which only pickle reads, and a pickle can "
            "run any code. Save the weights alone: torch.save(model.state_dict(), FILE)."
        ) from None
    except Exception as error:  # a damaged file raises whatever the byte at hand leads to
        cause = str(error).split(". ")[0] or "it ends too early"
        raise ValueError(f"{cause}. Save the weights with torch.save(model.state_dict(), FILE)") from error
    return dict(_flattened(stored if isinstance(stored, Mapping | tuple | list) else {path.stem: stored}))


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """A checkpoint's tensors, numbers and lists of ids, by their dotted paths."""
    import torch

    if isinstance(value, torch.Tensor):
        if value.layout == torch.strided and not (value.is_quantized or value.is_meta):
            yield key, as_array(value)
    elif isinstance(value, int | float) or (key and _is_flat_list(value)):
        yield key, np.array(value)
    elif isinstance(value, Mapping | list | tuple):
        for name, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            # An optimiser keeps moments with the shapes, and often the names, of the weights.
            if not str(name).startswith(("optimizer", "optimiser")):
                yield from _flattened(inner, f"{key}.{name}" if key else str(name))


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(one, str | int) for one in value)
