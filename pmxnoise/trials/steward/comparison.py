"""A synthetic study scored against the real one. Everything here is confidential."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Cell, Notice, Shown, Table, counted, noisy
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, spread
from pmxnoise.trials.declare.covariates import Distribution
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.units import with_unit
from pmxnoise.trials.events.cells import Column
from pmxnoise.trials.events.roles import Roles, resolve
from pmxnoise.trials.events.rows import MISSING_CODES, PD, PK
from pmxnoise.trials.events.timeline import Events, order_events
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.steward import profiles
from pmxnoise.trials.steward.file_form import Form

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_MOST_BINS = 30
_MOST_LEVELS = 6
_PROFILES_DRAWN = 24
_HEADINGS = ["Measure", "Source", "Synthetic", "Verdict"]
_STUDIES = ("source", "synthetic")
# How far apart two values may be and still be close, or fair: as a ratio, and for a share as a difference.
_LIMITS = {"level": (1.15, 1.5), "spread": (4 / 3, 2.0), "share": (0.1, 0.25), "exact": (1.0, 1.0)}
_TINTS: dict[str, Any] = {"close": "good", "fair": "warning", "far": "danger"}


class _Measure(NamedTuple):
    name: str
    value: float
    kind: str = "level"
    unit: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Shown):
    """A confidential scorecard of how alike two studies are.

    Attributes
    ----------
    data : DataFrame
        One row per ``measure``: its value in the ``source`` and in the ``synthetic`` study, its ``unit``, and a
        ``verdict`` of ``close``, ``fair`` or ``far``. The verdict is empty where there is nothing to judge.
    bands : DataFrame
        The 5th, 50th and 95th percentiles over time.
    """

    data: pd.DataFrame
    bands: pd.DataFrame
    _model: StructuralModel
    _some_profiles: pd.DataFrame
    _column_notes: list[str]
    _noisy: bool

    def plot(self) -> Figure:
        """Each endpoint's curves, with the two studies overlaid."""
        return VIEWS.figure("comparison", self.bands, self._model)

    def plot_profiles(self) -> Figure:
        """The concentrations of up to 24 subjects of each study, side by side."""
        if self._some_profiles.empty:
            raise InputError("Neither study has a concentration to draw. For the effects, use plot().")
        return VIEWS.figure("paired_profiles", self._some_profiles, self._model)

    def _card(self) -> Card:
        rows = [
            (measure, with_unit(source, unit), with_unit(synthetic, unit), Cell(verdict, _TINTS.get(verdict)))
            for measure, source, synthetic, unit, verdict in self.data.itertuples(index=False)
        ]
        close, fair, far = (int((self.data["verdict"] == verdict).sum()) for verdict in _TINTS)
        tally, table = f"{close} close, {fair} fair and {far} far", pd.DataFrame(rows, columns=_HEADINGS)
        return Card(
            "Scorecard",
            f"Of {counted(close + fair + far, 'measure')}: {noisy(tally) if self._noisy else tally}.",
            notices=[Notice(note) for note in self._column_notes],
            figures=[self.plot],
            tables=[Table("Measures", table, 60, noisy=self._noisy)],
            footnote="Close is within 15% and fair within 50%; for a spread or the time to peak, 33% and 100%; for a "
            "share, 10 and 25 points. A small study differs this much by chance, so judge the model on a few hundred "
            "subjects.",
            confidential=True,
        )


def compare(
    source: tuple[pd.DataFrame, pd.DataFrame, Roles | None],
    synthetic: tuple[pd.DataFrame, pd.DataFrame, Roles],
    model: StructuralModel,
    design: TrialDesign,
    covariates: Mapping[str, Distribution],
    from_release: bool,
) -> Comparison:
    """Summarise both studies in the same way. Each is a table as it is written and as it is read, with its roles."""
    measures, bands, drawn = [], [], []
    forms: list[Form] = []
    for study, (written, data, roles) in zip(_STUDIES, (source, synthetic), strict=True):
        roles = resolve(data, roles, required=("id", "time", "dv", "amt"), taken=covariates)
        events = order_events(data, roles, model.dosing(design.duration))
        samples, effects = profiles.concentrations(events), profiles.effects(events)
        if samples.empty and effects.empty:
            raise InputError(f"The {study} study has no usable observation. See trials.validate(data).")
        forms.append(Form.of(written, roles, events.records))
        found = [
            *_curves(events, samples, effects, model),
            *_covariates(data, events, covariates),
            *_shape(events, model),
            *(_Measure(name, count, "exact") for name, count in forms[-1].agreement(forms[0]).items()),
            _Measure("Subjects", events.records.n_subjects, kind=""),
        ]
        measures.append({measure.name: measure for measure in found})
        numbers = samples["profile"].unique()
        drawn.append(
            samples[samples["profile"].isin(numbers[spread(len(numbers), _PROFILES_DRAWN)])].assign(study=study)
        )
        for endpoint, time, rows in ((PK, "since_dose", samples), (PD, "time", effects)):
            band = _band(rows[time], rows["value"], _planned(design, model, endpoint))
            bands.append(band.assign(study=study, endpoint=("Concentration", "Effect")[endpoint]))

    rows = [
        (name, real.value, made.value, real.unit, _verdict(real, made))
        for name, real in measures[0].items()
        for made in [measures[1][name]]
        if not (np.isnan(real.value) and np.isnan(made.value))
    ]
    table = pd.DataFrame(rows, columns=["measure", *_STUDIES, "unit", "verdict"])
    notes = list(forms[1].differences(forms[0]))
    percentiles, some = (pd.concat(parts, ignore_index=True) for parts in (bands, drawn))
    return Comparison(table, percentiles, model, some, notes, from_release)


def _curves(events: Events, samples: pd.DataFrame, effects: pd.DataFrame, model: StructuralModel) -> list[_Measure]:
    """Averages over profiles, one for each subject and period. A median would jump between two dose levels."""
    peaks, areas = samples.groupby("profile")["value"].max(), profiles.exposures(samples)
    at_peak = samples.loc[samples.groupby("profile")["value"].idxmax(), "since_dose"]
    rate = profiles.terminal_rates(samples).median()
    doses = profiles.doses(events)
    per_dose = areas / doses.groupby("profile")["amount"].mean().replace(0, np.nan)
    variation = np.sqrt(np.expm1(np.log(per_dose.dropna()).var()))
    responses, effect = effects.groupby("profile")["value"], model.unit("effect")
    return [
        _Measure("Peak (geometric mean)", _geometric_mean(peaks), unit=model.unit("concentration")),
        _Measure("Time from dose to peak (mean)", at_peak.mean(), "spread", model.unit("time")),
        _Measure("Exposure (geometric mean)", _geometric_mean(areas), unit=model.unit("exposure")),
        _Measure("Half-life (median)", np.log(2) / rate if rate > 0 else np.nan, unit=model.unit("time")),
        _Measure("Variability of exposure per dose (CV)", 100 * variation, "spread", "%"),
        _Measure("Lowest effect (mean)", responses.min().mean(), unit=effect),
        _Measure("Highest effect (mean)", responses.max().mean(), unit=effect),
        _Measure("Last effect (mean)", responses.last().mean(), unit=effect),
    ]


def _geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values[values > 0]).mean()))


def _covariates(data: pd.DataFrame, events: Events, covariates: Mapping[str, Distribution]) -> Iterator[_Measure]:
    subject = events.records.subject

    def first_values(values: Any) -> pd.Series:
        return pd.Series(values[subject >= 0]).groupby(subject[subject >= 0]).first().dropna()

    for name, drawn in covariates.items():
        cells = Column(checks.column(data, name, "a covariate") if name in data else pd.Series(np.nan, data.index))
        if drawn.levels is None:
            values = first_values(np.where(np.isin(cells.numbers, MISSING_CODES), np.nan, cells.numbers))
            yield _Measure(f"{name} (mean)", values.mean())
            yield _Measure(f"{name} (SD)", values.std(), "spread")
            continue
        level = first_values(np.where(cells.present, cells.matching(drawn.levels), np.nan))
        for place, label in enumerate(drawn.levels[: 1 if len(drawn.levels) == 2 else _MOST_LEVELS]):
            yield _Measure(f"{name} is {label} (share)", 100 * (level == place).mean(), "share", "%")


def _shape(events: Events, model: StructuralModel) -> list[_Measure]:
    records, doses = events.records, profiles.doses(events)
    read = len(np.unique(records.subject[events.rows]))
    return [
        _Measure("Dose (geometric mean)", _geometric_mean(doses["amount"]), unit=model.unit("dose")),
        _Measure("Subjects without drug (share)", 100 * (1 - doses["subject"].nunique() / read), "share", "%"),
        _Measure("Doses per subject (mean)", doses.groupby("subject")["count"].sum().mean()),
        _Measure("Rows per subject (mean)", np.count_nonzero(records.subject >= 0) / records.n_subjects),
    ]


def _verdict(real: _Measure, made: _Measure) -> str:
    if not real.kind or np.isnan(real.value):
        return ""
    low, high = sorted((abs(real.value), abs(made.value)))
    if real.kind == "share":
        apart = (high - low) / 100
    else:
        apart = 1.0 if real.value == made.value else high / low if real.value * made.value > 0 else np.inf
    close, fair = _LIMITS[real.kind]
    return "close" if apart <= close else "fair" if apart <= fair else "far"


def _planned(design: TrialDesign, model: StructuralModel, endpoint: int) -> Floats:
    """The times to gather samples around: since the dose for concentrations, and in the period for effects."""
    times = []
    for cohort in spread(len(design.cohort_sizes), _MOST_BINS):
        for period in design.plan(cohort, model.route):
            visits = period.visits
            start = period.times[np.maximum(visits.preceding_dose, 0)] if endpoint == PK else 0
            times.append((visits.time - start)[visits.measures[endpoint]])
    planned = np.unique(np.concatenate(times).round(9))
    return planned[spread(len(planned), _MOST_BINS)]


def _band(time: pd.Series, values: pd.Series, planned: Floats) -> pd.DataFrame:
    """Percentiles of the samples nearest each planned time, drawn at their own median time."""
    frame = pd.DataFrame({"time": time, "value": values}).dropna()
    groups = frame.groupby(np.searchsorted((planned[1:] + planned[:-1]) / 2, frame["time"]))
    percentiles = {name: groups["value"].quantile(q) for name, q in (("low", 0.05), ("median", 0.5), ("high", 0.95))}
    return pd.DataFrame({"time": groups["time"].median(), **percentiles})
