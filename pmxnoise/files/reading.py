"""Open a table in any supported format."""

import bz2
import codecs
import difflib
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import FileError, PmxnoiseError
from pmxnoise.files.header import Hints
from pmxnoise.files.sheet import Sheet
from pmxnoise.files.text.delimited import blocks_in, read_delimited
from pmxnoise.files.workbook import read_workbook
from pmxnoise.saving import Location, as_path

MAX_FILE_BYTES = 4_000_000_000

# Left to choose among all code pages, or by scores that suit prose, the detector misreads short tables, and a misread
# identifier changes its key. With no sample to score, it takes the first of these that fits every byte.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DETECTION: dict[str, Any] = {"cp_isolation": _ENCODINGS, "steps": 1, "chunk_size": 0, "preemptive_behaviour": False}
_STATISTICAL = {
    ".xpt": "xport",
    ".xport": "xport",
    ".sas7bdat": "sas7bdat",
    ".dta": "dta",
    ".sav": "sav",
    ".zsav": "sav",
}
# Time formats, with their unit and origin. pyreadstat would wrap the first two at 24 hours, and miss the others.
_TIMES = {
    r"([DM]?TIME|TIMEAMPM|HHMM|HOUR|MMSS|TOD|(E|B|IS)8601TM)[\d.]*": ("s", pd.Timedelta(0)),
    r"%t[cC]H.*": ("ms", pd.Timedelta(0)),
    r"%t[cC][^H].*": ("ms", pd.Timestamp("1960")),
    r"%td.+": ("D", pd.Timestamp("1960")),
}


def open_table(location: Location, hints: Hints) -> Sheet | pd.DataFrame:
    """A frame if the file's columns have types, and a sheet if its cells have yet to be read."""
    with _named(location) as path:
        ending = path.suffix.lower()
        if ending in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            return read_workbook(path.read_bytes(), ending, hints)
        if ending in (".parquet", ".pq"):
            return _parquet(path)
        with path.open("rb") as file:
            # NONMEM's text files also end in .dta.
            is_stata = re.match(rb"<stata_dta>|[f-s][\x01\x02]\x01", file.read(11))
        if ending in _STATISTICAL and (is_stata or ending != ".dta"):
            return _statistical(path, _STATISTICAL[ending], hints.encoding)
        with _unpacked(path) as file:
            return read_delimited(_utf8(file, hints.encoding), hints)


def read_text(location: Location, encoding: str | None) -> str:
    """A file's text."""
    with _named(location) as path, _unpacked(path) as file:
        return b"".join(blocks_in(_utf8(file, encoding))).decode("utf-8-sig")


def read_bytes(location: Location) -> bytes:
    """A file's bytes."""
    with _named(location) as path:
        return path.read_bytes()


@contextmanager
def _named(location: Location) -> Iterator[Path]:
    """Give a file that exists, and name it in whatever goes wrong."""
    path = as_path(location)
    try:
        if not path.is_file():
            raise FileError(f"There is no file of that name in {path.absolute().parent}.{_nearest(path)}")
        checks.within_limit("bytes in one file", path.stat().st_size, MAX_FILE_BYTES, "Save only the columns you need.")
        yield path
    except MemoryError:
        raise
    except Exception as error:
        # Each library has errors of its own, and their text may quote confidential rows.
        cause = f"It is damaged or is not a {path.suffix} file ({type(error).__name__})."
        if isinstance(error, UnicodeError) or "byte sequence" in str(error) or type(error) is LookupError:
            cause = "This is not a text file, or it needs another encoding=. Other formats need their usual ending."
        cause = str(error) if isinstance(error, PmxnoiseError) else getattr(error, "strerror", None) or cause
        raise FileError(f"{path.name}: {cause}") from None


def _nearest(path: Path) -> str:
    if not path.parent.is_dir():
        return " That folder does not exist."
    with suppress(OSError, KeyError, IndexError):
        names = {file.name.lower(): file.name for file in path.parent.iterdir() if file.is_file()}
        return f" The nearest name is {names[difflib.get_close_matches(path.name.lower(), names, 1, 0)[0]]!r}."
    return ""


def _utf8(file: IO[bytes], encoding: str | None) -> IO[bytes]:
    from charset_normalizer import from_bytes

    if encoding:
        text = file.read().decode(encoding)
        return file if codecs.lookup(encoding).name == "utf-8" else io.BytesIO(text.encode())
    if (match := from_bytes(file.read(), **_DETECTION).best()) is None:
        raise UnicodeError
    return file if match.encoding == "utf_8" else io.BytesIO(match.output())


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    opener: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _only_member}.get(path.suffix.lower())
    with opener(path) if opener else path.open("rb") as file:
        if opener:
            # Seeking unpacks without keeping anything, and stops at the end.
            size = file.seek(MAX_FILE_BYTES + 1)
            checks.within_limit("unpacked bytes", size, MAX_FILE_BYTES, "Save only the columns you need.")
            file.seek(0)
        yield file


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
        if len(names) != 1:
            raise FileError(f"The archive holds {len(names)} files. Unpack the one that you need.")
        return archive.open(names[0])


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    # As floats, long identifiers would be rounded for everyone as soon as one of them is missing.
    table = parquet.read_table(path)
    if table.schema.pandas_metadata is None:
        return checks.frame("The file", table)
    frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True)
    return frame.reset_index(drop=not any(frame.index.names))


def _statistical(path: Path, kind: str, encoding: str | None) -> pd.DataFrame:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    frame, about = read(str(path), encoding=encoding)
    for pattern, (unit, origin) in _TIMES.items():
        if names := [name for name, form in about.original_variable_types.items() if re.fullmatch(pattern, form or "")]:
            counts = read(str(path), encoding=encoding, usecols=names, disable_datetime_conversion=True)[0]
            frame[names] = counts[names].apply(pd.to_timedelta, unit=unit) + origin
    return frame
