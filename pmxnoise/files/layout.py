"""Find the table among a file's lines: its separator, its header and the rows that hold data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import each_column
from pmxnoise.errors import FileError
from pmxnoise.numerics import Ints

# The first wins a tie, so those that also occur inside cells come last.
_SEPARATORS = ("\t", "|", ";", ",", " ")
_SAMPLE_ROWS = 200
_NUMERIC = re.compile(r"[-+]?[\d.,]+")


@dataclass(frozen=True)
class Sheet:
    """A table as found. Unless the file was `typed`, every cell is trimmed text and the index is the line number."""

    cells: pd.DataFrame
    separator: str | None = None
    typed: bool = False


def from_text(text: str, expected: Collection[str]) -> Sheet:
    """The table in delimited text."""
    text = text.removeprefix("\ufeff").rstrip("\x1a")
    sample = text[:1_000_000]
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(sample, candidate, expected))
    head = list(islice(_rows(sample, separator, strict=False), _SAMPLE_ROWS))
    start = _header_index(head, expected)
    header = head[start]
    body = _regular_body(text, separator, start, len(header))
    if body is None:
        rows = list(_rows(text, separator))[start + 1 :]
        body = _ragged_body(rows, len(header), start, padded=separator != " ")
    return Sheet(_tidied(body, header, start), separator)


def from_rows(rows: list[list[str]], expected: Collection[str]) -> Sheet:
    """The table in a worksheet."""
    start = _header_index(rows[:_SAMPLE_ROWS], expected)
    return Sheet(_tidied(_ragged_body(rows[start + 1 :], len(rows[start]), start, padded=True), rows[start], start))


def _rows(text: str, separator: str, strict: bool = True) -> Iterator[list[str]]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        # A lone comment mark before the first name is not a column.
        lines = (re.sub(r"^[#@]\s+", "", line.replace("\t", " ").strip()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        yield from reader
    except csv.Error:
        if strict:
            raise FileError(f"A quotation mark is out of place or never closed, by line {reader.line_num}.") from None


def _regularity(sample: str, separator: str, expected: Collection[str]) -> tuple[int, bool, float]:
    """How well a separator explains the lines: known names in the header, then rows as wide as the header."""
    rows = [row for row in islice(_rows(sample, separator, strict=False), _SAMPLE_ROWS) if "".join(row).strip()]
    if not rows:
        raise FileError("The file is empty.")
    start = _header_index(rows, expected)
    width = len(rows[start])
    regular = sum(len(row) >= width > 1 and not any(row[width:]) for row in rows[start:]) / len(rows)
    # Spaces also occur inside cells, so they separate only when nothing else does.
    return _known_names(rows[start], expected), regular > 0.5 and separator != " ", regular


def _known_names(row: list[str], expected: Collection[str]) -> int:
    return sum(_name(cell).lower() in expected for cell in row) if expected else 0


def _header_index(rows: list[list[str]], expected: Collection[str]) -> int:
    """The row with the most expected names, or else the first that names every column the data fills."""
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    used = [places for places in filled if places]
    if not used:
        raise FileError("The file is empty.")
    known = [_known_names(row, expected) for row in rows]
    if max(known) >= 3:
        return known.index(max(known))
    wide = [places for places in used if len(places) > 1] or used
    counts = Counter(place for places in wide for place in places)
    usual = {place for place, count in counts.items() if count > len(wide) / 2}
    # The first column may be row names, which have no heading.
    needed = usual - {0} or usual
    fitting = (index for index, places in enumerate(filled) if places and needed <= places)
    return next((i for i in fitting if not rows[i][0].startswith("# ")), filled.index(used[0]))


def _regular_body(text: str, separator: str, start: int, width: int) -> pd.DataFrame | None:
    """The quick way, for files in which every line has the header's width."""
    import pyarrow
    from pyarrow import csv as arrow_csv

    quoted = '"' in text
    if separator == " " or (quoted and (text.count('"') % 2 or f'{separator} "' in text)):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = arrow_csv.read_csv(
            pyarrow.BufferReader(text.encode()),
            arrow_csv.ReadOptions(skip_rows=start + 1, column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string())),
        )
    except pyarrow.ArrowInvalid:
        return None
    return table.to_pandas()


def _ragged_body(rows: list[list[str]], width: int, start: int, padded: bool) -> pd.DataFrame:
    for index, row in enumerate(rows):
        if len(row) == width:
            continue
        if "".join(row[:1]).startswith("#"):
            row.clear()
        elif "".join(row[width:]).strip() or (row and not padded):
            raise FileError(
                f"Line {start + index + 2} has {len(row)} fields, but the header on line {start + 1} has {width}."
            )
    columns = islice(zip_longest([""] * width, *rows, fillvalue=""), width)
    return pd.DataFrame({place: pd.array(cells[1:], dtype="str") for place, cells in enumerate(columns)})


def _name(cell: str) -> str:
    return cell.strip().lstrip("#@").strip() or cell.strip()


def _tidied(body: pd.DataFrame, header: list[str], start: int) -> pd.DataFrame:
    """Name the columns, and drop empty rows and columns, repeated headers and notes under the table."""
    if all(_NUMERIC.fullmatch(cell.strip()) for cell in header if cell.strip()):
        raise FileError(f"Line {start + 1} holds numbers where column names should be. Add a header.")
    columns = list(each_column(_trimmed, dict(body.items())).values())
    keep = np.ones(len(body), bool)
    keep[_rows_reading(columns, [""] * len(header))] = False
    keep[_rows_reading(columns, header)] = False
    if len(header) > 2 and keep.any():
        keep[_footnotes(columns, np.flatnonzero(keep)[-_SAMPLE_ROWS:])] = False
    named = [
        (_name(name) or f"column_{place + 1}", cells)
        for place, (name, cells) in enumerate(zip(header, columns, strict=True))
        if name.strip() or (cells != "").any()
    ]
    if twice := [name for name, count in Counter(name for name, _ in named).items() if count > 1]:
        raise FileError(f"The header on line {start + 1} has {checks.listing(twice)} more than once.")
    frame = pd.DataFrame(dict(named)).set_axis(pd.RangeIndex(start + 2, start + 2 + len(body)))
    return frame if keep.all() else frame[keep]


def _trimmed(name: str, cells: pd.Series) -> pd.Series:
    import pyarrow

    # Looking at the bytes is far quicker than trimming, and most columns hold only printable ASCII.
    chunks = pyarrow.chunked_array(pyarrow.array(cells)).chunks
    plain = all(np.frombuffer(chunk.buffers()[2] or b"", np.int8).min(initial=127) > ord(" ") for chunk in chunks)
    return cells if plain else cells.str.strip()


def _rows_reading(columns: list[pd.Series], words: list[str]) -> Ints:
    rows = np.flatnonzero(columns[0] == words[0].strip())
    for cells, word in zip(columns[1:], words[1:], strict=True):
        if rows.size:
            rows = rows[(cells == word.strip()).to_numpy()[rows]]
    return rows


def _footnotes(columns: list[pd.Series], last_rows: Ints) -> Ints:
    """Below the last real row, a lone cell with several words, or with none, is a footnote."""
    filled = np.array([(cells.array[last_rows[0] :] != "")[last_rows - last_rows[0]] for cells in columns])
    full = np.flatnonzero(filled.sum(axis=0) > 1)
    below = last_rows[full[-1] + 1 :] if full.size else last_rows[:0]
    return np.array([row for row in below if re.search(r" |^\W+$", columns[0].iloc[row])], np.int64)
