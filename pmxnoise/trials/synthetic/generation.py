"""Lay simulated subjects out as an event table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.declare.covariates import Covariate, Distribution, checked_covariates
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.events.roles import DEFAULT_COLUMNS, Roles
from pmxnoise.trials.events.rows import PK
from pmxnoise.trials.events.timeline import MAX_ROWS
from pmxnoise.trials.synthetic.simulation import cohort_counts, simulate
from pmxnoise.trials.synthetic.study import Origin, SyntheticStudy

MAX_DATASETS = 10_000
_ONLY_IF_DECLARED = ("duration", "addl", "ii", "ss")
_DOSE = -1


def generate(
    model: StructuralModel,
    design: TrialDesign,
    n_subjects: int | None = None,
    seed: int | None = None,
    *,
    covariates: Mapping[str, Covariate] | None = None,
    roles: Roles | None = None,
    lloq: float | None = None,
    dropout: float = 0.0,
    n_datasets: int = 1,
) -> Any:
    """Generate a synthetic study from public inputs alone. It reads no data and spends nothing.

    Parameters
    ----------
    model, design
        The public model and protocol.
    n_subjects : int, optional
        By default, the design's.
    seed : int, optional
        The same seed gives the same study.
    covariates : dict of Covariate, optional
        Drawn around the middle of their range, or evenly over their levels.
    roles : Roles, optional
        The output's column names and endpoint labels. Undeclared roles get no column unless one is needed.
    lloq : float, optional
        Concentrations under this limit are censored at it.
    dropout : float
        The share of subjects whose follow-up ends early.
    n_datasets : int
        Above 1, a list of independent studies is returned.

    Returns
    -------
    SyntheticStudy or list of SyntheticStudy

    Examples
    --------
    >>> model = StructuralModel("1cmt_iv", typical={"cl": 2, "v": 10}, source="example")
    >>> design = TrialDesign(dose_levels=[100], cohort_sizes=[6], sampling=[1, 4, 8], source="example")
    >>> generate(model, design, seed=1).data.shape
    (24, 14)
    """
    distributions = {name: Distribution.public(covariate) for name, covariate in checked_covariates(covariates).items()}
    return Generator(model, design, distributions, roles, lloq, dropout).studies(n_subjects, seed, n_datasets, None)


def study_layout(
    layout: Layout | None,
    header: Iterable[Any],
    model: StructuralModel,
    design: TrialDesign,
    roles: Roles,
    covariates: Mapping[str, Covariate],
) -> Layout:
    """A layout completed with a study's header. It refuses what `generate` would, before anything is spent."""
    layout = Layout(source="the study's header") if layout is None else checks.instance("layout", layout, Layout)
    output_roles(model, design, roles, True, covariates)
    return replace(layout, columns=list(header))


def output_roles(
    model: StructuralModel, design: TrialDesign, roles: Roles | None, censoring: bool, covariates: Any
) -> Roles:
    """The declared columns, plus those without which the output would be misread."""
    if roles is None:
        roles = Roles()
        needed = [role for role in DEFAULT_COLUMNS if role not in _ONLY_IF_DECLARED]
    else:
        checks.instance("roles", roles, Roles)
        has_placebo = any((design.amounts(cohort) == 0).any() for cohort in range(len(design.cohort_sizes)))
        optional = {
            "evid": has_placebo or roles.amt is None,
            "rate": design.duration > 0 and roles.duration is None,
            "cens": censoring,
            "dvid": model.pd != "none",
        }
        needed = ["id", "time", "dv", "amt", *(role for role, wanted in optional.items() if wanted)]
    complete = replace(roles, **{role: DEFAULT_COLUMNS[role] for role in needed if role not in roles.columns})  # type: ignore[arg-type]
    if clash := [name for name in covariates if name in complete.columns.values()]:
        raise InputError(f"The covariate {clash[0]!r} has the name of a column that the study needs. Rename it.")
    return complete


@dataclass(frozen=True)
class _Template:
    """One subject's rows: the dose that each belongs to, its planned time, and its endpoint or `_DOSE`."""

    occasion: Ints
    nominal_time: Floats
    endpoint: Ints

    @classmethod
    def of(cls, model: StructuralModel, design: TrialDesign) -> _Template:
        visits, doses = design.visits, design.times
        endpoints = np.arange(1 if model.pd == "none" else 2)
        time = np.concatenate([np.repeat(visits.time, len(endpoints)), doses])
        occasion = np.concatenate([np.repeat(visits.occasion, len(endpoints)), np.arange(len(doses))])
        endpoint = np.concatenate([np.tile(endpoints, len(visits.time)), np.full(len(doses), _DOSE)])
        # The sort is stable and samples come first, so a trough stays before its dose.
        order = np.argsort(time, kind="stable")
        return cls(occasion[order], time[order], endpoint[order])


class Generator:
    """Everything that fixes a synthetic study except its size and its seed."""

    def __init__(
        self,
        model: StructuralModel,
        design: TrialDesign,
        covariates: Mapping[str, Distribution],
        roles: Roles | None,
        lloq: float | None,
        dropout: float,
        layout: Layout | None = None,
    ) -> None:
        check_pair(model, design)
        if model.route == "mixed":
            raise InputError("A mixed model generates only from a design that says which dose goes by which route.")
        self.model, self.design, self.covariates = model, design, covariates
        self.lloq = None if lloq is None else checks.number("lloq", lloq, above=0)
        self.dropout = checks.number("dropout", dropout, at_least=0, at_most=1)
        self.roles = output_roles(model, design, roles, lloq is not None, covariates)
        self._template = _Template.of(model, design)

    def studies(self, n_subjects: int | None, seed: int | None, n_datasets: int, origin: Any) -> Any:
        if origin is not None and not isinstance(origin, Origin):  # until the release passes its Origin
            origin = Origin(
                origin, origin.roles, origin._bootstrapped, origin._notices, origin._summary_card, origin._document
            )
        size = self.design.n_subjects if n_subjects is None else checks.whole("n_subjects", n_subjects, at_least=1)
        n_datasets = checks.whole("n_datasets", n_datasets, at_least=1, at_most=MAX_DATASETS)
        rows = size * len(self._template.endpoint) * n_datasets
        checks.within_limit("rows of synthetic data", rows, MAX_ROWS, "Generate fewer subjects at a time.")
        root = np.random.SeedSequence(None if seed is None else checks.whole("seed", seed, at_least=0))
        settings = {"n_subjects": size, "seed": root.entropy, "lloq": self.lloq, "dropout": self.dropout}
        studies = [
            SyntheticStudy(
                self._frame(size, np.random.default_rng(stream)),
                self.model,
                self.design,
                self.roles,
                origin,
                {**settings, "dataset": number},
            )
            for number, stream in enumerate(root.spawn(n_datasets), start=1)
        ]
        return studies[0] if n_datasets == 1 else studies

    def _frame(self, n_subjects: int, rng: np.random.Generator) -> pd.DataFrame:
        template, counts = self._template, cohort_counts(self.design, n_subjects)
        time, value = self._observations(counts, rng)
        kept = self._followed_up(time, rng) if self.dropout else None
        censored = (template.endpoint == PK) & (value < self.lloq) if self.lloq else np.False_
        if self.lloq:
            value[censored] = self.lloq

        def flat(values: Any) -> Any:
            if values.shape == time.shape and kept is None:
                return values.ravel()
            whole = np.broadcast_to(values, time.shape)
            return whole.flatten() if kept is None else whole[kept]

        subject = flat(np.arange(n_subjects)[:, None])
        per_role = self._columns(time, value, censored, counts)
        columns = {name: flat(per_role[role]()) for role, name in self.roles.columns.items() if role != "id"}
        if self.roles.dvid is not None:
            columns[self.roles.dvid] = self._labels().array.take(columns[self.roles.dvid])
        drawn = {
            name: covariate.draw(rng, n_subjects).array.take(subject) for name, covariate in self.covariates.items()
        }
        subject += 1
        return pd.DataFrame({self.roles.columns["id"]: subject, **columns, **drawn}, copy=False)

    def _observations(self, counts: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
        template = self._template
        time, value = (np.empty((counts.sum(), len(template.endpoint))) for _ in range(2))
        for batch in simulate(self.model, self.design, counts, rng):
            time[batch.subjects], value[batch.subjects] = template.nominal_time, np.nan
            for endpoint, values in enumerate(batch.values):
                rows = template.endpoint == endpoint
                time[batch.subjects, rows], value[batch.subjects, rows] = batch.time, values
        return time, value

    def _columns(self, time: Floats, value: Floats, censored: Any, counts: Ints) -> dict[str, Any]:
        """How to make each role's values, in a shape that broadcasts to subjects by rows."""
        design, template = self.design, self._template
        is_dose = template.endpoint == _DOSE
        flag = is_dose.astype(np.int64)
        doses = np.array([design.amounts(cohort)[template.occasion] for cohort in range(len(counts))])

        def zeros() -> Ints:
            return np.zeros(time.shape, np.int64)

        def by_cohort(values: Floats) -> Floats:
            return np.repeat(values, counts, axis=0)

        return {
            "time": lambda: time,
            "nominal_time": lambda: template.nominal_time,
            "tad": lambda: time - design.times[template.occasion],
            "occasion": lambda: template.occasion + 1,
            "dv": lambda: value,
            "amt": lambda: by_cohort(doses * is_dose),
            "rate": lambda: by_cohort(doses * is_dose / design.duration) if design.duration else np.zeros(time.shape),
            "duration": lambda: design.duration * is_dose,
            "addl": zeros,
            "ii": zeros,
            "ss": zeros,
            "evid": lambda: flag,
            "cmt": lambda: np.where(is_dose, 1, 2 if self.model.route == "oral" else 1),
            "dvid": lambda: np.where(is_dose, 2, template.endpoint),
            "mdv": lambda: flag,
            "cens": lambda: censored.astype(np.int64) if self.lloq else zeros(),
            "assigned_dose": lambda: by_cohort(doses),
        }

    def _labels(self) -> pd.Series:
        """The DVID of concentrations, effects and doses. Where DVID is the CMT column, doses go to compartment 1."""
        cp, effect = self.roles.endpoints.values()
        labels = [cp, cp if self.model.pd == "none" else effect, 1 if self.roles.dvid == self.roles.cmt else cp]
        return pd.Series(list(map(str, labels)) if any(isinstance(label, str) for label in labels) else labels)

    def _followed_up(self, time: Floats, rng: np.random.Generator) -> Mask:
        """The rows that remain when some subjects leave at a uniform time after their second sample."""
        samples = np.flatnonzero(self._template.endpoint == PK)
        leavers = rng.choice(len(time), round(self.dropout * len(time)), replace=False)
        end = np.full(len(time), np.inf)
        end[leavers] = rng.uniform(time[leavers, samples[:2][-1]], time[leavers, samples[-1]])
        return np.asarray(time <= end[:, None])
