"""Sum records into cells and margins, unit by unit.

Records are sorted by unit hash and then by value, and every sum runs in that order. A cell's total is therefore the
same to the last bit whatever the order of the rows and whichever table the cell appears in.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmxnoise.numerics import Floats, Ints, run_starts
from pmxnoise.tables.cells.dimensions import Dimension, Layout, combined

KEY_MODULUS = 10**9
_CANCELLED = 1e-13
# Small enough for a batch's temporaries to stay in the processor's cache.
_BATCH_RECORDS = 30_000


class Batch(NamedTuple):
    """All the records of some units, in their fixed order."""

    unit: Ints
    key: Ints
    value: Floats
    finest_cell: Ints


class Sums(NamedTuple):
    """One entry per cell."""

    total: Floats
    x1: Floats
    x2: Floats
    n_units: Ints
    key: Ints


def batches(amounts: Floats, units: Ints, hashes: NDArray[np.uint64], finest_cell: Ints) -> list[Batch]:
    """The records with a value other than zero, in their fixed order."""
    by_hash = np.argsort(hashes)
    keys = (hashes[by_hash] % KEY_MODULUS).astype(np.int64)
    rank = np.empty(len(hashes), np.uint32)
    rank[by_hash] = np.arange(len(hashes))
    ranks = rank[units]
    # NumPy sorts 16-bit integers in linear time, so a rank is sorted in two parts: its batch, then its place there.
    bits = (_BATCH_RECORDS * len(hashes) // (len(amounts) + 1)).bit_length()
    batch = (ranks >> bits).astype(np.uint16)

    def ordered(rows: Ints) -> Batch:
        values, unit = amounts[rows], ranks[rows]
        order = np.flatnonzero(np.abs(values) > 0)
        order = order[np.argsort(values[order])]
        order = order[np.argsort((unit[order] % 2**bits).astype(np.uint16), kind="stable")]
        owner = unit[order].astype(np.int64)
        return Batch(owner, keys[owner], values[order], finest_cell[rows[order]])

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(ordered, np.split(np.argsort(batch, kind="stable"), np.cumsum(np.bincount(batch))[:-1])))


def sum_groupings(
    records: list[Batch], dimensions: list[Dimension], leaves: list[Ints], advance: Callable[[float], Any]
) -> tuple[Layout, Sums]:
    """Every cell that has a contributor, at every combination of depths, in the order in which they are printed."""
    groupings = list(product(*(range(len(each.ancestors)) for each in dimensions)))
    # Records can share a unit and a cell only if they do so in every coarser grouping, which leaves few suspects.
    shared: dict[tuple[int, ...], list[Ints]] = {}
    all_nodes, all_sums = [], []
    # Counts and keys are exact, so they roll up from the finest cells. `_add` takes back the records that fall silent.
    counts, keys = np.zeros((2, len(leaves[0])), np.int64)
    for batch in records:
        np.add.at(counts, batch.finest_cell, 1)
        np.add.at(keys, batch.finest_cell, batch.key)
    for depths in groupings:
        nodes = [each.ancestors[depth][leaf] for each, depth, leaf in zip(dimensions, depths, leaves, strict=True)]
        cell, examples = combined(nodes)
        coarser = [shared[(*depths[:i], depth - 1, *depths[i + 1 :])] for i, depth in enumerate(depths) if depth]
        sums = Sums._make(np.zeros(len(examples), dtype) for dtype in (float, float, float, np.int64, np.int64))
        np.add.at(sums.n_units, cell, counts)
        np.add.at(sums.key, cell, keys)
        shared[depths] = []
        for batch, *known in zip(records, *coarser, strict=True):
            suspects = min(known, key=len) if known else np.arange(len(batch.unit))
            shared[depths].append(_add(sums, batch, cell.take(batch.finest_cell), suspects))
        present = sums.n_units > 0
        all_nodes.append([node[examples[present]] for node in nodes])
        all_sums.append([column[present] for column in sums._replace(key=sums.key % KEY_MODULUS)])
        advance(1 / len(groupings))
    nodes = [np.concatenate(parts) for parts in zip(*all_nodes, strict=True)]
    order = np.lexsort(nodes[::-1])
    sums = Sums._make(np.concatenate(parts)[order] for parts in zip(*all_sums, strict=True))
    return Layout(dimensions, [node[order] for node in nodes]), sums


def _add(sums: Sums, batch: Batch, cell: Ints, suspects: Ints) -> Ints:
    """Add a batch to the sums, and return the records that share their cell with another of their unit's."""
    pairs = batch.unit[suspects] * len(sums.total) + cell[suspects]
    order = np.argsort(pairs, kind="stable")
    starts = run_starts(pairs[order])
    sharing = ~(starts & np.append(starts[1:], True))
    shared, starts = suspects[order[sharing]], starts[sharing]

    # A unit's whole contribution goes on its first record in the cell, and its other records fall silent.
    value = batch.value.copy()
    run, parts = np.cumsum(starts) - 1, value[shared]
    merged = np.bincount(run, parts)
    merged[np.abs(merged) <= _CANCELLED * np.bincount(run, np.abs(parts))] = 0
    value[shared] = 0
    value[shared[starts]] = merged
    silent = shared[value[shared] == 0]

    np.add.at(sums.total, cell, value)
    np.subtract.at(sums.n_units, cell[silent], 1)
    np.subtract.at(sums.key, cell[silent], batch.key[silent])
    contenders = np.flatnonzero((np.abs(value) >= np.abs(sums.x2.take(cell))) & (value != 0))
    _keep_two_largest(sums, cell[contenders], value[contenders])
    return suspects if len(shared) == len(suspects) else shared


def _keep_two_largest(sums: Sums, cell: Ints, value: Floats) -> None:
    """The two contributions that are largest in absolute value; of two that tie, the positive one first."""
    place, touched = pd.factorize(cell)
    place = np.concatenate([place, np.tile(np.arange(len(touched)), 2)])
    value = np.concatenate([value, sums.x1[touched], sums.x2[touched]])
    for largest in (sums.x1, sums.x2):
        highest, lowest = np.zeros((2, len(touched)))
        np.maximum.at(highest, place, value)
        np.minimum.at(lowest, place, value)
        largest[touched] = best = np.where(highest >= -lowest, highest, lowest)
        winners = np.flatnonzero(value == best[place])
        one_each = np.empty(len(touched), np.int64)
        one_each[place[winners]] = winners
        value[one_each] = 0
