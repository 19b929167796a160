"""One period's doses, ready to be read at its visits for any number of people."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.periods import Period
from pmxnoise.trials.events.rows import PD, PK
from pmxnoise.trials.kinetics import curves, effects
from pmxnoise.trials.kinetics.doses import Doses, Samples
from pmxnoise.trials.kinetics.schedule import Schedule, build_schedule


@dataclass(frozen=True)
class Regimen:
    """Parameters are columns with a row for each person. `rate_given` says that the table will state infusion rates."""

    model: StructuralModel
    design: TrialDesign
    period: Period
    rate_given: bool = True

    def values(self, endpoint: int, parameters: curves.Parameters, time: Floats, amounts: Floats) -> Floats:
        """An endpoint at those of each person's visits that measure it. `amounts` has one row, or one for each."""
        measured = self.period.visits.measures[endpoint]
        time, preceding = time if measured.all() else time[:, measured], self.period.visits.preceding_dose[measured]
        if endpoint == PD and not self.model.effect_follows_drug:
            return effects.over_time(self.model.pd, parameters, time)
        if endpoint == PK and self._same_for_all:
            return self._from_shared_schedule(parameters, time, preceding)

        person = np.repeat(np.arange(len(time)), time.shape[1])
        samples, own = Samples(person, person, time.ravel()), {name: each[:, 0] for name, each in parameters.items()}
        next_sample = np.searchsorted(preceding, self._records)
        doses = self._doses(amounts, np.arange(len(time))[:, None] * time.shape[1] + next_sample).delivered(own)
        if endpoint == PK:
            return curves.concentration(build_schedule(samples, doses), own).reshape(time.shape)
        if np.isnan(values := effects.effect(self.model.pd, samples, doses, own)).any():
            raise InputError(
                f"The effect would take over {effects.MOST_DOSES_FOLLOWED:,} doses to reach steady state. Check kout."
            )
        return values.reshape(time.shape)

    @property
    def _records(self) -> Ints:
        """The number of each dose, from -1 if one leads up to the first."""
        return np.arange(-bool(self.period.lead), len(self.period.times))

    @property
    def _same_for_all(self) -> bool:
        """Whether everyone gets the same input, with no event other than at a dose or at an infusion's end."""
        model, design = self.model, self.design
        own = model.typical.get("lag") or model.iiv.get("f") or design.dose_per
        return not (own or design.steady_state or model.route == "mixed")

    def _from_shared_schedule(self, parameters: curves.Parameters, time: Floats, preceding: Ints) -> Floats:
        schedule = self._shared_schedule
        anchors = schedule.samples.time
        if self.period.durations.any():
            anchor = np.maximum(np.searchsorted(anchors, time, side="right") - 1, 0)
        else:
            anchor = np.searchsorted(anchors, self.period.times[np.maximum(preceding, 0)])
        later = time - anchors[anchor]
        values = curves.concentration(schedule, parameters, curves.Onward(anchor, np.maximum(later, 0, out=later)))
        values[..., preceding < 0] = 0
        return values

    @cached_property
    def _shared_schedule(self) -> Schedule:
        """The curve is smooth between doses and ends of infusions, so the kinetics run only as far as these anchors."""
        period, typical = self.period, self.model.parameters(1)
        anchors = period.times[np.unique(np.maximum(period.visits.preceding_dose, 0))]
        if period.durations.any():
            ends = self._doses(period.amounts, np.zeros((1, len(period.times)), np.int64)).delivered(typical).end
            anchors = np.union1d(anchors, ends)
        doses = self._doses(period.amounts, np.searchsorted(anchors, period.times)[None]).delivered(typical)
        alone = np.zeros(len(anchors), np.int64)
        return build_schedule(Samples(alone, alone, anchors), doses)

    def _doses(self, amounts: Floats, next_sample: Ints) -> Doses:
        """The records of as many people as `next_sample` has rows."""
        period = self.period
        person, record = np.divmod(np.arange(next_sample.size), len(self._records))
        given = np.maximum(self._records, 0)
        dose, amount = given[record], np.broadcast_to(amounts[..., given], next_sample.shape).ravel()
        steady = (record == 0) & self.design.steady_state
        return Doses(
            subject=person,
            segment=person,
            next_sample=next_sample.ravel(),
            time=period.times[dose] - period.lead * steady,
            amount=amount,
            rate=amount / np.where(period.durations > 0, period.durations, np.inf)[dose],
            rate_given=np.full(len(dose), self.rate_given),
            interval=steady * self.design.dose_interval,
            repeats=np.zeros(len(dose)),
            steady=steady,
            depot=period.depot[dose],
            lag=np.zeros(len(dose)),
        )
