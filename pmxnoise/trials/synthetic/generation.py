"""Generate synthetic studies: draw the subjects, follow them through the design, and write them out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints
from pmxnoise.trials.declare.covariates import Covariate, Distribution, checked_covariates
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.formulas import evaluate
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import STANDARD_WEIGHT, StructuralModel
from pmxnoise.trials.declare.times import finest_seconds
from pmxnoise.trials.declare.units import hours
from pmxnoise.trials.events.roles import Roles, resolve
from pmxnoise.trials.events.timeline import MAX_ROWS
from pmxnoise.trials.synthetic import header
from pmxnoise.trials.synthetic.regimen import Regimen
from pmxnoise.trials.synthetic.simulation import Cohort, cohort_counts, observe, with_dropout
from pmxnoise.trials.synthetic.study import Origin, Profile, SyntheticStudy
from pmxnoise.trials.synthetic.table import EventTable, column_of
from pmxnoise.trials.synthetic.template import Style, Template

MAX_DATASETS = 10_000
_PLAIN = Layout(source="the default")


def generate(
    model: StructuralModel,
    design: TrialDesign,
    n_subjects: int | None = None,
    seed: int | None = None,
    *,
    covariates: Mapping[str, Covariate] | None = None,
    roles: Roles | None = None,
    layout: Layout | None = None,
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
    layout : Layout, optional
        The order of the columns, their codes and decimals, and constant or derived columns.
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
    declared = checked_covariates(covariates)
    if layout is not None and (columns := checks.instance("layout", layout, Layout).columns):
        named = [name for name in (roles or Roles()).columns.values() if name not in columns]
        roles = resolve(pd.DataFrame(columns=[*columns, *dict.fromkeys(named)]), roles, (), taken=declared)
    check_pair(model, design)
    _check_declarations(model, design, roles, layout or _PLAIN, declared, censoring=lloq is not None)
    distributions = {name: Distribution.public(covariate) for name, covariate in declared.items()}
    generator = Generator(model, design, distributions, roles, lloq, dropout, layout)
    return generator.studies(n_subjects, seed, n_datasets, None)


def study_layout(
    layout: Layout | None,
    columns: Iterable[Any],
    model: StructuralModel,
    design: TrialDesign,
    roles: Roles,
    covariates: Mapping[str, Covariate],
) -> Layout:
    """A layout completed with a study's header. It refuses declarations that disagree, before anything is spent."""
    layout = Layout(source="the study's header") if layout is None else checks.instance("layout", layout, Layout)
    layout = replace(layout, columns=list(columns))
    _check_declarations(model, design, roles, layout, covariates, censoring=True)
    return layout


def _check_declarations(
    model: StructuralModel,
    design: TrialDesign,
    roles: Roles | None,
    layout: Layout,
    covariates: Mapping[str, Covariate],
    censoring: bool,
) -> None:
    if covariates or layout is not _PLAIN:
        roles = header.output_roles(model, design, roles, layout, censoring)
        header.check_covariates(design, roles, covariates)
        header.check_layout(model, design, roles, layout, covariates)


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
        if model.route == "mixed" and design.routes is None:
            raise InputError(
                "A mixed model generates only from a design that says which dose goes by which route, "
                'such as TrialDesign(routes=["iv", "oral"], ...).'
            )
        self.model, self.design, self.covariates = model, design, covariates
        self.layout = _PLAIN if layout is None else checks.instance("layout", layout, Layout)
        self.lloq = None if lloq is None else checks.number("lloq", lloq, above=0)
        self.dropout = checks.number("dropout", dropout, at_least=0, at_most=1)
        self.roles = header.output_roles(model, design, roles, self.layout, lloq is not None)
        if covariates:
            self.roles = header.with_designed(self.roles, covariates)
        header.check_layout(model, design, self.roles, self.layout, covariates)

    def studies(self, n_subjects: int | None, seed: int | None, n_datasets: int, origin: Origin | None) -> Any:
        """One study, or a list of several."""
        size = self.design.n_subjects if n_subjects is None else checks.whole("n_subjects", n_subjects, at_least=1)
        n_datasets = checks.whole("n_datasets", n_datasets, at_least=1, at_most=MAX_DATASETS)
        self._check_size(size, n_datasets)
        root = np.random.SeedSequence(None if seed is None else checks.whole("seed", seed, at_least=0))
        settings = {"n_subjects": size, "seed": root.entropy, "lloq": self.lloq, "dropout": self.dropout}
        counts = cohort_counts(self.design, size)
        studies = [
            self._study(counts, np.random.default_rng(stream), origin, {**settings, "dataset": number})
            for number, stream in enumerate(root.spawn(n_datasets), start=1)
        ]
        return studies[0] if n_datasets == 1 else studies

    def _check_size(self, n_subjects: int, n_datasets: int) -> None:
        """Doses count as rows even where ADDL implies them, since each is simulated."""
        design, endpoints, advice = self.design, self._style.endpoints, "Generate fewer subjects at a time."
        counts = cohort_counts(design, n_subjects).tolist() if n_subjects < 2**62 else [n_subjects]
        rows = n_datasets * sum(count * design.size(cohort, endpoints) for cohort, count in enumerate(counts) if count)
        checks.within_limit("rows of synthetic data", rows, MAX_ROWS, advice)
        checks.within_limit("cells of synthetic data", rows * len(self.layout.columns or ()), 40 * MAX_ROWS, advice)

    @property
    def _style(self) -> Style:
        roles, design = self.roles, self.design
        study_has_addl = bool(self.layout.columns and roles.addl and roles.ii)
        return Style(
            endpoints=1 if self.model.pd == "none" else 2,
            addl=study_has_addl if design.addl is None else design.addl,
            resets=(self.layout.resets or header.time_runs_on(roles, self.layout)) and roles.evid is not None,
            reset_on_dose=self.layout.on_doses.get(roles.evid or "") in (None, 1),
            dose_first=self.layout.dose_first,
        )

    def _study(
        self, counts: Ints, rng: np.random.Generator, origin: Origin | None, settings: dict[str, Any]
    ) -> SyntheticStudy:
        # Covariates are drawn last unless the kinetics need them, so that adding one leaves a seed's curves alone.
        sized = self.model.allometry or self.design.dose_per
        people = self._people(counts, rng) if sized else {}
        stops = np.cumsum(counts).tolist()
        cohorts = [
            self._cohort(number, range(stops[number] - count, stops[number]), people, rng)
            for number, count in enumerate(counts.tolist())
            if count
        ]
        if self.dropout:
            cohorts = with_dropout(cohorts, self.dropout, rng)
        people = people if sized else self._people(counts, rng)
        table = EventTable(cohorts, people, self.model, self.roles, self.layout, self.lloq, self.design.periods > 1)
        frame, empty = table.frame()
        time = table.time if header.time_forms(self.roles, self.layout) else None
        profiles = Profile.some_of(cohorts, self.lloq)
        declared = self.model, self.design, self.roles, self.layout
        return SyntheticStudy(frame, *declared, settings, empty, self.covariates, origin, profiles, time)

    def _people(self, counts: Ints, rng: np.random.Generator) -> dict[str, Any]:
        """The columns that have one value a subject."""
        layout, cohort = self.layout, np.repeat(np.arange(len(counts)), counts)
        drawn = {name: covariate.draw(rng, len(cohort)) for name, covariate in self.covariates.items()}
        people = {name: values.array for name, values in drawn.items() if name not in self.roles.columns.values()}
        people |= {name: column_of([value]).take(0 * cohort) for name, value in layout.constants.items()}
        people |= {name: column_of(list(values)).take(cohort) for name, values in layout.by_cohort.items()}
        people = {name: layout.rounded(name, values) for name, values in people.items()}
        for name in layout.derived_from(people):
            people[name] = layout.rounded(name, np.resize(evaluate(layout.derived[name], people), len(cohort)))
        return people

    def _cohort(self, number: int, subjects: range, people: Mapping[str, Any], rng: np.random.Generator) -> Cohort:
        model, design, roles, layout = self.model, self.design, self.roles, self.layout
        amounts = design.amounts(number)[None]
        if design.dose_per:
            amounts = amounts * _sizes(people, design.dose_per, subjects)[:, None]
        amounts = layout.rounded(roles.amt or roles.dv, amounts).astype(float)
        periods = design.plan(number, model.route)
        template = Template.of(design, periods, self._style)
        if not (template.kind < self._style.endpoints).any():
            raise InputError(f'Cohort {number + 1} is sampled only for an effect, but the model has pd="none".')
        time, value = (np.empty((len(subjects), len(template.kind))) for _ in range(2))
        cohort = Cohort(number, subjects, template, amounts, time, value)

        rate_given = roles.rate is not None and roles.rate not in layout.on_doses
        regimens = [
            Regimen(model, design, period._replace(amounts=given), rate_given)
            for period, given in zip(periods, amounts[0].reshape(len(periods), -1), strict=True)
        ]
        weight = _sizes(people, model.allometry, subjects) if model.allometry else np.full(len(time), STANDARD_WEIGHT)
        observe(cohort, regimens, weight, self._as_written, rng)
        return cohort

    def _as_written(self, time: Floats) -> Floats:
        """Times, rounded as their column will show them."""
        name, layout = self.roles.time or "", self.layout
        form = layout.times.get(name)
        if form is None:
            return time.round(layout.decimals[name]) if name in layout.decimals else time
        steps_per_hour = 3600 / finest_seconds(form)
        in_hours = np.rint(time * hours(self.model.units) * steps_per_hour) / steps_per_hour
        return np.asarray(layout.rounded(name, in_hours) / hours(self.model.units))


def _sizes(people: Mapping[str, Any], name: str, subjects: range) -> Floats:
    values = np.asarray(people[name][subjects.start : subjects.stop])
    if values.dtype.kind not in "if" or not (values > 0).all():
        raise InputError(f"{name!r} scales the doses or the model, so it must be a number above zero. Check its range.")
    return values.astype(float)
