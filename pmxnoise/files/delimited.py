"""Split delimited text into cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pmxnoise.errors import FileError
from pmxnoise.files.header import SAMPLE_ROWS, Hints, Rows, evident_header, find_header, known_header
from pmxnoise.files.sheet import Sheet, side_by_side, tidy_sheet

# The first wins a tie, so those that also occur inside cells come last.
_SEPARATORS = "\t|;, "
# On a line that does not fit the table: a comment (#1 is a code), a title in NONMEM's output, or a mere rule.
_REMARK = r"^\s*(?:#+(?:[^#0-9]|$)|TABLE NO\.)|^[[:punct:][:space:]]*$"
_BLOCK_BYTES = 1 << 20
_QUOTES = "Close it, or write the value in place of a ditto mark."


def read_delimited(data: bytes, hints: Hints) -> Sheet:
    """The table in UTF-8 text."""
    size = SAMPLE_ROWS + (hints.header or 0)
    sample = list(islice(_lines(data), size))
    separator = hints.sep or _separator(sample, hints)
    head = list(_rows(sample, separator))
    start = find_header(head, hints)
    header = [""] * hints.row_names + head[start]
    above = start + 1 + sum(cell.count("\n") for row in head[: start + 1] for cell in row)
    cuts = [next(islice(re.finditer(rb"\r\n?|\n|\Z", data), above - 1, None)).end()]
    while len(cuts) == 1 or cuts[-1] < len(data):
        cuts.append(data.find(b"\n", cuts[-1] + _BLOCK_BYTES) + 1 or len(data))
    body = _Body(data, separator, len(header))
    blocks = side_by_side(lambda span: body.block(*span), pairwise(cuts), is_long=len(cuts) > 2)
    if [] in blocks:
        blocks[blocks.index([]) :] = [body.quoted(cuts[blocks.index([])])]
    columns = [pa.chunked_array(chunks) for chunks in zip(*blocks, strict=True)]
    return tidy_sheet(header, columns, pd.RangeIndex(above + 1, above + 1 + len(columns[0])), separator=separator)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8")


def _rows(lines: Any, separator: str, first_line: int | None = None) -> Iterator[list[str]]:
    """Rows of text. If their `first_line` is given, a stray quotation mark is an error."""
    if separator == " ":
        # Above the table, neither a lone comment mark nor NONMEM's title is a column.
        lines = (line.replace("\t", " ").strip() for line in lines)
        lines = lines if first_line else (re.sub(r"^[#@] +|^TABLE NO\..*", "", line) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=bool(first_line))
    try:
        yield from reader
    except csv.Error:
        if first_line:
            line = first_line + reader.line_num - 1
            raise FileError(f"A quotation mark is out of place, by line {line}. {_QUOTES}") from None


def _separator(sample: list[str], hints: Hints) -> str:
    """The one that gives known names soonest, or else a header and the most rows of one width."""
    text = "".join(sample)
    split = {mark: list(_rows(sample, mark)) for mark in _SEPARATORS if mark in f"{text},"}
    known = {mark: start for mark, rows in split.items() if (start := known_header(rows, hints.known)) is not None}

    def fit(mark: str) -> tuple[bool, int]:
        rows: Rows = split[mark][(hints.header or 1) - 1 :]
        # Spaces also occur inside cells, so they separate only when nothing else does.
        splits = mark != " " and 2 * sum(len(row) > 1 for row in rows) > sum(map(bool, rows))
        has_header = splits and (len(rows[0]) > 1 if hints.header else evident_header(rows) is not None)
        return has_header, sum(len(row) == len(below) > 1 for row, below in pairwise(rows))

    return min(known, key=known.__getitem__) if known else max(split, key=fit) if len(split) > 1 else ","


@dataclass(frozen=True)
class _Body:
    """Turns stretches of the text under the header into columns."""

    data: bytes
    separator: str
    width: int

    def block(self, begin: int, end: int) -> list[Any]:
        """The quick ways, for text in which each line is a row. Nothing, if quotation marks may join lines."""
        text, names = self.data[begin:end], [str(place) for place in range(self.width)]
        is_spaced, is_quoted = self.separator == " ", b'"' in text
        if not is_spaced and not (is_quoted and (text.count(b'"') % 2 or f'{self.separator} "'.encode() in text)):
            with suppress(pa.ArrowInvalid):
                table = arrow_csv.read_csv(
                    pa.BufferReader(text),
                    arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
                    arrow_csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
                )
                if not is_quoted or table.num_rows == text.count(b"\n") + (not text.endswith(b"\n")):
                    return [cells.chunk(0) for cells in table.combine_chunks()]
        if is_quoted:
            return []
        lines = pc.ascii_trim(pa.array(text.splitlines(), pa.string()), " \t" if is_spaced else "")
        rows = pc.ascii_split_whitespace(lines) if is_spaced else pc.split_pattern(lines, self.separator)
        return self._columns(rows, begin)

    def quoted(self, begin: int) -> list[Any]:
        """The slow way. Two stray quotation marks would make one valid cell of all that lies between them."""
        first = self._line(begin)
        rows = [row or [""] for row in _rows(_lines(self.data[begin:]), self.separator, first)]
        for line, row in enumerate(rows, start=first):
            sizes = [part.count(self.separator) + 1 for part in self.separator.join(row).split("\n")]
            joins_rows = len(sizes) > 1 and min(sizes[0], sizes[-1]) >= self.width > 1
            if joins_rows or (len(row) < self.width and self.separator in row):
                raise FileError(f"A quotation mark on line {line} takes in the cells that follow it. {_QUOTES}")
        return self._columns(pa.array(rows, pa.list_(pa.string())), begin)

    def _columns(self, rows: Any, begin: int) -> list[Any]:
        """Blank out remarks and pad short rows. Between spaces, nothing says which cell a short row lacks."""
        starts, sizes = rows.offsets.to_numpy()[:-1], np.diff(rows.offsets)
        is_marked = pc.is_in(rows.values.take(starts), pa.array(["#", "TABLE"])).to_numpy(False)
        odd = np.flatnonzero((sizes != self.width) | (is_marked & (self.separator == " ")))
        is_remark = pc.match_substring_regex(pc.binary_join(rows.take(odd), self.separator), _REMARK).to_numpy(False)
        sizes[odd[is_remark]], odd = 0, odd[~is_remark]
        extra = pc.utf8_trim_whitespace(pc.binary_join(pc.list_slice(rows.take(odd), self.width), ""))
        for row in odd[pc.not_equal(extra, "").to_numpy(False) | ((sizes[odd] < self.width) & (self.separator == " "))]:
            raise FileError(
                f"Line {self._line(begin) + row} has {sizes[row]} fields, but the header has {self.width}. Mend that "
                "line, or pass sep=, header=, or row_names=True if each row starts with its name."
            )
        cells = pa.concat_arrays([rows.values, pa.array([""])])
        return [cells.take(np.where(place < sizes, starts + place, len(cells) - 1)) for place in range(self.width)]

    def _line(self, begin: int) -> int:
        return len(self.data[:begin].splitlines()) + 1
