"""What an epsilon will buy, worked out before anything is spent. The noise here is simulated with NumPy."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, counted, digits
from pmxnoise.numerics import Floats
from pmxnoise.privacy.budget import exact
from pmxnoise.privacy.estimators import posterior_estimate, ratio_mean
from pmxnoise.trials.declare.covariates import Covariate, checked_covariates
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_RUNS = 2000
_ADVICE: dict[str, tuple[str, Any]] = {
    "worthless": ("The noise is as wide as the prior. Generate from the public model alone, which is free.", "danger"),
    "marginal": ("The noise is over half as wide as the prior. Expect to learn little.", "warning"),
    "worthwhile": ("The release will narrow the prior.", "good"),
    "consider a smaller epsilon": ("The noise is small, so a stronger guarantee would cost little accuracy.", "info"),
}


def noise_share(d: int, epsilon: float, n_subjects: float) -> float:
    """The published f: the share of a prior's width that survives as noise."""
    return d / (epsilon * n_subjects)


@dataclass(frozen=True, repr=False)
class Preflight(Shown):
    """The outlook for a calibration.

    Attributes
    ----------
    d : int
        The published divisor: one for the count, and one for each prior and each covariate inside the budget.
    """

    priors: Priors
    epsilon: float
    n_subjects: int
    d: int

    @property
    def f(self) -> float:
        """The share of a prior's width that survives as noise under the classic method."""
        return noise_share(self.d, self.epsilon, self.n_subjects)

    @property
    def verdict(self) -> str:
        """``worthless``, ``marginal``, ``worthwhile`` or ``consider a smaller epsilon``."""
        if self.f >= 1:
            return "worthless"
        return "marginal" if self.f > 0.5 else "worthwhile" if self.f > 0.1 else "consider a smaller epsilon"

    @property
    def table(self) -> pd.DataFrame:
        """The published figures, and the simulated RMS error of the log correction for each choice."""
        errors = unit_errors(self.d, self.epsilon, self.n_subjects)
        return pd.DataFrame(
            {
                "quantity": name,
                "prior_fold": prior.fold,
                "f": self.f,
                "expected_fold_error": math.exp(min(self.f, 0.5) * prior.span),
                **{f"error_{choice}": error * prior.span for choice, error in errors.items()},
            }
            for name, prior in self.priors.declared.items()
        )

    def plot(self) -> Figure:
        """The error against epsilon, for both methods and for spending nothing."""
        return VIEWS.figure("error_against_epsilon", self)

    def _notice(self) -> Notice:
        advice, level = _ADVICE[self.verdict]
        return Notice(f"Verdict: {self.verdict} (f = {digits(self.f)}). {advice}", level)

    def _card(self) -> Card:
        table = self.table
        default, nothing = np.exp(table.loc[0, ["error_simplex", "error_nothing"]].astype(float))
        return Card(
            "Preflight",
            f"With ε = {self.epsilon:g} and {counted(self.n_subjects, 'subject')}, the default method is typically off "
            f"by a factor of {digits(default)}, against {digits(nothing)} if you spend nothing.",
            notices=[self._notice()],
            figures=[self.plot],
            tables=[Table(f"Outlook with d = {self.d}", table)],
            footnote="The verdict and f are the published ones, for the classic method. The errors are the RMS of the "
            "log correction, simulated with NumPy for a truth in the middle 80% of the prior. No data was read.",
        )


def preflight(
    priors: Priors, epsilon: float, n_subjects: int, covariates: Mapping[str, Covariate] | None = None
) -> Preflight:
    """Say what a calibration would buy. It reads no data and spends nothing.

    Examples
    --------
    >>> from pmxnoise.trials import Prior
    >>> outlook = preflight(Priors(pk=Prior((1 / 4, 4), source="example")), epsilon=0.1, n_subjects=12)
    >>> outlook.d, round(outlook.f, 3), outlook.verdict
    (2, 1.667, 'worthless')
    """
    budgeted = sum(not covariate.from_data for covariate in checked_covariates(covariates).values())
    d = 1 + len(checks.instance("priors", priors, Priors).declared) + budgeted
    size = checks.whole("n_subjects", n_subjects, at_least=1, at_most=1e9)
    return Preflight(priors, float(exact("epsilon", epsilon)), size, d)


def simulated_positions(d: int, epsilon: float, n_subjects: int, truth: Any, runs: int = _RUNS) -> dict[str, Floats]:
    """Where releases land on the prior's scale from 0 to 1, for each choice."""
    first, second = _unit_noise()[:, :runs]
    upper, lower = n_subjects * truth, n_subjects * (1 - truth)
    # The default needs no share for the count.
    default_scale, classic_scale = (d - 1) / epsilon, d / epsilon
    return {
        "simplex": posterior_estimate(
            upper + default_scale * first, lower + default_scale * second, default_scale, 32
        ).mean,
        "classic": ratio_mean(upper + classic_scale * first, n_subjects + classic_scale * second),
        "nothing": np.full(runs, 0.5),
    }


@lru_cache(maxsize=4096)
def unit_errors(d: int, epsilon: float, n_subjects: int) -> dict[str, float]:
    """RMS errors as a share of the prior's width, for a truth that is uniform over its middle 80%."""
    truth = np.linspace(0.1, 0.9, _RUNS)
    landed = simulated_positions(d, epsilon, n_subjects, truth)
    return {choice: float(np.sqrt(np.mean((positions - truth) ** 2))) for choice, positions in landed.items()}


@cache
def _unit_noise() -> Floats:
    # The same draws every time, so that a preview moves smoothly with its inputs.
    return np.random.default_rng(0).laplace(size=(2, _RUNS))
