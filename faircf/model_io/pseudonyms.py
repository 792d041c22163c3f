"""Keyed pseudonyms for users' ids. Without the key, nobody can tell whose one is, or test a guess."""

import hmac
import re
from collections.abc import Iterable

import numpy as np

from faircf._util.arrays import Texts

_PSEUDONYM = re.compile(r"pseudonym-([0-9a-f]{8})-[0-9a-f]{20}")


def pseudonyms(ids: Iterable[str], key: bytes) -> Texts:
    """HMAC-SHA-256 of each id, cut to 80 bits. Each starts with the key's name, by which the key is found."""
    prefix = f"pseudonym-{key_name(key)}-"
    return np.array([prefix + _hmac(key, f"user {one}")[:20] for one in ids])


def key_name(key: bytes) -> str:
    return _hmac(key, "key")[:8]


def key_name_in(ids: Texts) -> str | None:
    """The name of the key that made these ids. None if they are not pseudonyms."""
    found = _PSEUDONYM.fullmatch(str(ids[0])) if len(ids) else None
    return found[1] if found else None


def _hmac(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(errors="surrogatepass"), "sha256").hex()
