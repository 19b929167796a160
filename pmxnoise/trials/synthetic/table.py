"""Write simulated cohorts as one event table, in a layout's columns and codes."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pmxnoise.columns import spelled
from pmxnoise.numerics import Floats, Mask
from pmxnoise.trials.declare import times
from pmxnoise.trials.declare.formulas import evaluate
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.units import hours
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.events.rows import PD, PK
from pmxnoise.trials.synthetic.header import dose_flag, time_forms
from pmxnoise.trials.synthetic.simulation import Cohort
from pmxnoise.trials.synthetic.template import DOSE

# From this many bytes NumPy asks for large pages. Below it Arrow's pool does, which saves a quarter of the time.
_LARGE_PAGES_FROM = 1 << 22


@dataclass(frozen=True)
class EventTable:
    """`people` holds the columns with one value a subject."""

    cohorts: list[Cohort]
    people: Mapping[str, Any]
    model: StructuralModel
    roles: Roles
    layout: Layout
    lloq: float | None
    crossover: bool

    def frame(self) -> tuple[pd.DataFrame, list[Any]]:
        """The table, and the names of the columns that nothing filled."""
        layout = self.layout
        columns = {name: self._role(role) for role, name in self.roles.columns.items()}
        columns = {name: values for name, values in columns.items() if values is not None}
        columns |= {name: values.take(self._subject) for name, values in self.people.items()}
        size = len(columns[self.roles.columns["id"]])
        if flag := dose_flag(self.roles, layout):
            columns[flag] = _overwritten(self._labels("dvid"), self._kind == DOSE, "DOSE")
        for name in layout.decimals.keys() & columns.keys():
            # A limit stays as it is declared, however its column is rounded.
            rounded = layout.rounded(name, columns[name])
            limited = name == self.roles.dv and self.lloq
            columns[name] = np.where(columns[name] == self.lloq, self.lloq, rounded) if limited else rounded
        for name, formula in layout.derived.items():
            if name not in self.people:
                columns[name] = layout.rounded(name, np.resize(evaluate(formula, columns), size))
        for name, form in time_forms(self.roles, layout).items():
            columns[name] = layout.rounded(name, self._time_as(form))
        for name in layout.coded:
            columns[name] = self._coded(name, columns.get(name, np.full(size, np.nan)))

        header = list(layout.columns or ())
        header += [name for name in columns if name not in header]
        empty = [name for name in header if name not in columns]
        placed = {place: columns.get(name, np.nan) for place, name in enumerate(header)}
        return pd.DataFrame(placed, copy=False).set_axis(header, axis="columns"), empty

    @property
    def time(self) -> Floats:
        """Each row's time as a number, whatever form the table shows it in."""
        return np.asarray(self._role("time"))

    def _time_as(self, form: str) -> Any:
        unit = hours(self.model.units)
        before, period = self._flat(lambda each: each.template.elapsed), self._flat(lambda each: each.template.period)
        return times.written(form, self.layout.start, self.time * unit, before * unit, period)

    @cached_property
    def _kind(self) -> Any:
        return self._flat(lambda cohort: cohort.template.kind)

    def _flat(self, per_cohort: Callable[[Cohort], Any]) -> Any:
        """One column, from values that broadcast to each cohort's subjects by rows."""
        parts = []
        for cohort, kept in zip(self.cohorts, self._kept, strict=True):
            values, shape = per_cohort(cohort), cohort.time.shape
            if kept is not None:
                parts.append(np.broadcast_to(values, shape)[kept])
            elif values.shape == shape:
                parts.append(values.ravel())
            elif not values.any():
                parts.append(np.zeros(cohort.time.size, values.dtype))  # these take no memory until they are written
            else:
                parts.append(_spread_over(shape, values))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def _kept(self) -> list[Mask | None]:
        return [cohort.kept for cohort in self.cohorts]

    @cached_property
    def _subject(self) -> Any:
        return self._numbered_from(0)

    def _numbered_from(self, first: int) -> Any:
        return self._flat(lambda cohort: first + np.arange(cohort.subjects.start, cohort.subjects.stop)[:, None])

    def _role(self, role: str) -> Any:
        """A role's column, or None for one that a simulation knows nothing of."""
        if role == "id":
            return self._ids()
        if role in ("dvid", "route") or (role == "cmt" and self.roles.routes and self.roles.route is None):
            return self._labels(role)
        if role == "lloq" and (limit := self.lloq):
            return self._flat(lambda cohort: np.where(cohort.template.kind == PK, limit, np.nan))
        if role not in self._makers(self.cohorts[0]):
            return None
        return self._flat(lambda cohort: self._makers(cohort)[role]())

    def _makers(self, cohort: Cohort) -> dict[str, Callable[[], Any]]:
        rows = cohort.template
        is_dose = rows.kind == DOSE
        infused = is_dose & (rows.duration > 0)
        return {
            "time": lambda: cohort.time,
            "nominal_time": lambda: rows.nominal_time,
            "tad": lambda: cohort.time - rows.dose_time,
            "occasion": lambda: (rows.period if self.crossover else rows.dose) + 1,
            "dv": lambda: self._values(cohort),
            "amt": lambda: cohort.amounts[:, rows.dose] * is_dose,
            "rate": lambda: cohort.amounts[:, rows.dose] / np.where(infused, rows.duration, np.inf),
            "duration": lambda: rows.duration * is_dose,
            "addl": lambda: _repeats(cohort),
            "ii": lambda: rows.interval * ((_repeats(cohort) > 0) | rows.steady),
            "ss": lambda: rows.steady.astype(np.int64),
            "evid": lambda: is_dose + 3 * rows.resets,
            "cmt": lambda: np.where(is_dose & rows.depot, 1, self._central),
            "mdv": lambda: (rows.kind >= DOSE).astype(np.int64),
            "cens": lambda: self._censored(cohort).astype(np.int64),
            "assigned_dose": lambda: cohort.amounts[:, rows.dose],
        }

    @property
    def _central(self) -> int:
        return 2 if "ka" in self.model.typical else 1

    def _values(self, cohort: Cohort) -> Any:
        """Without an amount column, a dose's row holds its amount here."""
        rows = cohort.template
        values = np.where(self._censored(cohort), self.lloq, cohort.value) if self.lloq else cohort.value
        return values if self.roles.amt else np.where(rows.kind == DOSE, cohort.amounts[:, rows.dose], values)

    def _censored(self, cohort: Cohort) -> Any:
        return (cohort.template.kind == PK) & (cohort.value < self.lloq) if self.lloq else np.False_

    def _ids(self) -> Any:
        form, first = self.layout.id_format, self.layout.first_id
        if form == "#":
            return self._numbered_from(first)
        *_, digits = re.finditer("#+", form)
        before, width, after = form[: digits.start()], len(digits[0]), form[digits.end() :]
        numbers = range(first, first + self.cohorts[-1].subjects.stop)
        return pd.Series([f"{before}{number:0{width}}{after}" for number in numbers]).array.take(self._subject)

    def _labels(self, role: str) -> Any:
        """A column with one label each for concentrations, effects, oral doses and other doses."""
        cp, effect = self.roles.endpoints.values()
        depot, central = (self.roles.routes.get(route, [None])[0] for route in ("depot", "central"))
        in_cmt = [1 if depot is None else depot, self._central if central is None else central]
        if role == "route" and self.roles.route != self.roles.cmt:
            labels = [None, None, "oral" if depot is None else depot, "iv" if central is None else central]
        elif role != "dvid":
            labels = [in_cmt[1], in_cmt[1], *in_cmt]
        else:
            on_doses = in_cmt if self.roles.dvid == self.roles.cmt else [cp, cp]
            labels = [cp, cp if self.model.pd == "none" else effect, *on_doses]

        def which(cohort: Cohort) -> Any:
            rows = cohort.template
            return np.where(rows.kind < DOSE, rows.kind, DOSE + ~rows.depot)

        return column_of(labels).take(self._flat(which))

    def _coded(self, name: str, values: Any) -> Any:
        """A column with the layout's codes written over it. A dose that resets keeps its EVID 4."""
        kind, depot = self._kind, self._flat(lambda cohort: cohort.template.depot)
        is_dose = kind == DOSE
        if name == self.roles.evid:
            is_dose &= np.asarray(values) != 4
        rules = (
            (self.layout.on_doses, {"oral": is_dose & depot, "iv": is_dose & ~depot}),
            (self.layout.on_samples, {"cp": kind == PK, "pd": kind == PD}),
            (self.layout.on_censored, {"cp": self._flat(self._censored)}),
        )
        for codes, rows_of in rules:
            if name in codes:
                given = codes[name] if isinstance(codes[name], Mapping) else dict.fromkeys(rows_of, codes[name])
                for key, code in given.items():
                    values = _overwritten(values, rows_of[key], code)
        return values


def _spread_over(shape: tuple[int, ...], values: Any) -> Any:
    """Values broadcast to subjects by rows, as one column."""
    n_bytes = math.prod(shape) * values.itemsize
    memory = np.empty(n_bytes, np.uint8) if n_bytes >= _LARGE_PAGES_FROM else pa.allocate_buffer(n_bytes)
    column = np.frombuffer(memory, values.dtype)
    column.reshape(shape)[:] = values
    return column


def _repeats(cohort: Cohort) -> Any:
    """ADDL, which stops where a subject leaves."""
    rows = cohort.template
    if cohort.end is None:
        return rows.repeats
    taken = np.floor((cohort.end - cohort.clock) / np.where(rows.interval > 0, rows.interval, 1))
    return np.clip(taken, 0, rows.repeats).astype(np.int64)


def column_of(labels: list[Any]) -> Any:
    """Labels as an array to take from: all text, if any is."""
    if any(isinstance(label, str) for label in labels):
        return pd.array([None if label is None else str(label) for label in labels], dtype="str")
    return np.array([np.nan if label is None else label for label in labels])


def _overwritten(values: Any, rows: Mask, code: Any) -> Any:
    """Numbers stay numbers, unless the code is text."""
    if not rows.any():
        return values
    if values.dtype.kind in "iufb" and not isinstance(code, str):
        return np.where(rows, np.nan if code is None else code, values)
    text = pd.Series(values).map(spelled, na_action="ignore").astype("str")
    return text.mask(rows, None if code is None else spelled(code)).array
