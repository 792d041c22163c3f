"""Finding the vectors, biases and ids among a file's arrays: as the flags say, or else by their names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faircf._util.arrays import Floats
from faircf.errors import InputError
from faircf.model_io.flags import VectorFlags
from faircf.model_io.ids import row_ids
from faircf.model_io.tensor_files import TensorFile, open_tensors
from faircf.model_io.vectors import Vectors

_KIND_WORDS = {"user": "user|customer", "item": "item|movie|product|article"}
_LAYER = re.compile(r"(?i)tower|gnn|gcn|gc_?layer|graph|edge_?index|(^|[._])(conv|convs|adj|gc)[\d._]|adj$")
_MU = re.compile(r"(^|\.)(mu|global_?(bias|mean))$")


def read_named(stored: TensorFile, flags: VectorFlags, *, beside: bool = False) -> Vectors | None:
    """Read the user or the item vectors from a file of named arrays.

    With `beside`, the file was passed for the other kind of vectors, and may lack these.
    """
    kind = flags.kind
    key = _vectors_key(stored, flags, beside)
    if key is None:
        return None
    factors = stored[key]
    if beside and factors.shape[:1] == (0,):  # as a repair of user vectors alone writes them
        return None
    if factors.ndim != 2:
        raise InputError(f"{stored.name}: {key} has shape {factors.shape}, not a row for each {kind}.")
    id_key = _key(stored, flags.ids, f"--{kind}-ids", _keys_about(stored, kind, r"(?<![a-z])ids?$|Ids?$"))
    if id_key is None and flags.ids is None and "ids" in stored.arrays and len(_matrices(stored)) == 1:
        id_key = "ids"
    ids = row_ids(flags, len(factors), None if id_key is None else stored[id_key])
    if ids is None:
        advice = flags.ids_advice
        if beside and not flags.named:
            flags.note(f"{stored.name}: {key} was not read, as its rows have no ids. {advice}")
            return None
        raise InputError(f"{stored.name} does not say which {kind} each row is. {advice} {stored.contents}")

    biases = [one for one in _keys_about(stored, kind, "(?i)bias") if len(factors) in stored.shape(one)[:1]]
    usual = [f"{kind}_bias"] if f"{kind}_bias" in stored.arrays else biases
    bias_key = _key(stored, flags.bias, f"--{kind}-bias", usual)
    if len(stored.arrays) > 1 and (key, bias_key or f"{kind}_bias") != (f"{kind}_factors", f"{kind}_bias"):
        flags.note(
            f"{stored.name}: the {kind} vectors are {key}" + (f", with {bias_key}." if bias_key else ".")
        )
    _note_unread(stored, flags, len(factors), {key, id_key, bias_key})
    vectors = flags.checked(ids, factors, bias_file(flags) if bias_key is None else stored[bias_key])
    # An npy's one array is named after its file.
    return replace(vectors, key=key) if len(stored.arrays) > 1 or key.endswith(".weight") else vectors


def further_layers(stored: TensorFile) -> tuple[str, ...]:
    """The arrays whose names show a network that changes its vectors before it scores with them."""
    return tuple(key for key in stored.arrays if _LAYER.search(key))


def read_mu(stored: TensorFile) -> float | None:
    """Read the constant that the model adds to every score, if the file has one."""
    keys = ["mu"] if "mu" in stored.arrays else [key for key in stored.arrays if _MU.search(key)]
    if len(keys) != 1:
        return None
    if (mu := stored[keys[0]]).size != 1 or mu.dtype.kind not in "fiu":
        raise InputError(f"{stored.name}: {keys[0]} must be one number, the constant in every score.")
    return float(mu.item())


def bias_file(flags: VectorFlags) -> Floats | None:
    if flags.bias is None:
        return None
    stored = open_tensors(flags.bias)
    if stored is None or len(stored.arrays) != 1:
        raise InputError(f"--{flags.kind}-bias {flags.bias} is not a file of one array, such as an npy.")
    return stored[next(iter(stored.arrays))]


def _vectors_key(stored: TensorFile, flags: VectorFlags, beside: bool) -> str | None:
    kind, flag = flags.kind, f"--{flags.kind}-key"
    if flags.key is not None:
        return _only_key(stored, stored.matching(flags.key), flag, flags.key)
    if f"{kind}_factors" in stored.arrays:
        return f"{kind}_factors"
    matrices = _matrices(stored)
    found = [key for key in _keys_about(stored, kind, "") if key in matrices]
    if len(stored.arrays) == 1:
        # A file of one array holds what it was passed for, whatever it is called.
        return None if beside else next(iter(stored.arrays))
    if not found and not beside and len(matrices) == 1:
        found = [key for key in matrices if not re.search("|".join(_KIND_WORDS.values()), key.lower())]
    if not found and (flags.named or not beside):
        raise InputError(
            f"{stored.name} has no array whose name says that it holds the {kind} vectors. Name one with "
            f"{flag}. {stored.contents}"
        )
    return _only_key(stored, found, flag) if found else None


def _key(stored: TensorFile, given: str | None, flag: str, usual: Sequence[str]) -> str | None:
    """The array that a flag names, or else the usual one. None if there is none, or the flag is a file."""
    if given is None:
        return _only_key(stored, usual, flag) if usual else None
    if str(given) not in stored.arrays and Path(given).expanduser().is_file():
        return None
    return _only_key(stored, stored.matching(str(given)), flag, f"{given}, and there is no such file")


def _only_key(stored: TensorFile, keys: Sequence[str], flag: str, given: str = "") -> str:
    if not keys:
        raise InputError(f"{flag}: {stored.name} has no array {given}. {stored.contents}")
    if len(keys) > 1:
        raise InputError(
            f"{stored.name} has {' and '.join(keys[:5])}, and either could be meant. Choose one with {flag}. "
            f"{stored.contents}"
        )
    return keys[0]


def _matrices(stored: TensorFile) -> list[str]:
    return [key for key in stored.arrays if len(shape := stored.shape(key)) == 2 and shape[1] > 1]


def _keys_about(stored: TensorFile, kind: str, pattern: str) -> list[str]:
    """The keys that speak of users, or of items, and match the pattern."""
    return [
        key for key in stored.arrays if re.search(_KIND_WORDS[kind], key.lower()) and re.search(pattern, key)
    ]


def _note_unread(stored: TensorFile, flags: VectorFlags, rows: int, read: set[str | None]) -> None:
    """Point out other arrays that have a row for each user, since they could leak too."""
    others = _keys_about(stored, "item", "")
    unread = [
        key
        for key, array in stored.arrays.items()
        if array is not None and array.dtype.kind == "f" and array.shape[:1] == (rows,)
        if key not in read and key not in others
    ]
    if unread and flags.kind == "user":
        flags.note(f"{stored.name}: not read, although each user has a row in them: {', '.join(unread[:9])}.")
