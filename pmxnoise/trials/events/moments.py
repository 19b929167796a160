"""What one cell says about time: a date, a clock time, both, or a length of time."""

import re
from datetime import date
from functools import lru_cache
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats
from pmxnoise.trials.events.cells import Column

# The order of day, month and year that NONMEM's column names declare.
DECLARED_ORDERS = {"DAT1": "dmy", "DAT2": "ymd", "DAT3": "ydm"}
ORDERS = ("dmy", "mdy", "ymd")
EPOCH = date(1970, 1, 1).toordinal()
NANOSECONDS_PER_HOUR = 3_600_000_000_000

_HOURS = {"s": 1 / 3600, "min": 1 / 60, "h": 1.0, "hr": 1.0, "hour": 1.0, "d": 24.0, "day": 24.0, "week": 168.0}
_LONGEST = 80
_CLOCK = re.compile(
    r"(?:^|[\st:_+])(?P<hour>\d{1,9})[:h](?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?:(?P<half>[ap])\.?(?:m\.?)?)?\s*(?P<zone>z|utc|[+-]\d\d(?::?\d\d){0,2})?$",
    re.ASCII,
)
_DAYS = re.compile(r"(-?\d{1,9}) days?,?", re.ASCII)
_STUDY_DAY = re.compile(r"d(?:ay)?\s*(-?\d{1,6})", re.ASCII)
_ORNAMENT = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|(?<=\d)(?:st|nd|rd|th)\b")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}


def hours_in(unit: str) -> float:
    """The hours in one unit of time, such as ``"min"`` or ``"days"``."""
    for spelling in (checks.text("The unit of time", unit), unit.removesuffix("s")):
        if spelling in _HOURS:
            return _HOURS[spelling]
    raise InputError(f"The unit of time must be one of {checks.listing(_HOURS)}, not {unit!r}.")


class Moment(NamedTuple):
    """Days since 1970 and hours; NaN for what the cell does not say. The hours are in UTC if the cell is zoned."""

    day: float = nan
    hours: float = nan
    is_clock: bool = False
    is_zoned: bool = False


def read_moments(column: Column, order: str | None = None) -> Floats:
    """The four fields of each cell's `Moment`, as four rows."""
    cells = column.cells
    if not isinstance(cells.array, pd.arrays.DatetimeArray) or not _within_our_era(utc := cells.to_numpy("M8[s]")):
        return np.asarray(column.words(lambda text: read_moment(text, order), Moment()).T)
    # A short cut to the same answers, for timestamps that need not be spelled and read back.
    is_known = ~np.isnat(utc)
    day = cells.dt.tz_localize(None).to_numpy("M8[D]")
    nanoseconds = (cells.to_numpy("M8[ns]") - day).astype(np.int64)
    known = [day.astype(np.int64), nanoseconds / NANOSECONDS_PER_HOUR, 1, cells.dt.tz is not None]
    return np.array([np.where(is_known, field, blank) for field, blank in zip(known, Moment(), strict=True)], float)


def _within_our_era(stamps: NDArray[np.datetime64]) -> bool:
    return not ((stamps < np.datetime64("1900")) | (stamps > np.datetime64("2200"))).any()


def read_moment(text: str, order: str | None = None) -> Moment:
    """Read a cell's spelling, in lower case. Without an `order`, a date counts only if it has just one reading.

    Examples
    --------
    >>> read_moment("1970-01-03 08:30")[:2], read_moment("1 days 02:00:00")[:2], read_moment("03/04/2026")[:2]
    ((2, 8.5), (nan, 26.0), (nan, nan))
    """
    if len(text) > _LONGEST:
        return Moment()
    clock = _CLOCK.search(text)
    if clock is None:
        day = _day(text, order)
        return Moment() if day is None else Moment(day, 0.0)
    hours, before = _hours(clock), text[: clock.start()].strip(" ,")
    if not before:
        return Moment(nan, hours, is_clock=True)
    if days := _DAYS.fullmatch(before):
        return Moment(nan, 24 * int(days[1]) + hours)
    # A date that a program wrote with its time is in ISO order, whatever the column is called.
    day = _day(before, "ymd" if re.match(r"\d{4}-", before) else order)
    return Moment() if day is None else Moment(day, hours, True, clock["zone"] is not None)


def read_day(text: str, order: str | None = None) -> float:
    """The day of a cell in a date column: a calendar date, or a study day such as ``Day 8``."""
    study_day = _STUDY_DAY.fullmatch(text)
    return int(study_day[1]) if study_day else read_moment(text, order).day


def _hours(clock: re.Match[str]) -> float:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    seconds = 3600 * hour + 60 * int(clock["minute"]) + int(clock["second"] or 0)
    zone = clock["zone"] or ""
    ahead = sum(int(part) * unit for part, unit in zip(re.findall(r"\d\d", zone), (3600, 60, 1), strict=False))
    seconds += ahead if zone.startswith("-") else -ahead
    return (10**9 * seconds + int((clock["fraction"] or "").ljust(9, "0")[:9])) / NANOSECONDS_PER_HOUR


@lru_cache(4096)
def _day(text: str, order: str | None) -> int | None:
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text, re.ASCII):
        text = "-".join(compact.groups())
    parts = re.findall(r"[a-z]+|[0-9]+", _ORNAMENT.sub("", text))
    if len(parts) != 3:
        return None
    readings = {_in_order(parts, each) for each in _possible_orders(parts, order)} - {None}
    return readings.pop() if len(readings) == 1 else None


def _possible_orders(parts: list[str], declared: str | None) -> tuple[str, ...]:
    if parts[0].isalpha():
        return ("mdy",)
    if len(parts[0]) == 4:
        return ("ydm",) if declared == "ydm" else ("ymd",)
    if parts[1].isalpha():
        return ("dmy",)
    return (declared,) if declared else ORDERS


def _in_order(parts: list[str], order: str) -> int | None:
    day, month, year = (parts[order.index(letter)] for letter in "dmy")
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        return date(century + int(year), _MONTHS.get(month) or int(month), int(day)).toordinal() - EPOCH
    except (ValueError, OverflowError):
        return None
