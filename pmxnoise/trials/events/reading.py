"""Read an event table from a file. What a cell means never depends on another subject's rows."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmxnoise import checks
from pmxnoise.columns import SUM_ROW
from pmxnoise.errors import FileError
from pmxnoise.files.cells import as_written, letters_in
from pmxnoise.files.header import Hints, plain
from pmxnoise.files.numbers import CODE, Marks, Shapes, are_words
from pmxnoise.files.reading import open_table
from pmxnoise.files.sheet import Sheet
from pmxnoise.numerics import Mask
from pmxnoise.saving import Location
from pmxnoise.trials.events.clock import with_hours
from pmxnoise.trials.events.roles import KNOWN_NAMES, Roles, candidates
from pmxnoise.trials.events.rows import excluded

# The roles whose cells are never labels, so that 0320 is 320 and NA is missing.
_MEASURES = ("time", "dv", "amt", "rate", "duration", "addl", "ii", "ss", "evid", "mdv", "occasion")
# The shapes in which programs write a whole number: 12, 12.0 and NONMEM's 1.2000E+01.
_WHOLE = re.compile(r"-?(?:0|9{1,15})(?:[.,]09*)?|[09][.,][09]{4,}[Ee]\+[09]+")
# What a letter saved as UTF-8 looks like in Windows-1252: a lead byte, then the bytes that continue it, of which
# a no-break space may have been trimmed.
_CONTINUED = bytes(range(0x80, 0xC0)).decode("cp1252", errors="ignore")
_GARBLED = f"[Â-ß][{_CONTINUED}]|[à-ô][{_CONTINUED}]{{2}}|[ÂÃ]$"


def read_events(
    path: Location,
    roles: Roles | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    header: int | None = None,
    row_names: bool = False,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    time_unit: str = "h",
    comments: bool | None = None,
    text: list[str] | None = None,
) -> pd.DataFrame:
    """Read a study from delimited text, Excel, Parquet, SAS, Stata or SPSS, as it was saved.

    Rows marked ``C`` or ``#`` are dropped. Clock times and dates become time since the subject's first row.
    Text in DV, such as ``BLQ``, is kept. If the file can be read in two ways, the error names the option to pass.

    Parameters
    ----------
    path : str or Path
    roles : Roles, optional
        Needed only for an ID, a date or a clock time under an unusual name.
    sheet : str, optional
        The worksheet, if several hold a table.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Windows-1252.
    sep : str, optional
        The character between cells.
    header : int, optional
        The line that names the columns, counting from 1.
    row_names : bool, default False
        Whether each row starts with a name that has no heading, as R writes it.
    decimal : {".", ","}, optional
    dayfirst : bool, optional
        Whether 03/04/2026 is in April.
    time_unit : str, default "h"
        The model's unit of time, such as "d" or "min", for clock times, dates and durations.
    comments : bool, optional
        Whether a row that starts with ``#7`` is left out, or belongs to the subject ``#7``.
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
    codes = checks.as_list(text)

    def needs_text(name: str, cells: set[str]) -> bool:
        could_be_id = name == declared.get("id") or bool(candidates("id", [name]))
        return name in codes or (could_be_id and not all(map(str.isdigit, cells)))

    known = KNOWN_NAMES.union(map(plain, declared.values()))
    hints = Hints(sheet, encoding, sep, header, decimal, row_names, known, needs_text)
    found = open_table(path, hints)
    if isinstance(found, Sheet):
        frame = _read_cells(found, declared, hints, comments, codes)
    else:
        frame = found.set_axis(pd.RangeIndex(1, len(found) + 1))
    left_out = excluded(frame)
    return with_hours(frame[~left_out] if left_out.any() else frame, roles, dayfirst, time_unit).reset_index(drop=True)


def _read_cells(
    sheet: Sheet, declared: dict[str, str], hints: Hints, comments: bool | None, text: list[str]
) -> pd.DataFrame:
    def named(*roles: str) -> list[str]:
        given = {role: [name] for role, name in declared.items() if name in sheet.columns}
        return [name for role in roles for name in given.get(role) or candidates(role, sheet.columns)]

    ids, measures, results = named("id"), named(*_MEASURES), named("dv")
    sheet.refuse_merged_numbers(set(named("amt", "dv")) - set(text))
    sheet.keep &= ~_comments(sheet, ids, comments) & ~_totals(sheet, ids)
    for name in named("time")[:1]:
        sheet.keep &= ~_without_digits(sheet, name)
    marks = Marks(hints.decimal, sheet)

    def convert(name: str, cells: Any) -> Any:
        if name not in ids and name not in measures and are_words(cells):
            return as_written(cells)
        column = Shapes(cells, hints.decimal)
        if name in ids:
            return _subjects(name, column, marks)
        return _values(name, column, marks, name in measures, name in results)

    if sheet.separator and hints.encoding is None:
        _refuse_two_encodings(sheet)
    frame = sheet.frame(convert, text)
    marks.confirm()
    return frame


def _values(name: str, column: Shapes, marks: Marks, is_measure: bool, is_result: bool) -> Any:
    """Numbers, or text in which each number is spelled plainly."""
    if len(column.currencies) > 1:
        raise FileError(f"The column {name!r} is in several currencies. Keep it as text with text=.")
    shapes = {shape for shape in column.numeric if is_measure or not CODE.fullmatch(shape)}
    words = column.rest | (column.numeric - shapes)
    if not words:
        return marks.numbers(name, column, shapes)
    written = column.only(words if is_measure else words | (column.missing - {""}))
    if not shapes:
        return written
    # A result is never a label, so it keeps its digits: to spell a million floats anew is slow.
    numbers = marks.numbers(name, column, shapes, as_text=is_result)
    return pc.coalesce(numbers if is_result else _spelled(numbers), written)


def _subjects(name: str, column: Shapes, marks: Marks) -> Any:
    """As numbers, the IDs 1.1 and 1.10, or 01 and 1, would be one person. So only plain whole numbers are numbers."""
    written = column.only(column.rest | column.numeric)
    if column.rest and not column.numeric:
        return written
    numbers = marks.numbers(name, column, set(filter(_WHOLE.fullmatch, column.numeric)))
    if numbers.type != pa.int64():
        is_whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(numbers, 1e15))
        numbers = pc.if_else(is_whole, numbers, None)
    return numbers if numbers.null_count == written.null_count else pc.coalesce(_spelled(numbers), written)


def _spelled(numbers: Any) -> Any:
    text = numbers.cast(pa.string())
    if numbers.type == pa.int64():
        return text
    is_whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 1e18))
    return pc.if_else(is_whole, numbers.cast(pa.int64(), safe=False).cast(pa.string()), text)


def _comments(sheet: Sheet, ids: list[str], comments: bool | None) -> Mask:
    """Rows that start with #. Under ID, #7 may also be a subject's name, and is one if all subjects are like that."""
    name, cells = next(iter(sheet.columns.items()))
    if cells.type != pa.string():
        return np.zeros(len(cells), bool)
    marked: Mask = pc.starts_with(cells, "#").to_numpy() & sheet.keep
    if comments or not marked.any():
        return marked
    like_ids = marked & _matching(cells, r"#\S*\d\S*")
    are_all = (marked == sheet.keep).all() and len(pc.unique(cells.filter(like_ids))) > 1
    if comments is False or (name in ids and are_all):
        return marked & ~like_ids
    also_unmarked = pc.is_in(pc.utf8_ltrim(cells, "#"), pc.unique(cells)).to_numpy()
    if name in ids and (doubtful := like_ids & ~also_unmarked).any():
        raise FileError(
            f"The # on line {sheet.lines[doubtful.argmax()]} could mark a row to leave out, or be part of an ID. "
            "Say which with comments=True or comments=False."
        )
    return marked


def _totals(sheet: Sheet, ids: list[str]) -> Mask:
    """Rows that say Total in place of an ID, or that start with it and have no ID."""
    first = next(iter(sheet.columns.values()))
    subject = sheet.columns[ids[0]] if ids else first
    totals = _matching(subject, SUM_ROW)
    if subject is not first and (nobody := as_written(subject).is_null().to_numpy()).any():
        totals |= nobody & _matching(first, SUM_ROW)
    return totals


def _without_digits(sheet: Sheet, time: str) -> Mask:
    """Rows that cannot be events, such as the units "-, h, mg, mg/L"."""
    found = np.ones(len(sheet.keep), bool)
    for cells in (sheet.columns[time], *sheet.columns.values()):
        if found.any():
            has_digit = pc.match_substring_regex(cells, r"\pN") if cells.type == pa.string() else cells.is_valid()
            found &= ~has_digit.to_numpy()
    return found


def _matching(cells: Any, pattern: str) -> Mask:
    if cells.type != pa.string():
        return np.zeros(len(cells), bool)
    distinct = pc.unique(cells)
    found = distinct.filter(pc.match_substring_regex(distinct, f"^(?:{pattern})$"))
    return pc.is_in(cells, found).to_numpy() if len(found) else np.zeros(len(cells), bool)


def _refuse_two_encodings(sheet: Sheet) -> None:
    """One row in Windows-1252 would make the whole file that, and so change the labels of everyone in UTF-8."""
    for name, labels in sheet.columns.items():
        is_ascii = labels.type != pa.string() or all(letters_in(part).max(initial=0) < 128 for part in labels.chunks)
        if not is_ascii and pc.any(pc.match_substring_regex(pc.unique(labels), _GARBLED)).as_py():
            raise FileError(
                f"The column {name!r} seems to hold UTF-8 in a file that is not UTF-8 throughout. Save the file in "
                'one encoding, or name it with encoding=, such as "cp1252".'
            )
