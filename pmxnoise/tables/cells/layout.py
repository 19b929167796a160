"""Every cell and margin of some linked tables, and how each is made of the finest cells.

The finest cells cross all the columns of all the tables. A *level* keeps some columns and sums over the others. The
cells of all levels are numbered in one sequence, so a cell that two tables share exists once.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.tables.cells.dimensions import UNNAMED, Categories, Dimensions, columns_of, combined

MAX_CELLS = 50_000_000
MAX_LEVELS = 1024
TABLE_COLUMN = "table"


@dataclass(frozen=True, eq=False)
class Level:
    """The cells that keep one set of columns. Each level is summed from a finer one, its `source`."""

    columns: frozenset[str]
    start: int
    a_finest_cell: Ints
    source: Level | None = None
    from_source: Ints | None = None

    @property
    def size(self) -> int:
        return len(self.a_finest_cell)

    @property
    def cells(self) -> slice:
        return slice(self.start, self.start + self.size)

    def cell_of(self, finest: Ints) -> Ints:
        """The cell that holds each of these finest cells, counted from this level's first."""
        if self.source is None or self.from_source is None:
            return finest
        return self.from_source[self.source.cell_of(finest)]


@dataclass(frozen=True, eq=False)
class Layout:
    """The tables as declared, and their levels. The first level is that of the finest cells."""

    tables: Mapping[str, Dimensions]
    categories: Mapping[str, Categories]
    levels: Sequence[Level]

    @classmethod
    def of(cls, tables: Mapping[str, Dimensions], categories: Mapping[str, Categories]) -> Layout:
        n_finest = len(next(iter(categories.values())).of_finest)
        wanted = _column_sets(tables.values())
        _refuse_too_many_cells(tables, categories, n_finest)
        levels = [Level(frozenset(categories), 0, np.arange(n_finest))]
        for columns in sorted(wanted - {levels[0].columns}, key=lambda kept: (-len(kept), sorted(map(str, kept)))):
            source = min((level for level in levels if columns < level.columns), key=lambda level: level.size)
            codes = [each.of_finest[source.a_finest_cell] for name, each in categories.items() if name in columns]
            cell, examples = combined(codes or [np.zeros(source.size, np.int64)])
            levels.append(Level(columns, levels[-1].cells.stop, source.a_finest_cell[examples], source, cell))
        return cls(tables, categories, levels)

    @property
    def n_finest(self) -> int:
        return self.levels[0].size

    @property
    def n_cells(self) -> int:
        return int(self.levels[-1].cells.stop)

    @cached_property
    def published(self) -> list[Level]:
        """The levels that stand in some table. The finest cells of linked tables need not."""
        wanted = _column_sets(self.tables.values())
        return [level for level in self.levels if level.columns in wanted]

    def covering(self, *tables: Dimensions) -> Mask:
        """The cells of tables with these dimensions."""
        wanted = _column_sets(tables)
        return self._each_cell([level.columns in wanted for level in self.levels])

    def within(self, names: Sequence[str]) -> Mask:
        """The cells of the named tables."""
        return self.covering(*(self.tables[name] for name in names))

    def locate(self, level: Level, finest: Ints) -> Ints:
        """`Level.cell_of`, in one look-up where there are many."""
        if len(finest) > self.n_finest and level.source is not None:
            return level.cell_of(np.arange(self.n_finest))[finest]
        return level.cell_of(finest)

    def roll_up(self, finest: Floats | Mask, combine: np.ufunc = np.add) -> Floats:
        """Every cell's sum of the finest cells' values or, with ``np.maximum``, their largest above zero."""
        values = np.zeros(self.n_cells)
        values[: self.n_finest] = finest
        for level in self.levels:
            if level.source is not None and level.from_source is not None:
                combine.at(values[level.cells], level.from_source, values[level.source.cells].copy())
        return values

    def finest_within(self, chosen: Mask) -> Mask:
        """The finest cells that lie in any of the chosen cells."""
        chosen = chosen.copy()
        for level in reversed(self.levels):
            if level.source is not None:
                chosen[level.source.cells] |= chosen[level.cells][level.from_source]
        return chosen[: self.n_finest]

    def codes(self, column: str, cells: Ints) -> Ints:
        """Where each cell's label stands among the column's labels."""
        categories = self.categories[column]
        kept = self._each_cell([column in level.columns for level in self.levels])
        return np.where(kept[cells], categories.of_finest[self._a_finest_cell[cells]], categories.margin)

    def in_printing_order(self, cells: Ints, columns: Sequence[str]) -> Ints:
        """The cells sorted by the columns' labels, each margin after what it sums."""
        return cells[np.lexsort([self.codes(column, cells) for column in reversed(columns)])]

    def labels(self, cells: Ints, columns: Sequence[str]) -> pd.DataFrame:
        labels = {name: self.categories[name].labels.array.take(self.codes(name, cells)) for name in columns}
        return pd.DataFrame(labels, index=pd.RangeIndex(len(cells)), copy=False)

    def rows(self, names: Sequence[str], present: Mask) -> tuple[Ints, pd.DataFrame]:
        """The present cells of the named tables, and their labels. Several tables are stacked under their names."""
        parts = [
            self.in_printing_order(np.flatnonzero(present & self.within([name])), columns_of(self.tables[name]))
            for name in names
        ]
        cells = np.concatenate(parts)
        labels = self.labels(cells, columns_of(*(self.tables[name] for name in names)))
        if len(names) > 1:
            owner = np.repeat(np.arange(len(names)), [len(part) for part in parts])
            labels.insert(0, TABLE_COLUMN, pd.array(names, dtype="str").take(owner))
        return cells, labels

    def checked_name(self, name: str) -> str:
        if UNNAMED in self.tables:
            raise InputError(
                "This is one table, so there is none to pick by name. To link several, give by={name: dimensions}."
            )
        return checks.choice("The table", name, self.tables)

    def _each_cell(self, by_level: list[bool]) -> Mask:
        return np.repeat(by_level, [level.size for level in self.levels])

    @cached_property
    def _a_finest_cell(self) -> Ints:
        return np.concatenate([level.a_finest_cell for level in self.levels])


def count_levels(dimensions: Dimensions) -> int:
    return math.prod(len(nested) + 1 for nested in dimensions)


def levels_of(dimensions: Dimensions) -> list[list[str]]:
    """The columns that each of a table's levels keeps, from the grand total to the finest."""
    depths = ([nested[:depth] for depth in range(len(nested) + 1)] for nested in dimensions)
    return [columns_of(list(kept)) for kept in product(*depths)]


def _column_sets(tables: Iterable[Dimensions]) -> set[frozenset[str]]:
    return {frozenset(columns) for dimensions in tables for columns in levels_of(dimensions)}


def _refuse_too_many_cells(
    tables: Mapping[str, Dimensions], categories: Mapping[str, Categories], n_finest: int
) -> None:
    def counts(nested: list[str]) -> list[int]:
        codes = [categories[name].of_finest for name in nested]
        return [1, *(len(combined(codes[: depth + 1])[1]) for depth in range(len(nested)))]

    crosses = (sizes for dimensions in tables.values() for sizes in product(*map(counts, dimensions)))
    most = sum(min(n_finest, math.prod(sizes)) for sizes in crosses)
    checks.within_limit("possible cells", most, MAX_CELLS, "This cross is too large: use fewer or coarser dimensions.")
