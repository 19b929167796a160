"""Reduce each subject to one number, from their own rows alone. NaN means that a subject is unusable."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask, crossing, run_starts
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Prior
from pmxnoise.trials.events.rows import PD, PK
from pmxnoise.trials.events.timeline import LONG_AGO, Events
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.schedule import Schedule

_TINY = 1e-300


@dataclass(frozen=True)
class Exposure:
    """A weighted sum over each subject's own samples, of what was observed or of what a model predicts."""

    schedule: Schedule
    values: Floats
    weights: Floats
    n_subjects: int

    @classmethod
    def of(cls, events: Events, bridge_doses: bool = False) -> "Exposure":
        """The trapezoid area within each dosing interval or, as published, across each whole period."""
        records = events.records
        schedule, places = events.schedule(records.is_measured & (records.endpoint == PK))
        time = schedule.samples.time
        if bridge_doses:
            weights = _trapezoid_weights(time, run_starts(events.period[places]))
        else:
            weights = _interval_weights(schedule)
        return cls(schedule, records.value[events.rows[places]], weights, records.n_subjects)

    @property
    def n_samples(self) -> Ints:
        return np.bincount(self.schedule.samples.subject, minlength=self.n_subjects)

    def observed(self) -> Floats:
        return self._per_subject(self.values)

    def predicted(self, model: StructuralModel, clearance_factor: Any = 1.0) -> Floats:
        parameters = model.parameters(self.n_subjects)
        parameters["cl"] = parameters["cl"] * clearance_factor
        return self._per_subject(curves.concentration(self.schedule, parameters))

    def _per_subject(self, values: Floats) -> Floats:
        return np.bincount(self.schedule.samples.subject, self.weights * values, self.n_subjects).astype(float)


def log_clearance_multipliers(events: Events, model: StructuralModel, prior: Prior, min_observations: int) -> Floats:
    """The default: the multiplier, inside the prior, at which predicted and observed exposure agree."""
    exposure = Exposure.of(events)
    observed = exposure.observed()
    low, high = (np.full(exposure.n_subjects, np.log(end)) for end in prior.range)
    dosed = exposure.predicted(model, prior.range[0]) > 0

    def excess(log_factor: Floats) -> Floats:
        return _log(observed) - _log(exposure.predicted(model, np.exp(log_factor)))

    usable = dosed & (observed > 0) & (exposure.n_samples >= min_observations)
    return np.where(usable, crossing(excess, low, np.where(usable, high, low), tolerance=1e-8), np.nan)


def log_area_ratios(events: Events, model: StructuralModel, min_observations: int) -> Floats:
    """The published method: predicted over observed area under the curve."""
    exposure = Exposure.of(events, bridge_doses=True)
    return _log_ratio(exposure.predicted(model), exposure.observed(), exposure.n_samples >= min_observations)


def log_effect_ratios(events: Events, model: StructuralModel, min_observations: int) -> Floats:
    """Mean observed over mean predicted effect."""
    records = events.records
    rows = events.rows[(records.is_measured & (records.endpoint == PD))[events.rows]]
    count, observed, predicted = (
        np.bincount(records.subject[rows], values, records.n_subjects).astype(float)
        for values in (None, records.value[rows], curves.effect(model.pd, model.typical, records.time[rows]))
    )
    return _log_ratio(observed * np.sign(predicted), np.abs(predicted), count >= min_observations)


def _interval_weights(schedule: Schedule) -> Floats:
    since_dose = schedule.since_dose
    starts = ~schedule.carried | np.isfinite(schedule.new_dose_age)
    weights = _trapezoid_weights(schedule.samples.time, starts)
    # With no neighbour to form a trapezoid, a sample stands for the time since its dose, as a trough should.
    interval = np.cumsum(starts) - 1
    alone = (np.bincount(interval, weights) == 0)[interval]
    stood_for = (
        np.where((since_dose > 0) & (since_dose < LONG_AGO / 2), since_dose, 1) / np.bincount(interval)[interval]
    )
    return np.where(np.isfinite(since_dose), np.where(alone, stood_for, weights), 0)


def _trapezoid_weights(time: Floats, starts: Mask) -> Floats:
    half_gaps = np.where(starts[1:], 0, np.diff(time) / 2)
    weights = np.zeros(len(time))
    weights[1:] += half_gaps
    weights[:-1] += half_gaps
    return weights


def _log_ratio(top: Floats, bottom: Floats, enough: Mask) -> Floats:
    return np.where(enough & (top > 0) & (bottom > 0), _log(top) - _log(bottom), np.nan)


def _log(values: Floats) -> Floats:
    return np.log(np.maximum(values, _TINY))
