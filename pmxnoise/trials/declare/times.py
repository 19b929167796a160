"""The forms in which a column can show a row's time: as a date, a clock time, both, or a study day."""

import re
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints
from pmxnoise.trials.events.roles import named

_NAMED_FORMS = ("timestamp", "date", "duration", "clock", "hour", "day")
_PATTERN = re.compile(r"(?=.*%)(?:%[YymdbBHIMSp]|[-/.,:_ TZ]){1,20}")
_USUAL_FORMS = {"DAY STUDYDAY": "day", "DAT1": "%d-%m-%Y", "DAT3": "%Y-%d-%m"}
_DAY = 86_400
_WASHOUT_DAYS = 28
_MOST_YEARS = 100


def checked_form(name: str, form: Any) -> str:
    if checks.text(name, form) not in _NAMED_FORMS and not _PATTERN.fullmatch(form):
        raise InputError(
            f"{name} must be one of {checks.listing(_NAMED_FORMS)}, or a pattern such as '%Y-%m-%d %H:%M', made of "
            "%Y %y %m %d %b %B %H %I %M %S %p and separators."
        )
    return str(form)


def checked_start(start: Any) -> str:
    try:
        moment = datetime.fromisoformat(str(start))
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo or not 1900 <= moment.year <= 2100:
        raise InputError(
            f"start must be a moment of 1900 to 2100 with no zone, such as '2026-01-05 08:00', not {start!r}."
        )
    return moment.isoformat(" ", "minutes")


def usual_form(date_column: str) -> str:
    """The form that a date or day column's name suggests."""
    return next((form for names, form in _USUAL_FORMS.items() if named(names, [date_column])), "%Y-%m-%d")


def shows_day(form: str) -> bool:
    return form in ("timestamp", "date", "day") or "%d" in form


def runs_through_periods(form: str) -> bool:
    """Whether a form follows the calendar. The others start afresh in each period."""
    return form not in ("duration", "clock", "day")


def finest_seconds(form: str) -> int:
    """The smallest step in time that a form can show."""
    if form in ("timestamp", "duration", "hour") or "%S" in form:
        return 1
    return 60 if form == "clock" or "%M" in form else 3600 if "%H" in form or "%I" in form else _DAY


def written(form: str, start: str, hours: Floats, hours_before: Floats, period: Ints) -> Any:
    """A column of times in a form.

    `hours` count from `start` in each row's period, and `hours_before` is how long the earlier periods took. A period
    opens at the same time of day as the first, four weeks after the one before has ended.
    """
    origin = pd.Timestamp(start)
    days_before = (np.ceil(hours_before / 24) + _WASHOUT_DAYS * period) * runs_through_periods(form)
    seconds = np.rint(3600 * hours) + _DAY * days_before
    checks.within_limit(
        "years of dates", int(np.abs(seconds).max() / _DAY / 365), _MOST_YEARS, "Check the time's unit."
    )
    place, distinct = pd.factorize(seconds.astype(np.int64))
    days, in_day = np.divmod(since_midnight := distinct + 3600 * origin.hour + 60 * origin.minute, _DAY)
    lengths = pd.to_timedelta(distinct, "s").as_unit("us")
    match form:
        case "duration":
            values: Any = lengths.array
        case "timestamp":
            values = (origin + lengths).array
        case "date":
            values = (origin + lengths).normalize().array
        case "day":
            values = days + (days >= 0)  # study days have no day 0
        case "hour":
            values = in_day / 3600
        case "clock":
            if since_midnight.min() < 0:
                raise InputError("A clock cannot show a time on the day before start. Give start a later time of day.")
            values = pd.array([f"{each // 3600:02}:{each // 60 % 60:02}" for each in since_midnight.tolist()], "str")
        case _:
            values = (origin + lengths).strftime(form).array
    return values.take(place)
