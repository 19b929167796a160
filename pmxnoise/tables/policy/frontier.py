"""The largest `n` that meets the scenario I ceiling, for each `sigma_nu`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, counted
from pmxnoise.numerics import Floats, crossing
from pmxnoise.tables.policy.differencing import MAX_GRID_ROWS
from pmxnoise.tables.policy.grid import NO_DIFFERENCING_NOISE
from pmxnoise.tables.policy.loss import loss_ci, loss_expectation
from pmxnoise.tables.policy.params import NOISE, SHARE, Params, defaults_from
from pmxnoise.tables.policy.risk import risk_dominance
from pmxnoise.tables.policy.scenarios import rho_levels


@dataclass(frozen=True, repr=False, eq=False)
class Frontier(Shown):
    """The result of `suggest_n`.

    Attributes
    ----------
    data : DataFrame
        ``n_max`` (NaN where no n meets the ceiling), the risk there, and the losses in percent at rho = 1 and at
        rho = 1 - beta.
    """

    data: pd.DataFrame
    _constant: Mapping[str, float]
    _n_hopeless: int

    def _card(self) -> Card:
        notices = [NO_DIFFERENCING_NOISE] if self._constant.get("sigma_eps") == 0 else []
        if self._n_hopeless:
            hopeless = counted(self._n_hopeless, "setting")
            notices.append(Notice(f"For {hopeless}, no n meets the ceiling. Raise sigma_nu.", "info"))
        return Card(
            "Largest admissible n",
            "Up to n_max, the worst-case risk stays under its ceiling. The largest such n loses least.",
            facts={name: f"{value:.4g}" for name, value in self._constant.items()},
            notices=notices,
            tables=[Table("Frontier, with losses in percent", self.data.drop(columns=list(self._constant)))],
            footnote="Only scenario I is checked here. commit_dominance checks all three.",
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
    """Find the largest `n` whose worst-case scenario I risk meets the ceiling.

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
    levels, (smallest, largest) = rho_levels(rho), checks.interval("n_range", n_range, **NOISE)
    size = np.prod([len(axis) for axis in axes], dtype=float) * len(levels)
    checks.within_limit("grid rows", size, MAX_GRID_ROWS, "Use fewer candidates.")
    taus, betas, epses, nus = (axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))
    target = taus * (1 - checks.number("margin", margin, at_least=0, below=1))

    def worst(n: Floats, rho: Floats) -> Floats:
        return np.asarray(risk_dominance(rho, nus[:, None], epses[:, None], n[:, None], betas[:, None]).max(axis=1))

    contenders = _able_to_reach(levels, betas.max(), target.min())
    ends = np.full(len(nus), np.log(smallest)), np.full(len(nus), np.log(largest))
    root = crossing(lambda log_n: worst(np.exp(log_n), contenders) - target, *ends)
    n = np.select([root == ends[0], root == ends[1]], [smallest, largest], np.exp(root))
    if integer:
        n = np.maximum(np.floor(n), np.ceil(smallest))
    risk = worst(n, levels)
    columns = {"sigma_nu": nus, "sigma_eps": epses, "beta": betas, "tau": taus, "target": target}
    columns |= {"n_max": np.where(risk <= target + 1e-9, n, np.nan), "risk_at_n_max": risk}
    at = np.stack([np.ones(len(nus)), 1 - betas])
    for name, loss in (("EZ", loss_expectation(at, nus, epses, n)), ("CI", loss_ci(at, nus, epses, n, level))):
        columns |= {f"{name}_rho1": 100 * loss[0], f"{name}_rho_dom": 100 * loss[1]}
    settings = ("sigma_eps", "beta", "tau", "target")
    constant = {name: float(columns[name][0]) for name in settings if not np.ptp(columns[name])}
    return Frontier(pd.DataFrame(columns), constant, int(np.isnan(columns["n_max"]).sum()))


def _able_to_reach(rho: Floats, beta: float, target: float) -> Floats:
    """Leave out the dominance levels at which no amount of noise gives a risk as high as the target."""
    gap = 1 - (1 + beta) * rho
    # An interval wholly on one side of zero holds under half of a centred normal, and at most 0.242 width / gap.
    able = (gap <= 0) | ((target < 0.5) & (0.242 * 2 * beta * rho >= target * gap))
    able[-1] = True
    return rho[able]
