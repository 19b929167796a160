"""Effects: those that follow time alone, and those that follow the drug."""

from dataclasses import replace

import numpy as np

from pmxnoise.numerics import Floats, Ints, unfold
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.curves import Parameters, Pieces
from pmxnoise.trials.kinetics.doses import Doses, Samples, in_order
from pmxnoise.trials.kinetics.schedule import accumulate, build_schedule

MOST_DOSES_FOLLOWED = 200_000

# After this many turnover times (1 / kout), all but 2e-9 of the past is forgotten.
_MEMORY = 20
_DOSES_AT_ONCE = 20_000
_MOST_HALVINGS = 14
# The seven-point Kronrod extension of the four-point Lobatto rule (Gander and Gautschi, 2000), on [0, 1].
_NODES = (1 + np.array([-1, -((2 / 3) ** 0.5), -(0.2**0.5), 0, 0.2**0.5, (2 / 3) ** 0.5, 1])) / 2
_FINE = np.array([77, 432, 625, 672, 625, 432, 77]) / 2940
_COARSE = np.array([1, 0, 5, 0, 5, 0, 1]) / 12


def over_time(kind: str, parameters: Parameters, time: Floats) -> Floats:
    """An effect that depends on time alone."""
    baseline = parameters["baseline"]
    if kind == "exponential":
        plateau = parameters["plateau"]
        return np.asarray(plateau + (baseline - plateau) * np.exp(-parameters["rate"] * np.maximum(time, 0)))
    return np.asarray(baseline + parameters.get("slope", 0.0) * time)


def effect(kind: str, samples: Samples, doses: Doses, parameters: Parameters) -> Floats:
    """The effect at each sample, from one value a subject of each parameter. NaN where there are too many doses."""

    def own(name: str) -> Floats:
        return np.asarray(parameters[name][samples.subject])

    if kind == "emax":
        schedule = build_schedule(samples, doses)
        drive = _saturation(curves.concentration(schedule, parameters), own("ec50"))
        drive[np.isin(samples.subject, schedule.overloaded)] = np.nan
    elif kind == "turnover":
        drive = _delayed_saturation(samples, doses, parameters)
    else:
        return over_time(kind, {name: own(name) for name in parameters}, samples.time)
    return own("baseline") * (1 + own("emax") * drive)


def _saturation(concentration: Floats, ec50: Floats) -> Floats:
    return concentration / (ec50 + concentration)


def _delayed_saturation(samples: Samples, doses: Doses, parameters: Parameters) -> Floats:
    """D, where dD/dt = kout (C / (ec50 + C) - D) from D = 0. Turnover's response is baseline (1 + emax D)."""
    doses, given = _doses_that_matter(samples, doses, parameters["kout"][doses.subject])
    per_subject = np.bincount(doses.subject, given, len(parameters["kout"]))
    followed = per_subject <= MOST_DOSES_FOLLOWED
    drive = np.where(followed[samples.subject], 0.0, np.nan)
    doses, given = doses.take(followed[doses.subject]), given[followed[doses.subject]]

    # Subjects are taken a few at a time, so that written-out doses never fill the memory.
    batch = np.cumsum(per_subject * followed + np.bincount(samples.subject, minlength=len(followed))) // _DOSES_AT_ONCE
    of_dose, of_sample = batch[doses.subject], batch[samples.subject]
    for number in np.unique(of_dose):
        some_doses, some = (slice(*np.searchsorted(of, [number, number + 1])) for of in (of_dose, of_sample))
        single = _written_out(doses.take(some_doses), given[some_doses].astype(np.int64))
        drive[some] += _integrated(samples.take(some), single, parameters)
    return drive


def _doses_that_matter(samples: Samples, doses: Doses, kout: Floats) -> tuple[Doses, Floats]:
    """The records, with steady state begun as far back as the response remembers, and how many doses each gives."""
    memory = _MEMORY / kout
    interval = np.where(doses.interval > 0, doses.interval, np.inf)
    earlier = np.where(doses.steady, np.ceil((memory + doses.end - doses.time) / interval) + 1, 0)
    time = doses.time + doses.lag - earlier * doses.interval
    last = np.searchsorted(samples.segment, doses.segment, side="right") - 1
    sampled = np.append(samples.segment, -1)[last] == doses.segment
    wait = np.append(samples.time, 0)[last] - time
    given = np.where(sampled & (wait > 0), np.minimum(earlier + doses.repeats, np.floor(wait / interval)) + 1, 0)
    given[sampled & doses.constant] = 1
    return replace(doses, time=time, lag=np.zeros(len(time))), given


def _written_out(doses: Doses, given: Ints) -> Doses:
    record, number = unfold(given)
    of = doses.take(record)
    steady = of.steady & (number == 0)
    time = of.time + number * of.interval
    return replace(of, time=time, interval=of.interval * steady, repeats=np.zeros(len(time)), steady=steady)


def _integrated(samples: Samples, doses: Doses, parameters: Parameters) -> Floats:
    """Cut time at every sample and dose event, so that the concentration is smooth in each piece, and chain them."""
    start = np.where(doses.constant, doses.time - _MEMORY / parameters["kout"][doses.subject], doses.time)
    infused = doses.rate > 0
    subject = np.concatenate([samples.subject, doses.subject, doses.subject[infused]])
    segment = np.concatenate([samples.segment, doses.segment, doses.segment[infused]])
    time = np.concatenate([samples.time, start, doses.end[infused]])
    _, kept, cut_of = np.unique(in_order(segment, time), return_index=True, return_inverse=True)
    cuts = Samples(subject, segment, time).take(kept)
    schedule = build_schedule(cuts, replace(doses, next_sample=cut_of[len(samples.time) :][: len(start)]))

    kout, ec50 = parameters["kout"][cuts.subject], parameters["ec50"][cuts.subject]
    ends = np.flatnonzero(schedule.carried)
    pieces = curves.pieces(schedule, parameters).take(ends - 1)
    gained = np.zeros(len(kout))
    gained[ends] = _gain(pieces, schedule.elapsed[ends], kout[ends], ec50[ends])
    drive = accumulate(gained, np.exp(-kout * schedule.elapsed) * schedule.carried)
    drive[np.isin(cuts.subject, schedule.overloaded)] = np.nan
    return np.asarray(drive[cut_of[: len(samples.time)]])


def _gain(pieces: Pieces, length: Floats, kout: Floats, ec50: Floats) -> Floats:
    """The integral over each piece of kout exp(-kout (length - t)) C / (ec50 + C), by adaptive quadrature."""
    # The first panels shrink fourfold towards the piece's start, so that no brief peak slips between the nodes.
    piece, place = unfold(n_panels := 1 + np.log2(np.maximum(length * pieces.fastest, 1)).astype(np.int64) // 2)
    high = length[piece] * 0.25**place
    low = np.maximum(np.where(place == n_panels[piece] - 1, 0, high / 4), (length - _MEMORY / kout)[piece])
    piece, low, width = (values[high > low] for values in (piece, low, high - low))

    total = np.zeros(len(length))
    for halvings in range(_MOST_HALVINGS + 1):
        time = low + width * _NODES[:, None]
        values = _saturation(pieces.take(piece).after(time), ec50[piece])
        values *= np.exp(kout[piece] * (time - length[piece]))
        fine, coarse = (kout[piece] * width * (values * rule[:, None]).sum(axis=0) for rule in (_FINE, _COARSE))
        rough = (np.abs(fine - coarse) > 1e-4 * fine + 1e-9) & (halvings < _MOST_HALVINGS)
        total += np.bincount(piece[~rough], fine[~rough], len(total))
        if not rough.any():
            break
        piece, width = np.repeat(piece[rough], 2), np.repeat(width[rough] / 2, 2)
        low = np.repeat(low[rough], 2) + width * (np.arange(len(piece)) % 2)
    return total
