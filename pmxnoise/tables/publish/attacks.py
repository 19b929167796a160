"""The attacks on a table with noise per unit, and its losses. Everything here is confidential."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise.numerics import Ints, Mask
from pmxnoise.tables.noise.certificate import Window
from pmxnoise.tables.noise.infusion import Infusion
from pmxnoise.tables.noise.rounding import DIGITS
from pmxnoise.tables.publish import assessment
from pmxnoise.tables.publish.assessment import Assessment, Attack, Deviations

_MANY_UNITS = 100
_BEST_ATTACK = (
    "The tables add up, so least squares, or a margin minus the other cells, gives back the published value. The best "
    "attack averages variables, periods or versions, which at most leaves each unit's lasting noise."
)


@dataclass(frozen=True)
class Stacked:
    """A table's rows (their `cells` and `labels`), once for each variable.

    A cell that linked tables share counts once, unless they are assessed `by_table`.
    """

    infusions: Mapping[str, Infusion]
    cells: Ints
    labels: pd.DataFrame
    by_table: bool

    def groups(self, by: list[pd.Series]) -> list[pd.Series]:
        """The columns to group the stacked rows by. Variables are never pooled."""
        if len(self.infusions) == 1:
            return by
        names = list(map(str, self.infusions))
        variable = pd.Categorical.from_codes(np.repeat(np.arange(len(names)), len(self.cells)), names)
        return [pd.Series(variable, name="variable"), *(pd.concat([column] * len(names)) for column in by)]

    @property
    def few_draws(self) -> bool:
        """Whether so few units lead the cells that their lasting draws make averages unsteady."""
        return 0 < len(pd.unique(self._each(lambda each: each.variable.leader))) < _MANY_UNITS

    def deviations(self) -> Deviations:
        noise = self._each(lambda each: each.published() - each.variable.total)
        gross, expected = self._each(lambda each: each.variable.gross), self._each(Infusion.expected_loss)
        return Deviations(self._rows, self._rho(), noise / gross, expected)

    def risk(self, scenario: str, beta: float, tau: float, by: list[pd.Series]) -> Assessment:
        knows_x2 = scenario == "II"

        def window(each: Infusion) -> Window:
            return Window.of(each.variable, "II" if knows_x2 else "I", beta, DIGITS)

        def hits(guess: Callable[[Infusion], Any]) -> Mask:
            miss = self._each(lambda each: guess(each) - knows_x2 * each.variable.x2 - each.variable.x1)
            return np.asarray(np.abs(miss) < beta * np.abs(self._each(lambda each: each.variable.x1)))

        direct, hit = self._each(lambda each: each.everywhere.direct_risk(window(each))), hits(Infusion.published)
        if scenario != "linked":
            return assessment.risk(
                Attack(scenario, beta, tau, self._rows, hit, direct), self.groups(by), self.few_draws
            )
        best = self._each(lambda each: each.everywhere.best_risk(window(each)))
        hit = np.where(best > direct, hits(Infusion.averaged), hit)
        found = assessment.risk(
            Attack(scenario, beta, tau, self._rows, hit, best), self.groups(by), self.few_draws, _BEST_ATTACK
        )
        columns = self.groups([column for _, column in self.labels.items()])
        cells = pd.concat([column.iloc[self._rows].reset_index(drop=True) for column in columns], axis=1)
        cells = cells.assign(rho=self._rho(), risk_direct=direct, risk_linked=best, observed=hit)
        exposed = cells[(self._rho() >= 1 - beta) | (best > tau / 2)]
        return replace(found, cells=exposed.sort_values("risk_linked", ascending=False, kind="stable"))

    @cached_property
    def _rows(self) -> Ints:
        """A cell of zeros has nothing to find and nothing to lose."""
        counts = self.by_table | ~pd.Index(self.cells).duplicated()
        noisy = [counts & (each.variable.gross[self.cells] > 0) for each in self.infusions.values()]
        return np.flatnonzero(np.concatenate(noisy))

    def _each(self, per_cell: Callable[[Infusion], Any]) -> Any:
        return np.concatenate([per_cell(each)[self.cells] for each in self.infusions.values()])[self._rows]

    def _rho(self) -> Any:
        return self._each(lambda each: each.variable.share(each.variable.x1))
