"""The rows that every subject of a cohort gets, before any value is drawn."""

from dataclasses import dataclass, fields

import numpy as np

from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.periods import Period

# The kinds of row that follow the two endpoints, PK and PD.
DOSE, RESET = 2, 3


@dataclass(frozen=True)
class Style:
    """What is written out: how many endpoints, whether with ADDL, how resets are marked, and the order of ties."""

    endpoints: int
    addl: bool
    resets: bool
    reset_on_dose: bool
    dose_first: bool


@dataclass(frozen=True)
class Template:
    """One entry per row.

    Attributes
    ----------
    dose
        The dose that the row belongs to, counted through all periods. `dose_time`, `depot` and `duration` are its.
    doses_before
        On a sample's row, how many doses of its period came before it.
    resets
        Whether the row empties the body.
    elapsed
        How long the earlier periods took.
    """

    kind: Ints
    period: Ints
    nominal_time: Floats
    dose: Ints
    dose_time: Floats
    depot: Mask
    duration: Floats
    doses_before: Ints
    repeats: Ints
    interval: Floats
    steady: Mask
    resets: Mask
    elapsed: Floats

    @classmethod
    def of(cls, design: TrialDesign, periods: list[Period], style: Style) -> "Template":
        parts, elapsed = [], 0.0
        for number, period in enumerate(periods):
            parts.append(_period_rows(design, period, number, elapsed, style))
            elapsed = parts[-1].nominal_time[-1] + parts[-1].elapsed[-1]
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def _period_rows(design: TrialDesign, period: Period, number: int, elapsed: float, style: Style) -> Template:
    visits = period.visits
    visit, endpoint = np.nonzero(visits.measures[: style.endpoints].T)
    written, repeats, interval = _series(design, period) if style.addl else _singly(period)
    sample_time, preceding, occasion = visits.time[visit], visits.preceding_dose[visit], visits.occasion[visit]
    if style.dose_first:
        # After a bolus's row, a sample at its time would be read as the peak.
        at_dose = np.isin(sample_time, period.times[written[~period.bolus[written]]])
        preceding = np.where(at_dose, np.searchsorted(period.times, sample_time), preceding)
        occasion = np.maximum(occasion, preceding)
    lead_time = period.times[0] - period.lead
    if period.lead and visits.time[0] <= lead_time:
        raise InputError(
            f"At steady state, a sample must fall less than one dose_interval ({period.lead:g}) before the first "
            "dose. For an earlier one, start the design a dose sooner."
        )
    resets, lead_rows = style.resets and number > 0, int(period.lead > 0)
    reset_rows = int(resets and (not style.reset_on_dose or (not lead_rows and (preceding < 0).any())))

    def rows(on_reset: object, on_lead: object, on_samples: object, on_doses: object) -> np.ndarray:
        sizes = reset_rows, lead_rows, len(visit), len(written)
        return np.concatenate(list(map(np.full, sizes, (on_reset, on_lead, on_samples, on_doses))))

    # A sample comes after its preceding dose and before the next, so a trough stays before its dose.
    order = np.argsort(rows(-3, -2, 2 * preceding + 1, 2 * written), kind="stable")
    kind, dose = rows(RESET, DOSE, endpoint, DOSE)[order], rows(0, 0, occasion, written)[order]
    start = sample_time.min(initial=lead_time)
    first_dose = np.arange(len(kind)) == np.argmax(kind == DOSE)
    steady = first_dose & design.steady_state & (period.amounts[0] > 0)
    return Template(
        kind=kind,
        period=np.full(len(kind), number),
        nominal_time=rows(start, lead_time, sample_time, period.times[written])[order],
        dose=dose + number * len(period.times),
        dose_time=np.where(first_dose, lead_time, period.times[dose]),
        depot=period.depot[dose],
        duration=period.durations[dose],
        doses_before=rows(0, 0, visits.preceding_dose[visit] + 1, 0)[order],
        repeats=rows(0, 0, 0, repeats)[order],
        interval=np.where(steady, design.dose_interval, rows(0.0, 0.0, 0.0, interval)[order]),
        steady=steady,
        resets=kind == RESET if reset_rows else first_dose & resets,
        elapsed=np.full(len(kind), elapsed - start if number else 0.0),
    )


def _singly(period: Period) -> tuple[Ints, Ints, Floats]:
    count = len(period.times)
    return np.arange(count), np.zeros(count, np.int64), np.zeros(count)


def _series(design: TrialDesign, period: Period) -> tuple[Ints, Ints, Floats]:
    """The first dose of each run of equal, evenly spaced doses, how many more follow, and how far apart."""
    doses = list(zip(period.amounts.tolist(), period.depot.tolist(), period.durations.tolist(), strict=True))
    firsts, intervals = [0], [design.dose_interval * design.steady_state]
    for dose, gap in enumerate(np.diff(period.times).tolist(), start=1):
        interval = intervals[-1] or float(f"{gap:.12g}")
        if doses[dose] == doses[dose - 1] and doses[dose][0] > 0 and abs(gap - interval) <= 1e-9 * interval:
            intervals[-1] = interval
        else:
            firsts.append(dose)
            intervals.append(0.0)
    repeats = np.diff(firsts, append=len(doses)) - 1
    return np.array(firsts), repeats, np.where(repeats > 0, intervals, 0.0)
