"""Make numbers of a stretch of plain ones as soon as it is split, so that their text need not be kept.

This is only a short cut: it gives what `numbers` would make of the same text, or gives up.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxnoise.columns import NO_VALUE
from pmxnoise.files.cells import bounds_in, is_digit, letters_in, rebuilt

# A longer number may be a code, which a float would round.
_MAX_DIGITS = 15
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]*)")
_COULD_BE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def decimal_mark(first_cells: set[str], settled: str | None) -> str | None:
    """The mark of a column that begins with plain numbers, or "" if they are whole. None for any other column."""
    if all(map(_WHOLE.fullmatch, first_cells)):
        return "" if first_cells else None
    for mark in settled or ".,":
        number = re.compile(rf"{_WHOLE.pattern}(?:[{mark}][0-9]+)?(?:[eE][+-][0-9]+)?")
        proofs = (mark in cell and not _COULD_BE_THOUSANDS.fullmatch(cell) for cell in first_cells)
        if all(map(number.fullmatch, first_cells)) and (settled or any(proofs)):
            return mark
    return None


def plain_numbers(cells: Any, mark: str) -> Any:
    """Trimmed text as numbers, with null for a missing cell. None if any cell is a word or could be a code."""
    kind, letters, bounds = pa.float64() if mark else pa.int64(), letters_in(cells), bounds_in(cells)
    if not letters.size:
        return pa.nulls(len(cells), kind)
    lengths = np.diff(bounds)
    starts, is_present = bounds[:-1], lengths > 0
    if not mark and len(letters) == len(cells) and is_present.all() and is_digit(letters).all():
        return pa.array((letters - ord("0")).astype(np.int64))

    initials = letters.take(starts, mode="clip")
    if (is_signed := (initials == ord("-")) & (lengths > 1)).any():
        starts, lengths = starts + is_signed, lengths - is_signed
        initials = letters.take(starts, mode="clip")
    is_word = is_present & ~is_digit(initials)
    if is_word.any():
        are_missing = all(word.lower() in NO_VALUE for word in cells.filter(is_word).unique().to_pylist())
        return plain_numbers(pc.if_else(is_word, "", cells), mark) if are_missing else None
    # The likes of 007, 0x1 and 1E5 may be codes.
    if (letters[1:].take(starts[(initials == ord("0")) & (lengths > 1)]) != ord(mark or ".")).any():
        return None
    has_exponents = letters.max() > ord("9")
    if has_exponents and is_digit(letters[1:][letters[:-1] > ord("9")]).any():
        return None

    if mark == ",":
        if ord(".") in letters:
            return None
        letters = letters + (letters == ord(",")) * np.uint8(ord(".") - ord(","))
    try:
        numbers = rebuilt(cells, None if is_present.all() else is_present, letters).cast(kind)
    except pa.ArrowInvalid:
        return None
    could_be_huge = has_exponents or lengths.max() > _MAX_DIGITS
    return None if could_be_huge and not (np.abs(numbers.drop_null().to_numpy()) < 10**_MAX_DIGITS).all() else numbers
