"""Apply the certificate's formulas to the real cells of one variable, looking at no more contributions than needed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.tables.cells.aggregation import NOBODY, Variable
from pmxnoise.tables.cells.contributions import Stakes, sums_by
from pmxnoise.tables.noise.certificate import Clipped, Spread, Window, rules
from pmxnoise.tables.policy.params import Params

_CLOSE = 0.75


class Ceiling(NamedTuple):
    """One scenario's window in every cell, and the risk that no cell may exceed."""

    window: Window
    tau: float


class Members(NamedTuple):
    """Some cells of one level, and stakes in them. A stake's `cell` counts among these cells."""

    cells: Ints
    stakes: Stakes

    def held_by(self, units: Ints) -> Mask:
        """Which stakes belong to the unit that `units` names for their cell."""
        return np.asarray(self.stakes.unit == units[self.cells][self.stakes.cell])

    @property
    def cell_of_row(self) -> Ints:
        return self.stakes.cell[self.stakes.of_row]

    def only(self, kept: Mask) -> Members:
        """The same cells with only some of the stakes."""
        rows, of_row, unit, cell = self.stakes
        row_kept, place = kept[of_row], np.cumsum(kept) - 1
        return Members(self.cells, Stakes(rows[row_kept], place[of_row[row_kept]], unit[kept], cell[kept]))


class Exposure:
    """One variable under one policy.

    Attributes
    ----------
    rival
        Each cell's second unit, if it is close enough to lead in another period.
    prominent
        The contributions of the leaders and rivals. Only their scales are ever above `sigma_eps`.
    background
        The noise of all the other contributions, in the cells that have been asked about so far.
    """

    def __init__(self, variable: Variable, params: Params) -> None:
        self.variable, self.params = variable, params
        self.rival: Ints = np.where(np.abs(variable.x2) >= _CLOSE * np.abs(variable.x1), variable.runner_up, NOBODY)
        named = np.concatenate([variable.leader, self.rival])
        self.prominent: Mask = np.isin(variable.contributions.unit, named, kind="table")
        self._asked = np.zeros(len(variable.total), bool)
        self.background = self._gathered(np.zeros(0), self._asked, self.prominent)

    def ceilings(self, digits: int | None) -> dict[str, Ceiling]:
        return {
            scenario: Ceiling(Window.of(self.variable, scenario, beta, digits), tau)
            for scenario, (beta, tau) in rules(self.params).items()
        }

    def cells_over(self, scales: Floats, ceilings: list[Ceiling], risk: Callable[[Spread, Window], Floats]) -> Mask:
        """The published cells whose `risk` exceeds one of these ceilings."""
        suspects = self._suspects(scales, ceilings)
        cells, over = np.flatnonzero(suspects), np.zeros(len(suspects), bool)
        spread = self.spread(scales, suspects).take(cells)
        for window, tau in ceilings:
            over[cells] |= risk(spread, window.take(cells)) > tau
        return over

    def spread(self, scales: Floats, chosen: Mask) -> Spread:
        """The noise of every cell. It is complete only in the chosen ones."""
        if (new := chosen & ~self._asked).any():
            self.background += self._gathered(scales, new, ~self.prominent)
            self._asked |= new
        return self.background + self._gathered(scales, chosen, self.prominent)

    def largest_sd(self, scales: Floats) -> Floats:
        """A bound on each cell's standard deviation: what it would be if all its contributions shared one draw."""
        finest, layout = self.variable.contributions.finest, self.variable.contributions.layout
        return layout.roll_up(sums_by(finest, np.abs(self.variable.amounts) * scales, layout.n_finest))

    def members(self, chosen: Mask, among: Mask) -> Iterator[Members]:
        """The stakes in the chosen cells, level by level, that are made of these contributions."""
        contributions = self.variable.contributions
        for level, rows in contributions.rows_within(chosen, among):
            stakes, wanted = contributions.stakes(level, rows), chosen[level.cells]
            place = np.cumsum(wanted) - 1
            yield Members(level.start + np.flatnonzero(wanted), stakes._replace(cell=place[stakes.cell]))

    def spread_of(self, members: Members, scales: Floats) -> Spread:
        """The noise that these stakes give their cells. `scales` has an entry for each of their rows."""
        rows, of_row, _, cell = members.stakes
        beta = max(self.params.beta_dominance, self.params.beta_prule)
        is_second, amounts = members.held_by(self.variable.runner_up), self.variable.amounts[rows]
        return Spread.of(of_row, cell, is_second, len(members.cells), amounts, scales, beta)

    def _gathered(self, scales: Floats, chosen: Mask, among: Mask) -> Spread:
        whole, least, to_second = np.zeros((3, len(chosen)))
        clipped = [Clipped(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))]
        for members in self.members(chosen, among):
            spread = self.spread_of(members, scales[members.stakes.rows])
            whole[members.cells], least[members.cells] = spread.whole, spread.least
            to_second[members.cells] = spread.least_to_second
            clipped.append(spread.clipped._replace(cell=members.cells[spread.clipped.cell]))
        return Spread(whole, least, to_second, Clipped.joined(clipped))

    def _suspects(self, scales: Floats, ceilings: list[Ceiling]) -> Mask:
        """Leave out the cells whose window the noise cannot reach often enough. That is most of them."""
        suspects = np.zeros(len(self.variable.total), bool)
        for window, tau in ceilings:
            # Noise is symmetric, so a window on one side of zero holds at most half. Below that, by Chernoff's bound.
            reach = 0 if tau >= 0.5 else self.largest_sd(scales) * math.sqrt(-2 * math.log(tau))
            suspects |= window.distance <= reach
        suspects[self.variable.leader == NOBODY] = False
        return suspects
