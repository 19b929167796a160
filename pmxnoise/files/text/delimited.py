"""Read delimited text a block at a time, on several cores."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from pmxnoise.columns import NO_VALUE
from pmxnoise.files.cells import trimmed
from pmxnoise.files.header import SAMPLE_ROWS, Hints, Rows, evident_header, find_header, known_header
from pmxnoise.files.sheet import Sheet, column_names, side_by_side, tidy_sheet
from pmxnoise.files.text.plain import decimal_mark, plain_numbers
from pmxnoise.files.text.splitting import mended_columns, misplaced_quote, regular_columns, row_reader

# The first wins a tie, so those that also occur inside cells come last.
_SEPARATORS = "\t|;, "
_BLOCK_BYTES = 1 << 21
# Each column of each block has a fixed cost, so a wide table has larger blocks.
_COLUMNS_TO_A_BLOCK = 50


def read_delimited(file: IO[bytes], hints: Hints) -> Sheet:
    """The table in a file of UTF-8 text."""
    lines = (line for block in blocks_in(file) for line in io.TextIOWrapper(io.BytesIO(block), "utf-8", newline=""))
    first_lines = list(islice(lines, SAMPLE_ROWS + (hints.header or 0)))
    sample = [line.removeprefix("\ufeff") for line in first_lines]
    separator = hints.sep or _separator(sample, hints)
    head = _first_rows(sample, separator)
    start = find_header(head, hints)
    header = [""] * hints.row_names + head[start]
    lines_above = start + 1 + sum(len(re.findall(r"\r\n?|\n", cell)) for row in head[: start + 1] for cell in row)
    bytes_above = len("".join(first_lines[:lines_above]).encode())

    def read(marks: dict[int, str | None]) -> dict[int, list[Any]]:
        blocks = blocks_in(file, bytes_above, 1 + len(header) // _COLUMNS_TO_A_BLOCK)
        return _columns(blocks, separator, header, lines_above + 1, marks)

    marks = _decimal_marks(header, head[start + 1 :], separator, hints)
    parts = read(marks)
    # If a column has plain numbers in some blocks only, all of it is needed as it was written.
    if mixed := [place for place in parts if len({part.type for part in parts[place]}) > 1]:
        parts |= read(dict.fromkeys(mixed))
    columns = [pa.chunked_array(column or [pa.array([], pa.string())]) for column in parts.values()]
    names, line_numbers = column_names(header), pd.RangeIndex(len(columns[0])) + lines_above + 1
    decimals = {names[place]: mark for place, mark in marks.items() if mark and columns[place].type == pa.float64()}
    return tidy_sheet(header, columns, line_numbers, separator=separator, decimals=decimals)


def blocks_in(file: IO[bytes], start: int = 0, at_once: int = 1) -> Iterator[bytes]:
    """The text from this byte on, in blocks of whole lines."""
    file.seek(start)
    while block := file.read(at_once * _BLOCK_BYTES):
        block += file.readline()
        if b"\0" in block:
            raise UnicodeError
        yield block.rstrip(b"\x1a")


def _decimal_marks(header: list[str], first_rows: Rows, separator: str, hints: Hints) -> dict[int, str | None]:
    """For each column's place, its decimal mark if it begins with plain numbers, and None if its text is needed."""
    settled, marks = hints.decimal or ("." if separator == "," else None), {}
    rows = [row for row in first_rows if len(row) == len(header)]
    for place, name in enumerate(column_names(header)):
        cells = {cell for cell in {row[place].strip() for row in rows} if cell.lower() not in NO_VALUE}
        # Under a heading such as 2025, a repeated header would pass for numbers.
        marks[place] = None if name.isdigit() or hints.needs_text(name, cells) else decimal_mark(cells, settled)
    return marks


def _columns(
    blocks: Iterator[bytes], separator: str, header: list[str], line: int, marks: dict[int, str | None]
) -> dict[int, list[Any]]:
    """The columns in `marks`, each with a part for each block. The first block starts on this line."""

    def finished(columns: list[Any]) -> list[Any]:
        return [_numbers_or_text(trimmed(columns[place]), mark) for place, mark in marks.items()]

    def if_regular(block: bytes) -> tuple[bytes, list[Any] | None]:
        columns = regular_columns(block, separator, len(header))
        return block, columns and finished(columns)

    parts, unfinished = [], b""
    for block, part in side_by_side(if_regular, blocks):
        # Mending waits for its turn: its errors name a line, and a quoted cell may go on in the next block.
        if part is None or unfinished:
            block = unfinished + block
            columns, unfinished = mended_columns(block, separator, header, line)
            part, n_lines = finished(columns), len(block.splitlines()) - len(unfinished.splitlines())
        else:
            n_lines = len(part[0])
        parts.append(part)
        line += n_lines
    if unfinished:
        raise misplaced_quote(line)
    return {place: [part[index] for part in parts] for index, place in enumerate(marks)}


def _numbers_or_text(cells: Any, mark: str | None) -> Any:
    numbers = None if mark is None else plain_numbers(cells, mark)
    return cells if numbers is None else numbers


def _first_rows(sample: list[str], separator: str) -> Rows:
    if separator == " ":
        # Neither a lone comment mark nor NONMEM's title is a column.
        sample = [re.sub(r"^\s*(?:[#@]\s+|TABLE NO\..*)", "", line) for line in sample]
    rows: Rows = []
    with suppress(csv.Error):
        rows.extend(row_reader(sample, separator, strict=False))
    return rows


def _separator(sample: list[str], hints: Hints) -> str:
    """The one that gives known names soonest, or else a header and the most rows of one width."""
    text = "".join(sample)
    marks = [mark for mark in _SEPARATORS if mark == "," or mark in text]
    if len(marks) == 1:
        return ","
    split = {mark: _first_rows(sample, mark) for mark in marks}
    known = {mark: start for mark, rows in split.items() if (start := known_header(rows, hints.known)) is not None}

    def fit(mark: str) -> tuple[bool, int]:
        rows = split[mark][(hints.header or 1) - 1 :]
        # Spaces also occur inside cells, so they separate only when nothing else does.
        splits = mark != " " and 2 * sum(len(row) > 1 for row in rows) > sum(map(bool, rows))
        has_header = splits and (len(rows[0]) > 1 if hints.header else evident_header(rows) is not None)
        return has_header, sum(len(row) == len(below) > 1 for row, below in pairwise(rows))

    return min(known, key=known.__getitem__) if known else max(split, key=fit)
