"""The attack scenarios, and the dominance levels over which each one's worst case is taken."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Mask
from pmxnoise.tables.policy.risk import risk_prule

SCENARIOS = ("I", "IIa", "IIb")
MAX_RHO_LEVELS = 100_000


@dataclass(frozen=True)
class Scenario:
    """`top_two` is the share of the two largest contributors together; an outsider (None) knows neither."""

    name: str
    top_two: float | None

    @classmethod
    def named(cls, name: str, s_prule: float) -> "Scenario":
        return cls(checks.choice("scenario", name, SCENARIOS), {"I": None, "IIa": 1.0, "IIb": s_prule}[name])

    def covers(self, rho: Floats) -> Mask:
        """Which levels of dominance belong to this scenario."""
        if self.top_two is None:
            return np.ones(len(rho), bool)
        inside = (rho >= 0.5 - 1e-12) & (rho <= self.top_two + 1e-12)
        if not inside.any():
            raise InputError(f"Scenario {self.name} needs a value of rho from 0.5 to {self.top_two:g}.")
        return inside

    def risk(self, rho: Floats, sigma_nu: Any, sigma_eps: Any, n: Any, beta: Any) -> Floats:
        rho2 = 0 if self.top_two is None else self.top_two - rho
        return np.asarray(risk_prule(rho, rho2, sigma_nu, sigma_eps, n, beta))


def rho_levels(rho: Any, default_count: int = 1000) -> Floats:
    """The `rho` argument, sorted; by default, even steps up to 1."""
    if rho is None:
        return np.arange(1, default_count + 1) / default_count
    levels = np.unique(checks.numbers("rho", rho, above=0, at_most=1))
    checks.within_limit("values of rho", len(levels), MAX_RHO_LEVELS, "A thousand locate the worst case well.")
    return levels
