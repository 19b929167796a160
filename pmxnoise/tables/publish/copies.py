"""Tell whether a column repeats confidential numbers, however they are spelled, typed, scaled or rounded."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pmxnoise.columns import as_numbers, as_text
from pmxnoise.numerics import Floats, Ints, Mask, spread

# A space may group one number's digits, or stand between two numbers. Both readings are tried.
_NUMBERS = (re.compile(r"\d+(?:[.,'\u2019_ ]\d+)*"), re.compile(r"\d+(?:[.,]\d+)*"))
_ROWS_READ = 1000
# Fewer digits than this agree too often by chance to tell a copy from a code, unless they do so in every row.
_TELLING_DIGITS = 3
_MOST_DIGITS = 6


def is_copy(cells: pd.Series, hidden: Iterable[pd.Series]) -> bool:
    """Whether the numbers in the cells mostly have the digits of one hidden column's values in the same rows."""
    if cells.dtype.kind in "mM":
        cells = pd.Series(pd.Index(cells).asi8) if isinstance(cells.dtype, np.dtype) else cells
    rows = np.flatnonzero(cells.notna())
    if cells.dtype.kind not in "iuf":
        rows = np.flatnonzero(as_text(cells).str.contains(r"[0-9]|[^\x00-\x7f]"))
    rows = rows[spread(len(rows), _ROWS_READ)]
    found = [(row, digits) for row, text in zip(rows, as_text(cells.iloc[rows]), strict=True) for digits in _read(text)]
    if not found:
        return False
    row = np.array([row for row, _ in found])
    written, length = np.array([[int(digits or 0), len(digits)] for _, digits in found]).T
    n_rows = len(np.unique(row))
    for column in hidden:
        values = np.abs(as_numbers(column.iloc[row]))
        agrees = _agrees(written, length, values)
        mostly = len(np.unique(row[agrees & (length >= _TELLING_DIGITS)])) >= n_rows / 2
        exact = agrees & (as_numbers(cells.iloc[row]) == values)
        always = len(np.unique(row[exact if len(np.unique(values)) < _TELLING_DIGITS else agrees])) == n_rows
        if mostly or always:
            return True
    return False


def _read(text: str) -> set[str]:
    """The first significant digits of each number in a text."""
    numbers = {number for pattern in _NUMBERS for number in pattern.findall(unicodedata.normalize("NFKC", text))}
    spelled = ("".join(str(int(sign)) for sign in number if sign.isdecimal()) for number in numbers)
    return {digits.lstrip("0")[:_MOST_DIGITS].rstrip("0") for digits in spelled}


def _agrees(written: Ints, length: Ints, values: Floats) -> Mask:
    """Whether each value, rounded or cut to that many digits, has the written ones."""
    usable = np.isfinite(values) & (values > 1e-300)
    logarithm = np.log10(np.where(usable, values, 1))
    leading = 10 ** (logarithm % 1 + length - 1)
    # 999.7 rounds to 1000, whose one digit is 1.
    close = (np.abs(leading - written) < 1) | ((written == 1) & (leading >= 9.5))
    return np.asarray(np.where(length == 0, values == 0, usable & close))
