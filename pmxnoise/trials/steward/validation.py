"""The data steward's check before spending. Unlike `calibrate`, it speaks about values, so it is confidential."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_numbers, as_text, matching
from pmxnoise.display import Card, Notice, Shown, Table, counted, digits
from pmxnoise.errors import InputError
from pmxnoise.numerics import Ints, Mask, run_starts
from pmxnoise.trials.declare.covariates import first_rows
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.events.roles import Roles, resolve
from pmxnoise.trials.events.rows import MISSING_CODES, PK, Dosing, Records, excluded
from pmxnoise.trials.events.timeline import Events, order_events
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.private.corrections import Exposure

_EXAMPLES = 5
_UNITS_FOLD = 10


class _Finding(NamedTuple):
    check: str
    status: str
    message: str
    rows: Ints


@dataclass(frozen=True, repr=False, eq=False)
class Validation(Shown):
    """A confidential report on an event table.

    Attributes
    ----------
    checks : DataFrame
        One row per finding: ``check``, ``status`` (``problem``, ``note`` or ``ok``), ``message``, ``n_rows``, and
        ``rows``, which holds the index labels of up to five examples.
    examples : DataFrame
        The first example of each finding, as it stands in the table.
    """

    checks: pd.DataFrame
    examples: pd.DataFrame

    @property
    def valid(self) -> bool:
        """Whether no check found a problem."""
        return not (self.checks["status"] == "problem").any()

    def _card(self) -> Card:
        problems = int((self.checks["status"] == "problem").sum())
        levels: dict[str, Any] = {"problem": "warning", "note": "info", "ok": "good"}
        notices = [
            Notice(
                message + (f" See row{'s' * (len(rows) > 1)} {', '.join(map(str, rows))}." if rows else ""),
                levels[status],
            )
            for status, message, rows in self.checks[["status", "message", "rows"]].to_numpy()
        ]
        return Card(
            "Study check",
            f"{counted(problems, 'problem')} to settle before you spend anything."
            if problems
            else "Ready to calibrate.",
            notices=notices,
            tables=[Table("Example rows", self.examples)] if len(self.examples) else [],
            confidential=True,
        )


def validate(
    data: pd.DataFrame,
    roles: Roles | None = None,
    model: StructuralModel | None = None,
    *,
    design: TrialDesign | None = None,
    min_observations: int = 3,
) -> Validation:
    """Report what `calibrate` would pass over in silence. The report is confidential.

    Parameters
    ----------
    data, roles, min_observations
        As for `calibrate`.
    model : StructuralModel, optional
        Adds a check for wrong units or a log scale.
    design : TrialDesign, optional
        Gives the duration of infusions that have none in the table.

    Examples
    --------
    >>> from pmxnoise import datasets
    >>> validate(datasets.theophylline()).valid
    True
    """
    checks.instance("data", data, pd.DataFrame)
    least = checks.whole("min_observations", min_observations, at_least=1)
    if design is not None:
        check_pair(model, design)
    route = "oral" if model is None else checks.instance("model", model, StructuralModel).route
    try:
        roles = resolve(data, roles, required=("id", "time", "dv", "amt"))
        events = order_events(data, roles, Dosing(route, design.duration if design else 0.0))
    except InputError as error:
        return _report(data, [_Finding("columns", "problem", str(error), np.zeros(0, np.int64))])
    exposure = Exposure.of(events)
    findings = [*_subjects(events, exposure, least), *_rows(data, roles, events.records), *_codes(data, events.records)]
    if model is not None:
        findings += _scale(events, exposure, model)
    return _report(data, findings)


def _report(data: pd.DataFrame, findings: list[_Finding]) -> Validation:
    findings.sort(key=lambda finding: ("problem", "note", "ok").index(finding.status))
    table = pd.DataFrame(
        [(*finding[:3], len(finding.rows), data.index[finding.rows[:_EXAMPLES]].tolist()) for finding in findings],
        columns=["check", "status", "message", "n_rows", "rows"],
    )
    examples = data.iloc[sorted({finding.rows[0] for finding in findings if len(finding.rows)})]
    return Validation(
        table, examples.set_axis(examples.index.to_flat_index()).reset_index(names="row", allow_duplicates=True)
    )


def _subjects(events: Events, exposure: Exposure, least: int) -> Iterator[_Finding]:
    records = events.records
    usable = np.ones(records.n_subjects, bool)
    for fault, rows in records.faults.items():
        if rows.any():
            affected = np.unique(records.subject[rows])
            usable[affected] = False
            yield _Finding(
                "unusable subjects",
                "problem",
                f"Unusable: {counted(len(affected), 'subject')} with {fault}.",
                np.flatnonzero(rows),
            )
    reasons = {
        "hundreds of overlapping ADDL series": np.isin(np.arange(records.n_subjects), exposure.schedule.overloaded),
        "no dose (as under placebo)": np.bincount(records.subject[records.is_dose], minlength=records.n_subjects) == 0,
        f"fewer than {counted(least, 'measured concentration')}": exposure.n_samples < least,
        "no concentration above zero after a dose": ~(exposure.observed() > 0),
    }
    first = first_rows(records.subject >= 0, records.subject, records.n_subjects)
    for reason, applies in reasons.items():
        if (affected := np.flatnonzero(applies & usable)).size:
            usable[affected] = False
            yield _Finding(
                "unusable subjects",
                "note",
                f"Unusable: {counted(len(affected), 'subject')} with {reason}.",
                first[affected],
            )
    status = "ok" if usable.any() and usable.mean() >= 0.5 else "problem"
    message = f"{usable.sum():,} of {counted(records.n_subjects, 'subject')} can give a clearance correction."
    yield _Finding("usable subjects", status, message, first[:0])


def _rows(data: pd.DataFrame, roles: Roles, records: Records) -> Iterator[_Finding]:
    def finding(check: str, status: str, rows: Mask, message: str) -> list[_Finding]:
        return [_Finding(check, status, f"{counted(int(rows.sum()), 'row')}: {message}", np.flatnonzero(rows))] * bool(
            rows.any()
        )

    subject, observed = records.subject, records.is_observation
    nobody = (subject < 0) & ~excluded(data) & data.notna().any(axis=1).to_numpy()
    yield from finding("missing IDs", "problem", nobody, "no ID, so they are left out.")
    known = np.flatnonzero(subject >= 0)
    starts = known[run_starts(subject[known])]
    apart = np.zeros(len(data), bool)
    apart[starts[pd.Series(subject[starts]).duplicated()]] = True
    advice = "an ID recurs apart from its earlier rows. They count as one person; if they are two, give them two IDs."
    yield from finding("recurring IDs", "problem", apart, advice)
    if roles.dvid is not None:
        unknown = observed & (records.endpoint < 0)
        labels = checks.listing(as_text(data[roles.dvid][unknown]).unique(), 8)
        advice = f"an unknown endpoint label ({labels}), so they are left out. Map labels with Roles(endpoints=...)."
        yield from finding("endpoint labels", "problem", unknown, advice)
    untimed = (subject >= 0) & np.isnan(records.time) & ~np.isnan(records.value) & ~records.is_dose
    yield from finding("missing times", "problem", untimed, "a value without a numeric time, so they are left out.")
    worded = (
        np.isnan(records.value) & (matching(data[roles.dv], ()) == -1)
        if data[roles.dv].dtype.kind not in "iuf"
        else False
    )
    yield from finding(
        "censoring",
        "note",
        observed & (records.censored | worded),
        "censored, or text in place of a value, so they are left out.",
    )
    negative = observed & (records.endpoint == PK) & (records.value < 0) & ~np.isin(records.value, MISSING_CODES)
    many = negative.sum() > 0.05 * observed.sum()
    advice = "a negative concentration, so they are left out." + " Is the column on a log scale?" * bool(many)
    yield from finding("negative values", "problem" if many else "note", negative, advice)


def _codes(data: pd.DataFrame, records: Records) -> Iterator[_Finding]:
    for name, cells in data.items():
        if (rows := np.flatnonzero(np.isin(as_numbers(cells), MISSING_CODES) & (records.subject >= 0))).size:
            codes = ", ".join(f"{code:g}" for code in np.unique(as_numbers(cells.iloc[rows])))
            message = f"{counted(len(rows), 'row')}: {name} is {codes}, which looks like a code for missing. Blank it."
            yield _Finding("missing-value codes", "problem", message, rows)


def _scale(events: Events, exposure: Exposure, model: StructuralModel) -> Iterator[_Finding]:
    observed, predicted = exposure.observed(), exposure.predicted(model)
    both = (observed > 0) & (predicted > 0)
    if not both.any():
        return
    ratio = float(np.median(observed[both] / predicted[both]))
    status, message = "problem", f"Observed exposure is {digits(ratio)} times the model's prediction."
    if _looks_logged(events, model):
        message += " The values fit it far better as logarithms: undo the log scale."
    elif not 1 / _UNITS_FOLD < ratio < _UNITS_FOLD:
        message += " Units (such as ng/mL against mg/L) or a log scale are the likely cause."
    else:
        status = "ok"
    yield _Finding("exposure", status, message, np.zeros(0, np.int64))


def _looks_logged(events: Events, model: StructuralModel) -> bool:
    records = events.records
    valued = records.is_observation & ~records.censored & (records.endpoint == PK) & (records.value > -99)
    schedule, places = events.schedule(valued)
    predicted = curves.concentration(schedule, model.parameters(records.n_subjects))
    values, logs = records.value[events.rows[places]][predicted > 0], np.log(predicted[predicted > 0])
    as_given, *as_logs = (
        np.median(np.abs(reading - logs))
        for reading in (np.log(np.maximum(values, 1e-300)), values, values * np.log(10))
    )
    return bool(as_given > np.log(2) and min(as_logs) < as_given / 3)
