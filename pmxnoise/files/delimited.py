"""Split delimited text into cells, a block at a time, so that a long file is never held whole."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from pmxnoise.errors import FileError
from pmxnoise.files.blocks import Parser, count
from pmxnoise.files.header import SAMPLE_ROWS, Hints, Rows, evident_header, find_header, known_header
from pmxnoise.files.sheet import Sheet, side_by_side, tidy_sheet

# The first wins a tie, so those that also occur inside cells come last.
_SEPARATORS = "\t|;, "
# On a line that does not fit the table: a comment (#1 is a code), a title in NONMEM's output, or a mere rule.
_REMARK = re.compile(r"\s*(?:#+(?:[^#0-9]|$)|TABLE NO\.)|[\W_]*$")
_BLOCK_BYTES = 1 << 21
_QUOTES = "Close it, or write the value in place of a ditto mark."


def read_delimited(file: IO[bytes], hints: Hints) -> Sheet:
    """The table in a file of UTF-8 text."""
    lines = (line for block in _blocks(file, 0) for line in io.TextIOWrapper(io.BytesIO(block), "utf-8", newline=""))
    first_lines = list(islice(lines, SAMPLE_ROWS + (hints.header or 0)))
    sample = [line.removeprefix("\ufeff") for line in first_lines]
    separator = hints.sep or _separator(sample, hints)
    head = _first_rows(sample, separator)
    start = find_header(head, hints)
    header = [""] * hints.row_names + head[start]
    lines_above = start + 1 + sum(cell.count("\n") for row in head[: start + 1] for cell in row)
    bytes_above = len("".join(first_lines[:lines_above]).encode())

    is_long = file.tell() >= _BLOCK_BYTES
    parser = Parser.suited_to(header, head[start + 1 :], separator, hints)
    parts = _parts(_blocks(file, bytes_above), parser, lines_above + 1, is_long)
    # If a column only began with plain numbers, all of it is needed as it was written.
    if (cautious := parser.narrowed_to(parts)) != parser:
        parts = _parts(_blocks(file, bytes_above), cautious, lines_above + 1, is_long)
    table = pa.concat_tables(parts, promote_options="permissive")
    line_numbers = pd.RangeIndex(lines_above + 1, lines_above + 1 + len(table))
    return tidy_sheet(header, table.columns, line_numbers, separator=separator, decimal=parser.decimal)


def _blocks(file: IO[bytes], start: int) -> Iterator[bytes]:
    """Whole lines, which never end between two quotation marks."""
    file.seek(start)
    while text := file.read(_BLOCK_BYTES):
        pieces = [text, file.readline()]
        is_open = sum(count(piece, b'"') for piece in pieces) % 2
        while is_open and (line := file.readline()):
            pieces.append(line)
            is_open ^= line.count(b'"') % 2
        block = b"".join(pieces).rstrip(b"\x1a")
        if b"\0" in block:
            raise UnicodeError
        yield block


def _parts(blocks: Iterator[bytes], parser: Parser, line: int, is_long: bool) -> list[Any]:
    """A table for each block, of which the first starts on this line."""
    parts = []
    for block, part in side_by_side(lambda block: (block, parser.if_regular(block)), blocks, is_long):
        parts.append(parser.from_rows(_mended_rows(block, parser, line)) if part is None else part)
        line += len(parts[-1])
    return parts or [parser.from_rows([])]


def _mended_rows(block: bytes, parser: Parser, first_line: int) -> Iterator[list[str]]:
    """Rows of the header's width: a remark is blanked out and a short row is padded."""
    separator, width = parser.separator, len(parser.header)
    is_spaced = separator == " "
    reader = _reader(io.StringIO(block.decode(), newline=None), separator, strict=True)
    try:
        for row in reader:
            line, text = first_line + reader.line_num - 1, separator.join(row)
            # Two stray quotation marks make one valid cell of all that lies between them.
            sizes = [part.count(separator) + 1 for part in text.split("\n")]
            if (len(sizes) > 1 and min(sizes[0], sizes[-1]) >= width > 1) or (len(row) < width and separator in row):
                line -= len(sizes) - 1
                raise FileError(f"A quotation mark on line {line} takes in the cells that follow it. {_QUOTES}")
            could_be_remark = len(row) != width or (is_spaced and row[0] in ("#", "TABLE"))
            if row == parser.header or (could_be_remark and _REMARK.match(text)):
                row.clear()
            # Between spaces, nothing says which cell a short row lacks.
            elif "".join(row[width:]).strip() or (is_spaced and len(row) < width):
                raise FileError(
                    f"Line {line} has {len(row)} fields, but the header has {width}. Mend that line, or pass sep=, "
                    "header=, or row_names=True if each row starts with its name."
                )
            yield row[:width] + [""] * (width - len(row))
    except csv.Error:
        line = first_line + reader.line_num - 1
        raise FileError(f"A quotation mark is out of place, by line {line}. {_QUOTES}") from None


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _first_rows(sample: list[str], separator: str) -> Rows:
    if separator == " ":
        # Neither a lone comment mark nor NONMEM's title is a column.
        sample = [re.sub(r"^\s*(?:[#@]\s+|TABLE NO\..*)", "", line) for line in sample]
    rows: Rows = []
    with suppress(csv.Error):
        rows.extend(_reader(sample, separator, strict=False))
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
