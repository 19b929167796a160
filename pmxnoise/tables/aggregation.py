"""Sum records into the cells of one grouping, unit by unit.

Records are sorted by unit hash and then by value, and every sum runs in that order. A cell's total is therefore the
same to the last bit whatever the order of the rows and whichever table the cell appears in.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pmxnoise.numerics import Floats, Ints, run_starts

KEY_MODULUS = 10**9
_CANCELLED = 1e-13


@dataclass(frozen=True)
class Contributions:
    """The records with a value other than zero, in their fixed order."""

    unit: Ints
    key: Ints
    value: Floats


class Sums(NamedTuple):
    """One entry per cell."""

    total: Floats
    x1: Floats
    x2: Floats
    n_units: Ints
    key: Ints


def sum_cells(records: Contributions, cell: Ints, n_cells: int, suspects: Ints) -> tuple[Sums, Ints]:
    """The sums, and the records that share their cell with another of their unit's.

    Only `suspects` can share a cell. Those that do are in turn the only suspects in any finer grouping.
    """
    pairs = records.unit[suspects] * n_cells + cell[suspects]
    order = np.argsort(pairs, kind="stable")
    starts = run_starts(pairs[order])
    sharing = ~(starts & np.append(starts[1:], True))
    shared, starts = suspects[order[sharing]], starts[sharing]

    # A unit's whole contribution goes on its first record in the cell, and its other records fall silent.
    value = records.value.copy()
    run, parts = np.cumsum(starts) - 1, value[shared]
    merged = np.bincount(run, parts).astype(float)
    merged[np.abs(merged) <= _CANCELLED * np.bincount(run, np.abs(parts))] = 0
    value[shared] = 0
    value[shared[starts]] = merged
    silent = shared[value[shared] == 0]

    key = np.zeros(n_cells, np.int64)
    np.add.at(key, cell, records.key)
    np.subtract.at(key, cell[silent], records.key[silent])
    n_units = np.bincount(cell, minlength=n_cells) - np.bincount(cell[silent], minlength=n_cells)
    total = np.bincount(cell, value, n_cells).astype(float)
    still_suspect = np.zeros(len(value), bool)
    still_suspect[shared] = True
    return Sums(total, *_two_largest(value, cell, n_cells), n_units, key % KEY_MODULUS), np.flatnonzero(still_suspect)


def _two_largest(value: Floats, cell: Ints, n_cells: int) -> tuple[Floats, Floats]:
    """The two contributions that are largest in absolute value; of two that tie, the positive one first."""
    size, middle = np.abs(value), len(value) // 2
    # The smaller of the two halves' maxima cannot exceed the second largest, which leaves few contenders.
    bar = np.minimum(_maxima(size[:middle], cell[:middle], n_cells), _maxima(size[middle:], cell[middle:], n_cells))
    contenders = np.flatnonzero(size >= bar[cell])
    value, cell = value[contenders], cell[contenders]
    found = []
    for _ in range(2):
        highest, lowest = _maxima(value, cell, n_cells), -_maxima(-value, cell, n_cells)
        found.append(np.where(highest >= -lowest, highest, lowest))
        winners = np.flatnonzero(value == found[-1][cell])
        one_each = np.full(n_cells, -1)
        one_each[cell[winners]] = winners
        value[one_each[one_each >= 0]] = 0
    return found[0], found[1]


def _maxima(values: Floats, cell: Ints, n_cells: int) -> Floats:
    maxima = np.zeros(n_cells)
    np.maximum.at(maxima, cell, values)
    return maxima
