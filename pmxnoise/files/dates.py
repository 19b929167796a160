"""Dates and clock times, as hours."""

import numpy as np
import pandas as pd

from pmxnoise.columns import NO_VALUE, as_text
from pmxnoise.errors import FileError

_CLOCK = r"(?i)(?:^|[\sT:_])(\d+)[:h](\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap])?\.?(?:m\.?)?\s*(z|[+-]\d\d:?\d\d)?$"
_YEAR_FIRST = ("%Y-%m-%d", "%Y%m%d", "%Y-%b-%d")
_MONTH_NAMED = tuple(
    pattern.replace("M", month).replace("Z", year)
    for pattern in ("%d-M-Z", "%dMZ", "M-%d-Z")
    for month in ("%b", "%B")
    for year in ("%Y", "%y")
)
_DAY_FIRST, _MONTH_FIRST = ("%d-%m-%Y", "%d-%m-%y"), ("%m-%d-%Y", "%m-%d-%y")


def has_clock(cells: pd.Series) -> bool:
    """Whether a column holds clock times or dates rather than plain numbers."""
    if cells.dtype.kind in "iuf":
        return False
    probe = as_text(cells.dropna().iloc[:200])
    return bool(probe.str.contains(r"\d[:h]\d\d|\d[-/.]\w+[-/.]\d").mean() > 0.5)


def to_hours(times: pd.Series, dates: pd.Series | None, dayfirst: bool | None) -> pd.Series:
    """Hours since a fixed origin, from clock times with their dates in the same column or in another."""
    own_date, clock = _split(times)
    source = times if dates is None or (own_date != "").any() else dates
    days = own_date if source is times else _split(source)[0]
    if not (days != "").any():
        _refuse(clock.isna() & _present(times), times, "is not a time such as 08:30")
        return clock
    hours = 24 * _day_numbers(days, source, dayfirst) + (clock if clock.notna().any() else 0)
    _refuse(hours.isna() & _present(times), source, "lacks its date or its time of day")
    return hours


def _present(cells: pd.Series) -> pd.Series:
    return ~as_text(cells).str.lower().isin(NO_VALUE)


def _split(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The date's text and the hour of the day. Each distinct cell is parsed once."""
    index, distinct = pd.factorize(as_text(cells).where(_present(cells), ""))
    text = pd.Series(distinct)
    parts = text.str.extract(_CLOCK)
    hour, minute, second = (parts[place].astype(float) for place in range(3))
    hour = hour.where(parts[3].isna(), hour % 12 + 12 * (parts[3].str.lower() == "p"))
    zone = parts[4].str.replace(":", "").replace(["z", "Z"], "0").astype(float).fillna(0)
    hours = hour + minute.where(minute < 60) / 60 + second.fillna(0) / 3600
    hours -= np.trunc(zone / 100) + np.fmod(zone, 100) / 60
    date = text.str.replace(_CLOCK, "", regex=True).str.strip(" ,")
    return date.take(index).set_axis(cells.index), hours.take(index).set_axis(cells.index)


def _day_numbers(days: pd.Series, source: pd.Series, dayfirst: bool | None) -> pd.Series:
    distinct = pd.Series(days[days != ""].unique())
    if distinct.str.fullmatch(r"-?\d{1,5}").all():
        return days.where(days != "").astype(float)
    text = distinct.str.replace(
        r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|(?<=\d)(?:st|nd|rd|th)\b", "", regex=True
    )
    text = text.str.replace(r"[\s/.,-]+", "-", regex=True).str.strip("-")
    orders = {None: (_DAY_FIRST, _MONTH_FIRST), True: (_DAY_FIRST,), False: (_MONTH_FIRST,)}[dayfirst]
    readings = [_parsed(text, (*_YEAR_FIRST, *_MONTH_NAMED, *order)) for order in orders]
    best = min(readings, key=lambda reading: reading.isna().sum())
    _refuse(days.isin(distinct[best.isna()]), source, "is not a date that can be read. Write it as 2026-03-16")
    for other in readings:
        if other.notna().all():
            _refuse(
                days.isin(distinct[other != best]),
                source,
                "could be day/month or month/day. Say which with dayfirst=True or dayfirst=False",
            )
    return days.map(dict(zip(distinct, best, strict=True))).astype(float)


def _parsed(text: pd.Series, patterns: tuple[str, ...]) -> pd.Series:
    days = pd.Series(np.nan, index=text.index)
    for pattern in patterns:
        if days.notna().all():
            break
        dates = pd.to_datetime(text, format=pattern, errors="coerce")
        days = days.fillna((dates.where(dates.dt.year > 1800) - pd.Timestamp(0, unit="s")).dt.days)
    return days


def _refuse(wrong: pd.Series, column: pd.Series, problem: str) -> None:
    if wrong.any():
        raise FileError(f"The entry on line {wrong.idxmax()} of column {column.name!r} {problem}.")
