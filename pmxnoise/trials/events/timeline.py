"""Put each subject's records in order, and cut them where the body starts afresh."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_codes, as_numbers
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask, previous, run_starts
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.events.rows import Dosing, Records, read_records
from pmxnoise.trials.kinetics.schedule import Doses, Samples, Schedule, build_schedule

MAX_ROWS = 50_000_000
LONG_AGO = 1e18


@dataclass(frozen=True)
class Events:
    """The rows of sound subjects, by subject, period and time.

    A *period* has its own clock. A *segment* is the part of a period between two resets.
    """

    records: Records
    rows: Ints
    period: Ints
    segment: Ints

    def schedule(self, wanted: Mask) -> tuple[Schedule, Ints]:
        """The schedule that has the wanted rows as its samples, and their places in `rows`."""
        records = self.records
        is_sample = wanted[self.rows]
        places, dose_places = np.flatnonzero(is_sample), np.flatnonzero(records.is_dose[self.rows])
        rows, at = self.rows[places], self.rows[dose_places]
        time, amount, rate = records.time[at], records.amount[at], records.rate[at]
        # Steady state without an amount is an infusion that has always run, and stops now.
        constant = amount == 0
        repeats, steady = np.where(constant, 0, records.repeats[at]), (records.steady[at] > 0) & ~constant
        doses = Doses(
            subject=records.subject[at],
            segment=self.segment[dose_places],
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
        return build_schedule(Samples(records.subject[rows], self.segment[places], records.time[rows]), doses), places


def order_events(data: pd.DataFrame, roles: Roles, dosing: Dosing) -> Events:
    """The events of a table whose roles are resolved."""
    checks.within_limit("rows in one study", len(data), MAX_ROWS, "Keep only the rows for this drug.")
    if dosing.route == "mixed" and roles.cmt is None:
        raise InputError("A mixed model needs a CMT column, with 1 for depot doses and 2 for central ones.")
    if dosing.route == "infusion" and not (roles.rate or roles.duration or dosing.duration):
        raise InputError("An infusion model needs a RATE or a duration column.")
    records = read_records(data, roles, dosing)
    sound = np.ones(records.n_subjects + 1, bool)
    sound[records.subject[np.logical_or.reduce(list(records.faults.values()))]] = False
    rows = np.flatnonzero((records.is_dose | records.is_reset | records.is_observation) & sound[records.subject])
    rows = rows[np.argsort(records.subject[rows], kind="stable")]

    subject, time = records.subject[rows], records.time[rows]
    period = subject
    if (~run_starts(subject) & (time < previous(time))).any() or roles.occasion is not None:
        occasion = None if roles.occasion is None else data[roles.occasion]
        period = _periods(records, rows, occasion)
        # Complex numbers sort by real part and then by imaginary part; ties keep the order of the rows.
        order = np.argsort(period + 1j * time, kind="stable")
        rows, period = rows[order], period[order]
    empties = records.is_reset[rows] | (records.is_dose[rows] & (records.steady[rows] == 1))
    return Events(records, rows, period, np.cumsum(run_starts(period) | empties))


def _periods(records: Records, rows: Ints, occasions: pd.Series | None) -> Ints:
    """Number the stretches that have their own clock. Other steps back in time are only unsorted rows."""
    subject, time, is_dose = records.subject[rows], records.time[rows], records.is_dose[rows]
    same_subject = ~run_starts(subject)
    back = same_subject & (time < previous(time))
    if not back.any():
        return subject
    reset = records.is_reset[rows]
    by_reset = back & (reset | previous(reset & ~is_dose))
    period = np.cumsum(~same_subject | by_reset | _dosing_starts_over(records, rows, back))
    if occasions is None:
        return period
    by_occasion = _occasion_periods(subject, time, is_dose, back, occasions.iloc[rows])
    # A subject's occasions decide when they restart the clock; the rows of such a subject may be in any order.
    restarts = np.bincount(subject, by_occasion, records.n_subjects)[subject] > 0
    own = period - period[np.searchsorted(subject, subject)]
    keys = subject * (len(rows) + 1) + np.where(restarts, by_occasion, own)
    return np.unique(keys, return_inverse=True)[1]


def _dosing_starts_over(records: Records, rows: Ints, back: Mask) -> Mask:
    """Steps back after doses and samples, into a run of rows that is dosed at the very time the subject first was."""
    subject, time, is_dose = records.subject[rows], records.time[rows], records.is_dose[rows]
    starts = run_starts(subject) | back
    run = np.cumsum(starts) - 1
    first_dose = np.full(run[-1] + 1, np.inf)
    np.minimum.at(first_dose, run[is_dose], time[is_dose])
    complete = np.isfinite(first_dose) & (np.bincount(run, records.is_observation[rows]) > 0)
    again = complete & previous(complete) & (first_dose == previous(first_dose))
    return np.asarray(back & again[run])


def _occasion_periods(subject: Ints, time: Floats, is_dose: Mask, back: Mask, labels: pd.Series) -> Ints:
    """For each row, how many of its subject's occasions up to its own have restarted the clock."""
    code = as_codes(labels)[0]
    frame = pd.DataFrame({"subject": subject, "code": np.where(code < 0, np.nan, code), "number": as_numbers(labels)})
    frame["code"] = frame.groupby("subject")["code"].ffill().fillna(frame.groupby("subject")["code"].bfill()).fillna(-1)
    frame = frame.assign(time=time, dosed=np.where(is_dose, time, np.nan), place=np.arange(len(time)))
    groups = frame.groupby(["subject", "code"], sort=False, as_index=False)
    spans = groups.agg(
        number=("number", "min"),
        place=("place", "min"),
        end=("time", "max"),
        first_dose=("dosed", "min"),
        last_dose=("dosed", "max"),
    ).sort_values(["subject", "number", "place"])
    before = spans.groupby("subject")[["last_dose", "end"]].ffill().groupby(spans["subject"]).shift()
    # A late trough may overlap the next dose a little. A restart goes back more than halfway to the last dose.
    restart = spans["first_dose"] <= (before["last_dose"] + before["end"]) / 2
    stepped_back = np.bincount(subject, back & run_starts(frame["code"].to_numpy())) > 0
    count = (restart & stepped_back[spans["subject"]]).groupby(spans["subject"]).cumsum().sort_index()
    return np.asarray(count.to_numpy()[groups.ngroup()])
