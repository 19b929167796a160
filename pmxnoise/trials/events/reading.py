"""Read an event table from a file."""

from dataclasses import replace

import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import SUM_ROW, as_codes
from pmxnoise.errors import FileError
from pmxnoise.files.dates import has_clock, to_hours
from pmxnoise.files.numbers import with_numbers
from pmxnoise.files.reading import read_sheet
from pmxnoise.saving import Location
from pmxnoise.trials.events.roles import KNOWN_NAMES, Roles, candidates
from pmxnoise.trials.events.rows import excluded

# NONMEM's names for a date column, and whether each puts the day first.
_DATE_COLUMNS = {"DATE": None, "DAT1": True, "DAT2": None, "DAT3": None}


def read_events(
    path: Location,
    roles: Roles | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    text: list[str] | None = None,
) -> pd.DataFrame:
    """Read a study from delimited text, Excel, Parquet or SAS transport, as it was saved.

    Rows marked ``C`` or ``#`` are dropped. Clock times and dates become hours since the subject's first row.
    Text in DV, such as ``BLQ``, is kept.

    Parameters
    ----------
    path : str or Path
    roles : Roles, optional
        Needed only for an ID or a clock time under an unusual name.
    sheet : str, optional
        Needed only if several worksheets hold a table.
    encoding : str, optional
        Needed only for text that is not UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, optional
    dayfirst : bool, optional
        Needed only if the file can be read in two ways, which is an error otherwise.
    text : list of str, optional
        Columns to keep as text.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "study.csv"
    >>> _ = path.write_text("Study 12\\n\\nID;TIME;AMT;DV\\n1;08:00;320;.\\n1;09:30;.;4,75\\n")
    >>> read_events(path)
       ID  TIME    AMT    DV
    0   1   0.0  320.0   NaN
    1   1   1.5    NaN  4.75
    """
    declared = {} if roles is None else checks.instance("roles", roles, Roles).columns
    found = read_sheet(path, sheet, encoding, KNOWN_NAMES | {name.lower() for name in declared.values()})
    cells = found.cells
    if not found.typed:
        cells = cells[~cells.iloc[:, 0].str.startswith("#")]
        cells = cells[~_is_units_row(cells)]
        if cells.iloc[-1:, 0].str.fullmatch(SUM_ROW).any():
            cells = cells.iloc[:-1]
    cells = cells[~excluded(cells)]

    def named(role: str) -> list[str]:
        return [declared[role]] if declared.get(role) in cells else candidates(role, cells.columns)

    dates = [name for name in cells.columns if str(name).upper() in _DATE_COLUMNS]
    clocks = [name for name in named("time") if has_clock(cells[name])]
    ids = named("id")

    def is_code(name: str, values: pd.Series) -> bool:
        # As numbers, the IDs 1.1 and 1.10, or 01 and 1, would become one person.
        plain = r"(?:-?[1-9][0-9]{0,14}|0)(?:[.,]0+)?|\.?"
        return name in ids and not values.drop_duplicates().str.fullmatch(plain).all()

    frame = with_numbers(replace(found, cells=cells), decimal, [*checks.as_list(text), *dates, *clocks], is_code)
    for name in clocks:
        if len(ids) != 1:
            raise FileError("To turn clock times into hours, name the subject column: roles=Roles(id=...).")
        order = _DATE_COLUMNS[dates[0].upper()] if dates and dayfirst is None else dayfirst
        hours = to_hours(frame[name], frame[dates[0]] if dates else None, order)
        subject = as_codes(frame[ids[0]])[0]
        _refuse_undated_days(hours, subject, frame[name], dated=bool(dates))
        frame[name] = (hours - hours.groupby(subject).transform("min")).round(8)
    return frame.reset_index(drop=True)


def _is_units_row(cells: pd.DataFrame) -> pd.Series:
    """A first row such as ``-, h, mg, mg/L``, which has letters under TIME and no digit anywhere."""
    first = cells.iloc[:1].to_numpy(object).ravel()
    is_units = bool(candidates("time", cells.columns)) and not any(c.isdigit() for cell in first for c in cell)
    return pd.Series(is_units, index=cells.index) & (cells.index == cells.index.min())


def _refuse_undated_days(hours: pd.Series, subject: object, column: pd.Series, dated: bool) -> None:
    back = hours.groupby(subject).diff() < 0
    if not dated and hours.max() <= 24 and back.any():
        raise FileError(
            f"The clock time on line {back.idxmax()} of column {column.name!r} is earlier than the one before it, "
            "and no DATE column says on which day it falls. Add one."
        )
