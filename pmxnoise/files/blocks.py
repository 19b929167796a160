"""Have Arrow parse a block of rows: plain numbers as numbers, and all else as text.

This is only a short cut. A column comes out as numbers only where `numbers` would make the same of its text.
"""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pmxnoise.columns import NO_VALUE
from pmxnoise.files.header import Hints, Rows
from pmxnoise.files.sheet import column_names
from pmxnoise.numerics import Ints

# NumPy is several times faster on stretches that stay in the processor's cache.
_CACHED_BYTES = 120_000
_MISSING = {*NO_VALUE, *map(str.upper, NO_VALUE), "NaN", "None"}
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
_COULD_BE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True)
class Parser:
    """How a file's rows are split, and the type of each column that is expected to hold plain numbers."""

    header: list[str]
    separator: str
    decimal: str
    plain: dict[int, Any]

    @classmethod
    def suited_to(cls, header: list[str], first_rows: Rows, separator: str, hints: Hints) -> Self:
        """Expect the columns to go on as they begin."""
        rows = [row for row in first_rows if len(row) == len(header)]
        columns = [set(cells) - _MISSING for cells in zip(*rows, strict=True)]
        # Under a heading such as 2025, a repeated header would pass for numbers.
        open_to_numbers = {
            place: cells
            for place, (name, cells) in enumerate(zip(column_names(header), columns, strict=False))
            if not name.isdigit() and not hints.needs_text(name, cells)
        }
        is_settled = bool(hints.decimal) or separator == ","

        def plain_with(mark: str) -> dict[int, Any]:
            types = {place: _plain_type(cells, mark, is_settled) for place, cells in open_to_numbers.items()}
            return {place: kind for place, kind in types.items() if kind}

        by_mark = {mark: plain_with(mark) for mark in hints.decimal or ("." if is_settled else ".,")}
        decimal = max(by_mark, key=lambda mark: len(by_mark[mark]))
        return cls(header, separator, decimal, by_mark[decimal])

    def narrowed_to(self, parts: list[Any]) -> Self:
        """Expect plain numbers only in the columns that had them in every part."""
        plain = {
            place: kind
            for place, kind in self.plain.items()
            if all(part.field(place).type in (kind, pa.int64(), pa.null()) for part in parts)
        }
        return replace(self, plain=plain)

    def if_regular(self, text: bytes) -> Any:
        """The table in a block where each line is one full row, and else None."""
        quotes = count(text, b'"')
        if self.separator == " ":
            squeezed = _single_spaced(text)
            if b"#" in text or b"TABLE" in text or (quotes and squeezed != text):
                return None
            text = squeezed
        # Arrow would keep a quotation mark that follows a space.
        if quotes and (quotes % 2 or (b" " in text and f'{self.separator} "'.encode() in text)):
            return None
        with suppress(pa.ArrowInvalid):
            table = self._parsed(text)
            if not quotes or len(table) == count(text, b"\n") + (not text.endswith(b"\n")):
                return table
        return None

    def from_rows(self, rows: Iterable[list[str]]) -> Any:
        """The table of rows that have the header's width."""
        csv.writer(text := io.StringIO(), delimiter=self.separator).writerows(rows)
        if not text.tell():
            return pa.table({str(place): pa.array([], pa.string()) for place in range(len(self.header))})
        return self._parsed(text.getvalue().encode())

    def _parsed(self, text: bytes) -> Any:
        plain = self.plain.keys() - self._columns_with_codes(text)
        names = [str(place) for place in range(len(self.header))]
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            arrow_csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types={name: pa.string() for place, name in enumerate(names) if place not in plain},
                null_values=_MISSING,
                decimal_point=self.decimal,
            ),
        )
        for place in plain:
            if table.field(place).type in (pa.int64(), pa.float64()) and _is_huge(table[place]):
                # Its type is enough to have the column read again, as text.
                table = table.set_column(place, names[place], pa.nulls(len(table), pa.string()))
        return table

    def _columns_with_codes(self, text: bytes) -> Iterable[int]:
        """The columns in which Arrow might make a number of a code."""
        if not self.plain or not (codes := _code_positions(text, self.separator)).size:
            return []
        letters, width = np.frombuffer(text, np.uint8), len(self.header)
        is_line_end = letters == ord("\n")
        cell_ends = np.flatnonzero(is_line_end | (letters == ord(self.separator)))
        # With a separator inside a cell, or an empty line, counting does not tell the column.
        if not np.array_equal(cell_ends[width - 1 :: width], np.flatnonzero(is_line_end)):
            return self.plain
        return set(np.unique(cell_ends.searchsorted(codes) % width).tolist())


def count(text: bytes, sign: bytes) -> int:
    """`text.count(sign)`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(sign))) if sign in text else 0


def _plain_type(cells: set[str], mark: str, is_settled: bool) -> Any:
    """Integers, or floats if the cells show what the mark means. None for all else."""
    fractions = [cell for cell in cells if mark in cell]
    number = re.compile(f"{_WHOLE}(?:[{mark}][0-9]+)?(?:[eE][+-][0-9]+)?" if fractions else _WHOLE)
    if not cells or not all(map(number.fullmatch, cells)):
        return None
    if not fractions:
        return pa.int64()
    return pa.float64() if is_settled or not all(map(_COULD_BE_THOUSANDS.fullmatch, fractions)) else None


def _code_positions(text: bytes, separator: str) -> Ints:
    """Where a cell starts like 007 or 0x1, or holds the like of 1E5."""
    found = [np.empty(0, np.int64)]
    for start in range(0, len(text), _CACHED_BYTES):
        stretch = text[start - 1 : start + _CACHED_BYTES + 1] if start else b"\n" + text[: _CACHED_BYTES + 1]
        letters = np.frombuffer(stretch, np.uint8)
        before, here = letters[:-2], letters[1:-1]
        # Below "0", the difference wraps round to a large number.
        is_digit = letters - np.uint8(ord("0")) < 10
        # Line ends, spaces and the quotation mark come first in ASCII.
        starts_cell = (before == ord(separator)) | (before <= ord('"'))
        is_code = starts_cell & (here == ord("0")) & is_digit[2:]
        for letter in b"eE":
            if letter in stretch:
                is_code |= is_digit[:-2] & (here == letter) & is_digit[2:]
        for letter in b"xX":
            if letter in stretch:
                is_code |= (before == ord("0")) & (here == letter)
        found.append(start + np.flatnonzero(is_code))
    return np.concatenate(found)


def _is_huge(numbers: Any) -> bool:
    """Whether there may be a code of 16 digits, or the word inf."""
    return bool((np.abs(numbers.to_numpy()) >= 10**15).any())


def _single_spaced(text: bytes) -> bytes:
    letters = np.frombuffer(b"\n" + text.replace(b"\t", b" "), np.uint8)
    is_spare = (letters[1:] == ord(" ")) & (letters[:-1] <= ord(" "))
    text = (letters[1:][~is_spare] if is_spare.any() else letters[1:]).tobytes()
    letters = np.frombuffer(text + b"\n", np.uint8)
    is_trailing = (letters[:-1] == ord(" ")) & (letters[1:] < ord(" "))
    return letters[:-1][~is_trailing].tobytes() if is_trailing.any() else text
