"""What is wrong with an event table in itself. Unlike `calibrate`, these checks compare subjects with each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import counted
from pmxnoise.numerics import Mask, previous, run_starts
from pmxnoise.trials.events.analytes import naming_a_metabolite, telling_columns
from pmxnoise.trials.events.cells import Cells, Column, columns_named
from pmxnoise.trials.events.clock import SERIAL_DATES, are_serial_dates, read_times
from pmxnoise.trials.events.people import People, excluded
from pmxnoise.trials.events.routes import SEVERAL_DRUGS, STRAY_DOSES, WRONG_ROUTE, drug_columns
from pmxnoise.trials.events.rows import (
    LABELLED_DOSES,
    MISSING_CODES,
    PK,
    SEVERAL_ANALYTES,
    UNKNOWN_EVID,
    UNKNOWN_SS,
    UNTIMED_DOSE,
    Records,
)
from pmxnoise.trials.events.samples import analyte_columns
from pmxnoise.trials.events.timeline import Events, in_order
from pmxnoise.trials.steward.report import Finding, Status, about_rows, labels_on

_EXACT_FLOATS = {2: 2**11, 4: 2**24}
_UNIT_NAMES = "UNIT UNITS DVUNIT DVUNITS CONCUNIT AVALU PCSTRESU"
_TIME_ADVICE = (
    "Write times as numbers, or as 2026-03-16 and 08:30. For dates such as 03/04/2026, read the file with "
    "read_events(path, dayfirst=...)."
)


def faults(cells: Cells, records: Records) -> Iterator[Finding]:
    """The subjects that `calibrate` would leave out because their rows make no sense, and what to do about them."""
    for fault, rows in records.faults.items():
        if rows.any():
            affected = counted(len(np.unique(records.subject[rows])), "subject")
            message = f"Unusable: {affected} with {fault}. {_advice(fault, cells, records, rows)}"
            yield Finding("unusable subjects", "problem", message.strip(), np.flatnonzero(rows))


def _advice(fault: str, cells: Cells, records: Records, rows: Mask) -> str:
    if fault == SEVERAL_ANALYTES:
        people = People(records.subject, records.n_subjects)
        columns = [each for each in analyte_columns(cells) if people.varies(each.labels, rows & each.present).any()]
        columns += telling_columns(cells, records, *in_order(records, cells["occasion"]))
        if not columns:
            return "They have two unlike values at one time. Label them in a DVID column, or keep one."
        return f"{_choose_analyte(cells, columns[0], rows)} If they are one analyte, drop that column."
    if fault == SEVERAL_DRUGS:
        return _choose_drug(max(drug_columns(cells), key=lambda each: len(labels_on(each, rows))), rows)
    return {
        UNKNOWN_EVID: "Write an infusion with rxode2's older codes, such as 10101, as one row with EVID 1 and a RATE.",
        WRONG_ROUTE: 'For doses by both routes, use a mixed model such as "1cmt_mixed". If the model is right, '
        + _declare_routes(cells, records),
        STRAY_DOSES: f"To use them, {_declare_routes(cells, records)}",
        LABELLED_DOSES: f"Drop the doses of any other drug, and blank {cells.roles.dvid} on the rest.",
        UNTIMED_DOSE: _TIME_ADVICE,
        UNKNOWN_SS: f"If {cells.roles.ss} means something else here, drop that column.",
    }.get(fault, "")


def _choose_analyte(cells: Cells, column: Column, rows: Mask) -> str:
    name, labels = column.cells.name, labels_on(column, rows)
    advice = f"{name} holds {checks.listing(labels, 8)}. "
    if (rows & ~column.present).any():
        advice, labels = f"{name} holds {checks.listing(labels, 8)} and blanks, whose label is 'NA'. ", ["NA", *labels]
    if cells.roles.endpoints["cp"] != "cp" and name != cells.roles.dvid:
        return advice + "Keep only the rows of the one that the model describes."
    return (
        advice
        + f"Choose the one that the model describes, as in Roles(dvid={name!r}, endpoints={{'cp': {labels[0]!r}}})."
    )


def _choose_drug(column: Column, rows: Mask) -> str:
    name = column.cells.name
    return (
        f"{name} holds {checks.listing(labels_on(column, rows), 8)}. Say which the model describes, as in "
        f'Roles(route={name!r}, routes={{"depot": ..., "other": ...}}). If they are one drug, drop that column.'
    )


def _declare_routes(cells: Cells, records: Records) -> str:
    columns = [cells[role] for role in ("route", "cmt") if cells[role].present[records.is_dose].any()]
    if not columns:
        return 'add a ROUTE column that says "oral" or "iv" on each dose.'
    column = max(columns, key=lambda each: len(labels_on(each, records.is_dose)))
    named = f"route={column.cells.name!r}, " if cells.roles.route not in (None, column.cells.name) else ""
    return (
        f"say what each {column.cells.name} of a dose ({checks.listing(labels_on(column, records.is_dose), 8)}) means: "
        f'Roles({named}routes={{"depot": ..., "central": ..., "other": ...}}), where "other" is for another drug.'
    )


def identities(cells: Cells, events: Events) -> Iterator[Finding]:
    """Rows without an ID, and IDs that may stand for more than one person."""
    records, ids = events.records, cells["id"]
    subject = records.subject
    if (nobody := (subject < 0) & ~excluded(cells.data)).any():
        nobody[nobody] = np.logical_or.reduce([Column(column).present for _, column in cells.data[nobody].items()])
        yield from about_rows("missing IDs", "problem", nobody, "Left out: {} with no ID.")
    if ids.cells.dtype.kind == "f":
        rounded = np.abs(ids.numbers) >= _EXACT_FLOATS.get(getattr(ids.cells.dtype, "itemsize", 8), 2**53)
        advice = "On {} the ID is too long for a float, which may have merged people. Read the IDs as text."
        yield from about_rows("rounded IDs", "problem", rounded, advice)
    if records.n_subjects == (subject >= 0).sum() > 1:
        advice = f"{cells.roles.id} differs on every row, like a row number. Name the subject with Roles(id=...)."
        yield Finding("row numbers", "problem", advice)

    known = np.flatnonzero(subject >= 0)
    starts = known[run_starts(subject[known])]
    apart = np.zeros(cells.size, bool)
    apart[starts[pd.Series(subject[starts]).duplicated()]] = True
    if apart.any():
        # A table sorted by period, time or kind of row splits nearly everyone. A mistyped ID splits one or two.
        sorted_otherwise = 2 * len(np.unique(subject[apart])) >= max(records.n_subjects, 3)
        status: Status = "note" if sorted_otherwise and not _starts_over_unmarked(cells, events) else "problem"
        advice = "On {} an ID recurs apart from its earlier rows. One ID is one person, so two people need two."
        yield from about_rows("recurring IDs", status, apart, advice)


def _starts_over_unmarked(cells: Cells, events: Events) -> bool:
    """Whether a subject begins again with no reset and no new occasion, as when two studies reuse their IDs."""
    records, rows = events.records, events.rows
    people = People(records.subject, records.n_subjects)
    marked = people.any(records.is_reset) | people.varies(cells["occasion"].labels, cells["occasion"].present)
    doses = rows[records.is_dose[rows]]
    again = rows[run_starts(events.period) & ~run_starts(records.subject[rows])]
    twice = doses[~run_starts(records.subject[doses], records.time[doses])]
    return not marked[np.concatenate([again, twice])].all()


def pooling(cells: Cells, events: Events, model_route: str) -> Iterator[Finding]:
    """Groups of subjects who each make sense alone, but whom one model cannot describe together."""
    records, sound = events.records, np.zeros(cells.size, bool)
    sound[events.rows] = True
    concentrations = sound & records.is_observation & (records.endpoint == PK)
    for column in (*analyte_columns(cells), *(column for column, _ in naming_a_metabolite(cells, concentrations))):
        if (fewer := _minority(column, concentrations)).any():
            advice = _choose_analyte(cells, column, concentrations)
            yield from about_rows(
                "analytes", "problem", fewer, f"On {{}} the analyte is not that of most subjects. {advice}"
            )
            break
    for column in columns_named(cells.data, _UNIT_NAMES):
        advice = f"On {{}} {column.cells.name} is not that of most concentrations. Convert them all to one unit."
        yield from about_rows("units", "problem", _minority(column, concentrations & records.is_measured), advice)
    dosed_and_sampled = sound & records.is_dose & People(records.subject, records.n_subjects).any(concentrations)
    for column in drug_columns(cells):
        if (fewer := _minority(column, dosed_and_sampled)).any():
            advice = f"On {{}} the drug is not that of most subjects. {_choose_drug(column, dosed_and_sampled)}"
            yield from about_rows("drugs", "problem", fewer, advice)
    if model_route not in ("mixed", "any") and not cells.roles.routes.keys() & {"depot", "central"}:
        doses = sound & records.is_dose
        # Under an intravenous model, words such as "bolus" and "infusion" are all one route.
        by_vein = np.isnan(cells["route"].numbers) & (model_route != "oral")
        fewer = _minority(cells["cmt"], doses) | _minority(cells["route"], doses & ~by_vein)
        advice = "On {} the dose has another compartment or route than most subjects get. Use a mixed model, or "
        yield from about_rows("routes", "problem", fewer, advice + _declare_routes(cells, records))


def doubled_doses(events: Events) -> Iterator[Finding]:
    """Two doses at once and in the same way, as a merge of tables or two people under one ID leave behind."""
    records = events.records
    adds_up = (records.is_dose & (records.steady == 0))[events.rows]
    rows = events.rows[adds_up]
    ways = records.time[rows], records.depot[rows], records.rate[rows] > 0, records.repeats[rows]
    doubled = np.zeros(len(records.subject), bool)
    doubled[rows] = ~run_starts(events.segment[adds_up], *ways)
    advice = "On {} a subject gets a second dose at the same time. Drop it if it is a copy, or add up the amounts."
    yield from about_rows("doubled doses", "problem", doubled, advice)


def _minority(column: Column, among: Mask) -> Mask:
    """The rows whose label is not the commonest."""
    among = among & column.present
    return among & (column.labels != np.bincount(column.labels[among]).argmax()) if among.any() else among


def endpoints(cells: Cells, records: Records, chosen: bool) -> Iterator[Finding]:
    """Samples whose label is no endpoint's. They are no problem once the user has `chosen` the concentration's."""
    unknown = records.is_observation & (records.endpoint < 0)
    if not unknown.any():
        return
    column = cells["dvid"]
    labels = checks.listing(labels_on(column, unknown), 8) or "a blank"
    found = (records.is_observation & (records.endpoint == PK)).any()
    if chosen and found and column.present[unknown].all():
        yield from about_rows("endpoint labels", "note", unknown, f"Left out: {{}} of another endpoint ({labels}).")
    else:
        advice = 'Name the concentration, and the effect if any, in Roles(endpoints={"cp": ..., "pd": ...}).'
        message = f"Left out: {{}} with an unknown endpoint label ({labels}). {advice}"
        yield from about_rows("endpoint labels", "problem", unknown, message)


def times(cells: Cells, records: Records) -> Iterator[Finding]:
    """Values without a time, and how a date column was used."""
    known = records.subject >= 0
    untimed = known & np.isnan(records.time) & ~np.isnan(records.value) & ~records.is_dose & ~cells["mdv"].flags
    message = f"Left out: {{}} with a value but without a numeric time. {_TIME_ADVICE}"
    yield from about_rows("missing times", "problem", untimed, message)
    if are_serial_dates(cells["time"].numbers):
        yield Finding("times", "problem", f"{cells.roles.time} {SERIAL_DATES}")
    if cells["date"].present.any():
        by_date = read_times(cells, People(records.subject, records.n_subjects)).by_date & known
        date, time, count = cells.roles.date, cells.roles.time, len(np.unique(records.subject[by_date]))
        if count:
            message = f"{date} is added to {time} for {count:,} of {counted(records.n_subjects, 'subject')}"
            yield Finding("dates", "note", f"{message}, whose {time} starts afresh with the day.")
        else:
            yield Finding("dates", "ok", f"{time} already counts the days in {date}.")


def values(cells: Cells, records: Records) -> Iterator[Finding]:
    """Samples that are not plain measurements."""
    observed, value = records.is_observation, records.value
    limited = records.censored & ~np.isnan(records.limit)
    yield from about_rows("censoring", "note", limited, "Censored: {}. Such samples count as lying beyond their limit.")
    advice = "Left out: {} censored without a limit. To use such samples, add an LLOQ column."
    yield from about_rows("censoring", "note", records.censored & ~limited, advice)
    worded = observed & cells["dv"].present & np.isnan(value) & ~records.censored
    advice = "Left out: {} with text in place of a value."
    yield from about_rows("text values", "problem" if worded.sum() > observed.sum() / 4 else "note", worded, advice)

    negative = observed & (records.endpoint == PK) & (value < 0) & ~np.isin(value, MISSING_CODES)
    many = negative.sum() > 0.05 * observed.sum()
    advice = "Left out: {} with a negative concentration." + " Is the column on a log scale?" * bool(many)
    yield from about_rows("negative values", "problem" if many else "note", negative, advice)
    if cells.size > 3 and (value - previous(value) == 1)[1:].mean() > 0.9:
        advice = f"{cells.roles.dv} counts the rows. Name the column of observed values with Roles(dv=...)."
        yield Finding("row numbers", "problem", advice)


def missing_codes(cells: Cells, records: Records, all_matter: bool) -> Iterator[Finding]:
    """Codes such as -99. Outside the role columns they are a problem only while the covariates are not known."""
    for name, column in cells.data.items():
        numbers = Column(column).numbers
        if (rows := np.isin(numbers, MISSING_CODES) & (records.subject >= 0)).any():
            codes = ", ".join(str(int(code)) for code in np.unique(numbers[rows]))
            message = f"On {{}} {name} is {codes}, which looks like a code for missing."
            if all_matter or name in cells.roles.columns.values():
                yield from about_rows("missing-value codes", "problem", rows, f"{message} Blank it.")
            else:
                yield from about_rows("missing-value codes", "note", rows, message)
