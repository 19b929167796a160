"""The largest `n` that meets the scenario I ceiling, for each `sigma_nu`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, apart, counted, digits, percent
from pmxnoise.numerics import Floats, Ints
from pmxnoise.tables.policy.differencing import MAX_GRID_ROWS
from pmxnoise.tables.policy.grid import NO_DIFFERENCING_NOISE
from pmxnoise.tables.policy.loss import loss_ci, loss_expectation
from pmxnoise.tables.policy.params import NOISE, ROUNDING, SHARE, Params, defaults_from
from pmxnoise.tables.policy.risk import risk_dominance
from pmxnoise.tables.policy.scenarios import Scenario, rho_levels

_SETTINGS = {"sigma_eps": "sigma_eps", "beta": "A guess within", "target": "Ceiling in scenario I"}
_HEADINGS = {
    "n_max": "Largest n",
    "risk": "Its risk in scenario II",
    "n_max_both": "Largest n that meets both",
    "loss": "Mean loss of a lone unit",
}


@dataclass(frozen=True, repr=False, eq=False)
class Frontier(Shown):
    """The result of `suggest_n`.

    Attributes
    ----------
    data : DataFrame
        ``n_max`` (NaN where no n meets the ceiling), the risk there, and the losses in percent at rho = 1 and at
        rho = 1 - beta. It is about scenario I alone: see `scenario_ii`.
    """

    data: pd.DataFrame
    _policy: Params
    _n_range: tuple[float, float]
    _integer: bool

    @cached_property
    def scenario_ii(self) -> pd.DataFrame:
        """For each row of `data`: the scenario II ``risk`` at its n, whether that is an ``overshoot`` of the policy's
        ceiling, and ``n_max_both``, the largest n that meets both scenarios."""
        policy, scenario, levels = self._policy, Scenario.named("IIa", self._policy.s_prule), rho_levels(None)
        rho = levels[scenario.covers(levels)]
        nus, epses, suggested = (self.data[name].to_numpy() for name in ("sigma_nu", "sigma_eps", "n_max"))

        def worst(n: Floats, rows: Any = slice(None)) -> Floats:
            risks = scenario.risk(rho, nus[rows, None], epses[rows, None], n[:, None], policy.beta_prule)
            return np.asarray(risks.max(axis=1))

        n = _largest_n(lambda n, rows: worst(n, rows) - policy.tau_prule, len(nus), self._n_range, self._integer)
        both = np.where(worst(n) <= policy.tau_prule + ROUNDING, np.minimum(n, suggested), np.nan)
        risk = worst(suggested)
        return pd.DataFrame({"risk": risk, "overshoot": risk > policy.tau_prule + ROUNDING, "n_max_both": both})

    def _card(self) -> Card:
        data, second = self.data, self.scenario_ii
        notices = [] if data["sigma_eps"].any() else [NO_DIFFERENCING_NOISE]
        if broken := int(second["overshoot"].sum()):
            risk, ceiling = apart(second["risk"].max(), self._policy.tau_prule)
            text = (
                f"For {counted(broken, 'setting')}, this n breaks scenario II: in a cell of two units the risk reaches "
                f"{risk}, and its ceiling is {ceiling}. Commit the n that meets both."
            )
            notices.append(Notice(text, "danger"))
        if hopeless := int((data["n_max"].isna() | second["n_max_both"].isna()).sum()):
            notices.append(Notice(f"For {counted(hopeless, 'setting')}, no n meets both. Raise sigma_nu.", "info"))
        varying = [name for name in _SETTINGS if data[name].nunique() > 1]
        shown = data[["sigma_nu", *varying, "n_max"]].assign(
            **second[["risk", "n_max_both"]], loss=data["EZ_rho1"] / 100
        )
        formats = dict.fromkeys(("risk", "loss", "beta", "target"), percent)
        return Card(
            "Largest admissible n",
            "Up to this n, the worst-case risk in scenario I stays under its ceiling. The largest such n loses least.",
            facts={
                heading: formats.get(name, digits)(data[name].iloc[0])
                for name, heading in _SETTINGS.items()
                if name not in varying
            },
            notices=notices,
            tables=[Table("Frontier", shown, headings=_SETTINGS | _HEADINGS, formats=formats)],
        )


def suggest_n(
    params: Params | None = None,
    sigma_nu: Any = None,
    beta: Any = None,
    tau: Any = None,
    sigma_eps: Any = None,
    margin: float = 0.0,
    n_range: Any = (1, 30),
    integer: bool = False,
    level: float = 0.95,
    rho: Any = None,
) -> Frontier:
    """Find the largest `n` whose worst-case scenario I risk meets the ceiling, and say if it breaks scenario II.

    Parameters
    ----------
    params : Params, optional
        Supplies `sigma_eps`, `beta` and `tau`.
    sigma_nu, beta, tau, sigma_eps : float or list of float, optional
        By default `sigma_nu` runs from 0.05 to 0.5.
    margin : float
        The target is ``tau * (1 - margin)``.
    n_range : (float, float)
        Where to search.
    integer : bool
        Round down.
    level : float
        The confidence level of the ``CI`` columns.
    rho : list of float, optional
        The dominance levels; by default 1,000 even steps.

    Examples
    --------
    >>> suggest_n(Params().commit_diff(), sigma_nu=[0.14, 0.5], integer=True).data["n_max"].tolist()
    [6.0, 20.0]
    """
    policy, sigma_epses = defaults_from(params, sigma_eps)
    axes = [
        checks.numbers("tau", policy.tau_dominance if tau is None else tau, **SHARE),
        checks.numbers("beta", policy.beta_dominance if beta is None else beta, **SHARE),
        sigma_epses,
        checks.numbers("sigma_nu", np.arange(1, 11) / 20 if sigma_nu is None else sigma_nu, **NOISE),
    ]
    levels, ends = rho_levels(rho), checks.interval("n_range", n_range, **NOISE)
    size = np.prod([len(axis) for axis in axes], dtype=float) * len(levels)
    checks.within_limit("grid rows", size, MAX_GRID_ROWS, "Use fewer candidates.")
    taus, betas, epses, nus = (axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))
    target = taus * (1 - checks.number("margin", margin, at_least=0, below=1))

    def worst(n: Floats, rho: Floats, rows: Any = slice(None)) -> Floats:
        risks = risk_dominance(rho, nus[rows, None], epses[rows, None], n[:, None], betas[rows, None])
        return np.asarray(risks.max(axis=1))

    contenders = _able_to_reach(levels, betas.max(), target.min())
    n = _largest_n(lambda n, rows: worst(n, contenders, rows) - target[rows], len(nus), ends, integer)
    risk = worst(n, levels)
    columns = {"sigma_nu": nus, "sigma_eps": epses, "beta": betas, "tau": taus, "target": target}
    columns |= {"n_max": np.where(risk <= target + ROUNDING, n, np.nan), "risk_at_n_max": risk}
    at = np.stack([np.ones(len(nus)), 1 - betas])
    for name, loss in (("EZ", loss_expectation(at, nus, epses, n)), ("CI", loss_ci(at, nus, epses, n, level))):
        columns |= {f"{name}_rho1": 100 * loss[0], f"{name}_rho_dom": 100 * loss[1]}
    return Frontier(pd.DataFrame(columns), policy, ends, integer)


def _largest_n(
    excess: Callable[[Floats, Ints], Floats], count: int, n_range: tuple[float, float], integer: bool
) -> Floats:
    """Where each setting's `excess` over its ceiling is zero, or the nearer end of the range."""
    from scipy.optimize.elementwise import find_root

    smallest, largest = n_range
    found = find_root(
        lambda log_n, rows: excess(np.exp(log_n), rows),
        tuple(np.log(n_range)),
        args=(np.arange(count),),
        tolerances={"xatol": 1e-10},
    )
    n = np.where(found.success, np.exp(found.x), np.where(found.f_bracket[0] < 0, largest, smallest))
    return np.maximum(np.floor(n), np.ceil(smallest)) if integer else n


def _able_to_reach(rho: Floats, beta: float, target: float) -> Floats:
    """Leave out the dominance levels at which no amount of noise gives a risk as high as the target."""
    gap = 1 - (1 + beta) * rho
    # An interval wholly on one side of zero holds under half of a centred normal, and at most 0.242 width / gap.
    able = (gap <= 0) | ((target < 0.5) & (0.242 * 2 * beta * rho >= target * gap))
    able[-1] = True
    return rho[able]
