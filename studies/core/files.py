"""The JSON files of a results folder, each of which states its format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faircf.errors import InputError

FORMAT_VERSION = 1


def to_json(values: Mapping[str, Any], indent: int | None = 1) -> bytes:
    """The bytes of a stored JSON file, which starts with its format version."""
    return json.dumps({"format_version": FORMAT_VERSION, **values}, indent=indent).encode()


def read_json(path: Path) -> dict[str, Any]:
    try:
        values: dict[str, Any] = json.loads(path.read_bytes())
        version = values.pop("format_version")
    except (OSError, ValueError, KeyError, AttributeError, TypeError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}. Upgrade faircf to open it.")
    return values
