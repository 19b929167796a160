"""Test the privacy claim by attacking the real mechanism."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, digits, noisy, percent
from pmxnoise.numerics import Ints
from pmxnoise.privacy import neighbours
from pmxnoise.privacy.backend import UNIT
from pmxnoise.privacy.budget import exact
from pmxnoise.trials.declare.covariates import Covariate
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Prior, Priors
from pmxnoise.trials.private.calibration import make_plan
from pmxnoise.trials.private.contributions import contributions, read_subjects
from pmxnoise.trials.private.mechanism import Mechanism
from pmxnoise.trials.release.wording import query_title
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.synthetic.generation import generate

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

MAX_RUNS = 1_000_000
WHOLE = "whole release"
_HEADINGS = {
    "query": "Query",
    "claimed": "Claimed ε",
    "hit_rate": "Hits",
    "false_alarm_rate": "False alarms",
    "lower_bound": "Proven ε",
}
_FORMATS = {"hit_rate": percent, "false_alarm_rate": percent}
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
    _titles: tuple[str, ...]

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
        return VIEWS.figure("audit_bounds", self._in_words())

    def _in_words(self) -> pd.DataFrame:
        return self.data.assign(query=self._titles)

    def _card(self) -> Card:
        verdict = Notice("Passed: no attack beat the claim. An audit can refute a claim, not prove it.", "good")
        if not self.passed:
            verdict = Notice("Failed: the mechanism leaks more than it claims. Release nothing with it.", "danger")
        elif not self.lower_bound:
            verdict = Notice(
                "No attack beat the claim, but so few runs prove nothing at this ε. Pass a larger runs=.", "info"
            )
        return Card(
            "Privacy audit",
            f"The attack proves ε ≥ {noisy(digits(self.lower_bound))}, and the claim is ε = {digits(self.epsilon, 6)}.",
            facts={
                "Mechanism": f"{self.method}, with real OpenDP noise",
                "Releases": f"{self.runs:,} from each of two simulated studies that differ by one extreme subject",
                "False failures": f"at most 1 in {digits(1 / (1 - self.confidence))} audits of a sound mechanism",
            },
            notices=[verdict],
            figures=[self.plot],
            tables=[Table("Attacks", self._in_words(), noisy=True, headings=_HEADINGS, formats=_FORMATS)],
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
    mechanism, studies = neighbouring_studies(total, method, pd, covariates)
    releases = [mechanism.answer(study, runs) for study in studies]
    scores = {}
    for query in mechanism.queries:
        without, with_subject = (study[query.name].ravel() / UNIT for study in studies)
        scores[query.name] = [
            neighbours.evidence(noisy[query.name].reshape(runs, -1), without, with_subject) / query.scale
            for noisy in releases
        ]
    claims = {WHOLE: float(total), **{query.name: query.epsilon or 0.0 for query in mechanism.queries}}
    scores[WHOLE] = list(np.sum(list(scores.values()), axis=0).round(7))
    error_rate = (1 - confidence) / len(claims)
    attacks = {query: neighbours.attack(out, inside, error_rate) for query, (out, inside) in scores.items()}
    titles = WHOLE.capitalize(), *(query_title(query.name, mechanism.plan.priors) for query in mechanism.queries)
    return Audit(_table(claims, attacks), method, runs, confidence, titles)


def neighbouring_studies(
    epsilon: Fraction, method: str = "simplex", with_effect: bool = False, with_covariates: bool = False
) -> tuple[Mechanism, list[dict[str, Ints]]]:
    """The mechanism, and a simulated study's exact answers without and with a subject far outside every bound."""
    typical = {"cl": 6, "v": 35, "ka": 1.5, "baseline": 100}
    model = StructuralModel("1cmt_oral", typical, _SOURCE, pd="constant")
    design = TrialDesign(dose_levels=[320], cohort_sizes=[12], sampling=[0.5, 2, 6, 12, 24], source=_SOURCE)
    prior = Prior((1 / 4, 4), _SOURCE)
    declared = {"WT": Covariate(range=(40, 120), source=_SOURCE), "SEX": Covariate(levels=["F", "M"], source=_SOURCE)}
    study = generate(model, design, seed=1, covariates=declared).data
    extreme = generate(replace(model.corrected(pk=20, volume=20, pd=1000), iiv={}), design, 1, seed=2).data
    larger = pd.concat([study, extreme.assign(ID=0, WT=1000.0, SEX="F")])
    priors = Priors(prior, prior if with_effect else None)
    plan = make_plan(study, model, design, priors, epsilon, None, declared if with_covariates else None, method)
    mechanism = Mechanism(plan)
    return mechanism, [
        mechanism.exact(contributions(plan, data, read_subjects(plan, data))) for data in (study, larger)
    ]


def neighbouring_answers(method: str, with_effect: bool, with_covariates: bool) -> list[dict[str, Ints]]:
    """Those exact answers at an epsilon of 1, each as one row of bins, for a game that simulates the noise."""
    _, studies = neighbouring_studies(Fraction(1), method, with_effect, with_covariates)
    return [{query: bins.ravel() for query, bins in study.items()} for study in studies]


def _table(claims: dict[str, float], attacks: dict[str, neighbours.Attack]) -> pd.DataFrame:
    rows = [(query, claim, *attacks[query]) for query, claim in claims.items()]
    return pd.DataFrame(rows, columns=["query", "claimed", "hit_rate", "false_alarm_rate", "lower_bound"])
