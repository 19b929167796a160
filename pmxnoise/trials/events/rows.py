"""What each row of an event table says.

A row is read from its own cells and, through `People`, from its own subject's rows. Nothing here raises or warns
because of a value: what `calibrate` says may not depend on the data. Rows that make no sense are noted in `faults`,
and their subject becomes unusable.
"""

from dataclasses import dataclass

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.events.cells import OTHER, Cells, columns_named
from pmxnoise.trials.events.clock import LARGEST, read_lengths, read_times
from pmxnoise.trials.events.people import People, excluded
from pmxnoise.trials.events.roles import candidates, is_cdisc
from pmxnoise.trials.events.routes import read_routes
from pmxnoise.trials.events.samples import ABOVE, BELOW, PD, PK, pooled_analytes, read_endpoints, read_values

__all__ = [
    "LABELLED_DOSES",
    "MISSING_CODES",
    "PD",
    "PK",
    "SEVERAL_ANALYTES",
    "UNKNOWN_EVID",
    "UNKNOWN_SS",
    "UNTIMED_DOSE",
    "Dosing",
    "Records",
    "excluded",
    "read_records",
]

MISSING_CODES = (-99, -999, -9999)
SEVERAL_ANALYTES = "concentrations of more than one analyte, or from more than one compartment"
LABELLED_DOSES = "doses under the label of another endpoint as well as the concentration's"
UNTIMED_DOSE = "a dose or reset without a usable time"
UNKNOWN_EVID = "an EVID that is not 0 to 4 or a dose code such as 101"
UNKNOWN_SS = "an SS that is not 0 to 3"

_SHORTEST = 1e-6
_OBSERVE, _DOSE, _OTHER_EVENT, _RESET, _RESET_AND_DOSE = range(5)
# rxode2's older codes for a dose are 100 times the compartment, plus 1.
_OLD_DOSE_CODES = range(101, 1000, 100)


@dataclass(frozen=True)
class Dosing:
    """What the model and the design say about doses.

    Attributes
    ----------
    route
        The model's, or ``"any"`` if there is no model.
    duration
        That of an infusion which gives none.
    hours
        The hours in one unit of the model's time. It applies to clock times, dates and durations.
    """

    route: str
    duration: float = 0.0
    hours: float = 1.0


@dataclass(frozen=True)
class Records:
    """One entry per row of the table.

    Attributes
    ----------
    subject
        -1 on rows that belong to nobody.
    is_dose, is_observation
        A row may be both. Its sample then comes before its dose.
    is_placebo
        Dose rows with an amount of zero. They give no drug, but show where a period starts.
    is_below, is_above, limit
        The censored observations, and the limit that they are known to be beyond; NaN if the row gives none.
    rate, rate_given
        The rate of an infusion, 0 for a bolus; and whether it is the row's own RATE, not one from a duration.
    steady
        0, or 1 for a steady state that replaces what came before, or 2 for one that adds to it.
    """

    subject: Ints
    n_subjects: int
    time: Floats
    is_dose: Mask
    is_placebo: Mask
    is_reset: Mask
    is_observation: Mask
    endpoint: Ints
    value: Floats
    is_below: Mask
    is_above: Mask
    limit: Floats
    amount: Floats
    rate: Floats
    rate_given: Mask
    interval: Floats
    repeats: Floats
    steady: Floats
    depot: Mask
    faults: dict[str, Mask]

    @property
    def censored(self) -> Mask:
        """Observations that are only known to lie beyond a limit."""
        return self.is_below | self.is_above

    @property
    def is_measured(self) -> Mask:
        """Observations with a usable value. A concentration cannot be negative."""
        impossible = np.isin(self.value, MISSING_CODES) | ((self.endpoint == PK) & (self.value < 0))
        return np.asarray(self.is_observation & ~self.censored & ~np.isnan(self.value) & ~impossible)


def read_records(cells: Cells, dosing: Dosing) -> Records:
    """Interpret every row."""
    people = People.of(cells)
    known = people.subject >= 0
    times = read_times(cells, people, dosing.hours)
    values, endpoint = read_values(cells), read_endpoints(cells)

    amount, has_amount = _amounts(cells)
    given_rate, repeats, steady = (_or_zero(cells, role, cells[role].numbers) for role in ("rate", "addl", "ss"))
    given_duration, interval = (
        _or_zero(cells, role, read_lengths(cells[role], dosing.hours)) for role in ("duration", "ii")
    )
    # SS 3 differs from SS 1 only in where NONMEM starts its search.
    steady[steady == 3] = 1
    # nlmixr2's example studies write 99 where steady state does not apply.
    steady[(steady == 99) & (interval == 0)] = 0
    constant_infusion = (steady > 0) & (amount == 0) & (given_rate > 0)

    # Without an EVID, a row with an amount is a dose; and if it has a value too, it is first a sample, as in Monolix.
    has_evid = cells["evid"].present
    is_adpc = cells.roles.amt is None
    looks_like_dose = (amount != 0) | constant_infusion | (has_amount & is_adpc)
    evid = np.where(has_evid, cells["evid"].numbers, np.where(looks_like_dose, _DOSE, _OBSERVE))
    has_value = (np.abs(values.value) > 0) | (values.side != 0)
    also_sampled = ~has_evid & (evid == _DOSE) & has_value & (not is_adpc)
    is_observation = known & ((evid == _OBSERVE) | also_sampled) & ~cells["mdv"].flags & ~np.isnan(times.time)
    is_concentration = is_observation & (endpoint == PK)

    old_style = np.isin(evid, _OLD_DOSE_CODES)
    dose_row = known & ((evid == _DOSE) | (evid == _RESET_AND_DOSE) | old_style)
    not_ours, doubtful = _doses_of_other_analytes(cells, people, endpoint, dose_row & ~also_sampled)
    dose_row &= ~not_ours
    gives_drug = (amount > 0) | constant_infusion
    rate, rate_known = _rates(cells, dosing, amount, given_rate, given_duration)
    compartment = _compartments(cells, np.where(old_style, (evid - 1) / 100, 0))
    routes = read_routes(cells, people, dosing.route, dose_row & gives_drug, rate > 0, compartment, is_concentration)
    dose_row &= ~routes.other_drug
    is_dose = dose_row & gives_drug
    is_reset = known & ((evid == _RESET) | (evid == _RESET_AND_DOSE))

    needs_interval = ~constant_infusion & ((repeats > 0) | (steady > 0))
    faults = {
        UNKNOWN_EVID: ~old_style & ~np.isin(evid, range(5)),
        UNTIMED_DOSE: (is_dose | is_reset) & np.isnan(times.time),
        "a dose whose amount is missing, negative or not a number": dose_row
        & ~gives_drug
        & ~(has_amount & (amount == 0)),
        "an infusion whose rate or duration is unknown": is_dose & ~rate_known,
        "an ADDL that is not a whole number": is_dose & ~((repeats >= 0) & (repeats == np.floor(repeats))),
        UNKNOWN_SS: is_dose & ~np.isin(steady, range(3)),
        "ADDL or SS without a positive II": is_dose & needs_interval & ~(interval >= _SHORTEST),
        SEVERAL_ANALYTES: pooled_analytes(cells, people, is_concentration),
        LABELLED_DOSES: doubtful & ~routes.other_drug,
        **routes.faults,
        **times.faults,
    }
    return Records(
        subject=people.subject,
        n_subjects=people.count,
        time=times.time,
        is_dose=is_dose,
        is_placebo=dose_row & ~gives_drug,
        is_reset=is_reset,
        is_observation=is_observation,
        endpoint=endpoint,
        value=values.value,
        is_below=is_observation & (values.side == BELOW),
        is_above=is_observation & (values.side == ABOVE),
        limit=np.where((endpoint == PK) & ~(values.limit > 0), np.nan, values.limit),
        amount=amount,
        rate=rate,
        rate_given=(given_rate > 0) & (rate > 0),
        interval=interval,
        repeats=repeats,
        steady=steady,
        depot=routes.depot,
        faults={fault: rows & known for fault, rows in faults.items()},
    )


def _or_zero(cells: Cells, role: str, numbers: Floats) -> Floats:
    """Zero where the cell is empty, and NaN where it holds something that is not a usable number."""
    if not cells[role].present.any():
        return np.zeros(cells.size)
    return np.where(cells[role].present, np.where(np.abs(numbers) <= LARGEST, numbers, np.nan), 0.0)


def _amounts(cells: Cells) -> tuple[Floats, Mask]:
    """Each row's amount, and whether it states one. In ADPC it is the value of a row whose PARAMCD is DOSE."""
    if cells.roles.amt is not None:
        return _or_zero(cells, "amt", cells["amt"].numbers), cells["amt"].present
    is_dose = np.logical_or.reduce([column.matching(["dose"]) == 0 for column in columns_named(cells.data, "PARAMCD")])
    stated = np.where(cells["dv"].present, _or_zero(cells, "dv", cells["dv"].numbers), np.nan)
    return np.where(is_dose, stated, 0.0), is_dose & cells["dv"].present


def _doses_of_other_analytes(cells: Cells, people: People, endpoint: Ints, is_dose: Mask) -> tuple[Mask, Mask]:
    """The doses under another analyte's label, in subjects who also have some under the concentration's.

    They are surely not the model's if the column names analytes. In one such as DVID, a label may only have been
    carried over from a sample, so they are doubtful.
    """
    is_named = is_dose & (endpoint == OTHER) & (cells["dvid"].numbers != 0) & (cells.roles.dvid != cells.roles.cmt)
    found = is_named & people.any(is_dose & (endpoint == PK))
    names_analytes = is_cdisc(cells.data.columns) or not candidates("dvid", [cells.roles.dvid])
    return found & names_analytes, found & (not names_analytes)


def _rates(cells: Cells, dosing: Dosing, amount: Floats, rate: Floats, duration: Floats) -> tuple[Floats, Mask]:
    """The rate at which each amount is given, 0 for a bolus, and whether the row and the design settle it."""
    if dosing.route == "infusion" and cells.roles.rate is None and cells.roles.duration is None:
        left_to_design = np.ones(cells.size, bool)
    else:
        left_to_design = ((rate == -1) | (rate == -2)) & ~(duration > 0)
    duration = np.where(left_to_design, dosing.duration, duration)

    from_duration = np.divide(amount, duration, out=np.zeros(cells.size), where=duration >= _SHORTEST)
    rate = np.select([rate > 0, duration > 0], [rate, from_duration], rate)
    is_instant, is_endless = (amount > 0) & (amount < rate * _SHORTEST), (rate > 0) & (amount > rate * LARGEST)
    known = (rate >= 0) & (duration >= 0) & ~is_endless & ~(left_to_design & (duration == 0))
    return np.where(is_instant, 0.0, rate), known


def _compartments(cells: Cells, from_evid: Floats) -> Ints:
    """Each row's compartment number: 0 if it gives none, and -1 if it is no whole number from 0 to 999."""
    number = np.where(np.isnan(cells["cmt"].numbers), from_evid, cells["cmt"].numbers)
    return np.where((number >= 0) & (number < 1000) & (number == np.floor(number)), number, -1).astype(np.int64)
