"""What a cell says, whatever else stands in its column.

One added subject can change a column's dtype, so the dtype must not matter. A cell is therefore first *spelled*, by a
function of that cell alone, and all that it means follows from its spelling. Columns of plain numbers take a short
cut to the same answers. Nothing here raises or warns because of a value.
"""

import math
from collections.abc import Callable, Iterable
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmxnoise.columns import NO_VALUE, as_numbers, factorized, label_key, numbers_in, spelled
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.events.roles import Roles, candidates, named

OTHER, MISSING = -1, -2

_UNSPELLABLE = "\N{REPLACEMENT CHARACTER}"
_TEXT = pa.large_string()
_TRUTH = {"true": 1.0, "false": 0.0}
_NO = ("n", "no", "f")


class Column:
    """One column of an event table.

    Examples
    --------
    >>> column = Column(pd.Series([1, "1.00", True, "U", "."]))
    >>> column.numbers, column.matching([2, 1])
    (array([ 1.,  1.,  1., nan, nan]), array([ 1,  1,  1, -1, -2]))
    """

    def __init__(self, cells: pd.Series) -> None:
        self.cells = cells.sparse.to_dense() if isinstance(cells.dtype, pd.SparseDtype) else cells
        self._is_numeric = self.cells.dtype.kind in "iufb"

    @cached_property
    def numbers(self) -> Floats:
        """Each cell's finite number, or NaN. True is 1 and False is 0."""
        if self.cells.dtype.kind == "M":
            return np.full(len(self.cells), np.nan)
        values = self._floats if self._is_numeric else self._spellings.numbers[self._index]
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def present(self) -> Mask:
        """Whether a cell holds anything but a blank or a word for one, such as ``.`` or ``NA``."""
        if self.cells.dtype.kind == "M":
            return np.asarray(self.cells.notna())
        return ~np.isnan(self._floats) if self._is_numeric else self._spellings.present[self._index]

    @property
    def flags(self) -> Mask:
        """Whether a cell holds anything but zero or a word for no."""
        return np.asarray(self.present & (self.numbers != 0) & ~self.words(lambda word: word in _NO, False))

    @property
    def text(self) -> list[str]:
        """Each cell's spelling."""
        return self.text_at(np.arange(len(self.cells)))

    def text_at(self, rows: Ints) -> list[str]:
        """The spellings of these cells."""
        return list(self._spellings.text.take(self._index[rows] % len(self._spellings.text)).to_pylist())

    def words(self, meaning: Callable[[str], Any], otherwise: Any) -> Any:
        """The meaning of each cell that is neither a number nor missing, from its spelling in lower case."""
        default = np.asarray(otherwise)
        if self._is_numeric:
            return np.broadcast_to(default, (len(self.cells), *default.shape))
        spellings = self._spellings
        meanings = np.full((len(spellings.text), *default.shape), default)
        if (worded := np.flatnonzero(spellings.present & np.isnan(spellings.numbers))).size:
            meanings[worded] = [meaning(word) for word in spellings.label_keys(worded)]
        return meanings[self._index]

    def matching(self, labels: Iterable[Any]) -> Ints:
        """Each cell's position among the labels, or OTHER, or MISSING. Letter case is ignored, and 1.00 is 1."""
        declared = list(labels)
        by_text = {label_key(label): place for place, label in enumerate(declared)}
        numbers = _Spellings(np.arange(len(declared)), _spell_all(pd.Series(declared, dtype=object))).numbers[:-1]
        by_number = {number: place for place, number in enumerate(numbers.tolist())}
        # A reader turns NA or None into a blank in some columns and not in others, so such a label takes every blank.
        blank = next((place for key, place in by_text.items() if key in NO_VALUE), MISSING)
        spellings = self._spellings
        found = [
            by_text.get(text, by_number.get(number, OTHER)) if present else blank
            for text, number, present in zip(
                spellings.label_keys(), spellings.numbers.tolist(), spellings.present.tolist(), strict=True
            )
        ]
        return np.array(found, np.int64)[self._index]

    @cached_property
    def labels(self) -> Ints:
        """A number for each label, with cells alike as in `matching`; -1 where there is none."""
        if self._is_numeric:
            return np.asarray(pd.factorize(self._floats)[0], np.int64)
        spellings = self._spellings
        pairs = zip(spellings.numbers.tolist(), spellings.label_keys(), strict=True)
        keys = [number if math.isfinite(number) else word for number, word in pairs]
        numbering: dict[Any, int] = {}
        numbers = [numbering.setdefault(key, len(numbering)) for key in keys]
        return np.where(spellings.present, numbers, -1).astype(np.int64)[self._index]

    @property
    def identities(self) -> Ints:
        """A number for each ID, or -1. IDs count as written, so 01 is not 1, and 1.10 is not 1.1; but 1.0 is 1."""
        if self._is_numeric:
            return np.where(self.present, factorized(self._exact)[0], -1)
        text = pd.Series(self._spellings.text, dtype="str").str.replace(r"^(-?[0-9]+)\.0+$", r"\1", regex=True)
        text = text.str.normalize("NFC")
        return np.asarray(pd.factorize(text.where(self._spellings.present & (text != _UNSPELLABLE)))[0][self._index])

    @cached_property
    def _floats(self) -> Floats:
        with np.errstate(all="ignore"):
            return as_numbers(self.cells)

    @property
    def _exact(self) -> Any:
        """A numeric column as an array that rounds nothing."""
        return self.cells if self.cells.dtype.kind in "iu" else self._floats

    @property
    def _index(self) -> Ints:
        return self._spellings.index

    @cached_property
    def _spellings(self) -> "_Spellings":
        dtype = self.cells.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return _Spellings(self.cells.cat.codes.to_numpy(), _spell_all(pd.Series(dtype.categories)))
        if self._is_numeric or dtype.kind in "mM":
            index, distinct = factorized(self._exact if self._is_numeric else self.cells)
            return _Spellings(index, _spell_all(pd.Series(distinct)))
        # Objects are spelled before they are compared: 1 equals True, and a list has no hash.
        is_text = isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow"
        text = pa.array(self.cells) if is_text else _spell_all(self.cells)
        encoded = (text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text).cast(_TEXT).dictionary_encode()
        return _Spellings(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary)


class _Spellings:
    """The distinct spellings in a column, and each cell's place among them. The last is the empty cell's."""

    def __init__(self, index: Ints, distinct: pa.Array) -> None:
        self.index = index
        self.text = pc.utf8_trim_whitespace(pa.concat_arrays([distinct, pa.array([""], _TEXT)]))
        lower = pc.utf8_lower(self.text)
        self.present: Mask = np.asarray(pc.invert(pc.is_in(lower, pa.array(NO_VALUE, _TEXT))))
        self.numbers = numbers_in(self.text)
        for word, number in _TRUTH.items():
            self.numbers[np.asarray(pc.equal(lower, word))] = number

    def label_keys(self, places: Ints | None = None) -> list[str]:
        """The spellings in the form in which labels are compared."""
        return [label_key(word) for word in (self.text if places is None else self.text.take(places)).to_pylist()]


def _spell_all(cells: pd.Series) -> pa.Array:
    try:
        return pa.array([_spelling(cell) for cell in cells.tolist()], _TEXT)
    except Exception:
        # Some cell has no spelling, such as a date in the year 100,000. That must not touch the others.
        return pa.array([_spelling_at(cells, row) for row in range(len(cells))], _TEXT)


def _spelling_at(cells: pd.Series, row: int) -> str:
    try:
        return _spelling(cells.iloc[row : row + 1].tolist()[0])
    except Exception:
        return _UNSPELLABLE


def _spelling(cell: Any) -> str:
    """One value has one spelling, in whichever type a column happens to hold it."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    elif isinstance(cell, complex | np.complexfloating) and cell.imag == 0:
        cell = cell.real
    elif isinstance(cell, np.timedelta64):
        cell = pd.Timedelta(cell)
    elif isinstance(cell, np.datetime64) or (isinstance(cell, date) and not isinstance(cell, datetime)):
        cell = pd.Timestamp(cell)
    return (cell if isinstance(cell, str) else spelled(cell)).encode(errors="backslashreplace").decode()


class Cells:
    """A table's columns by role, as in ``cells["amt"]``. A role without a column reads as empty."""

    def __init__(self, data: pd.DataFrame, roles: Roles) -> None:
        self.data, self.roles, self.size = data, roles, len(data)
        self._columns = {role: Column(data[name]) for role, name in roles.columns.items()}
        # A column that is declared as a covariate has no role, but a route must still be heeded.
        if roles.route is None and (routes := candidates("route", data.columns)):
            self._columns["route"] = Column(data.iloc[:, list(data.columns).index(routes[0])])
        self._empty = Column(pd.Series(np.full(self.size, np.nan)))

    def __getitem__(self, role: str) -> Column:
        return self._columns.get(role, self._empty)


def columns_named(data: pd.DataFrame, names: str) -> list[Column]:
    """The columns that have one of these names, whether or not they have a role."""
    wanted = named(names, data.columns)
    return [Column(data.iloc[:, place]) for place, name in enumerate(data.columns) if name in wanted]
