"""Reduce each subject to one number, from their own rows alone. NaN means that a subject is unusable."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask, run_starts
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.events.rows import PK
from pmxnoise.trials.events.timeline import LONG_AGO, Events
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.schedule import Schedule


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
