"""What an epsilon will buy, worked out before anything is spent."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, counted, digits, off_by
from pmxnoise.numerics import Floats
from pmxnoise.privacy.budget import exact
from pmxnoise.trials.declare.covariates import Covariate, checked_covariates
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import QUANTITIES, Priors
from pmxnoise.trials.release import simulation
from pmxnoise.trials.release.plan import CLASSIC, SIMPLEX, Method, budgeted, method_named
from pmxnoise.trials.release.simulation import TRUTHS, Setting, rms
from pmxnoise.trials.release.wording import budget_table
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

NOTHING = "nothing"
_STUDIES_PER_LANDING = 4
_USUAL_IIV = checks.FrozenDict({"cl": 0.3, "v": 0.2})
_ADVICE: dict[str, tuple[str, Any]] = {
    "worthless": ("It is hardly better than the public model alone, which is free.", "danger"),
    "marginal": ("Over half of the error of spending nothing remains. Expect to learn little.", "warning"),
    "worthwhile": ("The release will remove most of the error of spending nothing.", "good"),
    "consider a smaller epsilon": ("The noise is small, so a stronger guarantee would cost little accuracy.", "info"),
}
# The share of the error of spending nothing from which a release is worthless, marginal and worthwhile.
_REMAINING = (0.8, 0.5, 0.05)


@dataclass(frozen=True, repr=False)
class Preflight(Shown):
    """The outlook for a calibration.

    `outlook` and `fold_errors` describe the method that will run. `d`, `f` and `verdict` are the published figures,
    which describe the classic method.
    """

    priors: Priors
    epsilon: float
    n_subjects: int
    _method: Method
    _covariates: tuple[str, ...]
    _split: Mapping[str, float] | None
    _iiv: Mapping[str, float]

    @property
    def method(self) -> str:
        """The method that will run."""
        return self._method.name

    @property
    def shares(self) -> dict[str, float]:
        """Each query's part of epsilon."""
        return self._shares(self._method)

    @property
    def fold_errors(self) -> dict[str, float]:
        """The factor by which each correction is typically off: exp of the RMS error of its log."""
        return {name: math.exp(error) for name, error in self.log_errors(self.method).items()}

    @property
    def outlook(self) -> str:
        """``worthless``, ``marginal``, ``worthwhile`` or ``consider a smaller epsilon``, for the first correction."""
        first = next(iter(self.priors.declared))
        remaining = self.log_errors(self.method)[first] / self.log_errors(NOTHING)[first]
        return list(_ADVICE)[sum(remaining < share for share in _REMAINING)]

    @property
    def d(self) -> int:
        """The published divisor: one for the count, and one for each prior and each covariate inside the budget."""
        return 1 + len(self.priors.declared) + len(self._covariates)

    @property
    def f(self) -> float:
        """The share of a prior's width that survives as noise under the classic method."""
        return self.d / (self.epsilon * self.n_subjects)

    @property
    def verdict(self) -> str:
        """The published verdict on `f`, for the classic method. It has the words of `outlook`."""
        if self.f >= 1:
            return "worthless"
        return "marginal" if self.f > 0.5 else "worthwhile" if self.f > 0.1 else "consider a smaller epsilon"

    @property
    def table(self) -> pd.DataFrame:
        """For each prior, classic's published figures, and each choice's simulated RMS error of the log correction."""
        errors = {choice: self.log_errors(choice) for choice in (SIMPLEX.name, CLASSIC.name, NOTHING)}
        return pd.DataFrame(
            {
                "quantity": name,
                "prior_fold": prior.fold,
                "f": self.f,
                "expected_fold_error": math.exp(min(self.f, 0.5) * prior.span),
                **{f"error_{choice}": by_name[name] for choice, by_name in errors.items()},
            }
            for name, prior in self.priors.declared.items()
        )

    def log_errors(self, choice: str) -> dict[str, float]:
        """The RMS error of each log correction, under ``"simplex"``, ``"classic"`` or ``"nothing"``."""
        priors = self.priors.released
        if checks.choice("choice", choice, (SIMPLEX.name, CLASSIC.name, NOTHING)) == SIMPLEX.name:
            errors: dict[str, float] = {}
            for query in self.priors.declared:
                errors |= zip(self._quantities(query), simulation.simplex_errors(self._setting(query)), strict=False)
        else:
            names = priors if choice == NOTHING else self.priors.declared
            errors = dict.fromkeys(names, rms(self._misses(choice, TRUTHS)))
        return {name: error * priors[name].span for name, error in errors.items()}

    def landings(self, choice: str, truth: float) -> Floats:
        """Simulated releases of the first correction, when this is its true factor."""
        prior = next(iter(self.priors.declared.values()))
        position = np.clip(prior.position(math.log(checks.number("truth", truth, above=0))), 0, 1)
        return prior.factor(position + self._misses(choice, np.full(_STUDIES_PER_LANDING, position)))

    def plot(self) -> Figure:
        """The typical error against epsilon, for both methods and for spending nothing."""
        return VIEWS.figure("error_against_epsilon", self)

    def notice(self) -> Notice:
        """The `outlook`, with its advice."""
        advice, level = _ADVICE[self.outlook]
        return Notice(f"Verdict: {self.outlook}. {advice}", level)

    def _shares(self, method: Method) -> dict[str, float]:
        weights = method.weights(self.priors, self._covariates, self._split if method.whole_curve else None)
        return {query: self.epsilon * weight / sum(weights.values()) for query, weight in weights.items()}

    def _quantities(self, query: str) -> list[str]:
        return [name for name in self.priors.released if (name == "pd") == (query == "pd")]

    def _setting(self, query: str) -> Setting:
        priors = {name: self.priors.released[name] for name in self._quantities(query)}
        return Setting.of(priors, self._iiv, self._shares(SIMPLEX)[query], self.n_subjects)

    def _misses(self, choice: str, truths: Floats) -> Floats:
        if choice == SIMPLEX.name:
            return np.asarray(simulation.simplex_misses(self._setting(next(iter(self.priors.declared))), truths)[0])
        if choice == CLASSIC.name:
            return simulation.classic_misses(self.epsilon / self.d, self.n_subjects, truths)
        return 0.5 - truths

    def _card(self) -> Card:
        chosen, nothing = self.fold_errors, self.log_errors(NOTHING)
        first = next(iter(chosen))
        errors = pd.DataFrame(
            [(QUANTITIES[name], error, math.exp(nothing[name])) for name, error in chosen.items()],
            columns=["Correction", "Typical fold error", "If you spend nothing"],
        )
        published = {
            "Its verdict": self.verdict,
            "f": f"{digits(self.f)}, with d = {self.d}",
            "Its expected error": f"off by {off_by(self.table['expected_fold_error'].iloc[0])}",
        }
        return Card(
            "Preflight",
            f"With ε = {digits(self.epsilon, 6)} and {counted(self.n_subjects, 'subject')}, the {self.method} method's "
            f"{QUANTITIES[first].lower()} is typically off by {off_by(chosen[first])}. "
            f"Spending nothing is off by {off_by(math.exp(nothing[first]))}.",
            notices=[self.notice()],
            figures=[self.plot],
            tables=[
                Table("What to expect", errors, formats=dict.fromkeys(errors.columns[1:], _fold)),
                budget_table(self._method.priors(self.priors), self.shares),
            ],
            folded=[Card("The published figures, for the classic method", facts=published)],
            footnote="Simulated with NumPy, for well-sampled subjects who vary as declared and a truth in the middle "
            "80% of the prior. No data was read.",
        )


def _fold(error: float) -> str:
    """With enough decimals to differ from 1."""
    return f"×{error:.{max(2, -math.floor(math.log10(max(error - 1, 1e-9))))}f}"


def preflight(
    priors: Priors,
    epsilon: float,
    n_subjects: int,
    covariates: Mapping[str, Covariate] | None = None,
    *,
    method: str = "simplex",
    split: Mapping[str, float] | None = None,
    model: StructuralModel | None = None,
) -> Preflight:
    """Say what a calibration would buy. It reads no data and spends nothing.

    Parameters
    ----------
    priors, epsilon, covariates, method, split
        As for `calibrate`.
    n_subjects : int
        The number of usable subjects.
    model : StructuralModel, optional
        Gives the variability between subjects, which is otherwise a model's default.

    Examples
    --------
    >>> from pmxnoise.trials import Prior
    >>> plan = preflight(Priors(pk=Prior((1 / 4, 4), source="example")), epsilon=1, n_subjects=12)
    >>> plan.outlook, round(plan.fold_errors["pk"], 1)
    ('worthwhile', 1.2)
    >>> plan.d, round(plan.f, 3)
    (2, 0.167)
    """
    chosen, names = method_named(method), tuple(budgeted(checked_covariates(covariates)))
    chosen.weights(chosen.priors(priors), names, split)
    size = checks.whole("n_subjects", n_subjects, at_least=1, at_most=1e9)
    iiv = _USUAL_IIV if model is None else checks.instance("model", model, StructuralModel).iiv
    weights = None if split is None else checks.FrozenDict(split)
    return Preflight(priors, float(exact("epsilon", epsilon)), size, chosen, names, weights, iiv)
