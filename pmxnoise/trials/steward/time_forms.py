"""Recognise how a column writes dates and clock times. Only the form is kept, never a date."""

from itertools import product

import pandas as pd

from pmxnoise.trials.events.roles import named

_MOST_CELLS = 200
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p")
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d%b%Y", "%d-%b-%Y", "%d-%b-%y")
_OTHER_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%Y-%d-%m")


def form_of(name: str, cells: pd.Series) -> str | None:
    """The form of a `Layout`'s `times` that fits the cells, none of which is empty.

    Examples
    --------
    >>> form_of("DATE", pd.Series(["03/04/2026", "13/04/2026"])), form_of("TIME", pd.Series(["8:00", "26:30"]))
    ('%d/%m/%Y', 'clock')
    """
    if cells.dtype.kind == "M":
        moments = pd.DatetimeIndex(cells)
        return "date" if (moments == moments.normalize()).all() else "timestamp"
    if cells.dtype.kind != "O":
        return "duration" if cells.dtype.kind == "m" else None
    texts = cells.drop_duplicates().head(_MOST_CELLS).astype(str).str.strip()
    texts = texts[texts.str.contains("[0-9]")]  # words such as "not done" say nothing of the form
    if texts.empty or not texts.str.contains("[0-9](?:[-/.][0-9A-Za-z]+[-/.]|:|[A-Za-z]{3})[0-9]").all():
        return None
    dates = [*_DAY_FIRST, *_OTHER_DATES] if named("DAT1", [name]) else [*_OTHER_DATES, *_DAY_FIRST]
    dates.sort(key=lambda date: (date == "%Y-%d-%m") != bool(named("DAT3", [name])))
    for form in (*_CLOCKS, *dates, *map("".join, product(dates, " T:", _CLOCKS))):
        if pd.to_datetime(texts, format=form, errors="coerce").notna().all():
            return form
    return "clock" if texts.str.fullmatch("[0-9]+:[0-5][0-9]").all() else None
