"""Take the table out of a workbook."""

import io
import re
import zipfile
from datetime import date, datetime, timedelta
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa

from pmxnoise import checks
from pmxnoise.columns import spelled
from pmxnoise.errors import FileError
from pmxnoise.files.cells import trimmed
from pmxnoise.files.header import SAMPLE_ROWS, Hints, find_header
from pmxnoise.files.sheet import Sheet, column_names, tidy_sheet

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DURATION = re.compile(r"(-?)PT([0-9]{2,9})H([0-9]{2})M([0-9]{2}(?:\.[0-9]+)?)S")
_ADDRESS = re.compile(rb'(?:(?<= r=")|(?<= ref=")|(?<=\d:))([A-Z]{1,3})(\d+)(?="|:[A-Z]+\d+")')


def read_workbook(data: bytes, ending: str, hints: Hints) -> Sheet:
    """The table on the chosen sheet, or on the only one that has a table. A merged cell fills all its rows."""
    from python_calamine import CalamineWorkbook

    data, numbering = _without_gaps(data) if ending in (".xlsx", ".xlsm") else (data, [])
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        names = book.sheet_names if hints.sheet is None else [checks.choice("sheet", hints.sheet, book.sheet_names)]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=ending != ".ods") for name in names}
    tables = [name for name, found in sheets.items() if found.height > 1 and found.width > 1]
    tables = tables or [max(names, key=lambda name: sheets[name].height)]
    if len(tables) > 1:
        raise FileError(f"Several sheets hold a table: {checks.listing(tables)}. Choose one with sheet=.")
    rows: list[Any] = sheets[tables[0]].to_python(skip_empty_area=False, preserve_errors=True)
    ranges = _merged_in_ods(data, tables[0]) if ending == ".ods" else sheets[tables[0]].merged_cell_ranges
    spans = [(top, end, left) for (top, left), (end, _) in ranges if top < min(end, len(rows)) and left < len(rows[0])]
    for top, bottom, left in spans:
        for row in rows[top : bottom + 1]:
            row[left] = rows[top][left]
    head = [list(map(spelled, row)) for row in rows[: SAMPLE_ROWS + (hints.header or 0)]]
    start = find_header(head, hints)
    lines, names = pd.Index(numbering or range(1, len(rows) + 1)), column_names(head[start])
    filled = [place for place, row in enumerate(rows) if place > start and row.count("") < len(row)]
    body = [[rows[place][column] for place in filled] for column in range(len(names))]
    if ending == ".ods":
        body = [[*map(_with_duration, cells)] for cells in body]
    text = [pa.chunked_array([trimmed(pa.array([*map(_text, cells)], pa.string()))]) for cells in body]
    typed = {name: np.array([*map(_typed, cells)], object) for name, cells in zip(names, body, strict=True)}
    merged = {
        names[left]: lines[top] for top, _, left in spans if top > start and type(rows[top][left]) in (int, float)
    }
    return tidy_sheet(head[start], text, lines[filled], typed=typed, merged=merged)


def _merged_in_ods(data: bytes, sheet: str) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The top and bottom of each merged cell, as row and column. Calamine gives them for Excel's formats alone."""
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        content = book.read("content.xml")
    if b"number-rows-spanned" not in content:
        return []
    (table,) = (t for t in ElementTree.fromstring(content).iter(f"{_ODS}table") if t.get(f"{_ODS}name") == sheet)
    ranges, top = [], 0
    for row in table.iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                ranges.append(((top, left), (top + height - 1, left)))
            left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))
    return ranges


def _with_duration(cell: Any) -> Any:
    """Calamine leaves an open document's duration as it is stored, unless it could be a time of day."""
    if type(cell) is not str or not (found := _DURATION.fullmatch(cell)):
        return cell
    length = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4]))
    return -length if found[1] else length


def _text(cell: Any) -> str:
    """An error, such as #DIV/0!, is text as it is in a saved CSV file."""
    return cell if type(cell) is str else str(getattr(cell, "value", "0"))


def _typed(cell: Any) -> Any:
    """A workbook has no integers, gives a moment at midnight as a date, and 26:00 as a moment in January 1900."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime(cell.year, cell.month, cell.day)
        return moment - datetime(1899, 12, 31) if (moment.year, moment.month) == (1900, 1) else moment
    return None if type(cell) is str or hasattr(cell, "value") else cell


def _without_gaps(data: bytes) -> tuple[bytes, list[int]]:
    """Close up a sheet that is nearly all gaps, and give its rows' old numbers. Calamine pays for every empty cell."""
    from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

    with zipfile.ZipFile(io.BytesIO(data)) as book:
        sheets = [part for part in book.infolist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part.filename)]
        corners = [(re.search(rb'<dimension ref="\w+:(\w+)', book.open(part).read(4096)), part) for part in sheets]
        if all(
            np.prod(np.add(xl_cell_to_rowcol(at[1].decode()), 1)) < 100_000 + part.file_size
            for at, part in corners
            if at
        ):
            return data, []
        parts = {name: book.read(name) for name in book.namelist()}
    used = {address for part in sheets for address in _ADDRESS.findall(parts[part.filename])}
    # The first rows stay in place for header=, and one row of each gap stays to set a note apart.
    rows = sorted({int(row) + step for _, row in used for step in (0, 1)}.union(range(1, SAMPLE_ROWS)))
    columns = sorted({column for column, _ in used}, key=lambda column: column.rjust(3))
    new = {b"%d" % row: b"%d" % place for place, row in enumerate(rows, start=1)}
    new |= {column: xl_col_to_name(place).encode() for place, column in enumerate(columns)}
    for part in sheets:
        parts[part.filename] = _ADDRESS.sub(lambda at: new[at[1]] + new[at[2]], parts[part.filename])
    with zipfile.ZipFile(closed := io.BytesIO(), "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)
    return closed.getvalue(), rows
