"""Draw subjects from a model and follow them through a design. The randomness here is NumPy's, not privacy noise."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pmxnoise.numerics import Floats, Ints
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.schedule import Doses, Samples, build_schedule

# Small enough for the temporaries to stay in the processor's cache.
_BATCH_VALUES = 30_000


class Batch(NamedTuple):
    """Some subjects (rows) at every visit (columns). `values` has one array per endpoint."""

    subjects: slice
    time: Floats
    values: list[Floats]


class Regimen:
    """One sequence of doses, ready to be read at any times for any number of people."""

    def __init__(self, model: StructuralModel, design: TrialDesign, amounts: Floats, preceding_dose: Ints) -> None:
        times, self._infused = design.times, design.duration > 0
        # The curve is smooth between these anchors, so the kinetics run only as far as them.
        anchors = times[np.unique(np.maximum(preceding_dose, 0))]
        self._anchors = np.union1d(anchors, times + design.duration) if self._infused else anchors
        self._anchor_of_visit = np.searchsorted(self._anchors, times[np.maximum(preceding_dose, 0)])
        self._dosed = preceding_dose >= 0
        nobody, nothing = np.zeros(len(times), np.int64), np.zeros(len(times))
        doses = Doses(
            subject=nobody,
            segment=nobody,
            next_sample=np.searchsorted(self._anchors, times),
            time=times,
            end=times + design.duration,
            amount=amounts,
            rate=amounts / design.duration if self._infused else nothing,
            interval=nothing,
            repeats=nothing,
            steady=nothing > 0,
            depot=np.full(len(times), model.route in ("oral", "mixed")),
        )
        alone = np.zeros(len(self._anchors), np.int64)
        self._schedule = build_schedule(Samples(alone, alone, self._anchors), doses)

    def concentration(self, parameters: curves.Parameters, time: Floats) -> Floats:
        anchor = self._anchor_of_visit
        if self._infused:
            anchor = np.maximum(np.searchsorted(self._anchors, time, side="right") - 1, 0)
        values = curves.concentration(self._schedule, parameters, curves.Onward(anchor, time - self._anchors[anchor]))
        values[..., ~self._dosed] = 0
        return values


def individuals(model: StructuralModel, rng: np.random.Generator, count: int) -> dict[str, Floats]:
    """Each parameter as a column of `count` subjects."""
    parameters = model.parameters((count, 1))
    for name in parameters:
        if cv := model.iiv.get(name):
            parameters[name] *= _lognormal(rng, cv, (count, 1))
    return parameters


def cohort_counts(design: TrialDesign, n_subjects: int) -> Ints:
    """Split subjects in proportion to the planned sizes, by largest remainder."""
    shares = [divmod(n_subjects * size, design.n_subjects) for size in design.cohort_sizes]
    counts = np.array([whole for whole, _ in shares])
    counts[np.argsort([-remainder for _, remainder in shares], kind="stable")[: n_subjects - counts.sum()]] += 1
    return counts


def simulate(model: StructuralModel, design: TrialDesign, counts: Ints, rng: np.random.Generator) -> Iterator[Batch]:
    """Sampling times and observed values, cohort by cohort."""
    earliest, latest = _windows(design)
    can_swap = (latest[:-1] > earliest[1:]).any()
    batch_size = max(_BATCH_VALUES // (len(earliest) + len(design.times)), 1)
    for cohort, stop in enumerate(np.cumsum(counts).tolist()):
        regimen = Regimen(model, design, design.amounts(cohort), design.visits.preceding_dose)
        for start in range(stop - counts[cohort], stop, batch_size):
            size = min(batch_size, stop - start)
            parameters = individuals(model, rng, size)
            time = earliest + (latest - earliest) * rng.random((size, len(earliest)))
            if can_swap:
                time.sort(axis=1)
            values = [regimen.concentration(parameters, time)]
            if model.pd != "none":
                values.append(curves.effect(model.pd, parameters, time))
            for curve in values:
                curve *= _lognormal(rng, model.residual_cv, curve.shape)
            yield Batch(slice(start, start + size), time, values)


def _windows(design: TrialDesign) -> tuple[Floats, Floats]:
    """When each sample may fall. A trough does not move, and no sample reaches the next dose."""
    time, _, preceding = design.visits
    next_dose = np.append(design.times, np.inf)[preceding + 1]
    slack = np.where(time == next_dose, 0, design.visit_window * (time - design.times[preceding]))
    return time - slack, time + np.minimum(slack, 0.999 * (next_dose - time))


def _lognormal(rng: np.random.Generator, cv: float, shape: Any) -> Floats:
    draws: Floats = rng.standard_normal(shape)
    draws *= np.sqrt(np.log1p(cv**2))
    np.exp(draws, out=draws)
    return draws
