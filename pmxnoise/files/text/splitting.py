"""Split a block of lines into columns of text: with Arrow if each line is one full row, and else row by row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pmxnoise.errors import FileError

# On a line that does not fit the table: a comment (#1 is a code), a title in NONMEM's output, or a mere rule.
_REMARK = re.compile(r"\s*(?:#+(?:[^#0-9]|$)|TABLE NO\.)|[\W_]*$")
_QUOTES = "Close it, or write the value in place of a ditto mark."


def regular_columns(block: bytes, separator: str, width: int) -> list[Any] | None:
    """The columns, or None if a line needs a closer look."""
    quotes = count(block, b'"')
    if separator == " ":
        squeezed = _single_spaced(block)
        if b"#" in block or b"TABLE" in block or (quotes and squeezed != block):
            return None
        block = squeezed
    if quotes and (quotes % 2 or _has_space_before_quote(block, separator)):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    has_cell_of_several_lines = quotes and len(table) != count(block, b"\n") + (not block.endswith(b"\n"))
    return None if has_cell_of_several_lines else [cells.chunk(0) for cells in table.columns]


def mended_columns(block: bytes, separator: str, header: list[str], first_line: int) -> list[Any]:
    """The columns, once a remark is blanked out and a short row is padded."""
    cells = pa.array(_mended_cells(block, separator, header, first_line), pa.string())
    return [cells.take(np.arange(place, len(cells), len(header))) for place in range(len(header))]


def row_reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    """A `csv.reader`, for which a space stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def count(block: bytes, sign: bytes) -> int:
    """`block.count(sign)`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(sign))) if sign in block else 0


def _mended_cells(block: bytes, separator: str, header: list[str], first_line: int) -> Iterator[str]:
    width, is_spaced = len(header), separator == " "
    reader = row_reader(io.StringIO(block.decode(), newline=None), separator, strict=True)
    try:
        for row in reader:
            line, text = first_line + reader.line_num - 1, separator.join(row)
            # Two stray quotation marks make one valid cell of all that lies between them.
            sizes = [part.count(separator) + 1 for part in text.split("\n")] if "\n" in text else [0]
            if min(sizes[0], sizes[-1]) >= width > 1 or (len(row) < width and separator in row):
                line -= len(sizes) - 1
                raise FileError(f"A quotation mark on line {line} takes in the cells that follow it. {_QUOTES}")
            could_be_remark = len(row) != width or (is_spaced and row[0] in ("#", "TABLE"))
            if row == header or (could_be_remark and _REMARK.match(text)):
                row.clear()
            # Between spaces, nothing says which cell a short row lacks.
            elif "".join(row[width:]).strip() or (is_spaced and len(row) < width):
                raise FileError(
                    f"Line {line} has {len(row)} fields, but the header has {width}. Mend that line, or pass sep=, "
                    "header=, or row_names=True if each row starts with its name."
                )
            yield from row[:width] + [""] * (width - len(row))
    except csv.Error:
        line = first_line + reader.line_num - 1
        raise FileError(f"A quotation mark is out of place, by line {line}. {_QUOTES}") from None


def _has_space_before_quote(block: bytes, separator: str) -> bool:
    """Arrow would keep such a quotation mark as text."""
    letters = np.frombuffer(block, np.uint8)
    return separator != " " and b" " in block and bool(((letters[:-1] == ord(" ")) & (letters[1:] == ord('"'))).any())


def _single_spaced(block: bytes) -> bytes:
    letters = np.frombuffer(b"\n" + block.replace(b"\t", b" "), np.uint8)
    is_spare = (letters[1:] == ord(" ")) & (letters[:-1] <= ord(" "))
    block = (letters[1:][~is_spare] if is_spare.any() else letters[1:]).tobytes()
    letters = np.frombuffer(block + b"\n", np.uint8)
    is_trailing = (letters[:-1] == ord(" ")) & (letters[1:] < ord(" "))
    return letters[:-1][~is_trailing].tobytes() if is_trailing.any() else block
