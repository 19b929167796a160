"""The cells under a header, without the rows that hold no data."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmxnoise.columns import spelled
from pmxnoise.errors import FileError
from pmxnoise.files.cells import as_written, has_sign
from pmxnoise.files.header import SAMPLE_ROWS
from pmxnoise.numerics import Mask

_CORES = min(4, os.cpu_count() or 1)
# A CSV export puts an apostrophe before text that a spreadsheet would take for a formula.
_GUARDED = r"^'('*(?:\s*[=+@-]|[\t\r]))"
_NOTE = re.compile(r"^\W+(?: |$)|\w: ")


@dataclass
class Sheet:
    """Columns of trimmed Arrow text, of which the rows in `keep` count.

    A text file's columns of plain numbers are numbers already, read with the marks in `decimals`. A workbook's numbers
    and dates stand in `typed`, with a 0 in their place among the text. `merged` gives the line on which a column
    first has one number merged over several rows.
    """

    columns: dict[str, Any]
    lines: pd.Index
    keep: Mask
    separator: str | None = None
    decimals: dict[str, str] = field(default_factory=dict)
    typed: dict[str, Any] = field(default_factory=dict)
    merged: dict[str, int] = field(default_factory=dict)

    def row(self, index: int) -> list[str]:
        """One row's text."""
        return [spelled(cells[index].as_py()) for cells in self.columns.values()]

    def kept_lines(self) -> pd.Index:
        """The line of each row that counts."""
        return self.lines if self.keep.all() else self.lines[self.keep]

    def refuse_merged_numbers(self, amounts: Collection[str]) -> None:
        """A code that is merged over several rows holds for each. An amount would be counted twice."""
        for name in sorted(self.merged.keys() & amounts):
            raise FileError(
                f"The number on line {self.merged[name]} of column {name!r} is merged over several rows. "
                "Unmerge it, or name a column of codes with text=."
            )

    def frame(self, convert: Callable[[str, Any], Any], text: Collection[str]) -> pd.DataFrame:
        """Use up the columns, for a frame indexed by line. A typed cell stays, but a number among text is spelled."""
        kept = None if self.keep.all() else pa.array(self.keep)

        def finished(name: str) -> Any:
            cells = self.columns.pop(name)
            cells = cells if kept is None else cells.filter(kept)
            if cells.type == pa.string():
                cells = as_written(cells) if name in text else convert(name, cells)
            is_text = cells.type == pa.string()
            if is_text and name not in text and has_sign(cells, '"') and (ditto := pc.index(cells, '"').as_py()) >= 0:
                raise FileError(
                    f"Line {self.kept_lines()[ditto]} of column {name!r} has a ditto mark. Write the value in its "
                    "place, or keep the mark with text=."
                )
            if is_text and self.separator == "," and has_sign(cells, "'"):
                cells = pc.replace_substring_regex(cells, _GUARDED, r"\1")
            values = pd.array(cells, dtype="str") if is_text else np.require(cells.to_numpy(), requirements="W")
            if name not in self.typed:
                return values
            pairs = zip(self.typed[name][self.keep], cells.to_pylist(), strict=True)
            both = [
                read if own is None else spelled(own) if is_text and type(own) in (int, float) else own
                for own, read in pairs
            ]
            return pd.Series(both).array if both.count(None) < len(both) else values

        names = list(self.columns)
        columns = side_by_side(finished, names) if len(self.keep) > 20_000 else map(finished, names)
        return pd.DataFrame(dict(zip(names, columns, strict=True)), index=self.kept_lines(), copy=False)


def side_by_side(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Do long work on several cores, since Arrow and NumPy leave the interpreter free. Few items are held at once."""
    with ThreadPoolExecutor(_CORES) as pool:
        pending: deque[Future[Any]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > _CORES:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def column_names(header: list[str]) -> list[str]:
    """Names on one line, without NONMEM's comment mark. A column without a name is numbered."""
    names = [re.sub(r"\s*[\r\n]\s*", " ", re.sub(_GUARDED, r"\1", name.strip())) for name in header]
    if not header[0].startswith("'"):
        names[0] = names[0].lstrip("#@ ") or names[0]
    names = [name or f"column_{place}" for place, name in enumerate(names, start=1)]
    first_place: dict[str, int] = {}
    for place, name in enumerate(names, start=1):
        # The name is not quoted, since the line may be a record in a file that has no header.
        if first_place.setdefault(name, place) != place:
            raise FileError(f"Columns {first_place[name]} and {place} have the same name in the header.")
    return names


def tidy_sheet(header: list[str], columns: list[Any], lines: pd.Index, **details: Any) -> Sheet:
    """Leave out empty rows, repeated headers, notes under the table, and empty columns without a name."""
    names = column_names(header)
    keep = ~(_rows_reading(columns, [""] * len(header)) | _rows_reading(columns, header))
    sheet = Sheet(dict(zip(names, columns, strict=True)), lines, keep, **details)
    keep[_notes(sheet)] = False
    for name, heading in zip(names, header, strict=True):
        if not heading.strip() and _rows_reading([sheet.columns[name]], [""])[keep].all():
            del sheet.columns[name]
    return sheet


def _rows_reading(columns: list[Any], words: list[str]) -> Mask:
    same = np.ones(len(columns[0]), bool)
    pairs = zip(columns, map(str.strip, words), strict=True)
    # Numbers go first, since they mostly settle it at a glance.
    for cells, word in sorted(pairs, key=lambda pair: pair[0].type == pa.string()):
        if not same.any():
            break
        if cells.type == pa.string():
            same &= pc.equal(cells, pa.scalar(word, pa.string())).to_numpy()
        else:
            same &= cells.is_null().to_numpy() if cells.null_count and not word else False
    return same


def _notes(sheet: Sheet) -> list[int]:
    """Lone cells below the last real row: those after a gap, and the likes of "* provisional" and "Source: ..."."""
    last = np.flatnonzero(sheet.keep)[-SAMPLE_ROWS:].tolist()
    lone: list[tuple[int, str]] = []
    while last and len(filled := list(filter(None, sheet.row(last[-1])))) == 1:
        lone.insert(0, (last.pop(), filled[0]))
    return [
        index
        for steps, (index, cell) in enumerate(lone if last else [], start=1)
        if sheet.lines[index] - sheet.lines[last[-1]] > steps or _NOTE.search(cell)
    ]
