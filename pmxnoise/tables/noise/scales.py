"""How much noise each contribution gets: what dominance asks for, and then what the ceilings ask for.

No draw is looked at here, so the scales say nothing about which way the noise goes.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pmxnoise.numerics import Floats, Mask
from pmxnoise.tables.cells.aggregation import NOBODY, Variable
from pmxnoise.tables.cells.contributions import sums_by
from pmxnoise.tables.noise.certificate import Members, Spread, Window, rules
from pmxnoise.tables.noise.rounding import DIGITS
from pmxnoise.tables.policy.params import Params

# A raised scale is 2^(rung / 16). With fixed rungs, the last bit of a risk does not reach the published values.
_RUNGS_PER_DOUBLING = 16
_TOP_RUNG = 32
_STRIDES = (16, 8, 4, 2, 1)


class Ceiling(NamedTuple):
    """One scenario's window in every cell, and the risk that no cell may exceed."""

    window: Window
    tau: float


def ceilings(variable: Variable, params: Params, digits: int | None) -> dict[str, Ceiling]:
    return {name: Ceiling(Window.of(variable, name, beta, digits), tau) for name, (beta, tau) in rules(params).items()}


def dominance_scales(variable: Variable, params: Params) -> Floats:
    """`sigma_eps` for all, and for each cell's largest unit what puts the noise of a finished table on the cell."""
    sigma_nu, sigma_eps, n = params.noise
    contributions, rho = variable.contributions, variable.share(variable.x1)
    asked = np.sqrt(np.where(rho > 0, rho, 1) ** (2 * n - 2) * sigma_nu**2 + sigma_eps**2)
    leads = np.zeros(contributions.unit.max(initial=0) + 1, bool)
    leads[variable.leader[variable.leader != NOBODY]] = True
    rows = np.flatnonzero(leads[contributions.unit])
    unit, finest, raised = contributions.unit[rows], contributions.finest[rows], np.full(len(rows), sigma_eps)
    for level in contributions.layout.published:
        cell = level.start + contributions.layout.locate(level, finest)
        leading = np.flatnonzero(variable.leader[cell] == unit)
        raised[leading] = np.maximum(raised[leading], asked[cell[leading]])
    scales = np.full(len(variable.amounts), sigma_eps)
    scales[rows] = raised
    return scales


def certified_scales(variable: Variable, params: Params) -> Floats:
    """Raise the largest unit's scale in each cell that is over a ceiling, until none is or none can be helped.

    A raise reaches the unit's other cells, where more noise can add risk, so all are checked again. Scales only climb a
    finite ladder, so this ends.
    """
    scales, limits = dominance_scales(variable, params), list(ceilings(variable, params, DIGITS).values())
    while True:
        raised = scales.copy()
        over = cells_over(variable, scales, params, limits, Spread.best_risk)
        for members in Members.of(variable, over):
            leads = members.stakes.unit == variable.leader[members.cells][members.stakes.cell]
            leaders, others = members.only(leads), members.only(~leads)
            floors = _least_floors(variable, scales, params, limits, leaders, others)
            rows = leaders.stakes.rows
            raised[rows] = np.maximum(raised[rows], floors[leaders.stakes.cell[leaders.stakes.of_row]])
        if np.array_equal(raised, scales):
            return scales
        scales = raised


def cells_over(
    variable: Variable, scales: Floats, params: Params, limits: list[Ceiling], risk: Callable[[Spread, Window], Floats]
) -> Mask:
    """The published cells whose `risk` exceeds one of these ceilings."""
    over = np.zeros(len(variable.total), bool)
    for members in Members.of(variable, _suspects(variable, scales, limits)):
        spread = members.spread(variable, scales[members.stakes.rows], params)
        for window, tau in limits:
            over[members.cells] |= risk(spread, window.take(members.cells)) > tau
    return over


def largest_sd(variable: Variable, scales: Floats) -> Floats:
    """A bound on each cell's standard deviation: what it would be if all its contributions shared one draw."""
    contributions = variable.contributions
    sums = sums_by(contributions.finest, np.abs(variable.amounts) * scales, contributions.layout.n_finest)
    return contributions.layout.roll_up(sums)


def _suspects(variable: Variable, scales: Floats, limits: list[Ceiling]) -> Mask:
    """Leave out the cells whose window the noise cannot reach often enough. That is most of them."""
    suspects = np.zeros(len(variable.total), bool)
    for window, tau in limits:
        # Noise is symmetric, so a window on one side of zero holds at most half of it. Below that, Chernoff's bound.
        reach = 0 if tau >= 0.5 else largest_sd(variable, scales) * math.sqrt(-2 * math.log(tau))
        suspects |= window.distance <= reach
    suspects[variable.leader == NOBODY] = False
    return suspects


def _least_floors(
    variable: Variable, scales: Floats, params: Params, limits: list[Ceiling], leaders: Members, others: Members
) -> Floats:
    """For each cell, the lowest rung that meets the ceilings as a floor on its leader's scales; 0 if there is none."""
    fixed, now = others.spread(variable, scales[others.stakes.rows], params), scales[leaders.stakes.rows]
    cell_of_row = leaders.stakes.cell[leaders.stakes.of_row]
    windows = [(window.take(leaders.cells), tau) for window, tau in limits]

    def over_at(rung: Floats) -> Mask:
        floors = 2 ** (rung / _RUNGS_PER_DOUBLING)
        spread = fixed + leaders.spread(variable, np.maximum(now, floors[cell_of_row]), params)
        return np.asarray(np.any([spread.best_risk(window) > tau for window, tau in windows], axis=0))

    lowest = np.full(len(leaders.cells), np.inf)
    np.minimum.at(lowest, cell_of_row, now)
    # Climb from below, in ever shorter strides, to the last rung that is over: the risk need not fall steadily.
    rung = np.floor(_RUNGS_PER_DOUBLING * np.log2(lowest))
    for stride in _STRIDES:
        while (climbs := over_at(rung + stride) & (rung + stride <= _TOP_RUNG)).any():
            rung[climbs] += stride
            if stride < _STRIDES[0]:
                break
    return np.where(rung < _TOP_RUNG, 2 ** ((rung + 1) / _RUNGS_PER_DOUBLING), 0)
