"""What leaves a study: public inputs and noisy values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown
from pmxnoise.errors import InputError
from pmxnoise.saving import Location
from pmxnoise.trials.declare.covariates import Distribution
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import QUANTITIES, Priors
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.release import wording
from pmxnoise.trials.release.file import FORMAT, Contents, read_document, to_document
from pmxnoise.trials.release.findings import Correction
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.synthetic.generation import Generator
from pmxnoise.trials.synthetic.study import Origin

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Release(Shown):
    """The result of `calibrate`. Anything done with it afterwards is free."""

    _contents: Contents
    _observed: Mapping[str, Distribution] = field(default_factory=dict)

    @property
    def corrections(self) -> dict[str, Correction]:
        """By ``"pk"`` (clearance), ``"volume"`` and ``"pd"``: ``factor``, ``interval`` and ``at_prior_boundary``."""
        found = self._contents.findings.corrections
        return {name: replace(correction, quantity=QUANTITIES[name]) for name, correction in found.items()}

    @property
    def variability(self) -> dict[str, float]:
        """The released CVs between subjects, by ``"cl"`` and ``"v"``. One that the noise hides is left out."""
        return dict(self._contents.findings.variability)

    @property
    def covariates(self) -> dict[str, Distribution]:
        """The released ``mean`` and ``sd``, or ``levels`` and ``proportions``, of each covariate inside the budget."""
        return dict(self._contents.findings.distributions)

    @property
    def n_subjects(self) -> float:
        """The noisy count."""
        return self._contents.findings.n_subjects

    @property
    def warnings(self) -> tuple[str, ...]:
        """What `calibrate` said about the guarantee and the noisy values."""
        return (*wording.guarantee_warnings(self._contents), *self._contents.findings.warnings)

    @property
    def public_model(self) -> StructuralModel:
        """The model as it was declared."""
        return self._contents.plan.model

    @property
    def model(self) -> StructuralModel:
        """The corrected model."""
        factors = {name: found.factor for name, found in self.corrections.items()}
        corrected = self.public_model.corrected(**factors, iiv=self.variability)
        return replace(corrected, source=f"{corrected.source}; corrected by a release")

    @property
    def design(self) -> TrialDesign:
        return self._contents.plan.design

    @property
    def priors(self) -> Priors:
        return self._contents.plan.priors

    @property
    def roles(self) -> Roles:
        """What the study's columns mean."""
        return self._contents.plan.roles

    @property
    def layout(self) -> Layout | None:
        """The study's columns in order, and its declared codes. None in a release of format 1."""
        return self._contents.plan.layout

    @property
    def method(self) -> str:
        return self._contents.plan.method.name

    @property
    def epsilon(self) -> float | None:
        """What was spent, or in a preview what would be; None for the public backend."""
        epsilon = self._contents.plan.epsilon
        return None if epsilon is None else float(epsilon)

    @property
    def formal_dp(self) -> bool:
        """Whether everything generated from this release is differentially private."""
        return self._contents.formal_dp

    @property
    def accounting(self) -> pd.DataFrame:
        """One row per query. Without noise there is no epsilon to state."""
        return pd.DataFrame(self._contents.accounting).astype({"epsilon": float, "delta": float})

    @property
    def provenance(self) -> pd.DataFrame:
        """The stated source of each public input."""
        return wording.provenance(self._contents.plan)

    def generate(
        self,
        n_subjects: int | None = None,
        seed: int | None = None,
        *,
        design: TrialDesign | None = None,
        roles: Roles | None = None,
        layout: Layout | None = None,
        lloq: float | None = None,
        dropout: float = 0.0,
        n_datasets: int = 1,
    ) -> Any:
        """Draw synthetic studies, at no further cost. The arguments are those of `trials.generate`.

        By default they have the release's design, with its number of subjects, and the study's columns in order.
        """
        plan = self._contents.plan
        found = {**self.covariates, **self._observed}
        covariates = {name: found[name] for name in plan.covariates}
        # Other roles name other columns, so the study's header then no longer applies.
        if roles is None and self.layout is not None:
            layout = self.layout if layout is None else checks.instance("layout", layout, Layout)
            layout = replace(layout, columns=layout.columns or self.layout.columns)
        generator = Generator(self.model, design or self.design, covariates, roles or self.roles, lloq, dropout, layout)
        origin = Origin(self, self.roles, plan.bootstrapped, self.notices, self._summary_card, self.document)
        return generator.studies(n_subjects, seed, n_datasets, origin)

    def save(self, path: Location, *, overwrite: bool = False) -> None:
        """Write the release as versioned JSON. Only an earlier release is replaced, unless `overwrite` is True."""
        if bootstrapped := self._contents.plan.bootstrapped:
            raise InputError(
                f"This release cannot be saved: {checks.listing(bootstrapped)} came from the data without noise, "
                "and a saved release holds only public inputs and noisy values. Export its synthetic studies instead."
            )
        FORMAT.save(path, self.document(), overwrite)

    @classmethod
    def load(cls, path: Location) -> Release:
        """Read a saved release, and check that its accounting adds up."""
        return FORMAT.load(path, cls.from_document)

    def document(self) -> dict[str, Any]:
        """What `save` writes, as a dict."""
        return to_document(self._contents)

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Release:
        """The release that a `document` of any format version describes."""
        return cls(read_document(document))

    def plot(self) -> Figure:
        """Each correction, with its interval, inside its prior."""
        return VIEWS.figure("corrections", self.priors, self.corrections)

    def plot_curves(self) -> Figure:
        """The typical curves of the public and the corrected model."""
        return VIEWS.figure("corrected_curves", self.public_model, self.model, self.design)

    def explore(self) -> Explorer:
        """Draw synthetic studies by size and seed. ``.value`` is the current one."""
        return VIEWS.explorer("explore_release", self)

    def notices(self) -> list[Notice]:
        """What every view of this release, or of a study from it, must say."""
        return wording.notices(self._contents)

    def _summary_card(self) -> Card:
        return wording.summary(self._contents, self.model)

    def _card(self) -> Card:
        footnote = "Underlined values carry noise. An interval covers that noise, not sampling error."
        return replace(
            self._summary_card(),
            title="Preview of a release" if self._contents.is_preview else "Release",
            notices=self.notices(),
            figures=[self.plot, self.plot_curves],
            footnote=footnote if self.epsilon else "",
        )
