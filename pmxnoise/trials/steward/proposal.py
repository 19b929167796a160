"""Propose a study's layout from its rows. It is confidential until the steward has reviewed it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise.columns import spelled
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.formulas import columns_in, evaluate
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.times import finest_seconds, usual_form
from pmxnoise.trials.events.cells import Column
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.events.rows import PD, PK
from pmxnoise.trials.events.timeline import Events
from pmxnoise.trials.steward.time_forms import form_of

SOURCE = "the data specification"
_MOST_DECIMALS = 6
_VARIES = object()
# What a synthetic study writes unless it is told otherwise. Some roles have no one default.
_ALWAYS = dict.fromkeys(("cmt", "route", "lloq"), _VARIES)
_ON_DOSES = {"evid": 1, "dv": None, "mdv": 1, "cens": 0, "rate": 0, **_ALWAYS}
_ON_SAMPLES = {**dict.fromkeys(("evid", "amt", "rate", "duration", "addl", "ii", "ss", "mdv", "cens"), 0), **_ALWAYS}
_ROUNDED = ("time", "tad", "dv", "amt", "rate", "ii", "assigned_dose")
_MORNING = "2000-01-03 08:00"
_BODY_FORMULAS = (
    "{w} / {h}**2",
    "{w} / ({h} / 100)**2",
    "sqrt({w} * {h} / 3600)",
    "sqrt({w} * {h} / 36)",
    "0.007184 * {w}**0.425 * {h}**0.725",
    "0.007184 * {w}**0.425 * (100 * {h})**0.725",
)


def propose_layout(
    data: pd.DataFrame,
    roles: Roles,
    events: Events,
    covariates: Collection[str] = (),
    design: TrialDesign | None = None,
) -> Layout:
    """What looks fixed in a study whose roles are resolved. With a design, columns that follow the cohort are found."""
    records = events.records
    named = data.loc[records.subject >= 0, [isinstance(name, str) and name.strip() != "" for name in data.columns]]
    columns = {str(name): _Cells(cells) for name, cells in named.loc[:, ~named.columns.duplicated(keep=False)].items()}
    known = records.subject >= 0
    is_dose, is_sample = (rows[known] for rows in (records.is_dose, records.is_observation & ~records.is_dose))
    is_below = records.is_below[known] & is_sample
    depot, endpoint = records.depot[known], records.endpoint[known]
    dose_rows = {"oral": is_dose & depot, "iv": is_dose & ~depot}
    sample_rows = {"cp": is_sample & (endpoint == PK), "pd": is_sample & (endpoint == PD)}
    quantified = {endpoint: rows & ~is_below for endpoint, rows in sample_rows.items()}
    on_doses, on_samples = _role_codes(columns, roles, dose_rows, quantified, records.is_reset[known])
    times = _time_forms(columns, roles, covariates, records.subject[known])
    if roles.time in columns and _are_hours_of_day(columns[roles.time].numbers, records.time[known]):
        times[roles.time] = "hour"

    constants, by_cohort, derived = {}, {}, {}
    cohort = _cohorts(events, design, columns, known)
    inputs = [name for name in columns if name in covariates or name == roles.dv]
    for name, cells in columns.items():
        if name in roles.columns.values() or name in covariates or name in times or not cells.present.any():
            continue
        if (value := cells.only(np.ones(len(is_dose), bool))) is not _VARIES:
            constants[name] = value
        elif _VARIES not in (codes := [_codes(cells, dose_rows), _codes(cells, sample_rows)]):
            on_doses[name], on_samples[name] = codes
        elif cohort and _VARIES not in (values := [cells.only(rows & cells.present) for rows in cohort]):
            by_cohort[name] = values
        elif formula := _formula(name, columns, inputs):
            derived[name] = formula
            if roles.dv in columns_in(formula) and (code := _codes(cells, dose_rows)) not in (_VARIES, None):
                on_doses[name] = code

    coded = {*constants, *by_cohort, *(on_doses.keys() & on_samples.keys())}
    exact = {name for role, name in roles.columns.items() if role not in _ROUNDED}
    shows_clock = any(form != "duration" and finest_seconds(form) <= 60 for form in times.values())
    decimals = {name: cells.decimals for name, cells in columns.items() if name not in coded | exact}
    several_periods = len(np.unique(events.period)) > len(np.unique(records.subject[events.rows]))
    return Layout(
        on_doses=on_doses,
        on_samples=on_samples,
        on_censored=_censored_codes(columns, roles, is_below),
        constants=constants,
        by_cohort=by_cohort,
        derived=derived,
        decimals={name: count for name, count in decimals.items() if count is not None},
        times=times,
        start=_MORNING if shows_clock else Layout.start,
        dose_first=_dose_first(events),
        resets=bool(records.is_reset.any()) or not several_periods,
        source=SOURCE,
        **_id_form(data.loc[known, roles.id].drop_duplicates()),
    )


def as_code(layout: Layout) -> str:
    """A declaration to paste, without the arguments that have their default.

    Examples
    --------
    >>> print(as_code(Layout(on_doses={"EVID": 101}, source="protocol")))
    layout = trials.Layout(
        on_doses={'EVID': 101},
        source='protocol',
    )
    """
    default = Layout(source="default")
    given = [field.name for field in fields(layout) if getattr(layout, field.name) != getattr(default, field.name)]
    return "\n".join(["layout = trials.Layout(", *(f"    {name}={getattr(layout, name)!r}," for name in given), ")"])


class _Cells:
    """A column, with what a proposal asks of it."""

    def __init__(self, cells: pd.Series) -> None:
        column = Column(cells)
        self.cells, self.column, self.numbers, self.present = cells, column, column.numbers, column.present

    def only(self, rows: Mask) -> Any:
        """The one value on these rows: None if they are all empty, and `_VARIES` if there is no one value."""
        present = self.present[rows]
        if not present.all() or not rows.any():
            return _VARIES if present.any() or not rows.any() else None
        if np.ptp(self.column.labels[rows]):
            return _VARIES
        cell, number = self.cells.iloc[rows.argmax()], float(self.numbers[rows.argmax()])
        if isinstance(cell, str) and (np.isnan(number) or re.match("0[0-9]", cell)):
            return cell
        return _VARIES if np.isnan(number) else int(number) if number.is_integer() and abs(number) < 1e15 else number

    @property
    def decimals(self) -> int | None:
        """The fewest decimals that write every number, if that is only a few."""
        numbers = self.numbers[np.abs(self.numbers) < 1e15]
        for count in range(_MOST_DECIMALS + 1 if len(numbers) else 0):
            if np.allclose(numbers.round(count), numbers, rtol=1e-12, atol=0):
                return count
        return None


def _codes(cells: _Cells, kinds: Mapping[str, Mask]) -> Any:
    """One code for all these rows, or one for each kind."""
    codes = {kind: cells.only(rows) for kind, rows in kinds.items() if rows.any()}
    if not codes or _VARIES in codes.values():
        return _VARIES
    return codes if len(set(codes.values())) > 1 else next(iter(codes.values()))


def _role_codes(
    columns: Mapping[str, _Cells], roles: Roles, doses: Mapping[str, Mask], samples: Mapping[str, Mask], resets: Mask
) -> Iterator[dict[str, Any]]:
    """The codes on doses, and then those on samples, that differ from a synthetic study's own."""
    plain_doses = {route: rows & ~resets for route, rows in doses.items()}
    for defaults, kinds in (({**_ON_DOSES, "dvid": roles.endpoints["cp"]}, plain_doses), (_ON_SAMPLES, samples)):
        codes = {}
        for role, name in roles.columns.items():
            if role in defaults and name in columns and (kinds is plain_doses or name != roles.dvid):
                code = _codes(columns[name], kinds)
                # A positive rate is the design's to give, and so is an amount that stands in the value's column.
                if role == "dv" and roles.amt is None:
                    continue
                if code not in (_VARIES, defaults[role]) and (role != "rate" or code in (None, -1, -2)):
                    codes[name] = code
        yield codes


def _censored_codes(columns: Mapping[str, _Cells], roles: Roles, is_below: Mask) -> dict[str, Any]:
    """A synthetic study's own are a flag of 1, and the limit as the value."""
    found = {name: columns[name].only(is_below) for name in (roles.dv, roles.cens) if name and name in columns}
    return {name: code for name, code in found.items() if isinstance(code, str) or code in (0, None)}


def _time_forms(
    columns: Mapping[str, _Cells], roles: Roles, covariates: Collection[str], subject: Ints
) -> dict[str, str]:
    """The columns that show the row's time. One that stays the same in a subject, such as a birthday, does not."""
    forms, taken = {}, {*roles.columns.values(), *covariates}
    for name, cells in columns.items():
        is_ours = name in (roles.time, roles.date)
        if (is_ours or name not in taken) and (form := form_of(name, cells.cells[cells.present])):
            labels = pd.Series(cells.column.labels[cells.present])
            if is_ours or (labels.groupby(subject[cells.present]).nunique() > 1).any():
                forms[name] = form
    date = roles.date or ""
    if date in columns and date not in forms and not np.isnan(days := columns[date].numbers).all():
        forms[date] = "%Y%m%d" if np.nanmax(days) > 1e7 else "day"
    if roles.time and forms.get(roles.time, "").startswith(("%H", "%I")) and not roles.date:
        forms[roles.time] = "clock"
    return {name: form for name, form in forms.items() if name != date or form != usual_form(name)}


def _are_hours_of_day(written: Floats, read: Floats) -> bool:
    """Whether the numbers in a time column stay under 24 because the date was added to them."""
    return bool((np.abs(written - read) > 1).any() and not (written >= 24).any())


def _dose_first(events: Events) -> bool:
    """Whether a sample at a dose's own time mostly stands after it."""
    records, rows = events.records, events.rows
    tied = (np.diff(records.time[rows]) == 0) & (np.diff(events.period) == 0)
    dose, sample = records.is_dose[rows], records.is_observation[rows] & ~records.is_dose[rows]
    return bool((tied & dose[:-1] & sample[1:]).sum() > (tied & sample[:-1] & dose[1:]).sum())


def _cohorts(events: Events, design: TrialDesign | None, columns: Mapping[str, _Cells], known: Mask) -> list[Mask]:
    """Each cohort's rows, by whose first and last doses are nearest. Too few subjects would show nothing."""
    if design is None or not 1 < len(design.cohort_sizes) <= events.records.n_subjects / 2:
        return []
    records = events.records
    subject = records.subject[known]
    size = columns[design.dose_per].numbers if design.dose_per and design.dose_per in columns else np.ones(1)
    given = pd.Series(np.where(records.is_dose, records.amount, np.nan)[known] / np.where(size > 1e-9, size, np.nan))
    ends: Floats = given.groupby(subject).agg(["first", "last"]).fillna(0).to_numpy()
    cohort: Ints = np.zeros(len(ends), np.int64)
    nearest = np.full(len(ends), np.inf)
    for number in range(len(design.cohort_sizes)):
        distance = np.abs(ends - design.amounts(number)[[0, -1]]).sum(axis=1)
        cohort[distance < nearest], nearest = number, np.minimum(nearest, distance)
    if np.bincount(cohort, minlength=len(design.cohort_sizes)).min() < 2:
        return []
    return [cohort[subject] == number for number in range(len(design.cohort_sizes))]


def _formula(name: str, columns: Mapping[str, _Cells], inputs: list[str]) -> str | None:
    """A usual formula that gives this column, to its decimals, from columns that synthetic studies will have."""
    usable = [each for each in inputs if each.isidentifier()]
    weights, heights = ([each for each in usable if each[0].upper() in first] for first in ("WB", "H"))
    guesses = [formula.format(w=w, h=h) for w in weights for h in heights for formula in _BODY_FORMULAS]
    guesses += [f"{log}({each})" for each in usable if each.upper() in name.upper() for log in ("log", "log10")]
    target = columns[name]
    step = 0 if target.decimals is None else 10.0**-target.decimals
    for formula in guesses:
        values = evaluate(formula, {each: columns[each].numbers for each in columns_in(formula)})
        both = (np.abs(values) < 1e15) & (np.abs(target.numbers) < 1e15)
        # The logarithm of a small value is far off if it was taken before the value was rounded.
        if both.any() and np.isclose(values[both], target.numbers[both], rtol=0.01, atol=step / 2).mean() >= 0.9:
            return formula
    return None


def _id_form(ids: pd.Series) -> dict[str, Any]:
    """The shape of the IDs. No one's number is kept: digits that differ become zeros, and numbering starts round."""
    parts = [re.split("([0-9]+)", spelled(cell)) for cell in ids]
    if len(parts) < 2 or len({tuple(part[::2]) for part in parts}) > 1 or len(parts[0]) < 3:
        return {}
    *before, numbers, after = zip(*parts, strict=True)
    prefix = "".join(pieces[0] if len(set(pieces)) == 1 else "0" * len(pieces[0]) for pieces in before)
    width = min(map(len, numbers))
    if width > 15 or len(prefix + after[0]) > 80 or "#" in prefix[-1:] + after[0]:
        return {}
    padded = any(number.startswith("0") and len(number) > 1 for number in numbers)
    first = 1 if padded or width == 1 else 10 ** (width - 1) + 1
    return {"id_format": prefix + "#" * (width if padded else 1) + after[0], "first_id": first}
