"""From records to every cell and margin."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, counted
from pmxnoise.errors import warn
from pmxnoise.numerics import Ints
from pmxnoise.tables.cells.aggregation import NOBODY, Variable, summed
from pmxnoise.tables.cells.contributions import Pairing
from pmxnoise.tables.cells.declaration import Declaration
from pmxnoise.tables.cells.dimensions import read_categories
from pmxnoise.tables.cells.layout import Layout
from pmxnoise.tables.cells.records import read_amounts, read_units
from pmxnoise.tables.noise.infusion import Infusion
from pmxnoise.tables.noise.secret import checked_secret
from pmxnoise.tables.noise.units import KEY_MODULUS, Units
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.publish.additive import AdditiveTable

T = TypeVar("T")

MAX_RECORDS = 100_000_000
_QUIET_SECONDS = 1.5


@dataclass(frozen=True, repr=False, eq=False)
class Cells(Shown):
    """The result of `tabulate`: true totals, not yet protected. ``cells[name]`` is one of several linked tables.

    Attributes
    ----------
    confidential : DataFrame
        The dimensions as text, the total, ``x1``, ``x2``, ``n_units`` and ``ck``, for each cell in which some unit is
        not zero. With several variables these read ``turnover_x1`` and so on.
    value, indicator : str or list of str
    unit, weight : str
    n_missing : int
        The records that lack a value or a weight.
    """

    _declared: Declaration
    _layout: Layout
    _variables: Mapping[str, Variable]
    _units: Units
    _names: tuple[str, ...]
    value: Any
    unit: str
    weight: str | None
    indicator: Any
    n_missing: int

    def __getitem__(self, name: str) -> Cells:
        return replace(self, _names=(self._layout.checked_name(name),))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    @cached_property
    def confidential(self) -> pd.DataFrame:
        held = np.any([variable.leader != NOBODY for variable in self._variables.values()], axis=0)
        cells, labels = self._layout.rows(self._names, held)
        columns = dict(labels.items())
        for value, variable in self._variables.items():
            n_units, key = variable.count_units(self._units.keys)[:, cells]
            results = {"x1": variable.x1[cells], "x2": variable.x2[cells], "n_units": n_units}
            results["ck"] = key % KEY_MODULUS / KEY_MODULUS
            columns |= {value: variable.total[cells], **self._declared.named(value, results)}
        return pd.DataFrame(columns, copy=False)

    @property
    def fingerprint(self) -> str:
        """The secret's fingerprint. Two runs agree only if theirs do."""
        return self._units.secret.fingerprint

    def perturb(self, params: Params) -> AdditiveTable:
        """Add noise to each unit's contributions, and raise it wherever a real cell would be over a ceiling.

        Linked tables are always perturbed together, even through ``cells[name]``.

        Examples
        --------
        >>> from pmxnoise import datasets, tables
        >>> params = Params().commit_diff().commit_dominance(sigma_nu=0.4, n=4)
        >>> cells = tabulate(datasets.airline_miles(), ["origin"], "miles", "carrier", tables.new_secret())
        >>> *airports, total = cells.perturb(params).publish()["miles_pert"]
        >>> sum(airports) == total
        True
        """
        checks.instance("params", params, Params).noise  # noqa: B018 (it refuses params that are not committed)
        indicators = self._declared.indicators
        infusions = _each(
            indicators, lambda name: Infusion.of(self._variables[name], self._units, indicators[name], params)
        )
        table = AdditiveTable(self._declared, self._layout, infusions, self._names, params, self.fingerprint)
        for fault in table.faults:
            warn(fault)
        return table

    def _card(self) -> Card:
        reported = np.any([variable.reported for variable in self._variables.values()], axis=0)
        count = counted(int((reported & self._layout.within(self._names)).sum()), "cell")
        return Card(
            self._declared.title(self._names),
            f"{count}, margins included, not yet protected. Next: perturb(params).",
            self._declared.facts(self._names) | {"Secret": f"fingerprint {self.fingerprint}"},
            notices=[Notice(_missing_text(self._declared, self.n_missing))] if self.n_missing else [],
            footnote="No cell's value is shown here. The true totals are in .confidential.",
        )


def tabulate(
    data: pd.DataFrame,
    by: Any,
    value: Any,
    unit: str,
    secret: str,
    weight: str | None = None,
    indicator: Any = None,
) -> Cells:
    """Sum records into every cell and margin, unit by unit.

    Parameters
    ----------
    data : DataFrame
        The records. A unit may have many. Polars and Arrow tables work too.
    by : list or dict
        The dimensions. Each is a column, or a list of nested columns from coarse to fine. A dict gives several linked
        tables by name: declare together all that you will publish from these records.
    value : str or list of str
        The columns to sum.
    unit : str
        The column that identifies who is to be protected, such as the firm.
    secret : str
        From `keep_secret`. Use one secret for all tables, for good.
    weight : str, optional
        A column to multiply the values by.
    indicator : str or list of str, optional
        The names that enter the hash; by default those of `value`.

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
    data = checks.frame("data", data)
    checks.within_limit("records", len(data), MAX_RECORDS, "Sum each unit's records per finest cell first.")
    secret, declared = checked_secret(secret), Declaration.of(by, value, unit, weight, indicator)
    amounts = {name: read_amounts(data, name, weight) for name in declared.indicators}
    with ThreadPoolExecutor(1) as pool, _progress(1 + len(amounts)) as advance:
        # Both are mostly NumPy's work, so they run side by side.
        laying_out = pool.submit(_laid_out, data.copy(deep=False), declared)
        index, identifiers = read_units(data, unit, list(amounts), declared.columns)
        units, number = Units.tagged(secret, identifiers)
        layout, finest = laying_out.result()
        pairing = Pairing(layout, number[index], finest)
        advance(1)
        variables = _each(amounts, lambda name: summed(pairing, amounts[name], advance))
    if n_missing := int(np.any([np.isnan(values) for values in amounts.values()], axis=0).sum()):
        warn(_missing_text(declared, n_missing))
    values, indicators = list(declared.indicators), list(declared.indicators.values())
    value, indicator = (values[0], indicators[0]) if len(values) == 1 else (values, indicators)
    return Cells(declared, layout, variables, units, tuple(declared.tables), value, unit, weight, indicator, n_missing)


def _each(names: Collection[str], work: Callable[[str], T]) -> dict[str, T]:
    """Two variables at a time, since NumPy leaves the interpreter free."""
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(names, pool.map(work, names), strict=True))


def _laid_out(data: pd.DataFrame, declared: Declaration) -> tuple[Layout, Ints]:
    categories, finest = read_categories(data, declared.tables)
    return Layout.of(declared.tables, categories), finest


def _missing_text(declared: Declaration, count: int) -> str:
    lacking = " or ".join(str(name) for name in (*declared.indicators, declared.weight) if name is not None)
    return f"{counted(count, 'record')} with a missing {lacking} contributed nothing to it."


@contextmanager
def _progress(steps: int) -> Iterator[Callable[[float], Any]]:
    """A bar that appears only if the work turns out to be long."""
    from tqdm import tqdm

    shape = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(total=steps + 0.001, desc="Tabulating", bar_format=shape, delay=_QUIET_SECONDS, leave=False) as bar:
        yield bar.update
