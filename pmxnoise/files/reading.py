"""Open a table in any supported format."""

from collections.abc import Collection
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import spelled
from pmxnoise.errors import FileError, PmxnoiseError
from pmxnoise.files.layout import Sheet, from_rows, from_text
from pmxnoise.saving import Location, as_path

MAX_FILE_BYTES = 4_000_000_000
# Left to choose among all code pages, the detector misreads short tables, and a misread identifier changes its key.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheet(location: Location, sheet: str | None, encoding: str | None, expected: Collection[str] = ()) -> Sheet:
    """Find the table in a file. `expected` holds lower-case column names that give the header away."""
    path = _existing(location)
    ending = path.suffix.lower()
    try:
        if ending in _WORKBOOKS:
            return from_rows(_workbook_rows(path, sheet), expected)
        if ending in (".parquet", ".pq"):
            frame = pd.read_parquet(path)
            return Sheet(frame.reset_index(drop=not any(frame.index.names)), typed=True)
        if ending in (".xpt", ".xport"):
            import pyreadstat

            return Sheet(pyreadstat.read_xport(str(path))[0], typed=True)
        return from_text(read_text(path, encoding), expected)
    except PmxnoiseError as error:
        raise FileError(f"{path.name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        # Each library has errors of its own, and their text may quote confidential rows.
        raise FileError(f"{path.name} is damaged or is not a {ending} file ({type(error).__name__}).") from None


def read_text(location: Location, encoding: str | None) -> str:
    """A file's text."""
    from charset_normalizer import from_bytes

    matches = from_bytes(read_bytes(location), threshold=inf, cp_isolation=[encoding] if encoding else _ENCODINGS)
    # The detector's scores suit prose. A table full of symbols looks messy to it, even in valid UTF-8.
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise FileError(
            "This is not a text file, or it needs another encoding=. "
            "Excel, Parquet and SAS transport files need their usual ending."
        )
    return str(match)


def read_bytes(location: Location) -> bytes:
    """A file's bytes."""
    try:
        return _existing(location).read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {location}: {error.strerror}.") from None


def _existing(location: Location) -> Path:
    path = as_path(location)
    if not path.is_file():
        raise FileError(f"There is no file at {path}.")
    checks.within_limit("bytes in one file", path.stat().st_size, MAX_FILE_BYTES, "Save only the columns you need.")
    return path


def _workbook_rows(path: Path, sheet: str | None) -> list[list[str]]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(str(path)) as book:
        names = book.sheet_names if sheet is None else [checks.choice("sheet", sheet, book.sheet_names)]
        sheets: dict[str, Any] = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        tables = [name for name, found in sheets.items() if found.height > 1 and found.width > 1] or names[:1]
        if len(tables) > 1:
            raise FileError(f"Several sheets hold a table: {checks.listing(tables)}. Choose one with sheet=.")
        return [[_cell_text(cell) for cell in row] for row in sheets[tables[0]].to_python(skip_empty_area=False)]


def _cell_text(cell: Any) -> str:
    if type(cell) is float:
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if hasattr(cell, "total_seconds"):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell if type(cell) is str else spelled(cell)
