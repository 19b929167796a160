"""The chance that an attack on a real cell succeeds, from the noise that its contributions carry.

A contribution x is published as x (1 + clip(s (sqrt(0.6) lasting + sqrt(0.4) own), -0.9, 0.9)). An attack hits when the
cell's noise falls in a window. Averaging many publications removes the own draws at most, so the noise that an attacker
faces has a variance between that of the lasting part and that of the whole. The second unit can also learn its own
lasting draw, from cells in which it is alone, and take it out.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.tables.cells.aggregation import Variable
from pmxnoise.tables.cells.contributions import sums_by
from pmxnoise.tables.noise.rounding import rounding_error
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.policy.risk import normal_between

LASTING, OWN, CLIP = 0.6, 0.4, 0.9
# A normal draw is beyond this many standard deviations once in 100,000 times.
_RARE = 4.4


class Window(NamedTuple):
    """For each cell, the bounds between which its noise makes a guess hit, and whether the second unit guesses."""

    low: Floats
    high: Floats
    by_second: bool

    @classmethod
    def of(cls, variable: Variable, scenario: str, beta: float, digits: int | None) -> Window:
        """The guess is the published total, less x2 in scenario II. The window is widened by what rounding can add."""
        known = variable.x2 if scenario == "II" else 0
        largest = np.abs(variable.x1)
        slack = rounding_error(variable, (1 + beta) * largest + np.abs(known), digits)
        centre, reach = variable.x1 + known - variable.total, np.where(largest > 0, beta * largest + slack, 0)
        return cls(centre - reach, centre + reach, scenario == "II")

    def take(self, cells: Ints) -> Window:
        return Window(self.low[cells], self.high[cells], self.by_second)

    @property
    def distance(self) -> Floats:
        """How far the noise must go to reach the window: 0 if a guess from the true total would hit."""
        return np.maximum(np.maximum(self.low, -self.high), 0)


class Clipped(NamedTuple):
    """The stakes whose noise can reach the clip: each one's cell, the clip in the variable's unit, and the variance."""

    cell: Ints
    limit: Floats
    variance: Floats

    @classmethod
    def joined(cls, parts: Iterable[Clipped]) -> Clipped:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Spread:
    """Each cell's noise: the variance of the `whole`, and the `least` that averaging can leave of it.

    `least_to_second` leaves out the second unit's noise.
    """

    whole: Floats
    least: Floats
    least_to_second: Floats
    clipped: Clipped

    @classmethod
    def of(
        cls, stake: Ints, cell: Ints, is_second: Mask, n_cells: int, amount: Floats, scale: Floats, beta: float
    ) -> Spread:
        """From each contribution's `stake`, `amount` and `scale`, and each stake's `cell` and `is_second`."""

        def by_stake(values: Floats) -> Floats:
            return sums_by(stake, values, len(cell))

        # A unit has one lasting draw, so its contributions add up before squaring.
        whole = LASTING * by_stake(amount * scale) ** 2 + OWN * by_stake((amount * scale) ** 2)
        least = LASTING * by_stake(amount * scale * _left_by_the_clip(scale, beta)) ** 2
        limit = CLIP * by_stake(np.abs(amount))
        near = np.flatnonzero(limit**2 < _RARE**2 * whole)
        clipped = Clipped(cell[near], limit[near], whole[near])
        whole, least, to_second = (sums_by(cell, each, n_cells) for each in (whole, least, least * ~is_second))
        return cls(whole, least, to_second, clipped)

    def __add__(self, other: Spread) -> Spread:
        clipped = Clipped.joined([self.clipped, other.clipped])
        to_second = self.least_to_second + other.least_to_second
        return Spread(self.whole + other.whole, self.least + other.least, to_second, clipped)

    def take(self, cells: Ints) -> Spread:
        """Only these cells, given in ascending order."""
        cell, limit, variance = self.clipped
        kept = np.isin(cell, cells, kind="table")
        clipped = Clipped(np.searchsorted(cells, cell[kept]), limit[kept], variance[kept])
        return Spread(self.whole[cells], self.least[cells], self.least_to_second[cells], clipped)

    def direct_risk(self, window: Window) -> Floats:
        """The risk of reading the cell as it is published."""
        return self._risk(window, np.sqrt(self.whole))

    def best_risk(self, window: Window) -> Floats:
        """The risk after as much averaging as suits the attacker. Less noise can miss a window that is off centre."""
        near, far = window.distance, np.maximum(window.high, -window.low)
        off_centre = (near > 0) & (far > near)
        near, far = near[off_centre], far[off_centre]
        likeliest = np.zeros(len(off_centre))
        likeliest[off_centre] = (far - near) * (far + near) / (2 * np.log1p((far - near) / near))
        least = self.least_to_second if window.by_second else self.least
        return self._risk(window, np.sqrt(np.clip(likeliest, least, self.whole)))

    def _risk(self, window: Window, sd: Floats) -> Floats:
        """The normal probability, plus what the clip adds to it, unit by unit."""
        cell, limit, variance = self.clipped
        low, high, _ = window.take(cell)

        def on_either_side(shift: Floats, spread: Floats) -> Floats:
            each = (normal_between(low + side * shift, high + side * shift, np.sqrt(spread)) for side in (-1, 1))
            return np.asarray(sum(each))

        # The clip takes the noise from a normal tail, of this chance, mean and variance, and puts it on the limit.
        z = limit / np.sqrt(variance)
        chance = ndtr(-z)
        mean = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / chance
        others, tail = np.maximum(self.whole[cell] - variance, 0), variance * (1 + z * mean - mean**2)
        gained = on_either_side(limit, others) - on_either_side(mean * np.sqrt(variance), others + tail)
        added = sums_by(cell, chance * np.maximum(gained, 0), len(sd))
        return np.asarray(np.minimum(normal_between(window.low, window.high, sd) + added, 1))


def rules(params: Params) -> dict[str, tuple[float, float]]:
    """The `beta` and `tau` of each scenario that real cells are checked against."""
    return {"I": (params.beta_dominance, params.tau_dominance), "II": (params.beta_prule, params.tau_prule)}


def _left_by_the_clip(scale: Floats, beta: float) -> Floats:
    """The share of the lasting noise that survives averaging: the chance that, at a miss of `beta`, none is clipped."""
    own = scale * np.sqrt(OWN)
    near = np.flatnonzero(own * _RARE > CLIP - beta)
    left = np.ones(len(scale))
    left[near] = normal_between(-CLIP - beta, CLIP - beta, own[near])
    return left
