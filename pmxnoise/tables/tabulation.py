"""From records to every cell and margin."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_codes, numeric_column
from pmxnoise.display import Card, Notice, Shown, counted
from pmxnoise.errors import InputError, warn
from pmxnoise.numerics import Floats, Ints
from pmxnoise.tables.aggregation import KEY_MODULUS, Contributions, Sums, sum_cells
from pmxnoise.tables.dimensions import Dimension, Layout, combined, read_dimensions
from pmxnoise.tables.keys import MAX_CELLS
from pmxnoise.tables.params import Params
from pmxnoise.tables.perturbation import PerturbedTable, perturb
from pmxnoise.tables.secret import Secret, checked_secret

MAX_RECORDS = 100_000_000
MAX_GROUPINGS = 1024
_RESULTS = ("x1", "x2", "n_units", "ck")
_RESERVED = (*_RESULTS, "rho", "rho2", "ck_nu", "ck_eps", "status")
_QUIET_SECONDS = 1.5
_HASH_BATCH = 100_000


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
    dimensions, leaves, finest = read_dimensions(data, nested)
    groupings = list(product(*(range(len(dimension.ancestors)) for dimension in dimensions)))
    _refuse_too_large(dimensions, len(leaves[0]), groupings)

    with _progress(2 * len(groupings)) as advance:
        records, rows = _contributions(data, unit, amounts, secret, lambda share: advance(share * len(groupings)))
        finest = finest[rows]
        suspects: dict[tuple[int, ...], Ints] = {}
        nodes, sums = [], []
        for depths in groupings:
            above = [each.ancestors[depth][leaf] for each, depth, leaf in zip(dimensions, depths, leaves, strict=True)]
            cell, examples = combined(above)
            coarser = [suspects[(*depths[:i], depth - 1, *depths[i + 1 :])] for i, depth in enumerate(depths) if depth]
            fewest = min(coarser, key=len) if coarser else np.arange(len(rows))
            found, shared = sum_cells(records, cell[finest], len(examples), fewest)
            # Keeping one array for equal sets saves memory when every unit stays in one cell.
            suspects[depths] = fewest if len(shared) == len(fewest) else shared
            present = found.n_units > 0
            nodes.append([node[examples[present]] for node in above])
            sums.append([column[present] for column in found])
            advance(1)

    layout, frame = _assembled(dimensions, nodes, sums, value)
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


def _refuse_too_large(dimensions: list[Dimension], n_finest: int, groupings: list[tuple[int, ...]]) -> None:
    sizes = [np.bincount(each.depth, minlength=len(each.ancestors)).tolist() for each in dimensions]
    most = sum(min(n_finest, math.prod(size[depth] for size, depth in zip(sizes, g, strict=True))) for g in groupings)
    checks.within_limit("possible cells", most, MAX_CELLS, "This cross is too large: use fewer or coarser dimensions.")


def _contributions(
    data: pd.DataFrame, unit: str, amounts: Floats, secret: Secret, advance: Callable[[float], None]
) -> tuple[Contributions, Ints]:
    """The records that count, in their fixed order, and their rows."""
    index, identifiers = as_codes(checks.column(data, unit, "unit"))
    if (nameless := index < 0).any():
        raise InputError(
            f"The unit identifier {unit!r} is missing in {counted(int(nameless.sum()), 'row')}, first in row "
            f"{nameless.argmax() + 1:,}. Without it, a unit's share of a cell cannot be known."
        )
    hashes = np.empty(len(identifiers), np.uint64)
    for start in range(0, len(identifiers), _HASH_BATCH):
        batch = identifiers.iloc[start : start + _HASH_BATCH].astype("binary[pyarrow]").to_numpy()
        hashes[start : start + _HASH_BATCH] = secret.unit_hashes(batch)
        advance(len(batch) / len(identifiers))
    by_hash = np.argsort(hashes)
    rank = np.empty(len(hashes), np.int64)
    rank[by_hash] = np.arange(len(hashes))
    rows = np.flatnonzero(np.abs(amounts) > 0)
    rows = rows[np.argsort(amounts[rows])]
    # One plain sort of packed integers is several times quicker than a sort on two keys.
    packed = np.sort(rank[index[rows]] << 32 | np.arange(len(rows)))
    rows, units = rows[packed & 0xFFFFFFFF], packed >> 32
    return Contributions(units, (hashes[by_hash] % KEY_MODULUS).astype(np.int64)[units], amounts[rows]), rows


def _assembled(
    dimensions: list[Dimension], nodes: list[list[Ints]], sums: list[list[Any]], value: str
) -> tuple[Layout, pd.DataFrame]:
    positions = [np.concatenate(parts) for parts in zip(*nodes, strict=True)]
    order = np.lexsort(positions[::-1])
    layout = Layout(dimensions, [position[order] for position in positions])
    found = Sums(*(np.concatenate(parts)[order] for parts in zip(*sums, strict=True)))
    results = dict(zip((value, *_RESULTS), found._replace(key=found.key / KEY_MODULUS), strict=True))  # type: ignore[arg-type]
    return layout, pd.DataFrame({**layout.labels(), **results}, copy=False)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[float], Any]]:
    """A bar that appears only if the work turns out to be long."""
    from tqdm import tqdm

    shape = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(total=total + 1e-6, desc="Tabulating", bar_format=shape, delay=_QUIET_SECONDS, leave=False) as bar:
        yield bar.update
