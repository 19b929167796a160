"""The units and amounts of a register, checked. A message gives a row, never a value."""

import numpy as np
import pandas as pd

from pmxnoise.columns import SUM_ROW, as_codes, distinct_codes, numeric_column
from pmxnoise.display import counted
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.tables.cells.contributions import sums_by

_SUM_WORD = SUM_ROW.removeprefix("(?i)")
_NAMED_LIKE_A_SUM = rf"(?i){_SUM_WORD}(?:[\s_:-].*)?|.*[\s_:-]{_SUM_WORD}"
# Squares of products of two such numbers still fit a float.
_SMALLEST, _LARGEST = 1e-60, 1e60


def read_amounts(data: pd.DataFrame, value: str, weight: str | None) -> Floats:
    """Each record's weighted value, or NaN."""
    amounts = _sane_numbers(data, value, "value")
    if weight is None:
        return amounts
    weights = _sane_numbers(data, weight, "weight")
    if (negative := weights < 0).any():
        raise InputError(f"The weight {weight!r} is negative, first in row {negative.argmax() + 1:,}.")
    return amounts * weights


def read_units(data: pd.DataFrame, unit: str, values: list[str], columns: list[str]) -> tuple[Ints, pd.Series]:
    """Each record's unit, and each unit's identifier as text."""
    index, identifiers = distinct_codes(data, unit, "unit")
    if (nameless := index < 0).any():
        raise InputError(
            f"The unit identifier {unit!r} is missing in {counted(int(nameless.sum()), 'row')}, first in row "
            f"{nameless.argmax() + 1:,}. Without it, a unit's share of a cell cannot be known. If such rows are "
            "totals or notes, drop them."
        )
    if data[unit].dtype.kind not in "iuf" and (named := identifiers.str.fullmatch(_NAMED_LIKE_A_SUM).to_numpy()).any():
        groupings = [as_codes(data[name])[0] + 1 for name in columns if name in data]
        for value in values:
            _refuse_sum_rows(named[index], np.nan_to_num(numeric_column(data, value, "value")), groupings)
    return index, identifiers


def _sane_numbers(data: pd.DataFrame, name: str, purpose: str) -> Floats:
    numbers = numeric_column(data, name, purpose)
    size = np.abs(numbers)
    if (absurd := (size > _LARGEST) | ((size < _SMALLEST) & (size > 0))).any():
        raise InputError(
            f"The column {name!r} is infinite, or absurdly large or small, first in row {absurd.argmax() + 1:,}."
        )
    return numbers


def _refuse_sum_rows(named: Mask, values: Floats, groupings: list[Ints]) -> None:
    """A firm may be called Total, so such rows must also add up to the rest, or to the rest of their category."""
    rest, rows = np.where(named, 0, values), np.flatnonzero(named)
    # Subtotals at several depths count the rest several times.
    is_sum = np.full(
        len(rows), rest.sum() != 0 and np.isclose(values[rows].sum(), rest.sum() * np.arange(1, 4), 1e-3).any()
    )
    for group in [np.zeros(len(values), np.int64), *groupings]:
        others, count = (sums_by(group, each)[group[rows]] for each in (rest, rest != 0))
        is_sum |= (count > 1) & (others != 0) & np.isclose(values[rows], others, rtol=1e-6, atol=0)
    if is_sum.any():
        raise InputError(
            f"Row {rows[is_sum][0] + 1:,} is a total of other rows, which would be counted twice. Drop every total "
            "and subtotal row: tabulate makes the margins."
        )
