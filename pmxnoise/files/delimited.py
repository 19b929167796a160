"""Split delimited text into cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pmxnoise.errors import FileError
from pmxnoise.files.header import SAMPLE_ROWS, Hints, Rows, evident_header, find_header, known_header
from pmxnoise.files.sheet import Sheet, tidy_sheet

# The first wins a tie, so those that also occur inside cells come last.
_SEPARATORS = "\t|;, "
# On a line that does not fit the table: a comment (#1 is a code), or the title of a block in NONMEM's output.
_REMARK = r"^\s*(?:#+(?:[^#0-9]|$)|TABLE NO\.)"
_QUOTES = "Close it, or write the value in place of a ditto mark."


def read_delimited(data: bytes, hints: Hints) -> Sheet:
    """The table in UTF-8 text."""
    size = SAMPLE_ROWS + (hints.header or 0)
    sample = list(islice(_lines(data), size))
    separator = hints.sep or _separator(sample, hints)
    head = list(_rows(sample, separator, strict=False))
    start = find_header(head, hints)
    header = [""] * hints.row_names + head[start]
    is_wrapped = any("\n" in cell for row in head[: start + 1] for cell in row)
    columns = None if is_wrapped or separator == " " else _regular(data, separator, start, len(header))
    columns = columns or _ragged(_split(data, separator, start, len(header)), separator, start, len(header))
    return tidy_sheet(header, columns, pd.RangeIndex(start + 2, start + 2 + len(columns[0])), separator=separator)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8")


def _rows(lines: Any, separator: str, strict: bool) -> Iterator[list[str]]:
    if separator == " ":
        # Neither a lone comment mark before the first name nor NONMEM's title is a column.
        lines = (re.sub(r"^[#@] +|^TABLE NO\..*", "", line.replace("\t", " ").strip()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        yield from reader
    except csv.Error:
        if strict:
            raise FileError(f"A quotation mark is out of place, by line {reader.line_num}. {_QUOTES}") from None


def _separator(sample: list[str], hints: Hints) -> str:
    """The one that gives known names soonest, or else a header and the most rows of one width."""
    text = "".join(sample)
    split = {mark: list(_rows(sample, mark, strict=False)) for mark in _SEPARATORS if mark in f"{text},"}
    known = {mark: start for mark, rows in split.items() if (start := known_header(rows, hints.known)) is not None}

    def fit(mark: str) -> tuple[bool, int]:
        rows: Rows = split[mark][(hints.header or 1) - 1 :]
        # Spaces also occur inside cells, so they separate only when nothing else does.
        splits = mark != " " and 2 * sum(len(row) > 1 for row in rows) > sum(map(bool, rows))
        has_header = splits and (len(rows[0]) > 1 if hints.header else evident_header(rows) is not None)
        return has_header, sum(len(row) == len(below) > 1 for row, below in pairwise(rows))

    return min(known, key=known.__getitem__) if known else max(split, key=fit) if len(split) > 1 else ","


def _regular(data: bytes, separator: str, start: int, width: int) -> list[Any] | None:
    """The quick way, for files in which every line is one row of the header's width."""
    names = [str(place) for place in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(skip_rows=start + 1, column_names=names, use_threads=len(data) > 1_000_000),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if b'"' in data:
        has_every_line = start + 1 + table.num_rows == data.count(b"\n") + (not data.endswith(b"\n"))
        if not has_every_line or data.count(b'"') % 2 or f'{separator} "'.encode() in data:
            return None
    return list(table.columns)


def _split(data: bytes, separator: str, start: int, width: int) -> Any:
    """The rows under the header, as Arrow lists."""
    if b'"' not in data:
        lines = pa.array(data.splitlines()[start + 1 :], pa.string())
        spaced = separator == " "
        return (
            pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines)) if spaced else pc.split_pattern(lines, separator)
        )
    rows = list(_rows(_lines(data), separator, strict=True))[start + 1 :]
    for line, row in enumerate(rows, start=start + 2):
        # Two stray quotation marks make one valid cell of all that lies between them.
        lines = [part.count(separator) + 1 for part in separator.join(row).split("\n")]
        if (len(row) < width and separator in row) or (len(lines) > 1 and min(lines[0], lines[-1]) >= width > 1):
            raise FileError(f"A quotation mark on line {line} takes in the cells that follow it. {_QUOTES}")
    return pa.array([row or [""] for row in rows], pa.list_(pa.string()))


def _ragged(rows: Any, separator: str, start: int, width: int) -> list[Any]:
    """Blank out remarks and pad short rows. Between spaces, nothing says which cell a short row lacks."""
    rows = pa.chunked_array(rows).combine_chunks() if isinstance(rows, pa.ChunkedArray) else rows
    bounds = rows.offsets.to_numpy()
    sizes = np.diff(bounds)
    suspects = np.flatnonzero((sizes != width) | (separator == " "))
    lines = pc.binary_join(rows.take(suspects), separator)
    sizes[suspects[pc.match_substring_regex(lines, f"{_REMARK}|^\\W*$").to_numpy(False)]] = 0
    extra = pc.utf8_trim_whitespace(pc.binary_join(pc.list_slice(rows, width), ""))
    wrong = (sizes > 0) & (pc.not_equal(extra, "").to_numpy(False) | ((sizes < width) & (separator == " ")))
    if wrong.any():
        raise FileError(
            f"Line {start + 2 + wrong.argmax()} has {sizes[wrong.argmax()]} fields, but the header on line {start + 1} "
            f"has {width}. Mend that line, or pass sep=, header=, or row_names=True if each row starts with its name."
        )
    places = (pa.array(bounds[:-1] + place, mask=sizes <= place) for place in range(width))
    return [pa.chunked_array([rows.values.take(place).fill_null("")]) for place in places]
