"""Round the finest cells, and sum the rounded values, so that margins add up to the last printed digit."""

import numpy as np

from pmxnoise.numerics import Floats, Ints
from pmxnoise.tables.cells.aggregation import Variable
from pmxnoise.tables.cells.layout import Layout

DIGITS = 4
# What a float and a spreadsheet both hold without loss.
EXACT_DIGITS = 15
_FEWEST_DIGITS = 2
# Parsed, because a vectorised power can be off in its last bit. Negative exponents count from the end.
_POWERS = np.array([float(f"1e{exponent}") for exponent in (*range(309), *range(-308, 0))])


def additive(variable: Variable, finest: Floats, digits: int | None) -> Floats:
    """Every cell, from the finest ones rounded to `digits` significant digits."""
    layout, kept = variable.contributions.layout, np.full(len(finest), digits or EXACT_DIGITS)
    if _stays_whole(variable, np.abs(finest), digits):
        kept = np.minimum(kept, _place(finest) + 1)
    while True:
        values = _rounded_sums(layout, finest, kept)
        # Rounded gains and losses can cancel to a false zero. Their cells then keep one digit more.
        false_zeros = (values == 0) & (layout.roll_up(finest) != 0)
        refined = layout.finest_within(false_zeros) & (kept < EXACT_DIGITS)
        if not refined.any():
            return values
        kept += refined


def rounding_error(variable: Variable, published: Floats, digits: int | None) -> Floats:
    """The most that rounding moves each cell, when it is published as no more than this in absolute value."""
    layout = variable.contributions.layout
    # Cells that cancel within a margin are rounded too. Beyond a few, their errors average out like any other noise.
    rounded = published + np.minimum(variable.gross - np.abs(variable.total), 10 * np.abs(variable.x1))
    # Small cells may lose digits, to the 15 of a float or to whole numbers. Noise at most doubles a cell.
    lost = 2 * _POWERS[1 - EXACT_DIGITS] * variable.gross.max(initial=0)
    if _stays_whole(variable, 2 * (finest := variable.gross[: layout.n_finest]), digits):
        lost += layout.roll_up(finest > 0) / 2
    relative, at_worst = _POWERS[1 - (digits or EXACT_DIGITS)] / 2, _POWERS[1 - _FEWEST_DIGITS] / 2
    return np.asarray(rounded * relative + np.minimum(lost, rounded * at_worst))


def _stays_whole(variable: Variable, sizes: Floats, digits: int | None) -> bool:
    """Whole numbers are published as whole numbers, unless more digits are asked for or a cell would keep too few."""
    enough = (sizes == 0) | (sizes >= _POWERS[_FEWEST_DIGITS - 1])
    return digits is not None and digits <= DIGITS and bool(enough.all()) and variable.is_whole


def _rounded_sums(layout: Layout, finest: Floats, digits: Ints) -> Floats:
    """The sums are of whole numbers of the smallest decimal place, which floats add exactly."""
    if not finest.any():
        return np.zeros(layout.n_cells)
    last_exact = _place(1.1 * np.abs(finest).sum(keepdims=True))[0] + 1 - EXACT_DIGITS
    first = _place(finest)
    # A tiny cell gives up digits that its margins could not hold, but never so many that it would read zero.
    last = np.maximum(first + 1 - digits, np.minimum(last_exact, first + 1 - _FEWEST_DIGITS))
    unit = max(last_exact, last[finest != 0].min())
    sums = layout.roll_up(np.round(finest / _POWERS[last]) * _POWERS[last - unit])
    return np.asarray(sums * _POWERS[unit] if unit >= 0 else sums / _POWERS[-unit])


def _place(values: Floats) -> Ints:
    """The power of ten of each value's first digit."""
    return np.floor(np.log10(np.where(values == 0, 1, np.abs(values)))).astype(np.int64)
