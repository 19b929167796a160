"""Draw subjects from a model and follow them through a design. The randomness here is NumPy's, not privacy noise.

The order of the draws is part of what a stored seed means, and so is the size of a batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import STANDARD_WEIGHT, StructuralModel
from pmxnoise.trials.declare.periods import Period
from pmxnoise.trials.synthetic.regimen import Regimen
from pmxnoise.trials.synthetic.template import DOSE, Template

# Small enough for the temporaries to stay in the processor's cache.
_BATCH_VALUES = 30_000


@dataclass(frozen=True)
class Cohort:
    """A cohort's subjects (rows) by its template's rows (columns).

    `amounts` is by dose instead, with one row if all get the same. `end` is when each subject's follow-up ends.
    """

    number: int
    subjects: range
    template: Template
    amounts: Floats
    time: Floats
    value: Floats
    end: Floats | None = None

    @property
    def clock(self) -> Floats:
        """Time that runs on through the periods."""
        return np.maximum.accumulate(self.time + self.template.elapsed, axis=1)

    @property
    def kept(self) -> Mask | None:
        return None if self.end is None else self.clock <= self.end


def individuals(
    model: StructuralModel, rng: np.random.Generator, count: int, weight: Any = STANDARD_WEIGHT
) -> dict[str, Floats]:
    """Each parameter as a column of `count` subjects."""
    parameters = model.parameters((count, 1), weight)
    for name in parameters:
        if cv := model.iiv.get(name):
            parameters[name] *= _lognormal(rng, cv, (count, 1))
    if "emax" in parameters:
        parameters["emax"] = np.maximum(parameters["emax"], -1)  # nothing is inhibited more than fully
    return parameters


def cohort_counts(design: TrialDesign, n_subjects: int) -> Ints:
    """Split subjects in proportion to the planned sizes, by largest remainder."""
    planned = design.n_subjects
    shares = [divmod(n_subjects * size, planned) for size in design.cohort_sizes]
    counts = np.array([whole for whole, _ in shares])
    counts[np.argsort([-remainder for _, remainder in shares], kind="stable")[: n_subjects - counts.sum()]] += 1
    return counts


def observe(
    cohort: Cohort,
    regimens: Sequence[Regimen],
    weight: Floats,
    rounded: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> None:
    """Fill in a cohort's sampling times, `rounded` as they will be written, and its observed values."""
    model, template = regimens[0].model, cohort.template
    windows = [_windows(regimen.period, regimen.design.visit_window) for regimen in regimens]
    amounts = np.split(cohort.amounts, len(regimens), axis=1)
    work = sum(len(regimen.period.visits.time) + len(regimen.period.times) for regimen in regimens)
    batch_size = max(_BATCH_VALUES // work, 1)
    for start in range(0, len(cohort.subjects), batch_size):
        batch = slice(start, start + batch_size)
        size = len(cohort.subjects[batch])
        parameters = individuals(model, rng, size, weight[batch, None])
        cohort.time[batch], cohort.value[batch] = template.nominal_time, np.nan
        for number, (regimen, given, (earliest, latest)) in enumerate(zip(regimens, amounts, windows, strict=True)):
            time = earliest + (latest - earliest) * rng.random((size, len(earliest)))
            if (latest[:-1] > earliest[1:]).any():
                time.sort(axis=1)
            time = rounded(time)
            for endpoint, measured in enumerate(regimen.period.visits.measures):
                if (rows := (template.kind == endpoint) & (template.period == number)).any():
                    values = regimen.values(endpoint, parameters, time, given if len(given) == 1 else given[batch])
                    values *= _lognormal(rng, model.residual_cv, values.shape)
                    cohort.time[batch, rows] = time if measured.all() else time[:, measured]
                    cohort.value[batch, rows] = values


def with_dropout(cohorts: list[Cohort], share: float, rng: np.random.Generator) -> list[Cohort]:
    """Let a share of all subjects leave at a uniform time after their second visit."""
    spans = []
    for cohort in cohorts:
        template = cohort.template
        samples = np.flatnonzero(template.kind < DOSE)
        visits = samples[np.unique((template.nominal_time + template.elapsed)[samples], return_index=True)[1]]
        spans.append(cohort.clock[:, [visits[:2][-1], visits[-1]]])
    second, last = np.concatenate(spans).T
    leavers = rng.choice(len(last), round(share * len(last)), replace=False)
    end = np.full(len(last), np.inf)
    end[leavers] = rng.uniform(second[leavers], last[leavers])
    return [replace(cohort, end=end[cohort.subjects.start : cohort.subjects.stop, None]) for cohort in cohorts]


def _windows(period: Period, width: float) -> tuple[Floats, Floats]:
    """When each sample may fall. A trough does not move, nor does a baseline, and no sample reaches another dose."""
    time, occasion, preceding, _ = period.visits
    last_dose, next_dose = period.times[preceding], np.append(period.times, np.inf)[preceding + 1]
    slack = np.where((time == next_dose) | (preceding < 0), 0, width * np.abs(time - period.times[occasion]))
    ahead_of_its_dose = (occasion > preceding) & (preceding >= 0)
    earlier = np.where(ahead_of_its_dose, np.minimum(slack, 0.999 * (time - last_dose)), slack)
    return time - earlier, time + np.minimum(slack, 0.999 * (next_dose - time))


def _lognormal(rng: np.random.Generator, cv: float, shape: Any) -> Floats:
    draws: Floats = rng.standard_normal(shape)
    draws *= np.sqrt(np.log1p(cv**2))
    np.exp(draws, out=draws)
    return draws
