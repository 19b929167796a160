"""Calibration, step 2: risk and loss over candidate values of `sigma_nu` and `n`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, counted, percent
from pmxnoise.display.words import series
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, spread
from pmxnoise.tables.policy.differencing import MAX_GRID_ROWS
from pmxnoise.tables.policy.loss import loss_ci, loss_expectation
from pmxnoise.tables.policy.params import NOISE, SHARE, Params, defaults_from
from pmxnoise.tables.policy.scenarios import Scenario, rho_levels
from pmxnoise.tables.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure

NO_DIFFERENCING_NOISE = Notice("With sigma_eps = 0 nothing protects against differencing. Pass committed params.")
_THRESHOLDS = (0.5, 0.8)


@dataclass(frozen=True, repr=False, eq=False)
class DominanceGrid(Shown):
    """The result of `calib_dominance`. It holds the candidate values, and computes only what is asked for.

    In every plot, `sigma_nu`, `n`, `beta`, `sigma_eps` and `scenario` keep only those values, and `thresholds` are
    risks to mark with dashed lines. A plot that would be illegible draws an even selection, and says so.
    """

    sigma_nu: Floats
    sigma_eps: Floats
    n: Floats
    betas: Mapping[Scenario, Floats]
    rho: Floats
    level: float

    @cached_property
    def data(self) -> pd.DataFrame:
        """One row per setting and ``rho``, with ``risk``, and the losses ``EZ`` and ``CI`` in percent."""
        parts = {}
        for scenario, (rho, risk) in self._profiles.items():
            axes = self._axes(scenario)
            parts[scenario] = {"rho": rho, **axes, "risk": risk, **self.losses(rho, axes)}
        return self._stacked(parts)

    def summary(self) -> pd.DataFrame:
        """One row per setting: the worst-case risk, where it occurs, and the range of the losses."""
        parts = {}
        for scenario, (rho, risk) in self._profiles.items():
            axes = self._axes(scenario)
            least, most = self.losses(self.rho[0], axes), self.losses(self.rho[-1], axes)
            parts[scenario] = {
                **axes,
                "rho_at_max_risk": rho[risk.argmax(axis=-1, keepdims=True)],
                "risk_max": risk.max(axis=-1, keepdims=True),
                **{f"{loss}_{end}": at[loss] for loss in least for end, at in (("min", least), ("max", most))},
            }
        return self._stacked(parts)

    def plot(self, type: str = "tradeoff", **options: Any) -> Figure:
        """Draw the ``"tradeoff"``, the risk ``"profile"`` or the ``"worst"`` case."""
        plots: dict[str, Any] = {
            "tradeoff": self.plot_tradeoff,
            "profile": self.plot_risk_profile,
            "worst": self.plot_risk_max,
        }
        figure: Figure = plots[checks.choice("type", type, plots)](**options)
        return figure

    def plot_risk_profile(
        self,
        sigma_nu: Any = None,
        n: Any = None,
        beta: Any = None,
        sigma_eps: Any = None,
        scenario: Any = None,
        thresholds: Any = _THRESHOLDS,
    ) -> Figure:
        """Risk against dominance, with a curve per `n`."""
        return VIEWS.figure("risk_profile", self, Kept(sigma_nu, n, beta, sigma_eps, scenario), thresholds)

    def plot_risk_max(
        self,
        x_axis: str = "sigma_nu",
        sigma_nu: Any = None,
        n: Any = None,
        beta: Any = None,
        sigma_eps: Any = None,
        scenario: Any = None,
        tau: Any = None,
        mark_frontier: bool | None = None,
        marks: Any = None,
        thresholds: Any = _THRESHOLDS,
    ) -> Figure:
        """The worst-case risk against ``"sigma_nu"`` or ``"n"``, with points at `marks`.

        Against `n`, a single ceiling `tau` also marks the frontier that `suggest_n` finds.
        """
        kept = Kept(sigma_nu, n, beta, sigma_eps, scenario)
        return VIEWS.figure("risk_max", self, kept, x_axis, tau, mark_frontier, marks, thresholds)

    def plot_tradeoff(
        self,
        loss: str = "EZ",
        sigma_nu: Any = None,
        n: Any = None,
        beta: Any = None,
        sigma_eps: Any = None,
        scenario: Any = None,
        rho_marks: Any = (0.8, 0.9, 0.95),
        thresholds: Any = _THRESHOLDS,
    ) -> Figure:
        """Risk against the loss (``"EZ"`` or ``"CI"``) as dominance grows, with symbols at `rho_marks`."""
        return VIEWS.figure("tradeoff", self, Kept(sigma_nu, n, beta, sigma_eps, scenario), loss, rho_marks, thresholds)

    def explore(self) -> Explorer:
        """Switch between plots, scenarios and filters. ``.value`` is the figure."""
        return VIEWS.explorer("explore_grid", self)

    def _axes(self, scenario: Scenario) -> dict[str, Floats]:
        """The candidates, shaped to broadcast against each other and, last, against rho."""
        *axes, _ = np.ix_(self.sigma_nu, self.sigma_eps, self.n, self.betas[scenario], self.rho)
        return dict(zip(("sigma_nu", "sigma_eps", "n", "beta"), axes, strict=True))

    @cached_property
    def _profiles(self) -> dict[Scenario, tuple[Floats, Floats]]:
        covered = {scenario: self.rho[scenario.covers(self.rho)] for scenario in self.betas}
        return {scenario: (rho, scenario.risk(rho, **self._axes(scenario))) for scenario, rho in covered.items()}

    def losses(self, rho: Any, axes: Mapping[str, Floats]) -> dict[str, Floats]:
        """``EZ`` and ``CI`` in percent, at the noise parameters in `axes`."""
        noise = axes["sigma_nu"], axes["sigma_eps"], axes["n"]
        return {"EZ": 100 * loss_expectation(rho, *noise), "CI": 100 * loss_ci(rho, *noise, self.level)}

    def _stacked(self, parts: Mapping[Scenario, Mapping[str, Floats]]) -> pd.DataFrame:
        """A grid of scenario I alone has exactly dominoise's columns; any other also has ``scenario``."""
        frames = []
        for scenario, columns in parts.items():
            flat = (values.flatten() for values in np.broadcast_arrays(*columns.values()))
            frames.append(pd.DataFrame(dict(zip(columns, flat, strict=True)), copy=False))
            if [each.name for each in parts] != ["I"]:
                frames[-1].insert(0, "scenario", scenario.name)
        return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)

    def thinned(self, **most: int) -> DominanceGrid:
        """At most so many evenly spaced values of each named parameter."""

        def some(name: str, values: Floats) -> Floats:
            return values[spread(len(values), most.get(name, len(values)))]

        axes = {name: some(name, getattr(self, name)) for name in ("sigma_nu", "sigma_eps", "n", "rho")}
        return replace(self, betas={s: some("beta", values) for s, values in self.betas.items()}, **axes)  # type: ignore[arg-type]

    def n_settings(self) -> int:
        """How many combinations of the candidates there are."""
        return len(self.sigma_nu) * len(self.sigma_eps) * len(self.n) * sum(map(len, self.betas.values()))

    def _card(self) -> Card:
        corners = self.thinned(sigma_nu=2, sigma_eps=2, n=2, beta=2).summary()
        facts = {name: series(getattr(self, name)) for name in ("sigma_nu", "n", "sigma_eps")}
        facts |= {f"beta in scenario {scenario.name}": series(betas) for scenario, betas in self.betas.items()}
        return Card(
            "Dominance calibration",
            f"{counted(self.n_settings(), 'setting')}. At the corners of the grid, the worst-case risk runs from "
            f"{percent(corners['risk_max'].min())} to {percent(corners['risk_max'].max())}.",
            facts,
            notices=[] if self.sigma_eps.any() else [NO_DIFFERENCING_NOISE],
            figures=[self.plot],
            tables=[_corner_table(corners)],
            footnote="summary() has every setting, and explore() the other plots.",
        )


@dataclass(frozen=True)
class Kept:
    """The values that a plot keeps; None keeps all."""

    sigma_nu: Any
    n: Any
    beta: Any
    sigma_eps: Any
    scenario: Any

    def of(self, grid: DominanceGrid) -> DominanceGrid:
        available = {scenario.name: scenario for scenario in grid.betas}
        names = [checks.choice("scenario", name, available) for name in checks.as_list(self.scenario) or available]
        wanted = self._chosen("beta", np.unique(np.concatenate([grid.betas[available[name]] for name in names])))
        betas = {available[name]: np.intersect1d(grid.betas[available[name]], wanted) for name in names}
        return replace(
            grid,
            sigma_nu=self._chosen("sigma_nu", grid.sigma_nu),
            sigma_eps=self._chosen("sigma_eps", grid.sigma_eps),
            n=self._chosen("n", grid.n),
            betas={scenario: values for scenario, values in betas.items() if len(values)},
        )

    def _chosen(self, name: str, present: Floats) -> Floats:
        if getattr(self, name) is None:
            return present
        asked = checks.numbers(name, getattr(self, name))
        nearest = np.array([present[np.abs(present - value).argmin()] for value in asked])
        # Close enough to accept a value as the view prints it.
        if (absent := ~np.isclose(nearest, asked, rtol=5e-4, atol=0)).any():
            raise InputError(f"The grid has no {name} = {asked[absent][0]:g}. It has {series(present)}.")
        return np.unique(nearest)


def _corner_table(corners: pd.DataFrame) -> Table:
    shares = {"beta": "A guess within", "risk_max": "Worst-case risk", "EZ_max": "Largest mean loss"}
    settings = [name for name in ("scenario", "sigma_nu", "sigma_eps", "n") if name in corners]
    varying = [name for name in settings if corners[name].nunique() > 1]
    shown = corners.assign(EZ_max=corners["EZ_max"] / 100)[[*varying, *shares]]
    headings = {"scenario": "Scenario", **shares}
    return Table("The corners of the grid", shown, 8, headings=headings, formats=dict.fromkeys(shares, percent))


def calib_dominance(
    params: Params | None = None,
    sigma_nu: Any = None,
    n: Any = None,
    beta: Any = None,
    sigma_eps: Any = None,
    level: float = 0.95,
    rho: Any = None,
    scenario: Any = "I",
) -> DominanceGrid:
    """Work out risk and loss for every combination of the candidates. No data is needed.

    Parameters
    ----------
    params : Params, optional
        Supplies `sigma_eps` (otherwise 0) and each scenario's `beta` (otherwise 0.1 and 0.2).
    sigma_nu, n : float or list of float, optional
        By default 0.1 to 0.5, and 3, 6, 9 and 12.
    beta, sigma_eps : float or list of float, optional
    level : float
        The confidence level of ``CI``.
    rho : list of float, optional
        The dominance levels; by default 50 even steps.
    scenario : str or list of str
        Any of ``"I"``, ``"IIa"`` and ``"IIb"``.

    Examples
    --------
    >>> grid = calib_dominance(sigma_nu=0.5, n=3, beta=0.2, sigma_eps=0.031)
    >>> grid.summary()["risk_max"].round(2).tolist()
    [0.38]
    """
    policy, sigma_epses = defaults_from(params, sigma_eps)
    betas = {}
    for name in checks.as_list(scenario) or [None]:
        chosen = Scenario.named(name, policy.s_prule)
        usual = (0.1, 0.2) if params is None else policy.beta_dominance if name == "I" else policy.beta_prule
        betas[chosen] = np.unique(checks.numbers("beta", usual if beta is None else beta, **SHARE))
    grid = DominanceGrid(
        sigma_nu=np.unique(checks.numbers("sigma_nu", np.arange(1, 6) / 10 if sigma_nu is None else sigma_nu, **NOISE)),
        sigma_eps=np.unique(sigma_epses),
        n=np.unique(checks.numbers("n", (3, 6, 9, 12) if n is None else n, **NOISE)),
        betas=betas,
        rho=rho_levels(rho, 50),
        level=checks.number("level", level, **SHARE),
    )
    for chosen in betas:
        chosen.covers(grid.rho)
    checks.within_limit("grid rows", grid.n_settings() * len(grid.rho), MAX_GRID_ROWS, "Use fewer candidates.")
    return grid
