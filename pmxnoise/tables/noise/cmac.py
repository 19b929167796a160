"""AES-CMAC (NIST SP 800-38B) of millions of short messages at once.

The library's own CMAC takes one message a call. This is the same function, chained block by block across all the
messages, with the library's AES underneath.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# One row of 16 bytes for each message.
Blocks: TypeAlias = NDArray[np.uint8]

_BATCH = 30_000


class Cmac:
    """A pseudorandom function under one key."""

    def __init__(self, key: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        # ECB is the bare block cipher, applied to each message's block on its own.
        self._aes = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
        self._whole_key = _doubled(self._aes.update(bytes(16)))
        self._padded_key = _doubled(self._whole_key)

    def of_blocks(self, blocks: Sequence[Blocks], padded: bool = False) -> Blocks:
        """The tags of messages of one length, given as their first blocks, their second blocks, and so on."""
        *leading, last = (block.reshape(-1) for block in blocks)
        state = np.zeros(len(last), np.uint8)
        for block in leading:
            state = self._encrypted(state ^ block)
        subkey = np.frombuffer((self._padded_key if padded else self._whole_key) * (len(last) // 16), np.uint8)
        return self._encrypted(state ^ last ^ subkey).reshape(-1, 16)

    def of_texts(self, texts: pd.Series) -> Blocks:
        """The tag of each text in UTF-8."""
        import pyarrow
        import pyarrow.compute

        encoded = pyarrow.chunked_array(pyarrow.array(texts, pyarrow.large_string())).combine_chunks()
        tags = np.empty(len(texts), "V16")
        for start in range(0, len(texts), _BATCH):
            batch = encoded.slice(start, _BATCH)
            lengths = pyarrow.compute.binary_length(batch).to_numpy()
            for length in pd.unique(lengths).tolist():
                rows = np.flatnonzero(lengths == length)
                joined = np.frombuffer(batch.take(rows).buffers()[2], np.uint8, len(rows) * length)
                tags[start + rows] = self._of_rows(joined.reshape(len(rows), length)).view("V16")[:, 0]
        return tags.view(np.uint8).reshape(-1, 16)

    def _of_rows(self, messages: NDArray[np.uint8]) -> Blocks:
        count, length = messages.shape
        n_blocks = max(1, -(-length // 16))
        filled = np.zeros((count, 16 * n_blocks), np.uint8)
        filled[:, :length] = messages
        if padded := length < 16 * n_blocks:
            filled[:, length] = 0x80
        return self.of_blocks(np.hsplit(filled, n_blocks), padded)

    def _encrypted(self, blocks: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.frombuffer(self._aes.update(blocks.data), np.uint8)


def _doubled(block: bytes) -> bytes:
    """Times x in the field of 2^128 elements, which is how CMAC derives its two subkeys."""
    number = int.from_bytes(block) << 1
    return (number ^ (2**128 + 0x87 if number >> 128 else 0)).to_bytes(16)
