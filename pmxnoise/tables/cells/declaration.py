"""What is to be tabulated: the tables, the variables, the unit and the weight."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.tables.cells.dimensions import UNNAMED, Dimensions, columns_of, declared_tables, described
from pmxnoise.tables.cells.layout import MAX_LEVELS, TABLE_COLUMN, count_levels

_RESULTS = ("x1", "x2", "n_units", "ck", "rho", "rho2", "ck_nu", "ck_eps")


@dataclass(frozen=True)
class Declaration:
    """The checked arguments of `tabulate`. `indicators` gives each variable the name that enters the hash."""

    tables: Mapping[str, Dimensions]
    indicators: Mapping[str, str]
    unit: str
    weight: str | None

    @classmethod
    def of(cls, by: Any, value: Any, unit: str, weight: str | None, indicator: Any) -> Declaration:
        tables, values = declared_tables(by), checks.as_list(value)
        levels = sum(map(count_levels, tables.values()))
        checks.within_limit("sets of margins", levels, MAX_LEVELS, "This cross is too large: use fewer dimensions.")
        if not values or not all(isinstance(name, str | int) for name in (*values, unit)):
            raise InputError("value needs a column or a list of columns, and unit needs one column.")
        if twice := [
            name for name, uses in Counter([*columns_of(*tables.values()), *values, unit]).items() if uses > 1
        ]:
            raise InputError(f"The column {twice[0]!r} is used twice among by, value and unit.")
        names = map(str, values) if indicator is None else checks.as_list(indicator)
        indicators = [checks.text("indicator", name) for name in names]
        if not len(values) == len(indicators) == len(set(indicators)):
            raise InputError("indicator needs a different name for each column in value.")
        declared = cls(tables, dict(zip(values, indicators, strict=True)), unit, weight)
        declared._refuse_names_of_results()
        return declared

    @property
    def columns(self) -> list[str]:
        return columns_of(*self.tables.values())

    def named(self, value: str, results: Mapping[str, Any]) -> dict[str, Any]:
        """One variable's result columns, which carry its name if there are several."""
        prefix = f"{value}_" if len(self.indicators) > 1 else ""
        return {prefix + name: column for name, column in results.items()}

    def title(self, names: Sequence[str]) -> str:
        return f"{'Linked tables' if len(names) > 1 else 'Table'} of {', '.join(map(str, self.indicators))}"

    def facts(self, names: Sequence[str]) -> dict[str, str]:
        """For a view of the named tables."""
        facts = {"Dimensions" if name == UNNAMED else f"Table “{name}”": described(self.tables[name]) for name in names}
        if others := [name for name in self.tables if name not in names]:
            facts["Linked with"] = ", ".join(others)
        facts |= {"Unit": str(self.unit), "Weight": "none" if self.weight is None else str(self.weight)}
        return facts | {"Indicator": ", ".join(self.indicators.values())}

    def _refuse_names_of_results(self) -> None:
        taken = {"status", *([TABLE_COLUMN] if len(self.tables) > 1 else [])}
        for value in self.indicators:
            taken |= {f"{value}_pert", *self.named(value, dict.fromkeys(_RESULTS))}
        if clash := [name for name in (*self.columns, *self.indicators) if name in taken]:
            raise InputError(
                f"The column {clash[0]!r} has the name of a result column, which would overwrite it. Rename it."
            )
