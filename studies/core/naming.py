"""The text that a study is known by."""

import re


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text)[:40] or "data"


def canonical(text: str) -> str:
    """`.10` and `0.1` are the same setting."""
    return ":".join(dict.fromkeys(repr(float(part)) for part in text.split(":")))
