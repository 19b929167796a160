"""A study's own subjects under a model. Lag, bioavailability, body size and units are settled here, once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.events.timeline import Events
from pmxnoise.trials.kinetics import effects
from pmxnoise.trials.kinetics.doses import Doses, Samples
from pmxnoise.trials.kinetics.schedule import Schedule, build_schedule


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
        return build_schedule(samples, doses.delivered(self.parameters)), places

    def scaled(self, cl: Any = 1.0, volume: Any = 1.0, ka: Any = 1.0) -> dict[str, Floats]:
        """The parameters times factors whose last axis runs over subjects. Other axes try many at once."""
        factors = {"cl": cl, "v": volume, "v2": volume, "ka": ka}
        values = np.broadcast_arrays(*(value * factors.get(name, 1) for name, value in self.parameters.items()))
        return dict(zip(self.parameters, values, strict=True))

    def effect(self, wanted: Mask, parameters: Mapping[str, Floats] | None = None) -> tuple[Floats, Ints]:
        """The effect on the wanted rows, and their places in `events.rows`. Each parameter has one value a subject."""
        samples, doses, places = recorded(self.events, wanted)
        parameters = parameters or self.parameters
        return effects.effect(self.pd, samples, doses.delivered(parameters), parameters), places


def recorded(events: Events, wanted: Mask) -> tuple[Samples, Doses, Ints]:
    """The wanted rows as samples, the doses as they are written, and the samples' places in `events.rows`."""
    records = events.records
    places, dose_places = np.flatnonzero(wanted[events.rows]), np.flatnonzero(records.is_dose[events.rows])
    rows, at = events.rows[places], events.rows[dose_places]
    has_amount = records.amount[at] > 0
    repeats, steady = np.where(has_amount, records.repeats[at], 0), (records.steady[at] > 0) & has_amount
    interval = np.where(steady | (repeats > 0), records.interval[at], 0)
    # A row that both samples and doses samples first. At steady state, that is the trough of the dose before.
    trough = (records.steady[at] == 1) & wanted[at]
    doses = Doses(
        subject=records.subject[at],
        segment=events.segment[dose_places],
        next_sample=np.searchsorted(places, dose_places, side="right") - trough,
        time=records.time[at] - trough * interval,
        amount=records.amount[at],
        rate=records.rate[at],
        rate_given=records.rate_given[at],
        interval=interval,
        repeats=repeats + (trough & steady),
        steady=steady,
        depot=records.depot[at],
        lag=np.zeros(len(at)),
    )
    return Samples(records.subject[rows], events.segment[places], records.time[rows]), doses, places
