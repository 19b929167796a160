"""Write a table with its record beside it. Text that looks like a formula stays text."""

from pathlib import Path
from typing import Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import NUMBER
from pmxnoise.errors import FileError
from pmxnoise.saving import Location, as_path, replacing

_EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767
_CSV_CHUNK_ROWS = 200_000


def record_path(location: Location) -> Path:
    """Where the record of an exported file stands."""
    path = as_path(location)
    return path.with_name(f"{path.name}.json")


def export(frame: pd.DataFrame, location: Location, record: str, missing: str = "") -> None:
    """Write CSV, Excel or Parquet by the file's ending. Neither file is replaced until both are complete."""
    ending = checks.choice("The file's ending", as_path(location).suffix.lower(), (".csv", ".xlsx", ".parquet"))
    with replacing(record_path(location)) as record_draft, replacing(location) as draft:
        if ending == ".csv":
            _write_csv(frame, draft, missing)
        elif ending == ".xlsx":
            _write_excel(frame, draft)
        else:
            mixed = {name: _labels(cells) for name, cells in frame.items() if cells.dtype == object}
            pd.DataFrame({**dict(frame.items()), **mixed}).rename(columns=str).to_parquet(draft, index=False)
        record_draft.write_text(record, encoding="utf-8")


def _labels(cells: pd.Series) -> pd.Series:
    return cells.astype("str")


def _write_csv(frame: pd.DataFrame, path: Path, missing: str) -> None:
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
        formula = fields.str.match(r"\s*[=+@-]|[\t\r]") & ~fields.str.fullmatch(NUMBER)
        fields = fields.mask(formula, "'" + fields)
        fields = fields.mask(fields.str.contains('[,;"\t\r\n]'), '"' + fields.str.replace('"', '""') + '"')
    return pd.Series(fields.array.take(index, allow_fill=True))


def _write_excel(frame: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    checks.within_limit("rows in an Excel sheet", len(frame), _EXCEL_ROWS, "Export to .csv or .parquet.")
    columns = [cells if cells.dtype.kind in "iuf" else _labels(cells) for _, cells in frame.items()]
    if any(cells.dtype.kind not in "iuf" and cells.str.len().max() > _EXCEL_CHARACTERS for cells in columns):
        raise FileError(f"A label has more than the {_EXCEL_CHARACTERS:,} characters that an Excel cell holds.")
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for place, name in enumerate(frame.columns):
            sheet.set_column(place, place, max(12, len(str(name)) + 2))
            sheet.write_string(0, place, str(name), bold)
        writers = [sheet.write_number if cells.dtype.kind in "iuf" else sheet.write_string for cells in columns]
        values = [cells.to_numpy(object, na_value=None) for cells in columns]
        for row, cells in enumerate(zip(*values, strict=True), start=1):
            for place, cell in enumerate(cells):
                if cell is not None:
                    writers[place](row, place, cell)
