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
from pmxnoise.numerics import Ints, previous, run_starts
from pmxnoise.trials.events.cells import Cells, Column
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.events.rows import SEVERAL_ANALYTES, Dosing, Records, read_records
from pmxnoise.trials.events.twins import Twins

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
    pooled = records.faults[SEVERAL_ANALYTES] | Twins(cells, records, rows, period).of_several_analytes()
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
    is_event = (records.is_dose | records.is_reset | records.is_observation) & ~np.isnan(records.time)
    rows = np.flatnonzero(is_event)
    rows = rows[np.argsort(records.subject[rows], kind="stable")]
    subject, time = records.subject[rows], records.time[rows]
    tangled = _tangled_subjects(records, rows)
    if not tangled.size:
        return rows, np.cumsum(run_starts(subject))

    # One column for each field of an event.
    fields = [records.time, records.is_dose, records.is_observation, records.is_reset]
    fields += [occasions.labels, occasions.numbers]
    own_period = np.zeros(len(rows), np.int64)
    for start, stop in zip(np.searchsorted(subject, tangled), np.searchsorted(subject, tangled, "right"), strict=True):
        own = rows[start:stop]
        own_period[start:stop] = _number_periods(list(map(_Event, *(field[own].tolist() for field in fields))))
    order = np.lexsort((time, own_period, subject))
    return rows[order], np.cumsum(run_starts(subject[order], own_period[order]))


def _tangled_subjects(records: Records, rows: Ints) -> Ints:
    """Those whose time steps back, or who have two doses at once. Anyone else has one period, already in order."""
    subject, time = records.subject[rows], records.time[rows]
    steps_back = ~run_starts(subject) & (time < previous(time))
    is_dose = records.is_dose[rows]
    doses_at_once = ~run_starts(subject[is_dose], time[is_dose])
    return np.union1d(subject[steps_back], subject[is_dose][doses_at_once])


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
    return by_occasion if any(by_occasion) else _by_row_order(events)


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
        own = occasions[label]
        first_dose = _first_dose(own)
        # A late trough may overlap the next dose a little. A restart goes back more than halfway to the last dose.
        period += first_dose <= ((last_dose + end) / 2 if steps_back else last_dose)
        period_of[label] = period
        last_dose = max((event.time for event in own if event.is_dose), default=last_dose)
        end = max(event.time for event in own)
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
