"""Write out the visible part of a table, for HTML and text alike."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise.display.content import Cell, Table
from pmxnoise.display.words import digits

_MOST_CHARACTERS = 200
_NUMBER = re.compile(r"–|(under |over |[±×-])?\d[\d,.]*%?")
# Below this, a whole number may be a year.
_SEPARATED_FROM = 10_000


@dataclass(frozen=True)
class Written:
    """A table in which every cell's value is text."""

    caption: str
    headings: list[str]
    rows: list[list[Cell]]
    numeric: list[bool]


def written(table: Table) -> Written:
    height, width = table.frame.shape
    head = table.frame.iloc[: table.rows, : table.columns]
    caption = table.caption
    if height > table.rows:
        caption += f" (first {table.rows:,} of {height:,} rows)"
    if width > table.columns:
        caption += f" (first {table.columns:,} of {width:,} columns)"
    headings, columns = [], []
    numeric: list[bool] = []
    for name, column in head.items():
        cells = [value if isinstance(value, Cell) else Cell(value) for value in column]
        write = table.formats.get(name)
        headings.append(_text(table.headings.get(name, name), None, verbatim=True))
        columns.append([replace(cell, value=_text(cell.value, write, table.verbatim)) for cell in cells])
        # Numbers that came as text line up too, except in the first column, where they are labels.
        reads_as_number = bool(numeric) and all(_NUMBER.fullmatch(cell.value) for cell in columns[-1])
        numeric.append(reads_as_number or any(_is_number(cell.value) for cell in cells))
    return Written(caption.strip(), headings, [list(row) for row in zip(*columns, strict=True)], numeric)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def _text(value: Any, write: Callable[[Any], str] | None, verbatim: bool) -> str:
    if pd.isna(value) is True:
        return "–"
    if write and not isinstance(value, str):
        return write(value)
    if isinstance(value, bool | np.bool_):
        return str(value) if verbatim else "yes" if value else "no"
    if isinstance(value, Integral):
        return str(value) if verbatim or abs(int(value)) < _SEPARATED_FROM else f"{value:,}"
    if isinstance(value, Real):
        return digits(float(value), 4)
    return shortened(str(value), _MOST_CHARACTERS)
