"""Peaks, areas and half-lives, read from a study's samples with no model. Everything here is confidential."""

import numpy as np
import pandas as pd

from pmxnoise.numerics import Floats, Ints, Mask, previous
from pmxnoise.trials.events.rows import PD, PK
from pmxnoise.trials.events.timeline import Events
from pmxnoise.trials.kinetics.doses import LONG_AGO
from pmxnoise.trials.kinetics.schedule import Schedule, build_schedule
from pmxnoise.trials.kinetics.subjects import recorded

_LEAST_IN_TAIL = 3
_NEAR = 0.1


def concentrations(events: Events) -> pd.DataFrame:
    """The measurements from the first dose's trough on.

    `profile` numbers the subjects' periods, `interval` the doses in them, and `stretch` the samples that a line joins.
    """
    records = events.records
    samples, doses, places = recorded(events, records.is_measured & (records.endpoint == PK))
    schedule, value = build_schedule(samples, doses), records.value[events.rows[places]]
    joined = _joined(schedule, value)
    rows = pd.DataFrame(
        {
            "profile": events.period[places],
            "interval": np.cumsum(~schedule.carried | np.isfinite(schedule.new_dose_age)),
            "time": samples.time,
            "since_dose": schedule.since_dose,
            "value": value,
            "stretch": np.cumsum(~joined | ~schedule.carried),
            "area": joined * schedule.elapsed * (value + previous(value)) / 2,
        }
    )
    dosed = np.isfinite(rows["since_dose"])
    leads_in = ~dosed & (dosed & joined & schedule.carried).shift(-1, fill_value=False)
    # A constant infusion has no beginning to count from.
    since_dose = rows["since_dose"].where(rows["since_dose"] < LONG_AGO / 2).mask(leads_in, 0)
    return rows.assign(since_dose=since_dose, area=rows["area"].where(dosed, 0))[dosed | leads_in]


def _joined(schedule: Schedule, value: Floats) -> Mask:
    """Whether a trapezoid reaches back to the sample before. It crosses a dose only at a trough, early or late."""
    bursts = schedule.bursts
    doses_between = np.bincount(bursts.sample, np.where(bursts.step >= 0, bursts.count, 0), len(value))
    from_trough = schedule.new_dose_age >= (1 - _NEAR) * schedule.elapsed
    to_late_trough = (schedule.new_dose_age <= _NEAR * schedule.elapsed) & (value < previous(value))
    return np.asarray((doses_between == 0) | (doses_between == 1) & (from_trough | to_late_trough))


def effects(events: Events) -> pd.DataFrame:
    """The measured effects, by profile and time."""
    records = events.records
    places = np.flatnonzero((records.is_measured & (records.endpoint == PD))[events.rows])
    rows = events.rows[places]
    return pd.DataFrame({"profile": events.period[places], "time": records.time[rows], "value": records.value[rows]})


def doses(events: Events) -> pd.DataFrame:
    """The dose records, with how many doses each gives."""
    records = events.records
    places = np.flatnonzero(records.is_dose[events.rows])
    rows = events.rows[places]
    columns: dict[str, Ints | Floats] = {"subject": records.subject[rows], "profile": events.period[places]}
    return pd.DataFrame({**columns, "amount": records.amount[rows], "count": np.nan_to_num(records.repeats[rows]) + 1})


def exposures(samples: pd.DataFrame) -> pd.Series:
    """Each profile's trapezoids within dosing intervals. Troughs alone each stand for the time since their dose."""
    areas, rectangles = (
        parts.groupby(samples["profile"]).sum() for parts in (samples["area"], samples["value"] * samples["since_dose"])
    )
    areas = areas.where(areas > 0, rectangles)
    return areas[areas > 0]


def terminal_rates(samples: pd.DataFrame) -> pd.Series:
    """Each profile's log-linear decline, over the later half of the samples that follow its last well-sampled peak."""
    samples = samples[samples["value"] > 0]
    at_peak = samples["value"] == samples.groupby("interval")["value"].transform("max")
    falling = samples[(at_peak.groupby(samples["interval"]).cumsum() > 0) & ~at_peak]
    intervals = falling.groupby("interval")
    count = intervals["value"].transform("size")
    late = intervals.cumcount(ascending=False) < np.maximum(count // 2, _LEAST_IN_TAIL)
    tail = falling[late & (count >= _LEAST_IN_TAIL)]
    tail = tail[tail["interval"] == tail.groupby("profile")["interval"].transform("max")]
    time = tail["time"] - tail.groupby("profile")["time"].transform("mean")
    top, bottom = ((time * other).groupby(tail["profile"]).sum() for other in (np.log(tail["value"]), time))
    return -(top / bottom)[bottom > 0]
