"""Calibration, step 1: what each differencing policy costs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Shown, Table, percent
from pmxnoise.numerics import Floats
from pmxnoise.tables.policy.loss import loss_ci, loss_expectation
from pmxnoise.tables.policy.params import SHARE, Params
from pmxnoise.tables.policy.risk import sigma_eps
from pmxnoise.tables.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure

MAX_GRID_ROWS = 50_000_000


@dataclass(frozen=True, repr=False, eq=False)
class DifferencingGrid(Shown):
    """The result of `calib_diff`.

    Attributes
    ----------
    data : DataFrame
        One row per ``beta`` and ``tau``, with ``sigma_eps`` and the least loss that it implies, ``EZ`` and ``CI``,
        in percent.
    """

    beta: Floats
    tau: Floats
    level: float
    data: pd.DataFrame

    def plot(self, loss: str = "CI") -> Figure:
        """The risk ceiling against what it costs: ``"CI"``, ``"EZ"`` or ``"sigma_eps"`` itself."""
        return VIEWS.figure("differencing_frontier", self, loss)

    def explore(self) -> Explorer:
        """Switch between the measures of cost. ``.value`` is the figure."""
        return VIEWS.explorer("explore_differencing", self)

    def _card(self) -> Card:
        ends = sigma_eps([self.beta.min(), self.beta.max()], [self.tau.max(), self.tau.min()])
        low, high = map(percent, loss_expectation(0, 0, ends, 1))
        cost = low if low == high else f"{low} to {high}, depending on the policy"
        shares = {"beta": "A guess within", "tau": "Ceiling", "EZ": "Mean loss"}
        shares["CI"] = f"{percent(self.level)} of losses are within"
        shown = self.data.assign(EZ=self.data["EZ"] / 100, CI=self.data["CI"] / 100)
        return Card(
            "Differencing calibration",
            f"Protection against differencing costs every cell a mean loss of {cost}.",
            figures=[self.plot],
            tables=[Table("Grid", shown, 6, headings=shares, formats=dict.fromkeys(shares, percent))],
        )


def calib_diff(
    params: Params | None = None, beta: Any = None, tau: Any = None, level: float = 0.95
) -> DifferencingGrid:
    """Tabulate the `sigma_eps` that each differencing policy needs, and the least loss that follows.

    Parameters
    ----------
    params : Params, optional
        Its differencing policy replaces the default `beta` and `tau`.
    beta, tau : float or list of float, optional
        By default 0.05 to 0.25, and 0.5 to 0.95.
    level : float
        The confidence level of ``CI``.

    Examples
    --------
    >>> calib_diff(beta=0.05, tau=0.95).data.round(3)
       beta   tau  sigma_eps     EZ   CI
    0  0.05  0.95      0.026  2.035  5.0
    """
    if beta is None:
        beta = np.arange(1, 6) / 20 if params is None else checks.instance("params", params, Params).beta_diff
    if tau is None:
        tau = np.arange(10, 20) / 20 if params is None else checks.instance("params", params, Params).tau_diff
    betas, taus = checks.numbers("beta", beta, **SHARE), checks.numbers("tau", tau, **SHARE)
    level = checks.number("level", level, **SHARE)
    checks.within_limit("grid rows", len(betas) * len(taus), MAX_GRID_ROWS, "Use fewer values.")
    rows = {"beta": np.repeat(betas, len(taus)), "tau": np.tile(taus, len(betas))}
    needed = sigma_eps(rows["beta"], rows["tau"])
    losses = {"EZ": 100 * loss_expectation(0, 0, needed, 1), "CI": 100 * loss_ci(0, 0, needed, 1, level)}
    return DifferencingGrid(betas, taus, level, pd.DataFrame({**rows, "sigma_eps": needed, **losses}))
