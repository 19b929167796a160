"""What each row of an event table says.

Every cell is read on its own, and nothing here raises or warns because of a value: what `calibrate` says may not
depend on the data. Rows that make no sense are noted in `faults`, and their subject becomes unusable.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pmxnoise.columns import as_codes, as_numbers, matching
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.events.roles import Roles

MISSING_CODES = (-99, -999, -9999)
PK, PD = 0, 1

_LARGEST = 1e12
_SHORTEST = 1e-6


@dataclass(frozen=True)
class Dosing:
    """What the model and the design say about doses: the route, and the duration of an infusion that gives none."""

    route: str
    duration: float = 0.0


@dataclass(frozen=True)
class Records:
    """One entry per row of the table. `subject` is -1 on rows that belong to nobody."""

    subject: Ints
    n_subjects: int
    time: Floats
    is_dose: Mask
    is_reset: Mask
    is_observation: Mask
    endpoint: Ints
    value: Floats
    censored: Mask
    amount: Floats
    rate: Floats
    interval: Floats
    repeats: Floats
    steady: Floats
    depot: Mask
    faults: dict[str, Mask]

    @property
    def is_measured(self) -> Mask:
        """Observations with a usable value. A concentration cannot be negative."""
        impossible = np.isin(self.value, MISSING_CODES) | ((self.endpoint == PK) & (self.value < 0))
        return np.asarray(self.is_observation & ~self.censored & ~np.isnan(self.value) & ~impossible)


class _Cells:
    """A table's columns by role. A role without a column reads as empty."""

    def __init__(self, data: pd.DataFrame, roles: Roles) -> None:
        self.size = len(data)
        self.columns = {role: data[name] for role, name in roles.columns.items()}

    def numbers(self, role: str) -> Floats:
        if role not in self.columns:
            return np.full(self.size, np.nan)
        values = as_numbers(self.columns[role])
        return np.where(np.abs(values) <= _LARGEST, values, np.nan)

    def present(self, role: str) -> Mask:
        cells = self.columns.get(role)
        if cells is None:
            return np.zeros(self.size, bool)
        return np.asarray(cells.notna().to_numpy() if cells.dtype.kind in "iufb" else matching(cells, ()) == -1)

    def numbers_or_zero(self, role: str) -> Floats:
        """Zero where the cell is empty, and NaN where it holds something that is not a number."""
        return np.where(self.present(role), self.numbers(role), 0) if role in self.columns else np.zeros(self.size)

    def flags(self, role: str) -> Mask:
        raised = self.numbers_or_zero(role) != 0
        if role in self.columns and self.columns[role].dtype.kind not in "iufb":
            raised &= matching(self.columns[role], ("n", "no", "f", "false")) < 0
        return np.asarray(raised)


def excluded(data: pd.DataFrame) -> Mask:
    """Rows marked C in a column named C, as NONMEM's IGNORE=C has it."""
    marks = [matching(cells, ("c",)) == 0 for name, cells in data.items() if name in ("C", "c")]
    return np.asarray(np.logical_or.reduce([np.zeros(len(data), bool), *marks]))


def read_records(data: pd.DataFrame, roles: Roles, dosing: Dosing) -> Records:
    """Interpret every row."""
    cells = _Cells(data, roles)
    subject, n_subjects = _subjects(cells.columns["id"], excluded(data))
    time = _times(cells, subject)
    amount, rate, duration, interval, repeats, steady = map(
        cells.numbers_or_zero, ("amt", "rate", "duration", "ii", "addl", "ss")
    )
    constant_infusion = (steady > 0) & (amount == 0) & (rate > 0)
    evid = np.where(cells.present("evid"), cells.numbers("evid"), (amount != 0) | constant_infusion)
    # rxode2's older codes are 100 times the compartment, plus 1.
    old_style = np.isin(evid, range(101, 1000, 100))
    known = subject >= 0
    dose_row = known & ((evid == 1) | (evid == 4) | old_style)
    is_dose = dose_row & ((amount > 0) | constant_infusion)
    is_reset = known & ((evid == 3) | (evid == 4))
    is_observation = known & (evid == 0) & ~cells.flags("mdv") & ~np.isnan(time)

    modelled = is_dose & ~(duration > 0) & ((rate == -1) | (rate == -2))
    if dosing.route == "infusion" and roles.rate is None and roles.duration is None:
        modelled = is_dose
    duration = np.where(modelled, dosing.duration, duration)
    rate = np.where(rate > 0, rate, np.where(modelled | (duration > 0), 0, rate))
    np.divide(amount, duration, out=rate, where=(rate == 0) & (duration >= _SHORTEST))
    rate[(amount > 0) & (amount < rate * _SHORTEST)] = 0
    compartment = np.where(old_style & ~cells.present("cmt"), (evid - 1) / 100, cells.numbers("cmt"))
    depot = np.full(cells.size, dosing.route == "oral")
    if dosing.route == "mixed":
        depot = (compartment == 1) | (matching(cells.columns["cmt"], ("depot",)) == 0)
        compartment[depot | (matching(cells.columns["cmt"], ("central",)) == 0)] = 2

    faults = {
        "an EVID that is not 0 to 4 or a dose code such as 101": known & ~old_style & ~np.isin(evid, range(5)),
        "a dose or reset without a usable time": (is_dose | is_reset) & np.isnan(time),
        "a dose whose amount is missing, negative or not a number": dose_row
        & ~constant_infusion
        & ~((amount >= 0) & cells.present("amt")),
        "an infusion whose rate or duration is unknown": is_dose
        & (~(rate >= 0) | ~(duration >= 0) | (modelled & (duration == 0)) | (amount > rate * _LARGEST) & (rate > 0)),
        "an ADDL that is not a whole number": is_dose & ~((repeats >= 0) & (repeats == np.floor(repeats))),
        "an SS that is not 0, 1 or 2": is_dose & ~np.isin(steady, range(3)),
        "ADDL or SS without a positive II": is_dose
        & ~constant_infusion
        & ((repeats > 0) | (steady > 0))
        & ~(interval >= _SHORTEST),
        "a dose into neither CMT 1 (depot) nor CMT 2 (central)": is_dose
        & (dosing.route == "mixed")
        & (compartment != 2),
    }
    endpoint = np.zeros(cells.size, np.int64)
    if roles.dvid is not None:
        endpoint = matching(cells.columns["dvid"], roles.endpoints.values())
    elif roles.cmt is not None:
        faults['observations in several compartments (declare Roles(dvid="CMT", endpoints=...))'] = _mixed(
            subject, n_subjects, as_codes(cells.columns["cmt"])[0], is_observation & cells.present("cmt")
        )
    return Records(
        subject=subject,
        n_subjects=n_subjects,
        time=time,
        is_dose=is_dose,
        is_reset=is_reset,
        is_observation=is_observation,
        endpoint=endpoint,
        value=cells.numbers("dv"),
        censored=cells.flags("cens"),
        amount=amount,
        rate=rate,
        interval=interval,
        repeats=repeats,
        steady=steady,
        depot=depot,
        faults=faults,
    )


def _subjects(ids: pd.Series, left_out: Mask) -> tuple[Ints, int]:
    index, codes = as_codes(ids)
    named = np.append((codes != ".").to_numpy(), False)
    index = np.where(left_out | ~named[index], -1, index)
    used = np.bincount(index + 1, minlength=len(codes) + 1)[1:] > 0
    return np.append(np.cumsum(used) - 1, -1)[index], int(used.sum())


def _times(cells: _Cells, subject: Ints) -> Floats:
    """Numbers as they are; timestamps as hours since the subject's first row."""
    column = cells.columns["time"]
    if column.dtype.kind not in "mM":
        return cells.numbers("time")
    if column.dtype.kind == "M":
        column = column - column.groupby(subject).transform("min")
    return as_numbers(column / pd.Timedelta(hours=1))


def _mixed(subject: Ints, n_subjects: int, code: Ints, among: Mask) -> Mask:
    """The rows of subjects who have more than one code."""
    one_of_theirs = np.zeros(n_subjects + 1, np.int64)
    one_of_theirs[subject[among]] = code[among]
    return np.asarray(among & (code != one_of_theirs[subject]))
