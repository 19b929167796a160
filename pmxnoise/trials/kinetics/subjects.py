"""A study's own subjects under a model. Lag, bioavailability, body size and units are settled here, once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.events.timeline import Events
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.schedule import LONG_AGO, Doses, Samples, Schedule, build_schedule


@dataclass(frozen=True)
class Subjects:
    """What a model says of each subject before it has seen their measurements.

    Attributes
    ----------
    parameters
        Each subject's typical values, at their own weight. Nothing in them depends on another subject.
    weighed
        False for a subject whom an allometric model takes to weigh 70 kg, for want of a weight.
    """

    events: Events
    parameters: Mapping[str, Floats]
    pd: str
    weighed: Mask

    def schedule(self, wanted: Mask) -> tuple[Schedule, Ints]:
        """The schedule that has the wanted rows as its samples, and their places in `events.rows`."""
        samples, doses, places = recorded(self.events, wanted)
        return build_schedule(samples, doses), places

    def scaled(self, cl: Any = 1.0, volume: Any = 1.0, ka: Any = 1.0) -> dict[str, Floats]:
        """The parameters times factors whose last axis runs over subjects. Other axes try many at once."""
        factors = {"cl": cl, "v": volume, "v2": volume, "ka": ka}
        values = np.broadcast_arrays(*(value * factors.get(name, 1) for name, value in self.parameters.items()))
        return dict(zip(self.parameters, values, strict=True))

    def effect(self, wanted: Mask, parameters: Mapping[str, Floats] | None = None) -> tuple[Floats, Ints]:
        """The effect on the wanted rows, and their places in `events.rows`. Each parameter has one value a subject."""
        samples, _, places = recorded(self.events, wanted)
        own = {name: values[samples.subject] for name, values in (parameters or self.parameters).items()}
        return curves.effect(self.pd, own, samples.time), places


def recorded(events: Events, wanted: Mask) -> tuple[Samples, Doses, Ints]:
    """The wanted rows as samples, the doses as they are written, and the samples' places in `events.rows`."""
    records = events.records
    places, dose_places = np.flatnonzero(wanted[events.rows]), np.flatnonzero(records.is_dose[events.rows])
    rows, at = events.rows[places], events.rows[dose_places]
    time, amount, rate = records.time[at], records.amount[at], records.rate[at]
    # Steady state without an amount is an infusion that has always run, and stops now.
    constant = amount == 0
    repeats, steady = np.where(constant, 0, records.repeats[at]), (records.steady[at] > 0) & ~constant
    doses = Doses(
        subject=records.subject[at],
        segment=events.segment[dose_places],
        next_sample=np.searchsorted(places, dose_places),
        time=np.where(constant, -LONG_AGO, time),
        end=time + amount / np.where(rate > 0, rate, np.inf),
        amount=amount,
        rate=rate,
        interval=np.where(steady | (repeats > 0), records.interval[at], 0),
        repeats=repeats,
        steady=steady,
        depot=records.depot[at],
    )
    return Samples(records.subject[rows], events.segment[places], records.time[rows]), doses, places
