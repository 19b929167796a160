"""The office's secret, and what is derived from it. These recipes never change: see docs/formats.md."""

import re
import secrets
from collections.abc import Iterable
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmxnoise.errors import InputError


class Secret(str):
    """Text that shows only its fingerprint in a notebook. ``str(secret)`` and writing it to a file give the text."""

    __slots__ = ()

    @property
    def fingerprint(self) -> str:
        """Enough to tell whether two runs used one secret, and nothing more."""
        return self._hash(b"pmxnoise-print", 6).hexdigest()

    def salt(self, sigma_nu: float, sigma_eps: float, n: float) -> str:
        """What makes the draws depend on the secret and on the parameters, to six significant digits."""
        return self._hash(b"pmxnoise-draw", 32, f"{sigma_nu:.5e}|{sigma_eps:.5e}|{n:.5e}".encode()).hexdigest()

    def unit_hashes(self, identifiers: Iterable[bytes]) -> NDArray[np.uint64]:
        """The keyed hash of each unit's identifier."""
        fresh, digests = self._hash(b"pmxnoise-unit", 8).copy, bytearray()
        for identifier in identifiers:
            state = fresh()
            state.update(identifier)
            digests += state.digest()
        return np.frombuffer(digests, ">u8").astype(np.uint64)

    def _hash(self, purpose: bytes, size: int, data: bytes = b"") -> blake2b:
        return blake2b(data, key=bytes.fromhex(self), person=purpose, digest_size=size)

    def __repr__(self) -> str:
        return f"<secret with fingerprint {self.fingerprint}>"


def new_secret() -> Secret:
    """Make a secret. Keep it out of notebooks, and keep it for good: under another, every cell gets new noise.

    Examples
    --------
    >>> secret = new_secret()
    >>> secret
    <secret with fingerprint ...>
    >>> len(str(secret))
    64
    """
    while _patterned(text := secrets.token_hex(32)):
        pass
    return Secret(text)


def checked_secret(secret: Any) -> Secret:
    """Accept only what could have come from `new_secret`. No message ever quotes it."""
    text = secret.strip().lower() if isinstance(secret, str) else ""
    if not re.fullmatch("[0-9a-f]{64}", text) or _patterned(text):
        raise InputError(
            "The secret could be guessed, or is not one at all. It must be 64 random hexadecimal digits: "
            "make it once with tables.new_secret(), and keep it in a protected file."
        )
    return Secret(text)


def _patterned(text: str) -> bool:
    """Repeats, few symbols or counting."""
    steps = {(int(after, 16) - int(before, 16)) % 16 for before, after in pairwise(text)}
    return len({text[start : start + 3] for start in range(62)}) < 50 or len(set(text)) < 11 or len(steps) < 10
