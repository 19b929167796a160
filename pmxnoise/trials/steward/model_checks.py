"""Whether a study and the public inputs suit each other, judged by the very fit that `calibrate` would release."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pmxnoise import checks
from pmxnoise.display import counted, digits, off_by
from pmxnoise.numerics import Floats, Ints, Mask, run_starts
from pmxnoise.trials.declare.covariates import Covariate, first_rows
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import QUANTITIES, Prior, Priors
from pmxnoise.trials.events.cells import MISSING, OTHER, Cells, Column
from pmxnoise.trials.events.rows import MISSING_CODES, PK, Records
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.subjects import Subjects
from pmxnoise.trials.private.contributions import covariate_positions, fit_subjects
from pmxnoise.trials.private.fitting import Fit
from pmxnoise.trials.release.plan import SIMPLEX, Method
from pmxnoise.trials.steward.report import Finding, Status, about_subjects, labels_on

# Beyond this, a wrong unit is likelier than a wrong prediction.
_UNITS_FOLD = 10
# A bias that no budget can mend, because clipping or the method puts it there.
_BIAS_FOLD = 1.15
_WRONG_VOLUME_FOLD = 1.5
_POOR_FIT_FOLD = 2
_LARGEST_LOG = 30
_ANALYTE_FOLD = 1.5
_MOST_ANALYTES = 6
# A share of subjects.
_FEW = 0.1


@dataclass(frozen=True)
class Fitted:
    """A study's subjects under the public inputs, each fitted without noise."""

    subjects: Subjects
    model: StructuralModel
    priors: Priors | None
    method: Method
    min_observations: int

    @property
    def records(self) -> Records:
        return self.subjects.events.records

    @cached_property
    def fits(self) -> dict[str, Fit]:
        """What the chosen method would release."""
        return fit_subjects(self.subjects, self.model, self.priors, self.method, self.min_observations)

    @cached_property
    def curve(self) -> dict[str, Fit]:
        """Clearance and volume, which the classic method does not fit."""
        return self.fits if self.method.whole_curve else fit_subjects(self.subjects, self.model, self.priors, SIMPLEX)

    @cached_property
    def distance(self) -> float:
        """The larger of the study's two log factors."""
        return float(np.nan_to_num(np.abs([_mean(self.curve[name]) for name in ("pk", "volume")])).max())

    def misfit(self, rows: Mask) -> float:
        """The median distance, in logs, of these rows' values from their subject's own curve."""
        residuals = self.residuals(rows)[1]
        return float(np.median(np.abs(residuals))) if len(residuals) else np.nan

    def residuals(self, rows: Mask) -> tuple[Ints, Floats]:
        """Those of these rows that follow a dose, in order, and the log of each value over its subject's own curve."""
        schedule, places = self.subjects.schedule(rows)
        own = self.subjects.scaled(*(np.exp(self.curve[name].log_factor) for name in ("pk", "volume")))
        predicted = curves.concentration(schedule, own)
        dosed = self.subjects.events.rows[places][predicted > 0]
        return dosed, np.log(self.records.value[dosed]) - np.log(predicted[predicted > 0])


def _mean(fit: Fit, low: float = -np.inf, high: float = np.inf) -> float:
    """The study's log factor, with each subject's clipped; NaN if no subject can tell."""
    told = fit.known > 0
    return float(np.average(fit.log_factor[told].clip(low, high), weights=fit.known[told])) if told.any() else np.nan


def usable_subjects(records: Records, least: int, fitted: Fitted | None) -> Iterator[Finding]:
    """Who can give each correction, and why the others cannot."""

    def count(rows: Mask) -> Floats:
        return np.bincount(records.subject[rows & (records.subject >= 0)], minlength=records.n_subjects).astype(float)

    usable = count(np.logical_or.reduce(list(records.faults.values()))) == 0
    measured = records.is_measured & (records.endpoint == PK)
    limited = records.censored & (records.endpoint == PK) & (records.limit > 0)
    reasons = {
        "no dose (as under placebo)": count(records.is_dose) == 0,
        "no concentration above zero": count(measured & (records.value > 0)) == 0,
        f"fewer than {counted(least, 'measured concentration')}": count(measured | limited) < least,
    }
    if fitted is not None:
        overloaded = np.isin(np.arange(records.n_subjects), fitted.subjects.schedule(measured)[0].overloaded)
        reasons["dozens of overlapping ADDL series"] = overloaded
        reasons["samples that say too little about clearance"] = fitted.fits["pk"].known == 0
    wanted = {"pk"} if fitted is None or fitted.priors is None else fitted.priors.declared.keys()
    if "pk" in wanted:
        for reason, applies in reasons.items():
            yield from about_subjects(
                "unusable subjects", "note", records, applies & usable, f"Unusable: {{}} with {reason}."
            )
            usable &= ~applies
        yield _enough(usable, "a clearance correction")
    if fitted is not None and "pd" in wanted:
        yield _enough(fitted.fits["pd"].known > 0, "an effect correction")


def _enough(usable: Mask, what: str) -> Finding:
    status: Status = "ok" if usable.any() and usable.mean() >= 0.5 else "problem"
    return Finding("usable subjects", status, f"{usable.sum():,} of {counted(len(usable), 'subject')} can give {what}.")


def corrections(fitted: Fitted) -> Iterator[Finding]:
    """Wrong scales and units, and factors that the priors would cut off."""
    released = {} if fitted.priors is None else fitted.priors.released
    if "pd" in released:
        yield from _within_prior("pd", fitted.fits["pd"], released["pd"], fitted.records)
    clearance, volume = (float(np.exp(_mean(fitted.curve[name]))) for name in ("pk", "volume"))
    if np.isnan(clearance) or (released and "pk" not in released):
        return
    found = f"Clearance is {digits(clearance)} times the model's"
    found += "." if np.isnan(volume) else f", and volume {digits(volume)} times."
    low, high = released["pk"].range if released else (1, 1)
    is_far = not min(low, 1 / _UNITS_FOLD) < clearance < max(high, _UNITS_FOLD)
    if _looks_logged(fitted):
        yield Finding("scale", "problem", "The concentrations fit the model better as logarithms: undo the log scale.")
    elif is_far or (not released and abs(np.log(volume)) > np.log(_UNITS_FOLD)):
        cause = "Units of dose or concentration (such as ng/mL against mg/L) are the likely cause"
        if np.isnan(volume) or abs(np.log(volume / clearance)) > np.log(_UNITS_FOLD):
            cause = "Units of time, dose or concentration, or a log scale, are the likely cause"
        yield Finding(
            "scale", "problem", f"{found} {cause}: declare them in the model's units=.{_clocks(fitted.model)}"
        )
    else:
        if not released:
            yield Finding("scale", "ok", found)
        else:
            yield from _within_prior("pk", fitted.fits["pk"], released["pk"], fitted.records)
            yield from _volume(fitted, released.get("volume"), volume)
        if (misfit := np.exp(fitted.misfit(_positive(fitted.records)))) > _POOR_FIT_FOLD:
            message = f"Even fitted to each subject, the model is typically off by {off_by(misfit)}."
            yield Finding("shape", "note", f"{message} Check its route and its number of compartments.")


def _clocks(model: StructuralModel) -> str:
    """A frame of numbers does not say that a reader made them from clock times."""
    if model.dosing().hours == 1:
        return ""
    return f" If the file has clock times or dates, use read_events(path, time_unit={model.units['time']!r})."


def hidden_analytes(cells: Cells, fitted: Fitted) -> Iterator[Finding]:
    """A column of any name whose few labels take turns among a subject's samples, and split them in level."""
    rows, residuals = fitted.residuals(_positive(fitted.records))
    goes_on = ~run_starts(fitted.records.subject[rows])
    for name, values in cells.data.items():
        column = Column(values)
        labels = column.labels[rows]
        kinds = np.unique(labels)
        n_turns = (run_starts(labels) & goes_on).sum()
        takes_turns = n_turns > max(goes_on.sum() / 2, len(kinds) * (~goes_on).sum())
        if takes_turns and len(kinds) <= _MOST_ANALYTES and name not in cells.roles.columns.values():
            levels = [np.median(residuals[labels == kind]) for kind in kinds]
            if np.ptp(levels) > np.log(_ANALYTE_FOLD):
                yield Finding(
                    "analytes",
                    "problem",
                    f"Concentrations differ {digits(np.exp(np.ptp(levels)))}-fold by {name}, whose labels take turns, "
                    f"as those of two analytes do. Choose one with Roles(dvid={name!r}, endpoints={{'cp': ...}}). If "
                    "they are one analyte, drop that column.",
                )


def _within_prior(name: str, fit: Fit, prior: Prior, records: Records) -> Iterator[Finding]:
    low, high = np.log(prior.range)
    true, clipped = _mean(fit), _mean(fit, low, high)
    if np.isnan(true):
        return
    found = f"{QUANTITIES[name]} is {digits(np.exp(true))} times the model's"
    span = f"the prior's range of {digits(prior.range[0])} to {digits(prior.range[1])}"
    if not low <= true <= high:
        yield Finding("priors", "problem", f"{found}, outside {span}. A release would stop at the end of that range.")
    elif abs(clipped - true) > np.log(_BIAS_FOLD):
        outside = (fit.known > 0) & ((fit.log_factor < low) | (fit.log_factor > high))
        message = f"{found}, but with {{}} outside {span}, a release would aim at {digits(np.exp(clipped))}."
        yield from about_subjects("priors", "problem", records, outside, message)
    else:
        yield Finding("priors", "ok", f"{found}, inside {span}.")


def _volume(fitted: Fitted, prior: Prior | None, factor: float) -> Iterator[Finding]:
    fit = fitted.curve["volume"]
    if 2 * fit.known.sum() < fitted.curve["pk"].known.sum():
        message = "In most subjects the samples cannot tell volume from clearance, so the model's volume must be right."
        yield Finding("volume", "note", message)
    elif prior is not None:
        yield from _within_prior("volume", fit, prior, fitted.records)
    elif abs(np.log(factor)) > np.log(_WRONG_VOLUME_FOLD):
        found = f"Volume is {digits(factor)} times the model's"
        if fitted.method.whole_curve:
            yield Finding(
                "volume", "note", f"{found} and is not released, so synthetic peaks and half-lives will be off."
            )
        else:
            yield Finding(
                "volume", "problem", f"{found}, which the classic method takes for clearance. Use the default."
            )


def _positive(records: Records) -> Mask:
    return np.asarray(records.is_measured & (records.endpoint == PK) & (records.value > 0))


def _looks_logged(fitted: Fitted) -> bool:
    """Whether the values, taken as logs, scatter less about each subject's curve."""
    subjects, records = fitted.subjects, fitted.records
    rows = _positive(records)
    if not rows.any() or records.value[rows].max() > _LARGEST_LOG:
        return False
    # Both scatters are in the column's own units, so that they can be compared.
    scatter = fitted.misfit(rows) * np.exp(np.log(records.value[rows]).mean())
    # A curve passes close to two or three samples on any scale, so sparse studies need a clearer difference.
    is_rich = rows.sum() >= 5 * records.n_subjects
    is_log = (records.endpoint == PK) & (records.value != 0) & (np.abs(records.value) <= _LARGEST_LOG)
    for base in (np.e, 10.0):
        unlogged = np.where(is_log, base ** np.where(is_log, records.value, 0), np.nan)
        events = replace(subjects.events, records=replace(records, value=unlogged, limit=np.full(len(rows), np.nan)))
        other = replace(fitted, subjects=replace(subjects, events=events))
        other_scatter = other.misfit(rows) / np.log(base)
        is_tighter, is_far_tighter = other_scatter < scatter, other_scatter < scatter / 2
        suits = other.distance < max(fitted.distance, np.log(3))
        # The logs may be of values in another unit, which suit the model no better.
        if (is_far_tighter or (is_tighter and suits)) if is_rich else (is_far_tighter and suits):
            return True
    return False


def weights(fitted: Fitted) -> Iterator[Finding]:
    """Subjects whom an allometric model cannot weigh."""
    unweighed = ~fitted.subjects.weighed
    if unweighed.any():
        status: Status = "problem" if unweighed.mean() > _FEW else "note"
        message = f"The model takes {{}} to weigh 70 kg, for want of a weight in kg in {fitted.model.allometry}."
        yield from about_subjects("weights", status, fitted.records, unweighed, message)


def covariates(cells: Cells, records: Records, declared: Mapping[str, Covariate]) -> Iterator[Finding]:
    """Subjects whose covariate is missing, or lies outside its public range or levels."""
    for name, covariate in declared.items():
        if covariate.from_data or not records.n_subjects:
            continue
        column = Column(cells.data[name])
        position = covariate_positions(column.cells, covariate, records)
        if covariate.range is None:
            level = column.matching(covariate.levels or ())
            is_given, is_odd = level != MISSING, level == OTHER
            wanted = f"the levels {checks.listing(covariate.levels or (), 8)}"
        else:
            is_given, is_odd = column.present, np.isnan(column.numbers)
            wanted = f"the range {digits(covariate.range[0])} to {digits(covariate.range[1])}"
        first = first_rows(is_given & ~np.isin(column.numbers, MISSING_CODES), records.subject, records.n_subjects)
        missing = np.isnan(position) & (first < 0)
        outside = ~missing & ~((position >= 0) & (position <= 1))
        if outside.any():
            labels = checks.listing(labels_on(column, is_odd & is_given), 8)
            message = f"{name} is outside {wanted} in {counted(int(outside.sum()), 'subject')}"
            status: Status = "problem" if outside.mean() > _FEW else "note"
            yield Finding("covariates", status, message + (f": it holds {labels}." if labels else "."), first[outside])
        if missing.any():
            message = f"{name} has no value in {counted(int(missing.sum()), 'subject')}."
            yield Finding("covariates", "problem" if missing.mean() > 0.5 else "note", message)
        if not (outside | missing).any():
            yield Finding("covariates", "ok", f"{name} is within {wanted} in every subject.")


def design_fit(records: Records, design: TrialDesign) -> Iterator[Finding]:
    """A design that describes some other study. The corrections are still right, so these are only notes."""
    if records.n_subjects and not 0.5 <= records.n_subjects / design.n_subjects <= 2:
        message = f"The study has {counted(records.n_subjects, 'subject')}, and the design {design.n_subjects:,}."
        yield Finding("design", "note", f"{message} The design's size sets how finely a release is cut.")
    given = records.amount[records.is_dose & (records.amount > 0)]
    planned = np.concatenate([design.amounts(cohort) for cohort in range(len(design.cohort_sizes))])
    if given.size and planned.any() and design.dose_per is None:
        typical = float(np.median(given))
        if not planned[planned > 0].min() / 2 <= typical <= planned.max() * 2:
            message = (
                f"The median dose is {digits(typical)}, far from any in the design, which synthetic studies follow."
            )
            yield Finding("design", "note", message)
