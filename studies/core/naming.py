"""Making a study's default name from its settings."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text)[:40] or "data"


def canonical(text: str) -> str:
    """One spelling of a value or a range, so that `.10` and `0.1` are the same setting."""
    return ":".join(dict.fromkeys(repr(float(part)) for part in text.split(":")))


def changed(given: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value != usual.get(name)}


def with_hash(stem: str, unusual: Mapping[str, Any]) -> str:
    """A study's default name: the stem, and a hash of the settings that are not the defaults."""
    digest = hashlib.sha256(json.dumps(unusual, sort_keys=True).encode()).hexdigest()[:6]
    return f"{stem}-{digest}" if unusual else stem
