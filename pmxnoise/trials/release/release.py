"""What leaves a study: public inputs and noisy values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, digits, noisy, percent
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats
from pmxnoise.privacy.budget import equal_share
from pmxnoise.saving import Location
from pmxnoise.trials.declare.covariates import Distribution
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import QUANTITIES, Priors
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.private.queries import Plan
from pmxnoise.trials.release.findings import Correction, Findings
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.synthetic.generation import Generator

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Release(Shown):
    """The result of `calibrate`. Anything done with it afterwards is free."""

    _plan: Plan
    _epsilon: Fraction | None
    _opendp_version: str | None
    _answers: Mapping[str, Floats]
    _findings: Findings
    _observed: Mapping[str, Distribution] = field(default_factory=dict)

    @property
    def corrections(self) -> dict[str, Correction]:
        """By ``"pk"`` and ``"pd"``: each with ``factor``, ``interval`` and ``at_prior_boundary``."""
        return dict(self._findings.corrections)

    @property
    def covariates(self) -> dict[str, Distribution]:
        """The released ``mean``, or ``levels`` and ``proportions``, of each covariate inside the budget."""
        return dict(self._findings.distributions)

    @property
    def n_subjects(self) -> float:
        """The noisy count."""
        return self._findings.n_subjects

    @property
    def warnings(self) -> tuple[str, ...]:
        """What `calibrate` said about the noisy values."""
        return self._findings.warnings

    @property
    def model(self) -> StructuralModel:
        """The corrected model."""
        corrected = self._plan.model.corrected(**{name: found.factor for name, found in self.corrections.items()})
        return replace(corrected, source=f"{corrected.source}; corrected by a release")

    @property
    def design(self) -> TrialDesign:
        return self._plan.design

    @property
    def priors(self) -> Priors:
        return self._plan.priors

    @property
    def roles(self) -> Roles:
        """The study's columns, which synthetic studies get too."""
        return self._plan.roles

    @property
    def method(self) -> str:
        return self._plan.method

    @property
    def epsilon(self) -> float | None:
        """What was spent; None for the public backend."""
        return None if self._epsilon is None else float(self._epsilon)

    @property
    def formal_dp(self) -> bool:
        """Whether everything generated from this release is differentially private."""
        return self._epsilon is not None and not self._bootstrapped

    @property
    def accounting(self) -> pd.DataFrame:
        """One row per query. Without noise there is no epsilon to state."""
        queries = self._plan.dimensions
        return pd.DataFrame(
            {
                "query": list(queries),
                "mechanism": "laplace" if self._epsilon else "none",
                "epsilon": equal_share(self._epsilon, len(queries)) if self._epsilon else np.nan,
                "delta": 0.0 if self._epsilon else np.nan,
                "sensitivity": 1.0,
                "dimensions": list(queries.values()),
            }
        )

    @property
    def provenance(self) -> pd.DataFrame:
        """The stated source of each public input."""
        plan = self._plan
        inputs: dict[str, Any] = {"model": plan.model, "design": plan.design}
        inputs |= {f"{name} prior": prior for name, prior in plan.priors.declared.items()}
        inputs |= {f"covariate {name}": covariate for name, covariate in plan.covariates.items()}
        return pd.DataFrame({"input": list(inputs), "source": [declared.source for declared in inputs.values()]})

    def generate(
        self,
        n_subjects: int | None = None,
        seed: int | None = None,
        *,
        design: TrialDesign | None = None,
        roles: Roles | None = None,
        lloq: float | None = None,
        dropout: float = 0.0,
        n_datasets: int = 1,
    ) -> Any:
        """Draw synthetic studies, at no further cost. The arguments are those of `trials.generate`.

        By default they have the release's design, with its number of subjects, and the study's column names.
        """
        found = {**self._findings.distributions, **self._observed}
        covariates = {name: found[name] for name in self._plan.covariates}
        generator = Generator(self.model, design or self.design, covariates, roles or self.roles, lloq, dropout)
        return generator.studies(n_subjects, seed, n_datasets, self)

    def save(self, path: Location) -> None:
        """Write the release as versioned JSON."""
        from pmxnoise.trials.release.file import FORMAT

        if self._bootstrapped:
            raise InputError(
                f"This release cannot be saved: {checks.listing(self._bootstrapped)} came from the data without noise, "
                "and a saved release holds only public inputs and noisy values. Export its synthetic studies instead."
            )
        FORMAT.save(path, self._document())

    @classmethod
    def load(cls, path: Location) -> Release:
        """Read a saved release, and check that its accounting adds up."""
        from pmxnoise.trials.release.file import FORMAT, from_document

        return FORMAT.load(path, from_document)

    def plot(self) -> Figure:
        """Each correction, with its interval, inside its prior."""
        return VIEWS.figure("corrections", self.priors, self.corrections)

    def explore(self) -> Explorer:
        """Draw synthetic studies by size and seed. ``.value`` is the current one."""
        return VIEWS.explorer("explore_release", self)

    @property
    def _bootstrapped(self) -> list[str]:
        return [name for name, covariate in self._plan.covariates.items() if covariate.from_data]

    def _document(self) -> dict[str, Any]:
        from pmxnoise.trials.release.file import to_document

        return to_document(self)

    def _guarantee(self) -> str:
        if self.epsilon is None:
            return "No noise was added, because the data was declared public. This release claims no privacy."
        odds = digits(np.exp(self.epsilon)) if self.epsilon < 30 else f"exp({digits(self.epsilon)})"
        odds = f"{np.exp(self.epsilon):.6g}" if odds == "1" else odds
        return (
            f"{'This release is' if self.formal_dp else 'Only the corrections are'} differentially private at "
            f"ε = {self.epsilon:.6g}: adding or removing any one subject changes the probability of any result "
            f"by at most a factor of {odds}."
        )

    def _notices(self) -> list[Notice]:
        notices = [Notice(message, noisy=True) for message in self.warnings]
        if self.epsilon is None:
            return [Notice("Not differentially private: no noise was added.", "danger"), *notices]
        if self._bootstrapped:
            taken = f"{checks.listing(self._bootstrapped)} came from the data, outside the budget"
            return [Notice(f"Not differentially private: {taken}.", "danger"), *notices]
        return notices

    def _summary_card(self) -> Card:
        facts = {QUANTITIES[name]: found._text() for name, found in self.corrections.items()}
        if "pk" in self.corrections:
            public, corrected = self._plan.model.typical["cl"], self.model.typical["cl"]
            facts["Corrected clearance"] = f"{noisy(digits(corrected))}, from a public {digits(public)}"
        facts |= {f"Covariate {name}": noisy(_described(found)) for name, found in self.covariates.items()}
        facts["Subjects (noisy count)" if self.epsilon else "Subjects"] = noisy(f"{self.n_subjects:,.0f}")
        facts["Method"] = self.method
        tables = [Table("Accounting", self.accounting), Table("Sources of the public inputs", self.provenance)]
        return Card("Its release", self._guarantee(), facts, tables=tables)

    def _card(self) -> Card:
        footnote = "Underlined values carry privacy noise. An interval covers that noise, not sampling error."
        return replace(
            self._summary_card(),
            title="Release",
            notices=self._notices(),
            figures=[self.plot],
            footnote=footnote if self.epsilon else "",
        )


def _described(found: Distribution) -> str:
    if found.mean is not None:
        return f"mean {digits(found.mean)}"
    shares = [
        f"{level} {percent(share)}" for level, share in zip(found.levels or (), found.proportions or (), strict=True)
    ]
    return ", ".join(shares[:8]) + (", …" if len(shares) > 8 else "")
