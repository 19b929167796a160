"""Put each subject's records in order, and cut them where the body starts afresh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import inf, isnan
from typing import NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask, previous, run_starts
from pmxnoise.trials.events.analytes import unlabelled_analytes
from pmxnoise.trials.events.cells import Cells, Column
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.events.rows import SEVERAL_ANALYTES, Dosing, Records, read_records

MAX_ROWS = 50_000_000


@dataclass(frozen=True)
class Events:
    """The rows of sound subjects, by subject, period and time.

    A *period* has its own clock. A *segment* is the part of a period between two resets.
    """

    records: Records
    rows: Ints
    period: Ints
    segment: Ints


def order_events(data: pd.DataFrame, roles: Roles, dosing: Dosing) -> Events:
    """The events of a table whose roles are resolved."""
    data = checks.frame("data", data)
    checks.within_limit("rows in one study", len(data), MAX_ROWS, "Keep only the rows for this drug.")
    if dosing.route == "mixed" and not (roles.cmt or roles.route):
        raise InputError("A mixed model needs a CMT column, with 1 for depot doses and 2 for central ones, or ROUTE.")
    if roles.routes and not (roles.cmt or roles.route):
        raise InputError("Roles has routes, but no column holds them. Name it with Roles(route=...).")
    if dosing.route == "infusion" and not (roles.rate or roles.duration or dosing.duration):
        raise InputError("An infusion model needs a RATE or a duration column.")
    cells = Cells(data, roles)
    records = read_records(cells, dosing)
    rows, period = in_order(records, cells["occasion"])

    # Two analytes without a known label show only once the samples are in order.
    pooled = records.faults[SEVERAL_ANALYTES] | unlabelled_analytes(cells, records, rows, period)
    records = replace(records, faults={**records.faults, SEVERAL_ANALYTES: pooled})
    unusable = np.zeros(records.n_subjects, bool)
    for faulty in records.faults.values():
        unusable[records.subject[faulty]] = True
    sound = ~unusable[records.subject[rows]]
    rows, period = rows[sound], period[sound]

    empties = records.is_reset[rows] | (records.is_dose[rows] & (records.steady[rows] == 1))
    return Events(records, rows, period, np.cumsum(run_starts(period) | empties))


def in_order(records: Records, occasions: Column) -> tuple[Ints, Ints]:
    """The timed events by subject, period and time, and a number for each one's period. Ties keep the table's order."""
    is_event, dosed = records.is_dose | records.is_reset | records.is_observation, records.is_dose | records.is_placebo
    rows = np.flatnonzero((is_event | dosed) & ~np.isnan(records.time))
    rows = rows[np.argsort(records.subject[rows], kind="stable")]
    subject, time = records.subject[rows], records.time[rows]
    tangled = _tangled_subjects(subject, time, dosed[rows])
    if not tangled.size:
        rows, subject = rows[is_event[rows]], subject[is_event[rows]]
        return rows, np.cumsum(run_starts(subject))

    # One column for each field of an event.
    fields = [records.time, dosed, records.is_observation, records.is_reset]
    fields += [occasions.labels, occasions.numbers]
    is_sample = (records.is_observation & ~dosed & ~records.is_reset)[rows]
    is_telling = ~_inside_a_series(subject, occasions.labels[rows], time, is_sample)
    telling, whose = rows[is_telling], subject[is_telling]
    periods = np.zeros(len(telling), np.int64)
    for start, stop in zip(np.searchsorted(whose, tangled), np.searchsorted(whose, tangled, "right"), strict=True):
        own = telling[start:stop]
        periods[start:stop] = _number_periods(list(map(_Event, *(field[own].tolist() for field in fields))))
    own_period = periods[np.cumsum(is_telling) - 1]
    order = np.lexsort((time, own_period, subject))
    order = order[is_event[rows[order]]]
    return rows[order], np.cumsum(run_starts(subject[order], own_period[order]))


def _tangled_subjects(subject: Ints, time: Floats, is_dose: Mask) -> Ints:
    """Those whose time steps back, or who have two doses at once. Anyone else has one period, already in order."""
    steps_back = ~run_starts(subject) & (time < previous(time))
    doses_at_once = ~run_starts(subject[is_dose], time[is_dose])
    return np.union1d(subject[steps_back], subject[is_dose][doses_at_once])


def _inside_a_series(subject: Ints, occasion: Ints, time: Floats, is_sample: Mask) -> Mask:
    """Samples that stand in order between two others of their subject and occasion, and so share their period."""
    follows_on = is_sample & ~run_starts(subject, occasion, is_sample) & (time >= previous(time))
    return np.asarray(follows_on & np.append(follows_on[1:], False))


class _Event(NamedTuple):
    """One row of a subject. `occasion` numbers its label, or is -1; `occasion_number` is the label as a number."""

    time: float
    is_dose: bool
    is_observation: bool
    is_reset: bool
    occasion: int
    occasion_number: float


def _number_periods(events: Sequence[_Event]) -> list[int]:
    """The period, from 0, of each of one subject's events, which come in the table's order.

    A new period starts where the clock does. Any other step back in time is only an unsorted row.
    """
    by_occasion = _by_occasion(events)
    if not any(by_occasion):
        return _by_row_order(events)
    rows_of: dict[int, list[int]] = {}
    for row, period in enumerate(by_occasion):
        rows_of.setdefault(period, []).append(row)
    periods, first = [0] * len(events), 0
    for _, rows in sorted(rows_of.items()):
        own = [events[row] for row in rows]
        # Two doses at one time may be a restart inside an occasion. Otherwise the order of its rows says nothing.
        doses = [event.time for event in own if event.is_dose]
        inner = _by_row_order(own) if len(set(doses)) < len(doses) else [0] * len(own)
        for row, period in zip(rows, inner, strict=True):
            periods[row] = first + period
        first += inner[-1] + 1
    return periods


def _by_row_order(events: Sequence[_Event]) -> list[int]:
    """Time steps back into a new period at a reset, or where dosing starts over at the time at which it did before."""
    steps_back = [row for row in range(1, len(events)) if events[row].time < events[row - 1].time]
    runs = [events[start:stop] for start, stop in pairwise([0, *steps_back, len(events)])]
    periods = [0] * len(runs[0])
    for before, run in pairwise(runs):
        at_reset = run[0].is_reset or (before[-1].is_reset and not before[-1].is_dose)
        starts_over = _first_dose(run) == _first_dose(before) < inf and _is_sampled(run) and _is_sampled(before)
        periods += [periods[-1] + (at_reset or starts_over)] * len(run)
    return periods


def _by_occasion(events: Sequence[_Event]) -> list[int]:
    """An occasion is a new period if its clock restarts. The rows may then be in any order."""
    first_label = next((event.occasion for event in events if event.occasion >= 0), None)
    if first_label is None:
        return []
    # A row without a label belongs with the row before it.
    labels = list(accumulate((event.occasion for event in events), _or_last, initial=first_label))[1:]
    occasions: dict[int, list[_Event]] = {}
    for label, event in zip(labels, events, strict=True):
        occasions.setdefault(label, []).append(event)
    steps_back = any(
        labels[row] != labels[row - 1] and events[row].time < events[row - 1].time for row in range(1, len(events))
    )

    period_of, period, last_dose, end = {}, 0, -inf, -inf
    for label in sorted(occasions, key=lambda label: _rank(occasions[label])):
        times = [event.time for event in occasions[label]]
        doses = [event.time for event in occasions[label] if event.is_dose]
        # A late trough may overlap the next dose a little. A restart goes back more than halfway to the last dose, and
        # further still if no dose vouches for it.
        threshold = (last_dose + end) / 2 if doses else (3 * last_dose + end) / 4
        restarts = min(doses or times) <= threshold if steps_back else min(doses, default=inf) <= last_dose
        period += restarts
        period_of[label] = period
        if doses or restarts or last_dose == -inf:
            # In a period without doses, its first event stands in for one.
            last_dose = max(doses, default=min(times))
        end = max(times)
    return [period_of[label] for label in labels]


def _or_last(last: int, label: int) -> int:
    return label if label >= 0 else last


def _rank(occasion: Sequence[_Event]) -> float:
    """Numbered occasions follow their numbers, and named ones come after, in the order in which they appear."""
    return next((event.occasion_number for event in occasion if not isnan(event.occasion_number)), inf)


def _first_dose(events: Sequence[_Event]) -> float:
    return min((event.time for event in events if event.is_dose), default=inf)


def _is_sampled(events: Sequence[_Event]) -> bool:
    return any(event.is_observation for event in events)
