"""Each row's time, from the subject's own TIME and date cells."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pmxnoise.errors import FileError, InputError
from pmxnoise.numerics import Floats, Mask, previous, run_starts
from pmxnoise.trials.events.cells import Cells, Column
from pmxnoise.trials.events.moments import DECLARED_ORDERS, ORDERS, hours_in, read_day, read_moments
from pmxnoise.trials.events.people import People
from pmxnoise.trials.events.roles import Roles, candidates, named

LARGEST = 1e12
MIXED_KINDS = "times that mix dates with plain numbers, or a time zone with none"
UNDATED_DAYS = "clock times that step back, and no DATE or DAY column to say on which day they fall"
SERIAL_DATES = (
    "holds numbers such as 46000.35, which is what a spreadsheet's dates become when they lose their format. Format "
    "them as dates with times, or write the time since each subject's first dose."
)


@dataclass(frozen=True)
class Times:
    """The time of each row, or NaN.

    Attributes
    ----------
    converted
        Rows whose time is not just the number in their cell.
    by_date
        The rows of subjects whose date column was added to their TIME.
    """

    time: Floats
    converted: Mask
    by_date: Mask
    faults: dict[str, Mask]


def read_times(cells: Cells, people: People, unit: float = 1.0, order: str | None = None) -> Times:
    """Numbers stay as they are. Clock times and dates count from the subject's first row, in units of `unit` hours."""
    own_day, hours, is_clock, is_zoned = read_moments(cells["time"], order)
    number = np.where(np.abs(cells["time"].numbers) <= LARGEST, cells["time"].numbers, np.nan)
    is_worded = ~np.isnan(hours)
    if not is_worded.any() and not cells["date"].present.any():
        return Times(number, is_worded, is_worded, dict.fromkeys([MIXED_KINDS, UNDATED_DAYS], is_worded))

    written = np.where(is_worded, hours, number)
    is_stamped = ~np.isnan(own_day)
    has_stamps, has_clocks = people.any(is_stamped), people.any(is_clock == 1)
    has_dates = people.any(cells["date"].present) & ~has_stamps
    # Hours since a dose start near zero or pass 24 sooner or later. Times of day do neither.
    within_a_day = ~people.any((written < 0) | (written >= 24))
    is_time_of_day = within_a_day & (has_clocks | (people.lowest(written) > 1))

    day = np.where(has_dates & ~np.isnan(written), _days(cells, order), np.nan)
    counted_from = _days_counted_from(people, day, written, is_time_of_day, unit)
    steps_back = people.steps_back(written)
    unreadable = cells["date"].present & np.isnan(day) & ~np.isnan(written)
    restarts = people.any(counted_from > people.lowest(day)) | (people.any(steps_back) & people.any(unreadable))
    by_date = has_dates & (is_time_of_day | restarts)

    day = np.where(has_stamps, own_day, np.where(by_date, counted_from, 0))
    on_the_clock = has_clocks | has_stamps | (by_date & is_time_of_day)
    time = np.where(is_worded | on_the_clock, written / unit, written) + (day - people.lowest(day)) * 24 / unit
    time = np.where(on_the_clock, time - people.lowest(time), time)
    converted = is_worded | on_the_clock | by_date
    faults = {
        MIXED_KINDS: ~np.isnan(written) & has_stamps & (~is_stamped | people.varies(is_zoned, is_stamped)),
        UNDATED_DAYS: steps_back & has_clocks & ~has_stamps & ~has_dates & ~people.any(written > 24),
    }
    return Times(np.where(converted, time.round(8), time), converted, by_date, faults)


def read_lengths(column: Column, unit: float = 1.0) -> Floats:
    """Lengths of time, such as II: numbers as they are, and ``24:00`` or a duration in units of `unit` hours."""
    if column.cells.dtype.kind in "iuf":
        return column.numbers
    day, hours, *_ = read_moments(column)
    return np.where(np.isnan(day) & ~np.isnan(hours), hours / unit, column.numbers)


def _declared_order(roles: Roles) -> str | None:
    return next((order for name, order in DECLARED_ORDERS.items() if named(name, [roles.date])), None)


def _days(cells: Cells, order: str | None) -> Floats:
    """The date column as whole days."""
    column = cells["date"]
    order = _declared_order(cells.roles) or order
    days = np.array(column.words(lambda text: read_day(text, order), np.nan))
    whole = column.numbers == np.floor(column.numbers)
    is_count, is_compact = whole & (np.abs(column.numbers) < 1e6), whole & (np.abs(column.numbers - 2e7) < 1e7)
    days[is_count] = column.numbers[is_count]
    compact, place = np.unique(column.numbers[is_compact], return_inverse=True)
    days[is_compact] = np.array([read_day(f"{number:.0f}", order) for number in compact])[place]
    return days


def _days_counted_from(people: People, day: Floats, time: Floats, is_time_of_day: Mask, unit: float) -> Floats:
    """For each dated row, the day from which its TIME counts.

    That is its own day if TIME starts afresh then. But TIME often runs on beside a date, and then holds it already.
    """
    dated = ~np.isnan(day)
    rows = pd.DataFrame({"subject": people.subject, "day": day, "time": time, "of_day": is_time_of_day})[dated]
    groups = rows.groupby(["subject", "day"], as_index=False)
    days = groups.agg(first=("time", "min"), last=("time", "max"), of_day=("of_day", "any"))
    subject, number, first, last, of_day = (days[name].to_numpy() for name in days)

    # Study days have no day 0.
    days_passed = number - previous(number) - ((previous(number) < 0) & (number > 0))
    time_passed = first - previous(first)
    keeps_pace = time_passed > 18 * days_passed
    roughly_in_hours, in_days = time_passed > 12 * (days_passed - 1), np.abs(time_passed - days_passed) <= 1
    in_the_unit = np.abs(time_passed * unit / 24 - days_passed) <= 1
    runs_on = (first > 24) | keeps_pace | ((first > previous(last)) & (roughly_in_hours | in_days | in_the_unit))
    afresh = run_starts(subject) | of_day | ~runs_on
    latest_afresh = np.maximum.accumulate(np.where(afresh, np.arange(len(days)), 0))

    counted_from = np.full(len(day), np.nan)
    counted_from[dated] = number[latest_afresh][groups.ngroup()]
    return counted_from


def are_serial_dates(times: Floats) -> bool:
    """Whether most of a column's times are a spreadsheet's days since 1900, some with a time of day."""
    serial = times[(times > 25_000) & (times < 60_000)]
    return bool(len(serial) > 0.9 * np.isfinite(times).sum() and (serial % 1 != 0).any())


def with_hours(frame: pd.DataFrame, roles: Roles | None, dayfirst: bool | None, time_unit: str = "h") -> pd.DataFrame:
    """A file's table with its clock times and dates as hours, or in another unit. Unlike `calibrate`, this may ask.

    The frame's index holds the line numbers for the messages.
    """
    declared, unit = {} if roles is None else roles.columns, hours_in(time_unit)
    free = [name for name in frame.columns if name not in declared.values()]
    found = {
        role: [declared[role]] if declared.get(role) in frame else candidates(role, free)
        for role in ("id", "time", "date", "ii", "duration")
    }
    for name in found["time"]:
        if are_serial_dates(Column(frame[name]).numbers):
            raise FileError(f"The column {name!r} {SERIAL_DATES}")
    if not found["date"] and all(
        frame[name].dtype.kind in "iuf" for name in found["time"] + found["ii"] + found["duration"]
    ):
        return frame
    settled = Roles(**{role: names[0] for role, names in found.items() if len(names) == 1})  # type: ignore[arg-type]
    result = frame.copy(deep=False)
    for name in found["ii"] + found["duration"]:
        column = Column(frame[name])
        lengths = read_lengths(column, unit)
        _replace(result, name, lengths, np.isnan(column.numbers) & ~np.isnan(lengths))
    for name in found["time"]:
        cells = Cells(frame, replace(settled, time=name))
        if len(found["date"]) > 1:
            raise InputError(f"Several columns could be the date. Choose with roles=Roles(date={found['date'][0]!r}).")
        people = People.of(cells) if settled.id else People(np.zeros(len(frame), np.int64), 1)
        order, times = _agreed_times(cells, people, dayfirst, unit)
        if times.converted.any() and not settled.id:
            raise FileError("To turn clock times into hours, name the subject column: roles=Roles(id=...).")
        _refuse_unclear(cells, people, times)
        _replace(result, name, times.time, times.converted & ~np.isnan(times.time))
        if settled.date:
            _settle_dates(result, cells, order, times.by_date | people.any(people.steps_back(times.time)))
    return result


def _agreed_times(cells: Cells, people: People, dayfirst: bool | None, unit: float) -> tuple[str, Times]:
    """The times under every order of day and month that reads all the dates, provided that they are the same."""
    orders = list(ORDERS) if dayfirst is None else ["dmy" if dayfirst else "mdy"]
    readable = [np.isfinite([_days(cells, order), read_moments(cells["time"], order)[1]]) for order in orders]
    ever = np.logical_or.reduce(readable)
    complete = [order for order, rows in zip(orders, readable, strict=True) if (rows == ever).all()]
    best = max(zip(orders, readable, strict=True), key=lambda pair: pair[1].sum())[0]
    times = read_times(cells, people, unit, best)
    advice = "Say which with dayfirst=True or dayfirst=False, or name the column DAT2 if the year comes first"
    for order in complete or orders:
        if order != best:
            other = read_times(cells, people, unit, order).time
            differs = (other != times.time) & ~(np.isnan(other) & np.isnan(times.time))
            _refuse(cells, differs, f"has a date that could be day/month or month/day. {advice}")
    return best, times


def _refuse_unclear(cells: Cells, people: People, times: Times) -> None:
    for fault, rows in times.faults.items():
        _refuse(cells, rows & (people.subject >= 0), f"belongs to a subject with {fault}")
    has_digits = cells["time"].words(lambda text: any(map(str.isdigit, text)), False)
    looks_dated = cells["time"].words(lambda text: text.count("/") + text.count("-") + text.count(":") > 1, False)
    meant_as_time = has_digits | ~np.isnan(cells["time"].numbers)
    unread = np.isnan(times.time) & meant_as_time & (people.any(times.converted) | looks_dated) & (people.subject >= 0)
    _refuse(cells, unread, "has a date or time that is missing or cannot be read. Write them as 2026-03-16 and 08:30")


def _refuse(cells: Cells, rows: Mask, problem: str) -> None:
    if rows.any():
        columns = " and ".join(repr(name) for name in (cells.roles.date, cells.roles.time) if name)
        raise FileError(f"In {columns}, line {cells.data.index[rows.argmax()]} {problem}.")


def _settle_dates(frame: pd.DataFrame, cells: Cells, order: str, needed: Mask) -> None:
    """Write text dates in ISO order for the subjects whose times need them, since `calibrate` has no `dayfirst`."""
    name, column = cells.roles.date or "", cells["date"]
    days = read_moments(column, order)[0]
    rows = needed & ~np.isnan(days)
    if rows.any() and not _declared_order(cells.roles) and column.cells.dtype.kind == "O":
        frame[name] = frame[name].astype(object)
        frame.loc[rows, name] = days[rows].astype("datetime64[D]").astype(str)
        frame[name] = frame[name].infer_objects()


def _replace(frame: pd.DataFrame, name: str, values: Floats, converted: Mask) -> None:
    """Words such as "not done" stay, for `validate` to report."""
    if converted.any():
        kept = Column(frame[name]).present & np.isnan(values)
        frame[name] = frame[name].astype(object).where(kept, values) if kept.any() else values
