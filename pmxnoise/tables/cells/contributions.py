"""Records, summed unit by unit.

A *contribution* is one unit's sum in one finest cell, and a *stake* is its sum in any cell or margin. Contributions
stand in order of unit and then of cell, and every sum runs in that order, so no bit depends on the order of the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask, run_starts
from pmxnoise.tables.cells.layout import Layout, Level

# What is left of parts that cancel, such as 0.1 + 0.2 - 0.3, is no value.
_CANCELLED = 1e-13
# Small enough for a batch's temporaries to stay in the processor's cache.
_BATCH = 50_000


class Stakes(NamedTuple):
    """Some contributions (`rows`), the stake that each belongs to, and each stake's unit and cell."""

    rows: Ints
    of_row: Ints
    unit: Ints
    cell: Ints

    def net(self, amounts: Floats) -> Floats:
        return net_sums(self.of_row, amounts[self.rows])


@dataclass(frozen=True, eq=False)
class Contributions:
    """Each contribution's unit and finest cell. Its amount belongs to a variable."""

    layout: Layout
    unit: Ints
    finest: Ints

    def stakes(self, level: Level, rows: Ints) -> Stakes:
        """Gather these contributions, given in ascending order, by unit and cell of one level."""
        unit, cell = self.unit[rows], self.layout.locate(level, self.finest[rows])
        pair = unit * level.size + cell
        order = np.argsort(pair, kind="stable")
        starts = run_starts(pair[order])
        firsts = order[starts]
        return Stakes(rows[order], np.cumsum(starts) - 1, unit[firsts], cell[firsts])

    def rows_within(self, chosen: Mask, among: Mask) -> Iterator[tuple[Level, Ints]]:
        """For each published level that has a chosen cell, those `among` the contributions that go to one."""
        if not chosen.any():
            return
        rows = np.flatnonzero(self.layout.finest_within(chosen)[self.finest] & among)
        finest, everywhere = self.finest[rows], np.arange(self.layout.n_finest)
        for level in self.layout.published:
            if (wanted := chosen[level.cells]).any():
                yield level, rows.compress(wanted[level.cell_of(everywhere)].take(finest))

    def batches(self) -> list[slice]:
        """Short stretches of the contributions that split no unit."""
        starts = np.unique(np.searchsorted(self.unit, self.unit[::_BATCH])).tolist()
        return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(self.unit)], strict=False)]


class Pairing:
    """Which records make up each contribution. It is worked out once for all variables."""

    def __init__(self, layout: Layout, unit: Ints, finest: Ints) -> None:
        pair = unit * layout.n_finest + finest
        order = np.argsort(pair)
        pair = pair[order]
        starts = run_starts(pair)
        self.contributions = Contributions(layout, *np.divmod(pair[starts], max(layout.n_finest, 1)))
        self._finest, self._first_record = finest, order[starts]
        several = ~(starts & np.append(starts[1:], True))
        self._parts, self._whole = order[several], np.cumsum(starts)[several] - 1

    def amounts(self, values: Floats) -> Floats:
        """Each contribution's amount. A missing value adds nothing."""
        amounts, parts = values[self._first_record], np.nan_to_num(values[self._parts])
        amounts[np.isnan(amounts)] = 0
        ascending = np.argsort(parts)
        amounts[self._whole] = net_sums(self._whole[ascending], parts[ascending])[self._whole]
        return amounts

    def reported(self, values: Floats) -> Mask:
        """The cells in which some record has a value, be it zero."""
        layout, missing = self.contributions.layout, np.isnan(values)
        if not missing.any():
            return np.ones(layout.n_cells, bool)
        return layout.roll_up(sums_by(self._finest, ~missing, layout.n_finest)) > 0


def sums_by(group: Ints, parts: Floats | Mask, n_groups: int = 0) -> Floats:
    """Each group's sum, in the order given."""
    return np.bincount(group, parts, n_groups).astype(float, copy=False)


def net_sums(group: Ints, parts: Floats) -> Floats:
    """`sums_by`, but exactly zero where the parts cancel."""
    sums = sums_by(group, parts)
    if parts.min(initial=0) < 0:
        sums[np.abs(sums) <= _CANCELLED * sums_by(group, np.abs(parts))] = 0
    return sums
