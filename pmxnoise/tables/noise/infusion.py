"""Perturb each contribution once. Every published figure is then a sum of the same noisy numbers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmxnoise.numerics import Floats, Mask
from pmxnoise.tables.cells.aggregation import Variable
from pmxnoise.tables.cells.contributions import sums_by
from pmxnoise.tables.noise.certificate import CLIP, LASTING, OWN, Spread
from pmxnoise.tables.noise.exposure import Exposure
from pmxnoise.tables.noise.rounding import DIGITS, additive
from pmxnoise.tables.noise.scales import certified_scales
from pmxnoise.tables.noise.units import Units, as_hashed
from pmxnoise.tables.policy.params import Params


@dataclass(frozen=True, eq=False)
class Infusion:
    """One variable with its noise: a scale for each contribution, and a noisy total for each finest cell."""

    variable: Variable
    units: Units
    exposure: Exposure
    scales: Floats
    uncertified: Mask
    finest: Floats

    @classmethod
    def of(cls, variable: Variable, units: Units, indicator: str, params: Params) -> Infusion:
        contributions, exposure = variable.contributions, Exposure(variable, as_hashed(params))
        (scales, over), finest = certified_scales(exposure), np.zeros(contributions.layout.n_finest)
        for batch, own in units.own(variable, scales, indicator, params):
            draw = np.sqrt(LASTING) * units.lasting[contributions.unit[batch]] + np.sqrt(OWN) * own
            np.add.at(finest, contributions.finest[batch], _moved(variable.amounts[batch], scales[batch], draw))
        return cls(variable, units, exposure, scales, over, finest)

    def published(self, digits: int | None = DIGITS) -> Floats:
        """Each cell's value; NaN where no record has one."""
        return np.where(self.variable.reported, additive(self.variable, self.finest, digits), np.nan)

    def averaged(self) -> Floats:
        """Each cell with the lasting noise alone, which is what averaging tends to. It is confidential."""
        contributions = self.variable.contributions
        moved = _moved(self.variable.amounts, self.scales, np.sqrt(LASTING) * self.units.lasting[contributions.unit])
        return contributions.layout.roll_up(sums_by(contributions.finest, moved, contributions.layout.n_finest))

    @cached_property
    def over(self) -> dict[str, Mask]:
        """The certificate: for each scenario, the cells in which the best attack exceeds the ceiling."""
        ceilings = self.exposure.ceilings(DIGITS)
        if not self.uncertified.any():
            return dict.fromkeys(ceilings, self.uncertified)
        return {
            name: self.exposure.cells_over(self.scales, [each], Spread.best_risk) for name, each in ceilings.items()
        }

    def over_when_rounded(self, digits: int) -> Mask:
        """The certified cells that coarser rounding could take over a ceiling."""
        ceilings = list(self.exposure.ceilings(digits).values())
        return self.exposure.cells_over(self.scales, ceilings, Spread.direct_risk) & ~self.uncertified

    def fingerprints(self) -> tuple[str, str]:
        """Keyed fingerprints of the data, and of the cells that it is cut into."""
        return self.units.data_fingerprint(self.variable), self.units.cells_fingerprint(self.variable)

    @cached_property
    def everywhere(self) -> Spread:
        """The noise of every published cell."""
        return self.exposure.spread(self.scales, self.variable.gross > 0)

    def expected_loss(self) -> Floats:
        """Each cell's mean absolute noise, as a share of the sum of absolute contributions."""
        return self.variable.share(np.sqrt(2 / np.pi * self.everywhere.whole))


def _moved(amounts: Floats, scales: Floats, draws: Floats) -> Floats:
    """A loss grows as a gain does. Otherwise averaging a balance with its parts would cancel the lasting noise."""
    return np.asarray(amounts + amounts * np.clip(scales * draws, -CLIP, CLIP))
