"""Look at Arrow text as bytes, which is far quicker than looking at each cell.

A *stretch* is one chunk of a column. It has no nulls, and starts where its buffers do.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxnoise.numerics import Mask


def letters_in(stretch: Any) -> Any:
    """The bytes of all cells, one after another."""
    return np.frombuffer(stretch.buffers()[2] or b"", np.uint8, bounds_in(stretch)[-1])


def bounds_in(stretch: Any) -> Any:
    """Where each cell starts among those bytes, and where the last one ends."""
    return np.frombuffer(stretch.buffers()[1], np.int32, len(stretch) + 1)


def rebuilt(stretch: Any, is_present: Mask | None = None, letters: Any = None) -> Any:
    """The same cells with nulls, or with other bytes, and no text copied."""
    _, bounds, data = stretch.buffers()
    valid = None if is_present is None else pa.py_buffer(np.packbits(is_present, bitorder="little"))
    data = data if letters is None else pa.py_buffer(letters)
    return pa.Array.from_buffers(pa.string(), len(stretch), [valid, bounds, data])


def is_digit(letters: Any) -> Any:
    """Whether each byte is a digit."""
    # Below "0", the difference wraps round to a large number.
    return letters - ord("0") < 10


def trimmed(stretch: Any) -> Any:
    """The cells without the spaces around them."""
    letters = letters_in(stretch)
    # In UTF-8, every wide space starts with C2 or with E1 and up.
    highest = letters.max(initial=0)
    is_bare = letters.min(initial=127) > ord(" ") and (highest < 0xC2 or (highest < 0xE1 and 0xC2 not in letters))
    return stretch if is_bare else pc.utf8_trim_whitespace(stretch)


def has_sign(cells: Any, sign: str) -> bool:
    """Whether a column may hold this ASCII sign."""
    return any(sign.encode() in letters_in(stretch).tobytes() for stretch in cells.chunks)


def as_written(cells: Any) -> Any:
    """A column, with null for an empty cell."""
    if cells.type != pa.string():
        return cells
    filled = [(stretch, np.diff(bounds_in(stretch)) > 0) for stretch in cells.chunks]
    return pa.chunked_array([each if known.all() else rebuilt(each, known) for each, known in filled], pa.string())
