"""Export a table with its record beside it, so that the two never disagree."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.files.documents import Format
from pmxnoise.files.writing import Sheets, write_csv, write_excel, write_parquet
from pmxnoise.saving import Location, as_path, beside, check_replaceable, drafting, finish, sole_writer

_CHECKSUM = "file_sha256"


def record_path(location: Location) -> Path:
    """Where the record of an exported file stands."""
    path = as_path(location)
    return path.with_name(f"{path.name}.json")


def records_beside(location: Location, kind: Format) -> dict[Path, dict[str, Any]]:
    """The records of this kind in the folder that an export would go to, its own earlier one included."""
    folder = Path(os.path.realpath(as_path(location))).parent
    found = {path: kind.peek(path) for path in sorted(folder.glob("*.json"))}
    return {path: record for path, record in found.items() if record is not None}


def export(
    tables: pd.DataFrame | Sheets,
    location: Location,
    kind: Format,
    record: Mapping[str, Any],
    *,
    missing: str = "",
    overwrite: bool = False,
) -> None:
    """Write CSV, Excel or Parquet by the file's ending. The record gains the file's checksum."""
    ending = checks.choice("The file's ending", as_path(location).suffix.lower(), (".csv", ".xlsx", ".parquet"))
    sheets = {"Sheet1": tables} if isinstance(tables, pd.DataFrame) else tables
    if len(sheets) > 1 and ending != ".xlsx":
        raise InputError(f"A {ending} file holds one table. Export to .xlsx, or export each table on its own.")

    with sole_writer(location) as path:
        record_file = record_path(path)
        earlier = kind.peek(record_file) or {}
        check_replaceable(
            path, "an export of this kind", lambda file: _sha256(file) == earlier.get(_CHECKSUM), overwrite
        )
        check_replaceable(record_file, f"a {kind.name}", kind.describes, overwrite)
        with drafting(path) as draft, drafting(record_file) as record_draft:
            _write(sheets, draft, ending, missing)
            record_draft.write_text(kind.dumps({**record, _CHECKSUM: _sha256(draft)}), encoding="utf-8")
            finish(draft, path)
            finish(record_draft, record_file)
            _replace_both(draft, path, record_draft, record_file)


def _write(sheets: Sheets, path: Path, ending: str, missing: str) -> None:
    if ending == ".xlsx":
        write_excel(sheets, path)
        return
    (frame,) = sheets.values()
    if ending == ".csv":
        write_csv(frame, path, missing)
    else:
        write_parquet(frame, path)


def _replace_both(draft: Path, path: Path, record_draft: Path, record_file: Path) -> None:
    """The old table steps aside before the record changes, so no crash can leave a table beside another's record."""
    aside = beside(path, "replaced")
    had_table = path.exists()
    if had_table:
        path.replace(aside)
    try:
        record_draft.replace(record_file)
    except OSError:
        if had_table:
            aside.replace(path)
        raise
    draft.replace(path)
    aside.unlink(missing_ok=True)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
