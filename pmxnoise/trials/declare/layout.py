"""How a study's file is written: what its protocol and data specification fix, whoever takes part."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Shown, Table
from pmxnoise.errors import InputError
from pmxnoise.trials.declare.formulas import columns_in
from pmxnoise.trials.declare.priors import checked_source
from pmxnoise.trials.declare.times import checked_form, checked_start
from pmxnoise.trials.events.roles import as_label

MAX_COLUMNS = 20_000


@dataclass(frozen=True, repr=False, kw_only=True)
class Layout(Shown):
    """The public form of an event table, which synthetic studies copy. It costs no budget.

    Parameters
    ----------
    columns : list of str, optional
        The columns, in order. `calibrate` takes them from the study's header.
    on_doses, on_samples : dict
        By column, the code on every dose row or every sample row; None is an empty cell. A code may differ by
        route, ``{"oral": 1, "iv": 2}``, or by endpoint, ``{"cp": 2, "pd": 3}``.
    on_censored : dict
        By column, the code on concentrations under the limit, such as ``{"DV": "BLQ"}``.
    constants : dict
        By column, the value on every row.
    by_cohort : dict
        By column, a value for each of the design's cohorts, such as the name of its arm.
    derived : dict
        By column, a formula in other columns, such as ``"WT / HT**2"``.
    decimals : dict
        By column, the decimals to round to. 0 gives whole numbers.
    times : dict
        By column, the form in which it shows the row's time: a pattern such as ``"%Y-%m-%d"`` or ``"%H:%M"``,
        ``"timestamp"``, ``"date"``, ``"duration"``, ``"clock"`` (which runs on to ``26:00``), ``"hour"`` of the day,
        or study ``"day"``.
    start : str
        The date and time of day at time zero, for every subject.
    id_format : str
        The form of an ID, whose last run of ``#`` stands for its number, as in ``"S-###"``.
    first_id : int
        The first subject's number.
    resets : bool
        Whether a later period opens with EVID 4 or 3. If not, only its occasion and its restarted time mark it.
    dose_first : bool
        Whether a sample at a dose's own time stands after the dose's row. Before a bolus, it never does.
    source : str
        Where the layout comes from.

    Examples
    --------
    >>> Layout(on_doses={"EVID": 101, "DV": 0}, decimals={"AGE": 0}, source="data specification").on_doses["EVID"]
    101
    """

    columns: Sequence[Any] | None = None
    on_doses: Mapping[str, Any] = field(default_factory=dict)
    on_samples: Mapping[str, Any] = field(default_factory=dict)
    on_censored: Mapping[str, Any] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)
    by_cohort: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    derived: Mapping[str, str] = field(default_factory=dict)
    decimals: Mapping[str, int] = field(default_factory=dict)
    times: Mapping[str, str] = field(default_factory=dict)
    start: str = "2000-01-03 00:00"
    id_format: str = "#"
    first_id: int = 1
    resets: bool = True
    dose_first: bool = False
    source: str = ""

    def __post_init__(self) -> None:
        if "#" not in checks.text("id_format", self.id_format) or len(self.id_format) > 100:
            raise InputError('id_format must be short text with # for the digits of the number, such as "S-###".')
        names = [name if isinstance(name, str | int) else str(name) for name in checks.as_list(self.columns)]
        checks.within_limit("columns", len(names), MAX_COLUMNS, "Drop those that the analysis does not read.")
        checks.settle(
            self,
            columns=tuple(names) or None,
            on_doses=self._by_column("on_doses", lambda name, code: _codes(name, code, ("oral", "iv"))),
            on_samples=self._by_column("on_samples", lambda name, code: _codes(name, code, ("cp", "pd"))),
            on_censored=self._by_column("on_censored", _code),
            constants=self._by_column("constants", _code),
            by_cohort=self._by_column(
                "by_cohort", lambda name, codes: tuple(_code(name, code) for code in checks.as_list(codes, name))
            ),
            derived=self._by_column("derived", checks.text),
            decimals=self._by_column("decimals", lambda name, n: checks.whole(name, n, at_least=0, at_most=15)),
            times=self._by_column("times", checked_form),
            start=checked_start(self.start),
            first_id=checks.whole("first_id", self.first_id, at_least=0, at_most=1e15),
            resets=checks.instance("resets", self.resets, bool),
            dose_first=checks.instance("dose_first", self.dose_first, bool),
            source=checked_source(self.source),
        )
        for formula in self.derived.values():
            columns_in(formula)
        if twice := [name for name, count in Counter([*self.filled, *self.times]).items() if count > 1]:
            raise InputError(f"The column {twice[0]!r} may be in only one of constants, by_cohort, derived and times.")

    @property
    def filled(self) -> list[str]:
        """The columns that the layout fills on every row."""
        return [*self.constants, *self.by_cohort, *self.derived]

    @property
    def coded(self) -> list[str]:
        """The columns that have a code on some kind of row."""
        return list({**self.on_doses, **self.on_samples, **self.on_censored})

    def derived_from(self, covariates: Collection[str]) -> list[str]:
        """The derived columns that have one value a subject, in order."""
        personal = [*covariates, *self.constants, *self.by_cohort]
        for name, formula in self.derived.items():
            personal += [name] * all(column in personal for column in columns_in(formula))
        return [name for name in self.derived if name in personal]

    def rounded(self, name: Any, values: Any) -> Any:
        """A column's numbers to its decimals, and as integers where they are whole and none is missing."""
        if name not in self.decimals or values.dtype.kind != "f":
            return values
        rounded = np.round(np.asarray(values), self.decimals[name]) + 0.0
        return rounded.astype(np.int64) if not self.decimals[name] and (np.abs(rounded) < 1e15).all() else rounded

    def _by_column(self, argument: str, checked: Callable[[str, Any], Any]) -> dict[str, Any]:
        return {
            checks.text(f"A column in {argument}", name): checked(f"{argument}[{name!r}]", value)
            for name, value in checks.mapping(argument, getattr(self, argument)).items()
        }

    def _card(self) -> Card:
        rules = [
            *((name, f"on doses: {_code_text(code)}") for name, code in self.on_doses.items()),
            *((name, f"on samples: {_code_text(code)}") for name, code in self.on_samples.items()),
            *((name, f"under the limit: {_code_text(code)}") for name, code in self.on_censored.items()),
            *((name, f"the time as {form}, from {self.start}") for name, form in self.times.items()),
            *((name, f"always {_code_text(code)}") for name, code in self.constants.items()),
            *((name, f"by cohort: {checks.listing(codes, 8)}") for name, codes in self.by_cohort.items()),
            *((name, f"worked out as {formula}") for name, formula in self.derived.items()),
            *((name, f"rounded to {10.0**-n:.{n}f}" if n else "whole numbers") for name, n in self.decimals.items()),
        ]
        table = pd.DataFrame(rules, columns=["Column", "Rule"]).groupby("Column", sort=False).agg("; ".join)
        facts = {"Columns": ", ".join(map(str, self.columns))} if self.columns else {}
        facts |= {"At equal times": "the dose's row comes first"} if self.dose_first else {}
        facts |= {} if self.resets else {"New periods": "marked by the occasion alone"}
        return Card(
            "Layout",
            "How synthetic studies are written. It is public, and costs no budget.",
            facts={**facts, "IDs": f"{self.id_format}, from {self.first_id}", "Source": self.source},
            tables=[Table("Rules", table.reset_index(), 30)] if rules else [],
        )


def _code(name: str, code: Any) -> Any:
    """A cell's content. A dot is how NONMEM files write an empty one."""
    return None if code is None or (isinstance(code, str) and code == ".") else as_label(name, code)


def _codes(name: str, codes: Any, kinds: tuple[str, ...]) -> Any:
    if not isinstance(codes, Mapping):
        return _code(name, codes)
    return checks.FrozenDict(
        {checks.choice(f"A key of {name}", kind, kinds): _code(name, code) for kind, code in codes.items()}
    )


def _code_text(code: Any) -> str:
    if isinstance(code, Mapping):
        return ", ".join(f"{_code_text(value)} for {kind}" for kind, value in code.items())
    return "empty" if code is None else str(code)
