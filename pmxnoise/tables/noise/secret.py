"""The office's secret, and what is derived from it. These recipes never change: see docs/formats.md."""

import os
import re
import secrets
from collections.abc import Iterable
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmxnoise.errors import FileError, InputError
from pmxnoise.files.reading import read_bytes
from pmxnoise.numerics import Floats
from pmxnoise.saving import Location, as_path, drafting, finish, sole_writer

# Values that agree to this many bits, which is about five digits, have one fingerprint.
COMPARED_BITS = 16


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

    def key(self, purpose: str, text: str = "") -> bytes:
        """An AES-256 key for one purpose."""
        return self._hash(purpose.encode(), 32, text.encode()).digest()

    def digest(self, *words: NDArray[np.uint64], text: str = "") -> str:
        """A fingerprint of confidential values, which tells only whether they are the same as others."""
        state = self._hash(b"pmxnoise-data", 16, text.encode())
        for each in words:
            state.update(each.astype(">u8").tobytes())
        return state.hexdigest()

    def _hash(self, purpose: bytes, size: int, data: bytes = b"") -> blake2b:
        return blake2b(data, key=bytes.fromhex(self), person=purpose, digest_size=size)

    def __repr__(self) -> str:
        return f"<secret with fingerprint {self.fingerprint}>"


def new_secret() -> Secret:
    """Make a secret that is gone with the kernel. For anything that you publish, use `keep_secret`.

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


def keep_secret(path: Location) -> Secret:
    """The secret in a file. The first call makes it, readable by its owner alone, and later calls return the same.

    Keep the file out of shared folders and version control, and back it up: under another, every cell gets new noise.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     keep_secret(pathlib.Path(folder, "office.secret")) == keep_secret(pathlib.Path(folder, "office.secret"))
    True
    """
    if not os.path.lexists(as_path(path)):
        with sole_writer(path) as file, drafting(file) as draft:
            if not file.exists():
                # A new file, because whoever opened the draft before a chmod could go on reading it.
                draft.unlink()
                draft.touch(0o600, exist_ok=False)
                draft.write_text(f"{new_secret()}\n", encoding="ascii")
                finish(draft, file)
                draft.replace(file)
    try:
        return checked_secret(read_bytes(path).decode("utf-8-sig", errors="replace"))
    except InputError:
        raise FileError(
            f"{path} does not hold a secret, and was left as it is. If it once did, restore it from a backup: a new "
            "secret would give every cell a second noise. Otherwise choose another name."
        ) from None


def leading_bits(values: Floats, kept: int) -> NDArray[np.uint64]:
    """A float's bits with only so many of its fraction's, so that parsers that differ in the last digit agree.

    The rounding turns a little off the half-way point, where sums of decimals can land exactly.
    """
    dropped = 52 - kept
    return (values.view(np.uint64) + np.uint64(2 ** (dropped - 1) + 2**12)) >> np.uint64(dropped)


def checked_secret(secret: Any) -> Secret:
    """Accept only what could have come from `new_secret`. No message ever quotes it."""
    text = secret.strip().lower() if isinstance(secret, str) else ""
    if not re.fullmatch("[0-9a-f]{64}", text) or _patterned(text):
        raise InputError(
            "The secret could be guessed, or is not one at all. It must be 64 random hexadecimal digits: "
            "tables.keep_secret(path) makes one and keeps it, and tables.new_secret() only makes one."
        )
    return Secret(text)


def _patterned(text: str) -> bool:
    """Repeats, few symbols or counting."""
    steps = {(int(after, 16) - int(before, 16)) % 16 for before, after in pairwise(text)}
    return len({text[start : start + 3] for start in range(62)}) < 50 or len(set(text)) < 11 or len(steps) < 10
