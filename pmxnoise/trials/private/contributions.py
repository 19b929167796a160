"""Reduce each subject to a few numbers, from their own rows alone. No value in those rows can raise or warn."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pmxnoise.numerics import Floats, Ints, Mask, run_starts
from pmxnoise.privacy.histogram import Placed
from pmxnoise.trials.declare.covariates import Covariate, first_rows
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.events.cells import MISSING, Column
from pmxnoise.trials.events.rows import MISSING_CODES, PD, PK, Records
from pmxnoise.trials.events.timeline import order_events
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.subjects import Subjects
from pmxnoise.trials.private.fitting import Fit, fit_kinetics
from pmxnoise.trials.release.plan import SIMPLEX, Method, Plan, covariate_query


@dataclass(frozen=True)
class Contributions:
    """Where each subject stands in the public range of each correction and covariate. It is confidential."""

    places: Mapping[str, Placed]

    @property
    def n_subjects(self) -> int:
        return len(next(iter(self.places.values())).position)

    def take(self, which: Ints | Mask) -> "Contributions":
        return Contributions({name: Placed(at[which], known[which]) for name, (at, known) in self.places.items()})


def read_subjects(plan: Plan, data: pd.DataFrame) -> Subjects:
    """A study's subjects under the public model. Only a column's name can make it raise."""
    return plan.model.subjects(data, order_events(data, plan.roles, plan.model.dosing(plan.design.duration)))


def contributions(plan: Plan, data: pd.DataFrame, subjects: Subjects) -> Contributions:
    """What every subject brings to the queries."""
    records, priors = subjects.events.records, plan.priors.released
    fits = fit_subjects(subjects, plan.model, plan.priors, plan.method, plan.min_observations)
    places = {
        # An unreleased volume has a single knot, so any position will do.
        name: Placed(priors[name].position(log_factor) if name in priors else log_factor, known)
        for name, (log_factor, known) in fits.items()
    }
    for name, covariate in plan.budgeted.items():
        position = covariate_positions(data[name], covariate, records)
        places[covariate_query(name)] = Placed(position, np.isfinite(position).astype(float))
    if plan.method.asks_count:
        return Contributions(places).take(np.logical_and.reduce([fits[name].known > 0 for name in priors]))
    return Contributions(places)


def fit_subjects(
    subjects: Subjects,
    model: StructuralModel,
    priors: Priors | None = None,
    method: Method = SIMPLEX,
    min_observations: int | None = None,
) -> dict[str, Fit]:
    """Each subject's noise-free, unclipped log factors: ``"pk"``, ``"volume"`` (not under classic) and ``"pd"``."""
    least = min_observations or method.min_observations
    parameters = subjects.parameters
    if method.whole_curve:
        released = {} if priors is None else priors.released
        clearance, volume = (
            math.log(released[name].factor(0.5)) if name in released else 0.0 for name in ("pk", "volume")
        )
        fits = dict(zip(("pk", "volume"), fit_kinetics(subjects, model, (clearance, volume), least), strict=True))
        parameters = subjects.scaled(*(np.exp(fit.log_factor) for fit in fits.values()))
    else:
        fits = {"pk": _area_ratios(subjects, least)}
    if model.pd != "none" and (priors is None or priors.pd is not None):
        fits["pd"] = _effect_ratios(subjects, parameters, least)
    return fits


def covariate_positions(cells: pd.Series, covariate: Covariate, records: Records) -> Floats:
    """Each subject's first value on a scale from 0 to 1, unclipped; NaN if they have none, or an undeclared level."""
    if covariate.range is None:
        n_levels = len(covariate.levels or ())
        levels = Column(cells).matching(covariate.levels or ())
        level = np.append(levels, -1)[first_rows(levels != MISSING, records.subject, records.n_subjects)]
        return np.where(level < 0, np.nan, level / max(n_levels - 1, 1))
    low, high = covariate.range
    values = Column(cells).numbers
    present = np.isfinite(values) & ~(np.isin(values, MISSING_CODES) & (values < low))
    first: Floats = np.append(values, np.nan)[first_rows(present, records.subject, records.n_subjects)]
    # The bounds only keep the division from overflowing.
    return np.asarray((first.clip(2 * low - high, 2 * high - low) - low) / (high - low))


def _area_ratios(subjects: Subjects, min_observations: int) -> Fit:
    """The published method: predicted over observed area under the curve, by trapezoids across each whole period."""
    events, records = subjects.events, subjects.events.records
    schedule, places = subjects.schedule(records.is_measured & (records.endpoint == PK))
    half_gaps = np.where(run_starts(events.period[places])[1:], 0, np.diff(schedule.samples.time) / 2)
    widths = np.zeros(len(places))
    widths[1:] += half_gaps
    widths[:-1] += half_gaps
    predicted, observed = curves.concentration(schedule, subjects.parameters), records.value[events.rows[places]]
    count, top, bottom = _sums(records, events.rows[places], widths * predicted, widths * observed)
    return _log_ratio(top, bottom, count >= min_observations)


def _effect_ratios(subjects: Subjects, parameters: Mapping[str, Floats], min_observations: int) -> Fit:
    """Mean observed over mean predicted effect."""
    records = subjects.events.records
    effect, places = subjects.effect(records.is_measured & (records.endpoint == PD), parameters)
    rows = subjects.events.rows[places]
    count, observed, predicted = _sums(records, rows, records.value[rows], effect)
    return _log_ratio(observed * np.sign(predicted), np.abs(predicted), count >= min_observations)


def _sums(records: Records, rows: Ints, *values: Floats) -> list[Floats]:
    """For each subject, the number of these rows and the sum of each of the values."""
    return [np.bincount(records.subject[rows], each, records.n_subjects).astype(float) for each in (None, *values)]


def _log_ratio(top: Floats, bottom: Floats, enough: Mask) -> Fit:
    usable = enough & (top > 0) & (bottom > 0) & np.isfinite(top) & np.isfinite(bottom)
    return Fit(np.log(np.where(usable, top, 1)) - np.log(np.where(usable, bottom, 1)), usable.astype(float))
