"""Write frames as CSV, Excel or Parquet. Text that looks like a formula stays text."""

import io
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import NUMBER
from pmxnoise.errors import FileError

_EXCEL_ROWS = 1_048_575
_EXCEL_COLUMNS = 16_384
_EXCEL_CHARACTERS = 32_767
_CSV_CHUNK_ROWS = 200_000


Sheets: TypeAlias = Mapping[str, pd.DataFrame]


def write_parquet(frame: pd.DataFrame, path: Path) -> None:
    mixed = {name: _labels(cells) for name, cells in frame.items() if cells.dtype == object}
    pd.DataFrame({**dict(frame.items()), **mixed}).rename(columns=str).to_parquet(path, index=False)


def _labels(cells: pd.Series) -> pd.Series:
    return cells.astype("str")


def write_csv(frame: pd.DataFrame, path: Path, missing: str) -> None:
    import pyarrow
    import pyarrow.compute

    def text(value: str) -> Any:
        return pyarrow.scalar(value, pyarrow.large_string())

    with path.open("wb") as file:
        file.write((",".join(_csv_fields(pd.Series(frame.columns.map(str)))) + "\n").encode())
        for start in range(0, len(frame), _CSV_CHUNK_ROWS):
            chunk = frame.iloc[start : start + _CSV_CHUNK_ROWS]
            fields = [pyarrow.array(_csv_fields(cells).fillna(missing)) for _, cells in chunk.items()]
            lines = pyarrow.compute.binary_join_element_wise(*fields, text(","))
            file.write(("\n".join(lines.to_pylist()) + "\n").encode())


def _csv_fields(cells: pd.Series) -> pd.Series:
    """Each cell as it stands in the file. Distinct values are spelled once."""
    import pyarrow

    index, distinct = pd.factorize(cells)
    if cells.dtype.kind in "iuf":
        fields = pd.Series(pyarrow.array(distinct).cast("string"), dtype="str")
        if cells.dtype.kind == "f":
            # With its ".0" a float reads back as a float.
            fields = fields.mask(fields.str.fullmatch("-?[0-9]+"), fields + ".0")
    else:
        fields = _labels(pd.Series(distinct))
        formula = fields.str.match(r"'*(?:\s*[=+@-]|[\t\r])") & ~fields.str.fullmatch(NUMBER)
        fields = fields.mask(formula, "'" + fields)
        fields = fields.mask(fields.str.contains('[,;"\t\r\n]'), '"' + fields.str.replace('"', '""') + '"')
    return pd.Series(fields.array.take(index, allow_fill=True))


def write_excel(sheets: Sheets, path: Path) -> None:
    import xlsxwriter

    for frame in sheets.values():
        checks.within_limit("rows in an Excel sheet", len(frame), _EXCEL_ROWS, "Export to .csv or .parquet.")
        checks.within_limit("columns in an Excel sheet", frame.shape[1], _EXCEL_COLUMNS, "Export to .csv or .parquet.")
    # Zipping into memory leaves one plain write, whose failure on a full disk is an OSError like any other.
    packed = io.BytesIO()
    try:
        with xlsxwriter.Workbook(packed, {"constant_memory": True}) as book:
            bold = book.add_format({"bold": True})
            for name, frame in zip(_sheet_names(sheets), sheets.values(), strict=True):
                _fill_sheet(book.add_worksheet(name), frame, bold)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
    path.write_bytes(packed.getbuffer())


def _sheet_names(names: Iterable[str]) -> list[str]:
    """Excel allows 31 characters, forbids a few, and ignores letter case."""
    allowed = [re.sub(r"[\[\]:*?/\\\x00-\x1f]", "_", name)[:31].strip("'") or "_" for name in map(str, names)]
    if len({name.lower() for name in allowed}) == len(allowed):
        return allowed
    return [f"{number} {name}"[:31].strip("'") for number, name in enumerate(allowed, start=1)]


def _fill_sheet(sheet: Any, frame: pd.DataFrame, heading: Any) -> None:
    columns = [cells if _excel_keeps_numbers(cells) else _labels(cells) for _, cells in frame.items()]
    if any(cells.dtype.kind not in "iuf" and cells.str.len().max() > _EXCEL_CHARACTERS for cells in columns):
        raise FileError(f"A label has more than the {_EXCEL_CHARACTERS:,} characters that an Excel cell holds.")
    sheet.freeze_panes(1, 0)
    for place, name in enumerate(frame.columns):
        sheet.set_column(place, place, max(12, len(str(name)) + 2))
        sheet.write_string(0, place, str(name), heading)
    writers = [sheet.write_number if cells.dtype.kind in "iuf" else sheet.write_string for cells in columns]
    values = [cells.to_numpy(object, na_value=None) for cells in columns]
    for row, cells in enumerate(zip(*values, strict=True), start=1):
        for place, cell in enumerate(cells):
            if cell is not None:
                writers[place](row, place, cell)


def _excel_keeps_numbers(cells: pd.Series) -> bool:
    """Excel has 15 digits and no infinity, so a column of longer identifiers goes in as text."""
    if cells.dtype.kind not in "iuf":
        return False
    too_large = math.inf if cells.dtype.kind == "f" else 1e15
    return not (cells.astype("float64").abs() >= too_large).any()
