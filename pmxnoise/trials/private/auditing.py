"""Test the privacy claim by attacking the real mechanism."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, digits, noisy
from pmxnoise.numerics import Ints
from pmxnoise.privacy import backend, neighbours
from pmxnoise.privacy.budget import equal_share, exact
from pmxnoise.trials.declare.covariates import Covariate
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Prior, Priors
from pmxnoise.trials.private.calibration import make_plan
from pmxnoise.trials.private.queries import exact_answers
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.synthetic.generation import generate

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

MAX_RUNS = 1_000_000
WHOLE = "whole release"
_SOURCE = "made up for the attack"


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Shown):
    """What an attack on the real mechanism proved.

    Attributes
    ----------
    data : DataFrame
        For the whole release and for each query: the claimed epsilon, the attack's rates and its lower bound.
    """

    data: pd.DataFrame
    method: str
    runs: int
    confidence: float

    @property
    def epsilon(self) -> float:
        """The claim."""
        return float(self.data["claimed"].iloc[0])

    @property
    def lower_bound(self) -> float:
        """The whole release's epsilon is at least this, at the stated confidence."""
        return float(self.data["lower_bound"].iloc[0])

    @property
    def passed(self) -> bool:
        """Whether no bound exceeds its claim."""
        return bool((self.data["lower_bound"] <= self.data["claimed"]).all())

    def plot(self) -> Figure:
        """Each lower bound against its claim."""
        return VIEWS.figure("audit_bounds", self.data)

    def _card(self) -> Card:
        verdict = Notice("Passed: no attack beat the claim. An audit can refute a claim, not prove it.", "good")
        if not self.passed:
            verdict = Notice("Failed: the mechanism leaks more than it claims. Release nothing with it.", "danger")
        elif not self.lower_bound:
            verdict = Notice("No attack beat the claim, but so few runs prove nothing at this ε. Raise runs.", "info")
        return Card(
            "Privacy audit",
            f"The attack proves ε ≥ {noisy(digits(self.lower_bound))}, and the claim is ε = {self.epsilon:g}.",
            facts={
                "Mechanism": f"{self.method}, with real OpenDP noise",
                "Releases": f"{self.runs:,} from each of two simulated studies that differ by one extreme subject",
                "Confidence": f"{100 * self.confidence:.10g}%, for all bounds together",
            },
            notices=[verdict],
            figures=[self.plot],
            tables=[Table("Attacks", self.data, noisy=True)],
        )


def audit(
    epsilon: float = 1.0,
    *,
    method: str = "simplex",
    pd: bool = True,
    covariates: bool = True,
    runs: int = 10_000,
    confidence: float = 0.999_999_9,
) -> Audit:
    """Run the real mechanism many times on two worst-case neighbouring studies, and bound its epsilon from below.

    The studies are simulated, so nothing is spent.

    Parameters
    ----------
    epsilon : float
        The claim to test.
    method : {"simplex", "classic"}
    pd, covariates : bool
        Whether the release also has a PD correction, and a continuous and a categorical covariate.
    runs : int
        Releases from each study. More runs give a tighter bound.
    confidence : float
        A sound mechanism fails with probability at most ``1 - confidence``.

    Examples
    --------
    >>> audit(pd=False, covariates=False, runs=500).passed
    True
    """
    total = exact("epsilon", epsilon)
    runs = checks.whole("runs", runs, at_least=100, at_most=MAX_RUNS)
    confidence = checks.number("confidence", confidence, at_least=0.5, below=1)
    studies = neighbouring_answers(method, pd, covariates)
    share = equal_share(total, len(studies[0]))
    add_noise = backend.laplace(share)
    without, with_subject = ({query: values / backend.UNIT for query, values in study.items()} for study in studies)
    scores = {
        query: [
            neighbours.evidence(add_noise(np.tile(study[query], (runs, 1))), without[query], with_subject[query])
            for study in studies
        ]
        for query in without
    }
    claims = {WHOLE: float(total), **dict.fromkeys(scores, share)}
    scores[WHOLE] = list(np.sum(list(scores.values()), axis=0).round(7))
    error_rate = (1 - confidence) / len(claims)
    attacks = {query: neighbours.attack(out, inside, error_rate) for query, (out, inside) in scores.items()}
    return Audit(_table(claims, attacks), method, runs, confidence)


def neighbouring_answers(method: str, with_effect: bool, with_covariates: bool) -> list[dict[str, Ints]]:
    """The un-noised answers of a simulated study, without and with a subject who is far outside every bound."""
    typical = {"cl": 6, "v": 35, "ka": 1.5, "baseline": 100}
    model = StructuralModel("1cmt_oral", typical, _SOURCE, pd="constant")
    design = TrialDesign(dose_levels=[320], cohort_sizes=[12], sampling=[0.5, 2, 6, 12, 24], source=_SOURCE)
    prior = Prior((1 / 4, 4), _SOURCE)
    declared = {"WT": Covariate(range=(40, 120), source=_SOURCE), "SEX": Covariate(levels=["F", "M"], source=_SOURCE)}
    study = generate(model, design, seed=1, covariates=declared).data
    extreme = generate(replace(model.corrected(pk=100, pd=1000), iiv={}), design, 1, seed=2).data
    larger = pd.concat([study, extreme.assign(ID=0, WT=1000.0, SEX="F")])
    priors = Priors(prior, prior if with_effect else None)
    plan = make_plan(study, model, design, priors, None, declared if with_covariates else None, method, 3)
    return [exact_answers(plan, data, plan.events(data)) for data in (study, larger)]


def _table(claims: dict[str, float], attacks: dict[str, neighbours.Attack]) -> pd.DataFrame:
    rows = [(query, claim, *attacks[query]) for query, claim in claims.items()]
    return pd.DataFrame(rows, columns=["query", "claimed", "hit_rate", "false_alarm_rate", "lower_bound"])
