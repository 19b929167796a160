"""Split a block of lines into columns of text: with Arrow if each line is one full row, and else row by row."""

import csv
import io
import re
from collections.abc import Iterable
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
    quotes = _count(block, b'"')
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
    columns = [cells.chunk(0) for cells in table.columns]
    if quotes:
        has_cell_of_several_lines = len(table) != _count(block, b"\n") + (not block.endswith(b"\n"))
        if has_cell_of_several_lines or columns[-1][-1].as_py().endswith("\n"):
            return None
    return columns


def mended_columns(block: bytes, separator: str, header: list[str], first_line: int) -> tuple[list[Any], bytes]:
    """The columns, and the last lines if they leave a quoted cell open."""
    lines = io.StringIO(block.decode(), newline=None).readlines()
    reader, cells, done = row_reader(lines, separator, strict=True), [], 0
    while done < len(lines):
        try:
            row = next(reader)
        except csv.Error as error:
            if "end of data" in str(error):
                break
            # Arrow reads "Acme" Ltd as Acme Ltd, and so must this, if that leaves one full line.
            row = next(row_reader(lines[done : done + 1], separator, strict=False)) if "expected" in str(error) else []
            if reader.line_num > done + 1 or len(row) != len(header) or "\n" in row[-1]:
                raise misplaced_quote(first_line + done) from None
        cells += _mended(row, separator, header, first_line + done)
        done = reader.line_num
    text, width = pa.array(cells, pa.string()), len(header)
    return [text.take(np.arange(place, len(text), width)) for place in range(width)], "".join(lines[done:]).encode()


def misplaced_quote(line: int) -> FileError:
    """The error for a row whose quotation marks make no cells."""
    return FileError(f"A quotation mark is out of place in the row that starts on line {line}. {_QUOTES}")


def row_reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    """A `csv.reader`, for which a space stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _count(block: bytes, sign: bytes) -> int:
    """`block.count(sign)`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(sign))) if sign in block else 0


def _mended(row: list[str], separator: str, header: list[str], line: int) -> list[str]:
    """A row of the header's width: a remark is blanked out, and a short row is padded."""
    width, is_spaced, text = len(header), separator == " ", separator.join(row)
    # Two stray quotation marks make one valid cell of all that lies between them.
    sizes = [part.count(separator) + 1 for part in text.split("\n")] if "\n" in text else [0]
    if min(sizes[0], sizes[-1]) >= width > 1 or (len(row) < width and separator in row):
        raise FileError(f"A quotation mark on line {line} takes in the cells that follow it. {_QUOTES}")
    could_be_remark = len(row) != width or (is_spaced and row[0] in ("#", "TABLE"))
    if row == header or (could_be_remark and _REMARK.match(text)):
        return [""] * width
    # Between spaces, nothing says which cell a short row lacks.
    if "".join(row[width:]).strip() or (is_spaced and len(row) < width):
        raise FileError(
            f"Line {line} has {len(row)} fields, but the header has {width}. Mend that line, or pass sep=, "
            "header=, or row_names=True if each row starts with its name."
        )
    return row[:width] + [""] * (width - len(row))


def _has_space_before_quote(block: bytes, separator: str) -> bool:
    """Whether a cell starts like that. Arrow would keep its quotation marks as text."""
    if separator == " " or b" " not in block:
        return False
    letters = np.frombuffer(b"\n" + block, np.uint8)
    spaces = np.flatnonzero((letters[:-1] == ord(" ")) & (letters[1:] == ord('"')))
    return bool(np.isin(letters[spaces - 1], list(f"{separator} \r\n".encode())).any())


def _single_spaced(block: bytes) -> bytes:
    letters = np.frombuffer(b"\n" + block.replace(b"\t", b" "), np.uint8)
    is_spare = (letters[1:] == ord(" ")) & (letters[:-1] <= ord(" "))
    block = (letters[1:][~is_spare] if is_spare.any() else letters[1:]).tobytes()
    letters = np.frombuffer(block + b"\n", np.uint8)
    is_trailing = (letters[:-1] == ord(" ")) & (letters[1:] < ord(" "))
    return letters[:-1][~is_trailing].tobytes() if is_trailing.any() else block
