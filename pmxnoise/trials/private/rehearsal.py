"""Previews of a release, for teaching. Their noise is simulated with NumPy and protects nobody."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Shown, counted
from pmxnoise.errors import InputError
from pmxnoise.privacy.backend import UNIT
from pmxnoise.privacy.budget import exact
from pmxnoise.trials.declare.covariates import Covariate
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.private.calibration import make_plan
from pmxnoise.trials.private.contributions import contributions, read_subjects
from pmxnoise.trials.private.queries import queries_of
from pmxnoise.trials.release.file import Contents
from pmxnoise.trials.release.findings import combined
from pmxnoise.trials.release.plan import split_budget
from pmxnoise.trials.release.release import Release

MAX_SUBJECTS = 100_000


class Rehearsal(Shown):
    """A public study, fitted once, from which previews of a release take milliseconds.

    A preview has the real queries and the real estimator, but seeded NumPy noise. It is not differentially private,
    and says so. The arguments are those of `calibrate`; ``public_source=True`` is required.

    Examples
    --------
    >>> from pmxnoise import datasets, trials
    >>> model = trials.StructuralModel("1cmt_oral", {"cl": 6, "v": 70, "ka": 1.5}, source="allometric scaling")
    >>> design = trials.TrialDesign(dose_levels=[320], cohort_sizes=[12], sampling=[1, 4, 24], source="protocol")
    >>> priors = trials.Priors(pk=trials.Prior((1 / 4, 4), source="scaling literature"))
    >>> rehearsal = Rehearsal(datasets.theophylline(), model, design, priors, public_source=True)
    >>> preview = rehearsal.preview(epsilon=2, n_subjects=240, seed=1)
    >>> round(preview.model.typical["v"]), preview.formal_dp
    (32, False)
    """

    def __init__(
        self,
        data: pd.DataFrame,
        model: StructuralModel,
        design: TrialDesign,
        priors: Priors,
        *,
        roles: Roles | None = None,
        covariates: Mapping[str, Covariate] | None = None,
        method: str = "simplex",
        public_source: bool = False,
    ) -> None:
        if public_source is not True:
            raise InputError("A rehearsal protects nobody. Use it only on public data, and say so: public_source=True.")
        data = checks.frame("data", data)
        self._plan = make_plan(data, model, design, priors, None, roles, covariates, method)
        if self._plan.bootstrapped:
            raise InputError("A rehearsal has no use for a bootstrap covariate. Give it a public range or levels.")
        self._study = contributions(self._plan, data, read_subjects(self._plan, data))
        if not self._study.n_subjects:
            raise InputError("The study has no subjects to rehearse with. trials.validate(data) shows why.")

    def preview(
        self,
        epsilon: float | None,
        n_subjects: int | None = None,
        *,
        split: Mapping[str, float] | None = None,
        seed: int = 0,
    ) -> Release:
        """What a release could look like; with ``epsilon=None``, the noise-free answer that it aims at.

        With `n_subjects`, the study's subjects are taken in a fixed order, over and over if need be, and the design is
        resized to match. One seed gives the same noise in proportion, so a preview moves smoothly with epsilon.
        """
        plan, study = self._plan, self._study
        if n_subjects is not None:
            size = checks.whole("n_subjects", n_subjects, at_least=1, at_most=MAX_SUBJECTS)
            study = study.take(np.resize(np.random.default_rng(0).permutation(study.n_subjects), size))
            cohorts = np.diff(np.rint(np.cumsum([0, *plan.design.cohort_sizes]) * size / plan.design.n_subjects))
            plan = replace(plan, design=replace(plan.design, cohort_sizes=np.maximum(cohorts, 1).astype(int).tolist()))
        total = None if epsilon is None else exact("epsilon", epsilon)
        shares = split_budget(total, plan.method.weights(plan.priors, plan.budgeted, split))
        plan = replace(plan, epsilon=total, shares=shares)
        queries, noisy = queries_of(plan), {}
        for number, query in enumerate(queries):
            rng = np.random.default_rng([checks.whole("seed", seed, at_least=0), number])
            answer = query.exact(study) / UNIT
            noisy[query.name] = answer + query.scale * rng.laplace(size=answer.shape)
        return Release(Contents(plan, None, noisy, combined(plan, (query.estimate(noisy) for query in queries))))

    def _card(self) -> Card:
        lead = f"{counted(self._study.n_subjects, 'public subject')}, fitted once."
        return Card("Rehearsal", f"{lead} Its previews simulate noise with NumPy, and protect nobody.")
