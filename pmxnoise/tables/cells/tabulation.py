"""From records to every cell and margin."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmxnoise import checks
from pmxnoise.columns import SUM_ROW, distinct_codes, numeric_column
from pmxnoise.display import Card, Notice, Shown, counted
from pmxnoise.errors import InputError, warn
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.tables.cells.aggregation import KEY_MODULUS, batches, sum_groupings
from pmxnoise.tables.cells.dimensions import Dimension, Layout, read_dimensions
from pmxnoise.tables.noise.keys import MAX_CELLS
from pmxnoise.tables.noise.secret import Secret, checked_secret
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.publish.perturbation import PerturbedTable, perturb

MAX_RECORDS = 100_000_000
MAX_GROUPINGS = 1024
_RESULTS = ("x1", "x2", "n_units", "ck")
_RESERVED = (*_RESULTS, "rho", "rho2", "ck_nu", "ck_eps", "status")
_QUIET_SECONDS = 1.5
_HASH_BATCH = 20_000


@dataclass(frozen=True, repr=False, eq=False)
class Cells(Shown):
    """The result of `tabulate`: true totals, not yet protected.

    Attributes
    ----------
    confidential : DataFrame
        The dimensions as text, the total, ``x1``, ``x2``, ``n_units`` and ``ck``.
    n_missing : int
        The records that had no value or no weight.
    """

    _frame: pd.DataFrame
    _layout: Layout
    _secret: Secret
    value: str
    unit: str
    weight: str | None
    indicator: str
    n_missing: int

    @cached_property
    def confidential(self) -> pd.DataFrame:
        return self._frame.copy(deep=False)

    @property
    def fingerprint(self) -> str:
        """The secret's fingerprint. Two runs agree only if theirs do."""
        return self._secret.fingerprint

    def perturb(self, params: Params) -> PerturbedTable:
        """Add the noise. The result's `publish` keeps the dimensions."""
        table = perturb(self._frame, self.value, "x1", "ck", params, self.indicator, x2="x2", secret=self._secret)
        return replace(table, _layout=self._layout)

    def _missing_text(self) -> str:
        lacking = self.value if self.weight is None else f"{self.value} or {self.weight}"
        return f"{counted(self.n_missing, 'record')} with a missing {lacking} contributed nothing."

    def _card(self) -> Card:
        facts = {
            "Dimensions": " × ".join(" › ".join(map(str, each.columns)) for each in self._layout.dimensions),
            "Unit": str(self.unit),
            "Weight": "none" if self.weight is None else str(self.weight),
            "Indicator": self.indicator,
            "Secret": f"fingerprint {self.fingerprint}",
        }
        return Card(
            f"Table of {self.value}",
            f"{counted(len(self._frame), 'cell')}, margins included, not yet protected. Next: perturb(params).",
            facts,
            notices=[Notice(self._missing_text())] if self.n_missing else [],
            footnote="No cell's value is shown here. The true totals are in .confidential.",
        )


def tabulate(
    data: pd.DataFrame,
    by: Any,
    value: str,
    unit: str,
    secret: str,
    weight: str | None = None,
    indicator: str | None = None,
) -> Cells:
    """Sum records into every cell and margin, with each cell's two largest units and its key.

    Parameters
    ----------
    data : DataFrame
        The records. A unit may have many.
    by : list
        The dimensions. Each is a column, or a list of nested columns from coarse to fine.
    value : str
        The column to sum.
    unit : str
        The column that identifies who is to be protected, such as the firm.
    secret : str
        From `new_secret`. Use one secret for all tables, for good.
    weight : str, optional
        A column to multiply the values by.
    indicator : str, optional
        The name that enters the hash; by default that of `value`.

    Examples
    --------
    >>> from pmxnoise.tables import new_secret
    >>> firms = pd.DataFrame({"firm": [1, 1, 2], "region": ["N", "S", "S"], "turnover": [5, 4, 6]})
    >>> tabulate(firms, ["region"], "turnover", "firm", new_secret()).confidential.drop(columns="ck")
      region  turnover   x1   x2  n_units
    0      N       5.0  5.0  0.0        1
    1      S      10.0  6.0  4.0        2
    2  Total      15.0  9.0  6.0        2
    """
    checks.instance("data", data, pd.DataFrame)
    checks.within_limit("records", len(data), MAX_RECORDS, "Sum each unit's records per finest cell first.")
    secret = checked_secret(secret)
    indicator = str(value) if indicator is None else checks.text("indicator", indicator)
    nested = _checked_by(by, value, unit)
    amounts = _amounts(data, value, weight)
    with ThreadPoolExecutor(1) as pool, _progress() as advance:
        # Hashing keeps the interpreter busy, and this is mostly NumPy's work, so the two run side by side.
        reading = pool.submit(read_dimensions, data.copy(deep=False), nested)
        units, hashes = _hashed_units(data, unit, value, secret, advance)
        dimensions, leaves, finest = reading.result()
        _refuse_too_large(dimensions, len(leaves[0]))
        layout, sums = sum_groupings(batches(amounts, units, hashes, finest), dimensions, leaves, advance)

    results = dict(zip((value, *_RESULTS), (*sums[:-1], sums.key / KEY_MODULUS), strict=True))
    frame = pd.DataFrame({**layout.labels(), **results}, copy=False)
    cells = Cells(frame, layout, secret, value, unit, weight, indicator, int(np.isnan(amounts).sum()))
    if cells.n_missing:
        warn(cells._missing_text())
    return cells


def _checked_by(by: Any, value: str, unit: str) -> list[list[str]]:
    nested = [checks.as_list(dimension) for dimension in checks.as_list(by)]
    names = [name for columns in nested for name in columns]
    if not nested or not all(nested) or not all(isinstance(name, str | int) for name in names):
        raise InputError('by needs columns, or lists of nested columns, as in [["section", "division"], "region"].')
    for name in [*names, value]:
        if [*names, value, unit].count(name) > 1:
            raise InputError(f"The column {name!r} is used twice among by, value and unit.")
        if name in (*_RESERVED, f"{value}_pert"):
            raise InputError(
                f"The column {name!r} has the name of a result column, which would overwrite it. Rename it."
            )
    count = math.prod(len(columns) + 1 for columns in nested)
    checks.within_limit("sets of margins", count, MAX_GROUPINGS, "This cross is too large: use fewer dimensions.")
    return nested


def _amounts(data: pd.DataFrame, value: str, weight: str | None) -> Floats:
    amounts = numeric_column(data, value, "value")
    weights = np.ones(1) if weight is None else numeric_column(data, weight, "weight")
    for name, numbers in ((value, amounts), (weight, weights)):
        if (huge := np.abs(numbers) > 1e60).any():
            raise InputError(f"The column {name!r} is infinite or absurdly large, first in row {huge.argmax() + 1:,}.")
    if (weights < 0).any():
        raise InputError(f"The weight {weight!r} is negative, first in row {(weights < 0).argmax() + 1:,}.")
    return amounts if weight is None else amounts * weights


def _refuse_too_large(dimensions: list[Dimension], n_finest: int) -> None:
    nodes_by_depth = [np.bincount(each.depth).tolist() for each in dimensions]
    most = sum(min(n_finest, math.prod(counts)) for counts in product(*nodes_by_depth))
    checks.within_limit("possible cells", most, MAX_CELLS, "This cross is too large: use fewer or coarser dimensions.")


def _hashed_units(
    data: pd.DataFrame, unit: str, value: str, secret: Secret, advance: Callable[[float], Any]
) -> tuple[Ints, NDArray[np.uint64]]:
    """Each record's unit, and each unit's hash."""
    index, identifiers = distinct_codes(data, unit, "unit")
    if (nameless := index < 0).any():
        raise InputError(
            f"The unit identifier {unit!r} is missing in {counted(int(nameless.sum()), 'row')}, first in row "
            f"{nameless.argmax() + 1:,}. Without it, a unit's share of a cell cannot be known."
        )
    if data[unit].dtype.kind not in "iuf" and (named := identifiers.str.fullmatch(SUM_ROW).to_numpy()).any():
        _refuse_sum_rows(named[index], numeric_column(data, value, "value"))
    hashes = np.empty(len(identifiers), np.uint64)
    for start in range(0, len(identifiers), _HASH_BATCH):
        batch = identifiers.iloc[start : start + _HASH_BATCH].astype("binary[pyarrow]").to_numpy()
        hashes[start : start + _HASH_BATCH] = secret.unit_hashes(batch)
        advance(len(batch) / len(identifiers))
    return index, hashes


def _refuse_sum_rows(named_like_a_sum: Mask, values: Floats) -> None:
    """A firm may be called Total, so the rows must also add up to the rest: once, or twice with subtotals."""
    theirs, rest = np.nansum(values[named_like_a_sum]), np.nansum(values[~named_like_a_sum])
    if rest and np.isclose(theirs / rest, [1, 2], rtol=1e-3).any():
        raise InputError(
            f"Row {named_like_a_sum.argmax() + 1:,} is a total of other rows, which would be counted twice. Drop it."
        )


@contextmanager
def _progress() -> Iterator[Callable[[float], Any]]:
    """A bar that appears only if the work turns out to be long. Hashing and summing each advance it by 1."""
    from tqdm import tqdm

    shape = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(total=2.001, desc="Tabulating", bar_format=shape, delay=_QUIET_SECONDS, leave=False) as bar:
        yield bar.update
