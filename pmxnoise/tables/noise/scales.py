"""How much noise each contribution gets: what dominance asks for, and then what the ceilings ask for.

No draw is looked at here, so the scales say nothing about which way the noise goes.
"""

from typing import NamedTuple

import numpy as np

from pmxnoise.numerics import Floats, Mask
from pmxnoise.tables.noise.certificate import Spread
from pmxnoise.tables.noise.exposure import Ceiling, Exposure, Members
from pmxnoise.tables.noise.rounding import DIGITS

# A raised scale is 2^(rung / 16). With fixed rungs, the last bit of a risk does not reach the published values.
_RUNGS_PER_DOUBLING = 16
_TOP_RUNG = 32
_RIVAL_SHARE = 0.6
# The scale enters the own draw, so what dominance asks for is rounded up too, by half a percent on average.
_STEPS_PER_DOUBLING = 64


class Certified(NamedTuple):
    """Each contribution's scale, and the cells that no scale could bring under the ceilings."""

    scales: Floats
    over: Mask


def dominance_scales(exposure: Exposure) -> Floats:
    """`sigma_eps` for all, and for each cell's largest unit what puts the noise of a finished table on the cell."""
    sigma_nu, sigma_eps, n = exposure.params.noise
    variable, contributions = exposure.variable, exposure.variable.contributions
    rho = variable.share(variable.x1)
    asked = np.sqrt(np.where(rho > 0, rho, 1) ** (2 * n - 2) * sigma_nu**2 + sigma_eps**2)
    asked = np.exp2(np.ceil(_STEPS_PER_DOUBLING * np.log2(asked)) / _STEPS_PER_DOUBLING)
    rows = np.flatnonzero(exposure.prominent)
    unit, finest, raised = contributions.unit[rows], contributions.finest[rows], np.full(len(rows), sigma_eps)
    for level in contributions.layout.published:
        cell = level.start + contributions.layout.locate(level, finest)
        leading = np.flatnonzero(variable.leader[cell] == unit)
        raised[leading] = np.maximum(raised[leading], asked[cell[leading]])
    scales = np.full(len(variable.amounts), sigma_eps)
    scales[rows] = raised
    return scales


def certified_scales(exposure: Exposure) -> Certified:
    """Raise the largest unit's scale in each cell that is over a ceiling, until none is or none can be helped.

    A raise reaches the unit's other cells, where more noise can add risk, so all are checked again. Scales only climb a
    finite ladder, so this ends.
    """
    scales, ceilings = dominance_scales(exposure), list(exposure.ceilings(DIGITS).values())
    while (over := exposure.cells_over(scales, ceilings, Spread.best_risk)).any():
        raised = scales.copy()
        for members in exposure.members(over, exposure.prominent):
            leads = members.held_by(exposure.variable.leader)
            leaders, others = members.only(leads), members.only(~leads)
            fixed = exposure.background.take(members.cells) + exposure.spread_of(others, scales[others.stakes.rows])
            floors = _least_floors(exposure, leaders, scales[leaders.stakes.rows], fixed, ceilings)
            # Two units that take turns at the top would each keep half a raise in a sum of periods: too little.
            for units, share in ((leaders, 1), (members.only(members.held_by(exposure.rival)), _RIVAL_SHARE)):
                np.maximum.at(raised, units.stakes.rows, share * floors[units.cell_of_row])
        if np.array_equal(raised, scales):
            break
        scales = raised
    return Certified(scales, over)


def _least_floors(exposure: Exposure, leaders: Members, now: Floats, fixed: Spread, ceilings: list[Ceiling]) -> Floats:
    """For each cell, the lowest rung that meets the ceilings as a floor on its leader's `now`; 0 if there is none."""
    cell_of_row = leaders.cell_of_row
    windows = [(window.take(leaders.cells), tau) for window, tau in ceilings]

    def over_at(rung: Floats) -> Mask:
        floors = 2 ** (rung / _RUNGS_PER_DOUBLING)
        spread = fixed + exposure.spread_of(leaders, np.maximum(now, floors[cell_of_row]))
        return np.asarray(np.any([spread.best_risk(window) > tau for window, tau in windows], axis=0))

    lowest = np.full(len(leaders.cells), np.inf)
    np.minimum.at(lowest, cell_of_row, now)
    # Climb from below, in ever shorter strides, to the last rung that is over: the risk need not fall steadily.
    rung = np.floor(_RUNGS_PER_DOUBLING * np.log2(lowest))

    def climb(stride: int) -> bool:
        climbs = over_at(rung + stride) & (rung + stride <= _TOP_RUNG)
        rung[climbs] += stride
        return bool(climbs.any())

    while climb(_RUNGS_PER_DOUBLING):
        pass
    for stride in (8, 4, 2, 1):
        climb(stride)
    return np.where(rung < _TOP_RUNG, 2 ** ((rung + 1) / _RUNGS_PER_DOUBLING), 0)
