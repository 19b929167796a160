"""A published table as people read one: rows, columns, margins, and a mark on cells that may be far off."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Cell, Shown, Table, percent
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.tables.cells.dimensions import MARGIN, Dimensions, columns_of, combined, described
from pmxnoise.tables.cells.layout import MAX_CELLS, Layout
from pmxnoise.tables.noise.certificate import rules
from pmxnoise.tables.noise.infusion import Infusion
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.policy.risk import normal_between

_MARKED: dict[str, Any] = {"level": "warning", "mark": "*", "hint": "May be far off"}
_PERCENTS = range(10, 1000)
_ROWS_SHOWN, _COLUMNS_SHOWN = 30, 14


class Axis(NamedTuple):
    """The labels of the rows or of the columns, and each cell's place among them.

    A subtotal heads its group, and a dimension's total comes last.
    """

    labels: pd.DataFrame
    place: Ints

    @classmethod
    def of(cls, layout: Layout, cells: Ints, dimensions: Dimensions) -> "Axis":
        names = columns_of(dimensions)
        codes = [layout.codes(name, cells) for name in names] or [np.zeros(len(cells), np.int64)]
        place, examples = combined(codes)
        keys = [each[examples] for each in codes]
        for name in columns_of([nested[1:] for nested in dimensions]):
            key = keys[names.index(name)]
            key[key == layout.categories[name].margin] = -1
        order = np.lexsort(keys[::-1])
        return cls(layout.labels(cells[examples[order]], names), np.argsort(order)[place])

    def shown(self, most: int) -> Ints:
        """The first few, and always the margin."""
        count = len(self.labels)
        return np.arange(count) if count <= most else np.append(np.arange(most - 1), count - 1)


@dataclass(frozen=True, repr=False, eq=False)
class Pivot(Shown):
    """The result of `AdditiveTable.pivot`. All of it may be published.

    Attributes
    ----------
    data : DataFrame
        The published values; NaN where a cell has no contributor.
    marks : DataFrame
        True where the noise's standard deviation is at least `far_off` of the true total.
    far_off : float
    """

    _infusion: Infusion
    _value: str
    _rows: Dimensions
    _columns: Dimensions

    @cached_property
    def far_off(self) -> float:
        return far_off(self._infusion.exposure.params)

    @cached_property
    def data(self) -> pd.DataFrame:
        return self._frame(self._infusion.published()[self._cells], np.nan)

    @cached_property
    def marks(self) -> pd.DataFrame:
        return self._frame(self._marked(self._cells), False)

    @cached_property
    def _cells(self) -> Ints:
        variable = self._infusion.variable
        return np.flatnonzero(variable.reported & variable.contributions.layout.covering(self._rows + self._columns))

    @cached_property
    def _axes(self) -> list[Axis]:
        layout = self._infusion.variable.contributions.layout
        return [Axis.of(layout, self._cells, dimensions) for dimensions in (self._rows, self._columns)]

    def _frame(self, values: Any, absent: Any) -> pd.DataFrame:
        rows, columns = self._axes
        shape = len(rows.labels), len(columns.labels)
        checks.within_limit("cells in a pivot", math.prod(shape), MAX_CELLS, "Use publish(), or coarser columns.")
        grid = np.full(shape, absent)
        grid[rows.place, columns.place] = values
        return pd.DataFrame(grid, self._index(rows.labels), self._index(columns.labels))

    def _index(self, labels: pd.DataFrame) -> pd.Index:
        return labels.set_index(list(labels)).index if labels.shape[1] else pd.Index([self._value] * len(labels))

    def _marked(self, cells: Ints) -> Mask:
        """A mark depends on the noise's size and never on its draw, so a cell without one is no closer than usual."""
        infusion, variable = self._infusion, self._infusion.variable
        threshold = self.far_off * np.abs(variable.total)
        possible = np.zeros(len(threshold), bool)
        possible[cells] = (infusion.exposure.largest_sd(infusion.scales) > threshold)[cells]
        return np.asarray(np.sqrt(infusion.exposure.spread(infusion.scales, possible).whole[cells]) > threshold[cells])

    def _card(self) -> Card:
        rows, columns = self._axes
        down, across = rows.shown(_ROWS_SHOWN), columns.shown(_COLUMNS_SHOWN)
        visible = np.flatnonzero(np.isin(rows.place, down) & np.isin(columns.place, across))
        values, marks = self._infusion.published()[self._cells[visible]], self._marked(self._cells[visible])
        side, top = (axis.labels.iloc[shown].fillna("(missing)") for axis, shown in ((rows, down), (columns, across)))
        sums_down, sums_across = ((labels == MARGIN).any(axis=1).to_numpy() for labels in (side, top))

        grid = np.full((len(down), len(across)), np.nan, object)
        places = np.searchsorted(down, rows.place[visible]), np.searchsorted(across, columns.place[visible])
        for row, column, value, marked in zip(*places, values, marks, strict=True):
            grid[row, column] = Cell(value, strong=sums_down[row] or sums_across[column], **_MARKED if marked else {})
        stubs = {str(nested[-1]): _stub(side[nested], sums_down) for nested in self._rows}
        frame = pd.concat([pd.DataFrame(stubs), pd.DataFrame(grid)], axis=1)
        headings = dict(enumerate(" › ".join(path) or str(self._value) for path in top.to_numpy()))
        formats = dict.fromkeys(headings, _aligned(values))
        table = Table(self._caption(), frame, len(frame), headings=headings, formats=formats, columns=frame.shape[1])
        legend = (
            f"{_MARKED['mark']} May be far off: the noise's standard deviation is over {percent(self.far_off)} of the "
            "cell. Other cells have noise too."
        )
        return Card("Published table", tables=[table], footnote=legend)

    def _caption(self) -> str:
        limits = zip(self._axes, (_ROWS_SHOWN, _COLUMNS_SHOWN), ("rows", "columns"), strict=True)
        cuts = [f"{most} of {len(axis.labels):,} {noun}" for axis, most, noun in limits if len(axis.labels) > most]
        return f"{self._value} by {described(self._rows + self._columns)}" + f" ({', '.join(cuts)})" * bool(cuts)


def far_off(params: Params) -> float:
    """The relative noise from which a cell is marked, in whole percent.

    A mark hints that one unit holds most of the cell, which would help to scale a guess. So it is given only where the
    guess stays under each ceiling even if it is scaled by the best factor there is.
    """
    beta, tau = np.array(list(rules(params).values())).T
    factor = np.linspace(0.05, 2, 400)[:, None]

    def is_safe(percents: int) -> bool:
        risks = normal_between((1 - beta) / factor - 1, (1 + beta) / factor - 1, percents / 100)
        return bool((risks <= tau).all())

    return (_PERCENTS.start + bisect.bisect_left(_PERCENTS, True, key=is_safe)) / 100


def axes(tables: list[Dimensions], rows: Any, columns: Any) -> tuple[Dimensions, Dimensions]:
    """The dimensions down and across, each cut at its named column, from the first table that has them all."""
    down, across = checks.as_list(rows), checks.as_list(columns)
    dimensions = next((each for each in tables if all(name in columns_of(each) for name in down + across)), None)
    if dimensions is None:
        raise InputError(f"rows and columns must name columns of one table: {'; '.join(map(described, tables))}.")
    free = [nested[0] for nested in dimensions if not set(nested) & {*down, *across}]
    down = down or free[:1]
    if rows is None and columns is None:
        across = free[1:2]

    def cut(names: list[str]) -> Dimensions:
        chosen = {tuple(nested): None for name in names for nested in dimensions if name in nested}
        return [list(nested[: 1 + max(nested.index(name) for name in names if name in nested)]) for nested in chosen]

    if shared := set(columns_of(cut(down))) & set(columns_of(cut(across))):
        raise InputError(f"The dimension of {shared.pop()!r} cannot be both in the rows and in the columns.")
    return cut(down), cut(across)


def _stub(labels: pd.DataFrame, is_sum: Mask) -> list[Cell]:
    """A dimension's nested columns as one: each row's finest label, indented by its depth."""
    depths = np.maximum((labels != MARGIN).sum(axis=1) - 1, 0)
    rows = zip(labels.to_numpy(), depths, is_sum, strict=True)
    return [Cell(path[depth], strong=strong, indent=depth) for path, depth, strong in rows]


def _aligned(values: Floats) -> Callable[[float], str]:
    """One number of decimals for all, and enough for every published digit, so that the sums on the screen add up."""
    decimals = max(
        (len(np.format_float_positional(value, 15, fractional=False).partition(".")[2]) for value in values), default=0
    )
    return lambda value: f"{Decimal(f'{value:.15g}'):,.{decimals}f}"
