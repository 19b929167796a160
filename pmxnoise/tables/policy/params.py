"""The disclosure policy, and the noise parameters that are chosen to meet it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, apart, digits, percent
from pmxnoise.errors import InputError, warn
from pmxnoise.files.documents import Format
from pmxnoise.saving import Location
from pmxnoise.tables.policy import risk
from pmxnoise.tables.policy.loss import loss_ci, loss_expectation
from pmxnoise.tables.policy.scenarios import Scenario, rho_levels
from pmxnoise.tables.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure

SHARE = {"above": 0, "below": 1}
NOISE = {"above": 0, "at_most": 1000}
_FORMAT = Format("pmxnoise params", 1)
ROUNDING = 1e-9
SCENARIO_NAMES = {"dominance": "I: dominance", "prule": "II: p%-rule", "diff": "Differencing"}


@dataclass(frozen=True, repr=False)
class Params(Shown):
    """A policy and, once committed, the noise that meets it.

    Each scenario has an accuracy `beta` (a guess that close counts as a disclosure) and a ceiling `tau` on the
    chance of such a guess.

    Parameters
    ----------
    beta_dominance, tau_dominance : float
        Scenario I: an outsider reads the total as the largest contribution.
    beta_prule, tau_prule, s_prule : float
        Scenario II: the second contributor subtracts their own value; the two hold all of the cell (IIa), which is
        what a commit checks, or a share `s_prule` of it (IIb).
    beta_diff, tau_diff : float
        Differencing two cells.
    sigma_nu, sigma_eps, n : float, optional
        The noise, usually set by the two commits.
    level : float
        The confidence level of the loss interval in the view.

    Examples
    --------
    >>> params = Params().commit_diff().commit_dominance(sigma_nu=0.4, n=4)
    >>> params.risks["risk"].round(2).tolist()
    [0.48, 0.84, 0.95]
    """

    beta_dominance: float = 0.2
    tau_dominance: float = 0.9
    beta_prule: float = 0.1
    tau_prule: float = 0.9
    s_prule: float = 0.95
    beta_diff: float = 0.05
    tau_diff: float = 0.95
    sigma_nu: float | None = None
    sigma_eps: float | None = None
    n: float | None = None
    level: float = field(default=0.95, compare=False)

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name in ("sigma_nu", "sigma_eps", "n"):
                checks.settle(self, **{name: None if value is None else checks.number(name, value, **NOISE)})
            else:
                bounds = {"above": 0.5, "at_most": 1} if name == "s_prule" else SHARE
                checks.settle(self, **{name: checks.number(name, value, **bounds)})

    @property
    def policy(self) -> dict[str, dict[str, float]]:
        """``beta`` and ``tau`` for ``dominance``, ``prule`` (with ``s``) and ``diff``."""
        return {
            "dominance": {"beta": self.beta_dominance, "tau": self.tau_dominance},
            "prule": {"beta": self.beta_prule, "tau": self.tau_prule, "s": self.s_prule},
            "diff": {"beta": self.beta_diff, "tau": self.tau_diff},
        }

    @property
    def committed(self) -> bool:
        """Whether all three noise parameters are set."""
        return None not in (self.sigma_nu, self.sigma_eps, self.n)

    @property
    def risks(self) -> pd.DataFrame:
        """Each scenario's worst-case risk and where it occurs, against its ceiling. NaN until it is committed."""
        return pd.DataFrame(self.worst_cases())

    @property
    def overshoots(self) -> list[str]:
        """The scenarios whose worst-case risk exceeds its ceiling."""
        return [case["scenario"] for case in self.worst_cases() if case["overshoot"]]

    def commit_diff(self, beta: float | None = None, tau: float | None = None, level: float = 0.95) -> Params:
        """Step 1: set the smallest `sigma_eps` that meets the differencing policy. Returns new params."""
        policy = replace(self, beta_diff=_or(beta, self.beta_diff), tau_diff=_or(tau, self.tau_diff), level=level)
        return _checked(replace(policy, sigma_eps=float(risk.sigma_eps(policy.beta_diff, policy.tau_diff))))

    def commit_dominance(
        self,
        sigma_nu: float,
        n: float,
        beta: float | None = None,
        tau: float | None = None,
        level: float = 0.95,
        rho: Any = None,
    ) -> Params:
        """Step 2: set `sigma_nu` and `n`, and check all three scenarios. Returns new params.

        An overshoot warns, and is recorded. `rho` adds dominance levels to those at which the worst case is sought.
        """
        if self.sigma_eps is None:
            raise InputError("Call commit_diff() first: the dominance risk depends on sigma_eps.")
        chosen = replace(
            self,
            sigma_nu=checks.number("sigma_nu", sigma_nu),
            n=checks.number("n", n),
            beta_dominance=_or(beta, self.beta_dominance),
            tau_dominance=_or(tau, self.tau_dominance),
            level=level,
        )
        return _checked(chosen, rho)

    def save(self, path: Location, overwrite: bool = False) -> None:
        """Write the params as versioned JSON. Only saved params are replaced, unless you `overwrite`."""
        _FORMAT.save(path, self.document(), overwrite)

    @classmethod
    def load(cls, path: Location) -> Params:
        """Read saved params."""
        return _FORMAT.load(path, lambda document: cls(**{f.name: document["params"][f.name] for f in fields(cls)}))

    def plot(self) -> Figure:
        """Each worst-case risk against its ceiling, and the loss against dominance."""
        return VIEWS.figure("risks_and_loss", self)

    def explore(self) -> Explorer:
        """Move the three noise parameters. ``.value`` is the committed params."""
        return VIEWS.explorer("explore_params", self)

    @property
    def noise(self) -> tuple[float, float, float]:
        """`sigma_nu`, `sigma_eps` and `n`, in the order that the formulas take them."""
        if self.sigma_nu is None or self.sigma_eps is None or self.n is None:
            raise InputError(f"These params are not committed yet. {self._next_step()}")
        return self.sigma_nu, self.sigma_eps, self.n

    def document(self) -> dict[str, Any]:
        """What a saved file or an export's record says of the params."""
        return {"params": asdict(self), "overshoots": self.overshoots}

    def worst_cases(self, rho: Any = None) -> list[dict[str, Any]]:
        """The rows of `risks`. Scenario II is worst in a cell of two firms (IIa), so that is what its ceiling meets."""
        found = {name: self._worst_of(scenario, rho) for name, scenario in (("dominance", "I"), ("prule", "IIa"))}
        found["diff"] = np.nan if self.sigma_eps is None else risk.risk_diff(self.sigma_eps, self.beta_diff), np.nan
        cases = []
        for name, rule in self.policy.items():
            worst, at = found[name]
            case = {"scenario": name, "beta": rule["beta"], "tau": rule["tau"], "risk": worst, "rho": at}
            cases.append({**case, "overshoot": bool(worst > rule["tau"] + ROUNDING)})
        return cases

    def _worst_of(self, name: str, rho: Any = None) -> tuple[float, float]:
        """One scenario's highest risk, and the dominance at which it occurs."""
        if not self.committed:
            return np.nan, np.nan
        scenario, levels = Scenario.named(name, self.s_prule), np.union1d(rho_levels(None), rho_levels(rho))
        covered = levels[scenario.covers(levels)]
        profile = scenario.risk(covered, *self.noise, self.beta_dominance if name == "I" else self.beta_prule)
        return profile.max(), covered[profile.argmax()]

    def overshoot_notices(self, rho: Any = None) -> list[Notice]:
        """A sentence for each ceiling that is exceeded."""
        return [
            Notice(
                "{}: the worst-case risk is {}, above its ceiling of {}. ".format(
                    SCENARIO_NAMES[case["scenario"]], *apart(case["risk"], case["tau"])
                )
                + ("Raise sigma_eps." if case["scenario"] == "diff" else "Raise sigma_nu or lower n."),
                "danger",
            )
            for case in self.worst_cases(rho)
            if case["overshoot"]
        ]

    def _next_step(self) -> str:
        if self.sigma_eps is None:
            return "Next: look at calib_diff(), then call commit_diff()."
        if not self.committed:
            return "Next: look at calib_dominance(params), then call commit_dominance(sigma_nu, n)."
        return "Next: commit more noise, or another policy." if self.overshoots else "Next: tabulate() or perturb()."

    def noise_text(self) -> str:
        """The committed parameters, for a view."""
        names = ("sigma_eps", "sigma_nu", "n")
        return ", ".join(f"{name} = {digits(value)}" for name in names if (value := getattr(self, name))) or "none yet"

    def loss_text(self) -> str:
        """The range of the mean loss, for a view."""
        low, high = map(percent, loss_expectation([0, 1], *self.noise))
        return f"{low} on average in a cell that nobody dominates, and {high} in a cell with one contributor"

    def risk_table(self) -> Table:
        """The policy beside the worst cases, for a view."""
        first, second, differencing = self.worst_cases()
        partial = dict(zip(("risk", "rho"), self._worst_of("IIb"), strict=True))
        cases = {
            SCENARIO_NAMES["dominance"]: first,
            "IIa: p%-rule, two units hold all": second,
            f"IIb: p%-rule, two units hold {percent(self.s_prule)}": second | partial,
            SCENARIO_NAMES["diff"]: differencing,
        }
        rows = [
            (
                name,
                f"±{percent(case['beta'])}",
                percent(case["tau"]),
                "not committed" if np.isnan(case["risk"]) else percent(case["risk"]),
                "–" if np.isnan(case["rho"]) else percent(case["rho"]),
            )
            for name, case in cases.items()
        ]
        columns = ["Scenario", "A guess within", "Ceiling", "Worst-case risk", "At a dominance of"]
        return Table("Policy", pd.DataFrame(rows, columns=columns))

    def _card(self) -> Card:
        notices, facts = self.overshoot_notices(), {"Noise": self.noise_text()}
        lead = (
            "The policy is set, and no noise is chosen yet." if self.sigma_eps is None else "Step 1 of 2 is committed."
        )
        if self.committed:
            lead = (
                "Committed, but over a ceiling." if notices else "Committed: all three risks are within their ceilings."
            )
            low, high = map(percent, loss_ci([0, 1], *self.noise, self.level))
            facts |= {"Loss": self.loss_text(), f"{percent(self.level)} of losses are within": f"±{low} to ±{high}"}
        elif self.sigma_eps is not None:
            mean, reach = loss_expectation(0, 0, self.sigma_eps, 1), loss_ci(0, 0, self.sigma_eps, 1, self.level)
            facts["Least loss"] = (
                f"{percent(mean)} on average; {percent(self.level)} of losses within ±{percent(reach)}"
            )
        return Card(
            "Noise parameters",
            f"{lead} {self._next_step()}",
            facts,
            notices,
            figures=[self.plot] if self.committed else [],
            tables=[self.risk_table()],
        )


def _checked(params: Params, rho: Any = None) -> Params:
    if notices := params.overshoot_notices(rho):
        warn(" ".join(notice.text for notice in notices))
    return params


def _or(given: float | None, default: float) -> float:
    return default if given is None else given


def defaults_from(params: Params | None, sigma_eps: Any) -> tuple[Params, Any]:
    """The policy that a calibration follows, and the `sigma_eps` values that it explores."""
    policy = Params() if params is None else checks.instance("params", params, Params)
    if sigma_eps is None:
        sigma_eps = 0 if params is None else params.sigma_eps
    if sigma_eps is None:
        raise InputError("These params have no sigma_eps yet. Call commit_diff() first, or give sigma_eps.")
    return policy, checks.numbers("sigma_eps", sigma_eps, at_least=0, at_most=NOISE["at_most"])
