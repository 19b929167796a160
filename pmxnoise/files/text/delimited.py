"""Read delimited text a block at a time, so that a long file is never held whole."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import Any

import pandas as pd
import pyarrow as pa

from pmxnoise.columns import NO_VALUE
from pmxnoise.files.cells import trimmed
from pmxnoise.files.header import SAMPLE_ROWS, Hints, Rows, evident_header, find_header, known_header
from pmxnoise.files.sheet import Sheet, column_names, side_by_side, tidy_sheet
from pmxnoise.files.text.plain import decimal_mark, plain_numbers
from pmxnoise.files.text.splitting import count, mended_columns, regular_columns, row_reader

# The first wins a tie, so those that also occur inside cells come last.
_SEPARATORS = "\t|;, "
# Each column of each block has a fixed cost, so a wide table takes several blocks at once.
_COLUMNS_TO_A_BLOCK = 50


def read_delimited(blocks: Callable[[], Iterator[bytes]], hints: Hints) -> Sheet:
    """The table in a text, which `blocks` gives from its start, as whole lines of UTF-8."""
    first_lines, text = _first_lines(blocks(), SAMPLE_ROWS + (hints.header or 0))
    sample = [line.removeprefix("\ufeff") for line in first_lines]
    separator = hints.sep or _separator(sample, hints)
    head = _first_rows(sample, separator)
    start = find_header(head, hints)
    header = [""] * hints.row_names + head[start]
    lines_above = start + 1 + sum(cell.count("\n") for row in head[: start + 1] for cell in row)
    bytes_above = len("".join(first_lines[:lines_above]).encode())

    def read(text: Iterator[bytes], marks: dict[int, str | None]) -> dict[int, list[Any]]:
        return _columns(_body(text, bytes_above, len(header)), separator, header, lines_above + 1, marks)

    marks = _decimal_marks(header, head[start + 1 :], separator, hints)
    parts = read(text, marks)
    # If a column has plain numbers in some blocks only, all of it is needed as it was written.
    if mixed := [place for place in parts if len({part.type for part in parts[place]}) > 1]:
        parts |= read(blocks(), dict.fromkeys(mixed))
    columns = list(map(pa.chunked_array, parts.values()))
    names, line_numbers = column_names(header), pd.RangeIndex(len(columns[0])) + lines_above + 1
    decimals = {names[place]: mark for place, mark in marks.items() if mark and columns[place].type == pa.float64()}
    return tidy_sheet(header, columns, line_numbers, separator=separator, decimals=decimals)


def _first_lines(blocks: Iterator[bytes], wanted: int) -> tuple[list[str], Iterator[bytes]]:
    """The first lines, and the blocks again from their start."""
    lines: list[str] = []
    seen = []
    while len(lines) < wanted and (block := next(blocks, None)) is not None:
        seen.append(block)
        lines += islice(io.TextIOWrapper(io.BytesIO(block), "utf-8", newline=""), wanted - len(lines))
    return lines, chain(seen, blocks)


def _decimal_marks(header: list[str], first_rows: Rows, separator: str, hints: Hints) -> dict[int, str | None]:
    """For each column's place, its decimal mark if it begins with plain numbers, and None if its text is needed."""
    settled, marks = hints.decimal or ("." if separator == "," else None), {}
    rows = [row for row in first_rows if len(row) == len(header)]
    for place, name in enumerate(column_names(header)):
        cells = {cell for cell in {row[place].strip() for row in rows} if cell.lower() not in NO_VALUE}
        # Under a heading such as 2025, a repeated header would pass for numbers.
        marks[place] = None if name.isdigit() or hints.needs_text(name, cells) else decimal_mark(cells, settled)
    return marks


def _body(blocks: Iterator[bytes], skipped: int, width: int) -> Iterator[bytes]:
    """What follows the first bytes, in blocks that never end between two quotation marks."""
    held, quotes = [], 0
    for block in blocks:
        held.append(block[skipped:])
        skipped, quotes = max(skipped - len(block), 0), quotes + count(held[-1], b'"')
        if quotes % 2 == 0 and len(held) * _COLUMNS_TO_A_BLOCK >= width:
            yield b"".join(held)
            held.clear()
    if held:
        yield b"".join(held)


def _columns(
    blocks: Iterator[bytes], separator: str, header: list[str], line: int, marks: dict[int, str | None]
) -> dict[int, list[Any]]:
    """The columns in `marks`, each with a part for each block. The first block starts on this line."""

    def finished(columns: list[Any]) -> list[Any]:
        return [_numbers_or_text(trimmed(columns[place]), mark) for place, mark in marks.items()]

    def if_regular(block: bytes) -> list[Any] | bytes:
        columns = regular_columns(block, separator, len(header))
        return block if columns is None else finished(columns)

    parts = []
    for part in side_by_side(if_regular, blocks):
        # Mending waits for its turn, since its errors name a line.
        parts.append(finished(mended_columns(part, separator, header, line)) if isinstance(part, bytes) else part)
        line += len(parts[-1][0])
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
