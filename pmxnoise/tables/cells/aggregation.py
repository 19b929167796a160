"""One variable's true totals, and the two largest units of every cell."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.tables.cells.contributions import Contributions, Pairing, sums_by

NOBODY = -1


@dataclass(frozen=True, eq=False)
class Variable:
    """`amounts` has an entry for each contribution, and the other arrays one for each cell.

    Attributes
    ----------
    gross
        The sum of the absolute contributions.
    x1, x2, leader, runner_up
        The two stakes that are largest in absolute value, and the units that hold them.
    reported
        Whether some record has a value, be it zero.
    """

    contributions: Contributions
    amounts: Floats
    total: Floats
    gross: Floats
    x1: Floats
    x2: Floats
    leader: Ints
    runner_up: Ints
    reported: Mask

    @cached_property
    def is_whole(self) -> bool:
        """Whether every contribution is a whole number."""
        return all(np.array_equal(self.amounts[at], np.rint(self.amounts[at])) for at in self.contributions.batches())

    def share(self, amounts: Floats) -> Floats:
        """An amount in each cell, such as `x1`, as a share of `gross`; 0 in a cell of zeros."""
        return np.abs(amounts) / np.where(self.gross > 0, self.gross, 1)

    def count_units(self, *weights: Ints) -> Ints:
        """Each cell's number of units with a stake other than zero, and under that the sum of each of their weights."""
        layout = self.contributions.layout
        sums = np.zeros((1 + len(weights), layout.n_cells), np.int64)
        batches = [batch.start + np.flatnonzero(self.amounts[batch]) for batch in self.contributions.batches()]
        for level in layout.published:
            for rows in batches:
                stakes = self.contributions.stakes(level, rows)
                counted = stakes.net(self.amounts) != 0
                cell, unit = level.start + stakes.cell[counted], stakes.unit[counted]
                for line, added in zip(sums, [1, *(each[unit] for each in weights)], strict=True):
                    np.add.at(line, cell, added)
        return sums


def summed(pairing: Pairing, values: Floats, advance: Callable[[float], Any]) -> Variable:
    """Sum the records' values into every cell. `advance` is told of the progress, which adds up to 1."""
    contributions, amounts, reported = pairing.contributions, pairing.amounts(values), pairing.reported(values)
    layout = contributions.layout
    total, gross = np.zeros((2, layout.n_finest))
    # Two units with an odd and an even number are surely two, so the lesser of their stakes is at most the cell's x2.
    surest = np.zeros(2 * layout.n_finest)
    reach = np.empty(len(amounts))
    for batch in contributions.batches():
        unit, finest = contributions.unit[batch], contributions.finest[batch]
        np.add.at(total, finest, amounts[batch])
        np.add.at(gross, finest, np.abs(amounts[batch]))
        least, reach[batch] = _stake_bounds(unit - unit[0], amounts[batch])
        np.maximum.at(surest, 2 * finest + (unit & 1), least)
    at_most_x2 = np.minimum(layout.roll_up(surest[::2], np.maximum), layout.roll_up(surest[1::2], np.maximum))

    # Most units are too small to be among a cell's first two, and need no closer look.
    hopeful = np.flatnonzero((reach >= at_most_x2[contributions.finest]) & (amounts != 0))
    hopeful = _without_lookalikes(contributions, amounts, hopeful)
    finest, reach, total = contributions.finest[hopeful], reach[hopeful], layout.roll_up(total)
    largest, holders = np.zeros((2, layout.n_cells)), np.full((2, layout.n_cells), NOBODY)
    for level in layout.published:
        contenders = hopeful[reach >= at_most_x2[level.cells][layout.locate(level, finest)]]
        stakes = contributions.stakes(level, contenders)
        net, cell = stakes.net(amounts), level.start + stakes.cell
        for place in range(2):
            best = _largest(stakes.cell, net, total[level.cells] - largest[0, level.cells])
            largest[place, cell[best]], holders[place, cell[best]] = net[best], stakes.unit[best]
            net[best] = 0
        advance(1 / len(layout.published))
    (x1, x2), (leader, runner_up), gross = largest, holders, layout.roll_up(gross)
    return Variable(contributions, amounts, total, gross, x1, x2, leader, runner_up, reported)


def _without_lookalikes(contributions: Contributions, amounts: Floats, rows: Ints) -> Ints:
    """Of units whose only contribution is one amount in one cell, as in a count, only the first two can ever lead."""
    unit = contributions.unit
    alone = np.flatnonzero((unit[rows - 1] != unit[rows]) & (unit.take(rows + 1, mode="wrap") != unit[rows]))
    alike = pd.DataFrame({"cell": contributions.finest[rows[alone]], "amount": amounts[rows[alone]]})
    return np.delete(rows, alone[alike.groupby(["cell", "amount"], sort=False).cumcount().to_numpy() >= 2])


def _stake_bounds(unit: Ints, amounts: Floats) -> tuple[Floats, Floats]:
    """The least and the most that a unit's absolute stake can be, in any cell that holds this contribution."""
    side = 2 * unit + (amounts < 0)
    gains_and_losses = sums_by(side, np.abs(amounts), 2 * unit[-1] + 2)
    # The margin is for sums that run in another order.
    gains_and_losses *= 1 + 1e-9
    alike, opposed = gains_and_losses[side], gains_and_losses[side ^ 1]
    return np.abs(amounts) - opposed, np.maximum(alike, opposed)


def _largest(cell: Ints, net: Floats, total: Floats) -> Ints:
    """Each cell's largest stake in absolute value, if it has one.

    Of those that tie, it is the first with the sign of the `total`, since a guess from the total comes nearest to that.
    """
    size, best = np.abs(net), np.zeros(len(total))
    np.maximum.at(best, cell, size)
    tied = np.flatnonzero((size == best[cell]) & (size > 0))
    first = np.full(len(total), 2 * len(net))
    np.minimum.at(first, cell[tied], tied + len(net) * ((net[tied] < 0) != (total[cell[tied]] < 0)))
    return np.asarray(first[first < 2 * len(net)] % max(len(net), 1))
