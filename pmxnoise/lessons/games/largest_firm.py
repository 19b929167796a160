"""The largest-firm game: one simulated cell a round, with noise per cell."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import tables
from pmxnoise.display import at_most, noisy, percent
from pmxnoise.display.explorer import Explorer, menu, slider, steps
from pmxnoise.lessons.games import frame
from pmxnoise.lessons.games.amounts import Amounts, Cases, guess_box, spread_over, written
from pmxnoise.lessons.games.frame import Panel, Round
from pmxnoise.tables import Params
from pmxnoise.tables.views.policy_explorers import noise_sliders


class Score(NamedTuple):
    """A setting, how the policy's attacker does on cells with a share from `rho` to 1, and the player's score."""

    params: Params
    rho: float
    hit_rate: float
    closed_form: float
    bound: float
    rounds: int
    wins: int


@dataclass(frozen=True)
class _LargestFirm(Amounts):
    insider: bool
    least_share: float
    limit = "promise"
    long_run = 4000

    @property
    def beta(self) -> float:
        return self.params.beta_prule if self.insider else self.params.beta_dominance

    @cached_property
    def bound(self) -> float:
        return float(self.params.worst_cases()[self.insider]["risk"])

    @cached_property
    def closed_form(self) -> float:
        rho = self._share((np.arange(500) + 0.5) / 500)
        return float(tables.risk_prule(rho, self._own_share(rho), *self.params.noise, self.beta).mean())

    @property
    def promise(self) -> str:
        guess = "the total minus their own" if self.insider else "the total"
        return (
            f"The policy's attacker guesses {guess}, and hits {percent(self.closed_form)} of these cells in the long "
            f"run. The promise, {at_most(self.bound)} in any cell, is for that guess alone."
        )

    def simulate(self, rng: np.random.Generator, count: int) -> Cases:
        total, rho = spread_over(rng, 10, 600, count), self._share(rng.random(count))
        cells = pd.DataFrame({"sales": total, "x1": rho * total, "ck": rng.random(count)})
        published = tables.perturb(cells, "sales", "x1", "ck", self.params).publish()["sales_pert"].to_numpy()
        own = self._own_share(rho) * total
        return Cases(rho * total, np.column_stack([published, own]), published - own)

    def clue(self, current: Round) -> str:
        published, own = (noisy(written(amount)) for amount in current.shown)
        return (
            f"A sector's published sales: {published}.{f' Your own are {own}.' * self.insider} Its largest firm holds "
            f"a secret share, {percent(self.least_share)} or more. What are that firm's sales?"
        )

    def panel(self, current: Round) -> Panel:
        published, own = current.shown
        known = {"Published": published} | ({"Your own": own} if self.insider else {})
        return self.bars(current, known, "Largest firm")

    def score(self, rounds: int, wins: int) -> Score:
        return Score(self.params, self.least_share, self.hit_rate, self.closed_form, self.bound, rounds, wins)

    def _share(self, quantile: Any) -> Any:
        return self.least_share + (1 - self.least_share) * quantile

    def _own_share(self, rho: Any) -> Any:
        """The second firm holds all the rest, if it can do so and stay second."""
        return np.minimum(1 - rho, rho) * self.insider


def game(params: Params) -> Explorer:
    def rules(insider: bool, rho: float, sigma_nu: float) -> _LargestFirm:
        return _LargestFirm(replace(params, sigma_nu=sigma_nu), insider, rho)

    settings = {
        "insider": menu("You are", {"an outsider": False, "the second firm": True}),
        "rho": slider("Least share ρ", steps(0.3, 0.9, 0.05), 0.4, at_least=0.01, at_most=1),
        "sigma_nu": noise_sliders(params)["sigma_nu"],
    }
    return frame.game("Can you guess the largest firm?", rules, settings, guess_box())
