"""Doses, boiled down to what each sample needs to know about them.

A bolus is an impulse. An infusion is a step up in the input rate and a later step down. A dose record is then one
or two *trains* of equal, evenly spaced events, reaching back for ever at steady state. The events of a train that
fall between two samples form a *burst*, which the kinetics sum as a geometric series. So repeated doses are never
written out, and the work grows with records plus samples. Nothing here depends on the model's parameters.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask, previous, run_starts, unfold

# Only hundreds of ADDL series that all overlap can exceed this, and such a subject is left out.
_MOST_BURSTS_PER_ROW = 200
_SAME_TIME = 1e-9
LONG_AGO = 1e18


class Rows:
    """A dataclass of equally long arrays."""

    def take(self, which: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Samples(Rows):
    """Observations, ordered by subject, segment and time. A segment starts with an empty body."""

    subject: Ints
    segment: Ints
    time: Floats


@dataclass(frozen=True)
class Doses(Rows):
    """Dose records. An infusion runs from `time` to `end`; a bolus has no `rate`."""

    subject: Ints
    segment: Ints
    next_sample: Ints
    time: Floats
    end: Floats
    amount: Floats
    rate: Floats
    interval: Floats
    repeats: Floats
    steady: Mask
    depot: Mask


@dataclass(frozen=True)
class Bursts(Rows):
    """Events that reach a sample: `count` of them, `interval` apart, the last one `age` before it."""

    sample: Ints
    subject: Ints
    age: Floats
    count: Floats
    interval: Floats
    bolus: Floats
    step: Floats
    depot: Mask


@dataclass(frozen=True)
class Schedule:
    """Everything about dosing and sampling that the kinetics need.

    Attributes
    ----------
    elapsed, carried
        The time since the sample before, and whether its drug carries over (not across a reset).
    infusing
        The input rate at each sample, into the central compartment and into the depot.
    new_dose_age
        The time since the latest dose that began after the sample before; infinite if there was none.
    overloaded
        The subjects that were left out for having too many overlapping dose series.
    """

    samples: Samples
    elapsed: Floats
    carried: Mask
    bursts: Bursts
    infusing: tuple[Floats, Floats]
    new_dose_age: Floats
    overloaded: Ints

    @property
    def since_dose(self) -> Floats:
        """The time since the latest dose; infinite before the first."""
        known = np.isfinite(self.new_dose_age) | ~self.carried
        latest = np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))
        return self.new_dose_age[latest] + (self.samples.time - self.samples.time[latest])


def build_schedule(samples: Samples, doses: Doses) -> Schedule:
    """Split every dose record into bursts."""
    infusions = np.flatnonzero(doses.rate > 0)
    trains = doses.take(np.concatenate([np.arange(len(doses.time)), infusions]))
    is_end = np.arange(len(trains.time)) >= len(doses.time)
    origin = np.where(is_end, trains.end, trains.time)
    first, span = _samples_reached(samples, trains, origin, is_end)
    overloaded = _overloaded(samples, trains, span)
    train, place = unfold(np.where(np.isin(trains.subject, overloaded), 0, span))
    sample, of = first[train] + place, trains.take(train)
    is_end, is_first = is_end[train], place == 0

    # An implied dose at a sample's own time comes after it, so the sample is a trough.
    since_origin = samples.time[sample] - origin[train]
    latest = np.ceil(since_origin / np.where(of.interval > 0, of.interval, np.inf) - _SAME_TIME) - 1
    latest = np.clip(latest, np.where(of.steady & is_end, -np.inf, 0), of.repeats)
    added = latest - np.where(is_first, -1, previous(latest))
    bursts = Bursts(
        sample=sample,
        subject=of.subject,
        age=np.maximum(since_origin - latest * of.interval, 0),
        count=np.where(of.steady & is_first, np.inf, added),
        interval=of.interval,
        bolus=np.where(of.rate > 0, 0, of.amount),
        step=np.where(is_end, -of.rate, of.rate),
        depot=of.depot,
    )
    carried = ~run_starts(samples.segment)
    new_dose_age = np.full(len(carried), np.inf)
    begun = ~is_end & (bursts.count > 0)
    np.minimum.at(new_dose_age, sample[begun], bursts.age[begun])
    central, depot = (_input_rate(bursts, np.where(of.depot == route, added, 0), carried) for route in (False, True))
    order = np.argsort(sample, kind="stable")
    return Schedule(
        samples=samples,
        elapsed=np.where(carried, samples.time - previous(samples.time), 0),
        carried=carried,
        bursts=bursts.take(order[bursts.count[order] > 0]),
        infusing=(central, depot),
        new_dose_age=new_dose_age,
        overloaded=overloaded,
    )


def accumulate(inflow: Any, kept: Any) -> Any:
    """Solve ``x[j] = kept[j] * x[j - 1] + inflow[j]`` along the last axis, in place, by doubling.

    A zero in `kept` cuts the chain exactly, so one subject's numbers never touch another's.
    """
    reach = 1
    while reach < inflow.shape[-1] and kept.any():
        inflow[..., reach:] += kept[..., reach:] * inflow[..., :-reach]
        kept[..., reach:] *= kept[..., :-reach].copy()
        reach *= 2
    return inflow


def _samples_reached(samples: Samples, trains: Doses, origin: Floats, is_end: Mask) -> tuple[Ints, Ints]:
    """The first sample that each train reaches, and how many in a row it can add events to."""
    # Complex numbers sort by real part and then by imaginary part, with no rounding between the two.
    keys = samples.segment + 1j * samples.time
    first = trains.next_sample.copy()
    later = is_end & ~trains.steady
    first[later] = np.maximum(first[later], np.searchsorted(keys, trains.segment[later] + 1j * origin[later]))
    last = first.copy()
    repeated = (trains.repeats > 0) | trains.steady
    final_event = (origin + (trains.repeats + 2 * _SAME_TIME) * trains.interval)[repeated]
    last[repeated] = np.searchsorted(keys, trains.segment[repeated] + 1j * final_event, side="right")
    stop = np.searchsorted(samples.segment, trains.segment, side="right")
    return first, np.maximum(np.minimum(np.maximum(last, first) + 1, stop) - first, 0)


def _overloaded(samples: Samples, trains: Doses, span: Ints) -> Ints:
    rows = np.bincount(np.concatenate([samples.subject, trains.subject]))
    return np.flatnonzero(np.bincount(trains.subject, span, len(rows)) > _MOST_BURSTS_PER_ROW * rows)


def _input_rate(bursts: Bursts, added: Floats, carried: Mask) -> Floats:
    if not (bursts.step * added).any():
        return np.zeros(len(carried))
    rate, running = (
        accumulate(np.bincount(bursts.sample, change * added, len(carried)), carried.astype(float))
        for change in (bursts.step, np.sign(bursts.step))
    )
    # Counting the running infusions leaves no rounding dust once they have all ended.
    return np.where(running > 0, rate, 0.0)
