"""Closed-form concentrations of one- and two-compartment models.

The response to a dose is a sum of exponentials: one per compartment, and one for the depot. Each exponential is
followed from sample to sample on its own. A parameter is an array whose last axis runs over the schedule's
subjects; a leading axis evaluates one schedule for many people at once.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pmxnoise.numerics import Floats, Ints, run_starts
from pmxnoise.trials.kinetics.schedule import Schedule, accumulate

Parameters = Mapping[str, Any]

_COINCIDING = 1e-5
_COMPLEX_STEP = 1e-6


class Onward(NamedTuple):
    """Times to read instead of the samples: `later` than the sample `anchor`, with no dose event in between."""

    anchor: Ints
    later: Floats


class Pieces(NamedTuple):
    """The concentration from each sample until the next dose event: a plateau plus decaying exponentials."""

    plateau: Floats
    levels: list[Floats]
    rates: list[Floats]

    @property
    def fastest(self) -> Floats:
        return np.asarray(np.maximum.reduce(self.rates))

    def take(self, which: Ints) -> "Pieces":
        return Pieces(self.plateau[which], *([values[which] for values in part] for part in self[1:]))

    def after(self, later: Floats) -> Floats:
        decayed = (level * np.exp(-rate * later) for level, rate in zip(self.levels, self.rates, strict=True))
        return np.asarray(np.maximum(sum(decayed, self.plateau), 0))


class _Exponential(NamedTuple):
    rate: Any
    per_central_dose: Any
    per_depot_dose: Any


def concentration(schedule: Schedule, parameters: Parameters, onward: Onward | None = None) -> Floats:
    """The central concentration at each sample. `scale` is that of one unit of dose in one unit of volume."""
    disposition, ka = _disposition(parameters), parameters.get("ka")
    values = _superposed(schedule, parameters, _exponentials(parameters, disposition, ka), onward)
    if ka is not None and (coinciding := _coinciding(disposition, ka)).any():
        # Where two rates meet, the formula is 0/0. A tiny imaginary step takes the limit with no cancellation.
        terms = _exponentials(parameters, disposition, ka * (1 + 1j * _COMPLEX_STEP))
        limit = _superposed(schedule, parameters, terms, onward).real
        values = np.where(coinciding if onward else coinciding[..., schedule.samples.subject], limit, values)
    return np.asarray(np.maximum(values, 0, out=values))


def pieces(schedule: Schedule, parameters: Parameters) -> Pieces:
    """The curve onward from each sample. Rates that meet are moved 0.003% apart, to keep the terms real."""
    disposition, ka = _disposition(parameters), parameters.get("ka")
    if ka is not None:
        ka = np.where(_coinciding(disposition, ka), ka * (1 + 3 * _COINCIDING), ka)
    terms = _exponentials(parameters, disposition, ka)
    rates = [term.rate[schedule.samples.subject] for term in terms]
    return Pieces(_plateau(schedule, parameters), [_followed(schedule, term) for term in terms], rates)


def half_life(parameters: Parameters) -> float:
    """The terminal half-life of disposition."""
    return float(np.log(2) / _disposition(parameters)[-1][0])


def _disposition(parameters: Parameters) -> list[tuple[Any, Any]]:
    """The rates and coefficients of the concentration after a unit bolus, fastest first."""
    v = parameters["v"]
    k10 = parameters["cl"] / v
    if "q" not in parameters:
        return [(k10, 1 / v)]
    k12, k21 = parameters["q"] / v, parameters["q"] / parameters["v2"]
    # Written as a sum of squares, the gap between the two rates stays positive and accurate.
    gap = np.sqrt((k10 + k12 - k21) ** 2 + 4 * k12 * k21)
    fast = (k10 + k12 + k21 + gap) / 2
    slow = k10 * k21 / fast
    return [(fast, (fast - k21) / gap / v), (slow, (k21 - slow) / gap / v)]


def _coinciding(disposition: list[tuple[Any, Any]], ka: Any) -> Any:
    return np.logical_or.reduce([np.abs(rate - ka) < _COINCIDING * ka for rate, _ in disposition])


def _exponentials(parameters: Parameters, disposition: list[tuple[Any, Any]], ka: Any) -> list[_Exponential]:
    terms = []
    for rate, coefficient in disposition:
        central = parameters["scale"] * coefficient
        absorbed = 0 * rate if ka is None else ka / np.where(ka == rate, 1, ka - rate)
        terms.append(_Exponential(rate, central, central * absorbed))
    if ka is not None:
        terms.append(_Exponential(ka, 0 * ka, -sum(term.per_depot_dose for term in terms)))
    return terms


def _superposed(schedule: Schedule, parameters: Parameters, terms: list[_Exponential], onward: Onward | None) -> Any:
    total: Any = 0
    for term in terms:
        level = _followed(schedule, term)
        if onward:
            level = _at_anchor(level, onward) * np.exp(-term.rate * onward.later)
        total = total + level
    if schedule.infusing.any():
        plateau = _plateau(schedule, parameters)
        total = total + (_at_anchor(plateau, onward) if onward else plateau)
    return total


def _plateau(schedule: Schedule, parameters: Parameters) -> Any:
    """Where the infusions that are running at each sample would settle."""
    return schedule.infusing * np.take(parameters["scale"] / parameters["cl"], schedule.samples.subject, axis=-1)


def _followed(schedule: Schedule, term: _Exponential) -> Any:
    """One exponential's part of the concentration at each sample."""
    bursts = schedule.bursts
    rate, central, depot = (np.take(values, bursts.subject, axis=-1) for values in term)
    # A step in the input rate is its plateau, added later, minus a transient that fades like a bolus.
    arrived = np.where(bursts.depot, depot, central) * (bursts.bolus - bursts.step / rate) * np.exp(-rate * bursts.age)
    if (many := np.flatnonzero(bursts.count > 1)).size:
        spacing = -rate[..., many] * bursts.interval[many]
        endless = np.isinf(bursts.count[many])
        numerator = np.where(endless, -1, np.expm1(spacing * np.where(endless, 0, bursts.count[many])))
        arrived[..., many] *= numerator / np.expm1(spacing)

    kept = np.exp(np.take(-term.rate, schedule.samples.subject, axis=-1) * schedule.elapsed)
    kept *= schedule.carried
    inflow = np.zeros(kept.shape, arrived.dtype)
    starts = np.flatnonzero(run_starts(bursts.sample))
    inflow[..., bursts.sample[starts]] = np.add.reduceat(arrived, starts, axis=-1)
    return accumulate(inflow, kept)


def _at_anchor(levels: Any, onward: Onward) -> Any:
    if onward.anchor.ndim == 1:
        return np.take(levels, onward.anchor, axis=-1)
    return np.take_along_axis(levels, onward.anchor, axis=-1)
