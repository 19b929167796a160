"""Doses, boiled down to what each sample needs to know about them.

A bolus is an impulse. An infusion is a step up in the input rate and a later step down. A dose record is then one
or two *trains* of equal, evenly spaced events, numbered 0 to `repeats`, and from minus infinity at steady state.
The events of a train that fall between two samples form a *burst*, which the kinetics sum as a geometric series.
So repeated doses are never written out. Nothing here depends on clearances, volumes or absorption rates.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask, previous, run_starts, unfold
from pmxnoise.trials.kinetics.doses import Doses, Rows, Samples

# A subject's work is held in proportion to their rows. Only dozens of ADDL series that all overlap exceed this.
_FREE_BURSTS = 2000
_BURSTS_PER_ROW = 16
_SAME_TIME = 1e-9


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
        The input rate at each sample.
    new_dose_age
        The time since the latest dose that began after the sample before; infinite if there was none.
    overloaded
        The subjects that were left out for having too many overlapping dose series.
    """

    samples: Samples
    elapsed: Floats
    carried: Mask
    bursts: Bursts
    infusing: Floats
    new_dose_age: Floats
    overloaded: Ints

    @property
    def since_dose(self) -> Floats:
        """The time since the latest dose; infinite before the first."""
        known = np.isfinite(self.new_dose_age) | ~self.carried
        latest = np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))
        return self.new_dose_age[latest] + (self.samples.time - self.samples.time[latest])


@dataclass(frozen=True)
class _Trains(Rows):
    """Event 0 falls at `origin`. Unless it is `delayed`, that is the record's own time, and row order places it."""

    subject: Ints
    segment: Ints
    next_sample: Ints
    origin: Floats
    delayed: Mask
    interval: Floats
    repeats: Floats
    steady: Mask
    bolus: Floats
    step: Floats
    depot: Mask


def build_schedule(samples: Samples, doses: Doses) -> Schedule:
    """Split every dose record into bursts."""
    trains = _trains(doses)
    first, reached = _samples_reached(samples, trains)
    overloaded = _overloaded(samples, trains, reached)
    reached[np.isin(trains.subject, overloaded)] = 0

    # From here on, there is one entry for each pair of a train and a sample that it reaches.
    train, place = unfold(reached)
    trains, sample, is_first = trains.take(train), first[train] + place, place == 0
    since_origin = samples.time[sample] - trains.origin
    latest = _latest_event(trains, since_origin)
    new_events = latest - np.where(is_first, -1, previous(latest))
    bursts = Bursts(
        sample=sample,
        subject=trains.subject,
        age=np.maximum(since_origin - latest * trains.interval, 0),
        count=np.where(trains.steady & is_first, np.inf, new_events),
        interval=trains.interval,
        bolus=trains.bolus,
        step=trains.step,
        depot=trains.depot,
    )
    carried = ~run_starts(samples.segment)
    by_sample = np.argsort(sample, kind="stable")
    return Schedule(
        samples=samples,
        elapsed=np.where(carried, samples.time - previous(samples.time), 0),
        carried=carried,
        bursts=bursts.take(by_sample[bursts.count[by_sample] > 0]),
        infusing=_input_rate(bursts, new_events, carried),
        new_dose_age=_new_dose_age(bursts, len(carried)),
        overloaded=overloaded,
    )


def accumulate(inflow: Any, kept: Any) -> Any:
    """Solve ``x[j] = kept[j] * x[j - 1] + inflow[j]`` along the last axis, in place, by doubling.

    A zero in `kept` cuts the chain exactly, so one subject's numbers never touch another's. That needs finite values,
    as 0 times infinity is NaN; the limits on a table's numbers and on a model's parameters see to it.
    """
    reach = 1
    while reach < inflow.shape[-1] and kept.any():
        inflow[..., reach:] += kept[..., reach:] * inflow[..., :-reach]
        kept[..., reach:] *= kept[..., :-reach].copy()
        reach *= 2
    return inflow


def _trains(doses: Doses) -> _Trains:
    """A train for the start of every dose, and then one for the end of every infusion."""
    of = doses.take(np.concatenate([np.arange(len(doses.time)), np.flatnonzero(doses.rate > 0)]))
    is_end = np.arange(len(of.time)) >= len(doses.time)
    return _Trains(
        subject=of.subject,
        segment=of.segment,
        next_sample=of.next_sample,
        origin=np.where(is_end, of.end, of.start),
        delayed=is_end | (of.lag > 0),
        interval=of.interval,
        repeats=of.repeats,
        steady=of.steady,
        bolus=np.where(of.rate > 0, 0, of.amount),
        step=np.where(is_end, -of.rate, of.rate),
        depot=of.depot,
    )


def _samples_reached(samples: Samples, trains: _Trains) -> tuple[Ints, Ints]:
    """The first sample that each train reaches, and how many in a row it can add events to."""
    # A delayed train waits for its first event. At steady state there is none to wait for.
    first = trains.next_sample.copy()
    if (waits := trains.delayed & ~trains.steady).any():
        first[waits] = np.maximum(first[waits], samples.first_from(trains.segment[waits], trains.origin[waits]))
    last = first.copy()
    if (series := (trains.repeats > 0) | trains.steady).any():
        past_final_event = np.nextafter(trains.origin + (trains.repeats + 2 * _SAME_TIME) * trains.interval, np.inf)
        last[series] = np.maximum(first[series], samples.first_from(trains.segment[series], past_final_event[series]))
    end_of_segment = np.searchsorted(samples.segment, trains.segment, side="right")
    return first, np.maximum(np.minimum(last + 1, end_of_segment) - first, 0)


def _overloaded(samples: Samples, trains: _Trains, reached: Ints) -> Ints:
    rows = np.bincount(np.concatenate([samples.subject, trains.subject]))
    return np.flatnonzero(np.bincount(trains.subject, reached, len(rows)) > _FREE_BURSTS + _BURSTS_PER_ROW * rows)


def _latest_event(trains: _Trains, since_origin: Floats) -> Floats:
    """The number of the last event before a sample. An implied dose at the sample's own time comes after it."""
    intervals = since_origin / np.where(trains.interval > 0, trains.interval, np.inf)
    earliest = np.where(trains.steady & trains.delayed, -np.inf, 0)
    return np.asarray(np.clip(np.ceil(intervals - _SAME_TIME) - 1, earliest, trains.repeats))


def _new_dose_age(bursts: Bursts, n_samples: int) -> Floats:
    ages = np.full(n_samples, np.inf)
    begun = (bursts.step >= 0) & (bursts.count > 0)
    np.minimum.at(ages, bursts.sample[begun], bursts.age[begun])
    return ages


def _input_rate(bursts: Bursts, new_events: Floats, carried: Mask) -> Floats:
    """The sum of the steps so far. At steady state the steps before event 0 cancel in pairs, and are left out."""

    def sum_so_far(steps: Floats) -> Any:
        return accumulate(np.bincount(bursts.sample, steps * new_events, len(carried)), carried.astype(float))

    if not bursts.step.any():
        return np.zeros(len(carried))
    # Counting the running infusions leaves no rounding dust once they have all ended.
    return np.where(sum_so_far(np.sign(bursts.step)) > 0, sum_so_far(bursts.step), 0.0)
