"""What code that reads a study's file relies on: its header, its types and its codes. This is confidential."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import spelled
from pmxnoise.numerics import Mask
from pmxnoise.trials.events.cells import Column
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.events.rows import Records

_MOST_NOTES = 4
_MOST_CODES = 20
_TIME_TYPES = {"M": "timestamps", "m": "durations"}
_LABELS = ("evid", "cmt", "dvid", "route")
_CODED_ROLES = {"doses": (*_LABELS, "dv"), "samples": (*_LABELS, "amt")}


@dataclass(frozen=True)
class Form:
    """`types` has each column with values. `codes` is by column and kind of row."""

    header: list[Any]
    types: dict[Any, str]
    codes: dict[tuple[str, str], list[str]]

    @classmethod
    def of(cls, data: pd.DataFrame, roles: Roles, records: Records) -> "Form":
        rows = {"doses": records.is_dose, "samples": records.is_observation & ~records.is_dose}
        codes = {
            (name, kind): _codes(data[name], rows[kind])
            for kind, coded in _CODED_ROLES.items()
            for role, name in roles.columns.items()
            if role in coded and rows[kind].any() and (role != "dv" or roles.amt)
        }
        return cls(list(data.columns), {name: kind for name, cells in data.items() if (kind := _type(cells))}, codes)

    def agreement(self, source: "Form") -> dict[str, int]:
        """How many of the source's columns this file matches. An empty one is marked down once, for being empty."""
        in_place = sum(ours == theirs for ours, theirs in zip(self.header, source.header, strict=False))
        miscoded = {name for name, _ in _unlike(self.codes, source.codes)}
        return {
            "Columns in the source's place": in_place,
            "Columns with values": len(self.types.keys() & source.types.keys()),
            "Columns of the source's type": len(source.types) - len(_unlike(self.types, source.types)),
            "Columns with the source's codes": len({name for name, _ in source.codes} - miscoded),
        }

    def differences(self, source: "Form") -> Iterator[str]:
        ours, theirs = set(self.header), set(source.header)
        for text, names in {
            "Missing from the synthetic study": [name for name in source.header if name not in ours],
            "Empty in the synthetic study": [name for name in source.types if name in ours and name not in self.types],
            "Only in the synthetic study": [name for name in self.header if name not in theirs],
        }.items():
            if names:
                yield f"{text}: {checks.listing(names)}."
        unlike = [
            f"{name} holds {source.types[name]} in the source and {self.types[name]} here"
            for name in _unlike(self.types, source.types)
        ]
        for name, kind in _unlike(self.codes, source.codes):
            real, made = (" or ".join(form.codes[name, kind][:_MOST_NOTES]) for form in (source, self))
            unlike.append(f"{name} on {kind} is {real} in the source and {made} here")
        if unlike:
            yield (
                f"Written differently: {'; '.join(unlike[:_MOST_NOTES])}. Declare the source's form in a Layout, which "
                "validate proposes. A code for censored values appears only with generate(lloq=...)."
            )


def _unlike(ours: dict[Any, Any], theirs: dict[Any, Any]) -> list[Any]:
    return [key for key, value in theirs.items() if ours.get(key, value) != value]


def _type(cells: pd.Series) -> str | None:
    if cells.dtype.kind in _TIME_TYPES:
        zone = " with a zone" * isinstance(cells.dtype, pd.DatetimeTZDtype)
        return _TIME_TYPES[cells.dtype.kind] + zone if cells.notna().any() else None
    column = Column(cells)
    return None if not column.present.any() else "text" if np.isnan(column.numbers[column.present]).any() else "numbers"


def _codes(cells: pd.Series, rows: Mask) -> list[str]:
    distinct = cells[rows].drop_duplicates().head(_MOST_CODES)
    column = Column(distinct)
    return sorted(
        {
            "empty" if not present else spelled(cell) if np.isnan(number) else f"{number:g}"
            for cell, present, number in zip(distinct, column.present, column.numbers, strict=True)
        }
    )
