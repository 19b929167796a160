"""The rows to draw for models, designs and studies, in bounded number."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import digits
from pmxnoise.display.figure import Figure
from pmxnoise.numerics import Floats, previous, run_starts, spread
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.model import STANDARD_WEIGHT, StructuralModel
from pmxnoise.trials.declare.periods import Period, Visits
from pmxnoise.trials.events.rows import PK
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.synthetic.regimen import Regimen
from pmxnoise.trials.synthetic.simulation import individuals
from pmxnoise.trials.synthetic.study import Profile
from pmxnoise.trials.views import study_layouts

_DOSES_DRAWN = 14
_POINTS_PER_SUBJECT = 60
_DOTS_DRAWN = 400
_LINES_PER_SUBJECT = 8
_COLOURS = 10
_TIMELINES = 4
_STANDARD_SURFACE = 1.73


def _panels(model: StructuralModel, time: str = "Time") -> study_layouts.Panels:
    endpoints = [model.labelled("Concentration", "concentration"), model.labelled("Effect", "effect")]
    return tuple((endpoint, model.labelled(time, "time")) for endpoint in endpoints[: 1 + (model.pd != "none")])


def _time_title(design: TrialDesign) -> str:
    return "Time in the period" if design.periods > 1 else "Time"


@VIEWS.register
def model_curve(model: StructuralModel, design: TrialDesign | None) -> Figure:
    title = "Typical curve under the design's highest dose"
    if design is None:
        half_life, typical = curves.half_life(model.typical), model.typical
        duration = min(float(f"{half_life / 4:.1g}"), 1e9) if model.route == "infusion" else 0.0
        end = 4 * half_life + sum(3 / typical.get(rate, np.inf) for rate in ("ka", "kout")) + typical.get("lag", 0)
        last = [min(float(f"{end:.1g}"), 1e9)]
        design = TrialDesign(dose_levels=[100], cohort_sizes=[1], sampling=last, duration=duration, source="example")
        title = f"Typical curve after one dose of {model.measured(100, 'dose')}"
        title += f", infused over {model.measured(duration, 'time')}" if duration else ""
    else:
        check_pair(model, design)
    return typical_curves(title, {"typical": model}, "typical", design)


def typical_curves(title: str, models: Mapping[str, StructuralModel], banded: str, design: TrialDesign) -> Figure:
    """Several models' typical curves, and the spread between subjects around one of them."""
    period, panels = _highest_period(models[banded], design), _panels(models[banded])
    time = period.visits.time
    size = STANDARD_WEIGHT if design.doses_per_kg else _STANDARD_SURFACE if design.dose_per == "BSA" else 1.0

    def values(model: StructuralModel, parameters: Mapping[str, Floats]) -> Floats:
        regimen, times = Regimen(model, design, period), np.broadcast_to(time, (len(parameters["cl"]), len(time)))
        amounts = size * period.amounts[None]
        return np.hstack([regimen.values(endpoint, parameters, times, amounts) for endpoint in range(len(panels))])

    parts = []
    for name, model in models.items():
        low = high = np.nan
        if name == banded:
            ranked = np.sort(values(model, individuals(model, np.random.default_rng(0), 400)), axis=0)
            # The ranks around each percentile are averaged, or the edge kinks wherever two subjects cross.
            low, high = ranked[10:31].mean(axis=0), ranked[-31:-10].mean(axis=0)
        where = {"endpoint": np.repeat([title for title, _ in panels], len(time)), "time": np.tile(time, len(panels))}
        typical = values(model, model.parameters((1, 1)))[0]
        parts.append(pd.DataFrame({"curve": name, **where, "value": typical, "low": low, "high": high}))
    note = "The band holds 90% of subjects" + " who weigh 70 kg" * bool(models[banded].allometry) + "."
    note += f" Doses are for {design.dose_per} = {digits(size)}." if design.dose_per else ""
    note += f" First {_DOSES_DRAWN} doses." * (len(design.times) > _DOSES_DRAWN)
    options = {"names": tuple(models), "panels": panels}
    return Figure(title, study_layouts.curves, {"rows": pd.concat(parts)}, options, note)


def _highest_period(model: StructuralModel, design: TrialDesign) -> Period:
    """The first doses of the period with most drug, read at times that are densest just after each dose."""
    period = max(design.plan(design.highest_cohort, model.route), key=lambda each: each.amounts.sum())
    doses = period.times[: _DOSES_DRAWN + 1]
    if len(doses) <= _DOSES_DRAWN:
        last_gap = doses[-1] - doses[-2] if len(doses) > 1 else max(2 * design.duration, 1e-3)
        doses = np.append(doses, period.visits.time.max(initial=doses[-1] + last_gap))
    fractions = np.linspace(1e-3, 1, max(80 // (len(doses) - 1), 16)) ** 2
    time = (doses[:-1, None] + np.diff(doses)[:, None] * fractions).ravel()
    corners = [doses[:-1] + delay for delay in (design.duration * model.typical["f"], model.typical.get("lag", 0))]
    time = np.unique(np.minimum(np.concatenate([doses[:1], time, *corners]), doses[-1]))
    preceding = np.maximum(np.searchsorted(doses[:-1], time) - 1, 0 if design.steady_state else -1)
    shown = slice(len(doses) - 1)
    visits = Visits(time, preceding, preceding, np.ones((2, len(time)), bool))
    return Period(period.times[shown], period.amounts[shown], period.depot[shown], period.durations[shown], visits)


@VIEWS.register
def design_timeline(design: TrialDesign, model: StructuralModel | None) -> Figure:
    lines = {"Doses": design.times, **dict(_sampling_lines(design))}
    rows = pd.concat(
        pd.DataFrame({"row": row, "kind": "Dose" if row == "Doses" else "Sample", "time": at[spread(len(at), 200)]})
        for row, at in lines.items()
    )
    note = "At most 200 of each are drawn." * (max(map(len, lines.values())) > 200)
    time = _time_title(design)
    if model is not None:
        time = checks.instance("model", model, StructuralModel).labelled(time, "time")
    return Figure("Doses and samples", study_layouts.timeline, {"rows": rows}, {"time": time}, note)


def _sampling_lines(design: TrialDesign) -> Iterator[tuple[str, Floats]]:
    """A line for each of the first few different samplings, and for each endpoint where those differ."""
    distinct: dict[bytes, tuple[int, int, Visits]] = {}
    for cohort in range(min(len(design.cohort_sizes), 3 * _TIMELINES)):
        for number, period in enumerate(design.plan(cohort, "oral")):
            visits = period.visits
            distinct.setdefault(visits.time.tobytes() + visits.measures.tobytes(), (cohort, number, visits))
    shown = list(distinct.values())[:_TIMELINES]
    for cohort, number, visits in shown:
        where = f", cohort {cohort + 1}" * any(each[0] for each in shown)
        where += f", period {number + 1}" * any(each[1] for each in shown)
        for name, measured in zip(("Concentrations", "Effects"), visits.measures, strict=True):
            yield ("Samples" if visits.measures.all() else name) + where, visits.time[measured]


@VIEWS.register
def profiles(model: StructuralModel, design: TrialDesign, some: Sequence[Profile], n_subjects: int) -> Figure:
    panels = _panels(model, _time_title(design))
    parts = [_profile_rows(profile, endpoint, design) for profile in some for endpoint in range(len(panels))]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    line = np.cumsum(columns.pop("starts"))
    alone = np.bincount(line)[line] == 1
    groups, group = np.unique(columns.pop("group"), return_inverse=True)
    names = [design.cohort_name(cohort, model.unit("dose"), period) for cohort, period in _cohort_and_period(groups)]
    rows = pd.DataFrame(
        {
            **columns,
            "endpoint": np.array([title for title, _ in panels])[columns["endpoint"]],
            "dose": np.array(names)[group],
            "_line": line,
            "_dot": (len(line) <= _DOTS_DRAWN) | alone & (np.cumsum(alone) <= _DOTS_DRAWN),
        }
    )
    rows = rows[rows["_dot"] | ~alone]
    drawn = sum(len(profile.time) for profile in some)
    note = f"{drawn} of the subjects are drawn." if drawn < n_subjects else "Every subject is drawn."
    note += " Some samples are left out." * bool(len(rows) < sum(np.isfinite(each.value).sum() for each in some))
    options = {"panels": panels, "doses": 1 < len(set(names)) <= _COLOURS}
    return Figure("Synthetic profiles", study_layouts.profiles, {"rows": rows}, options, note)


def _cohort_and_period(groups: Any) -> Iterator[tuple[int, int]]:
    return ((int(group.real), int(group.imag)) for group in groups)


def _profile_rows(profile: Profile, endpoint: int, design: TrialDesign) -> dict[str, Any]:
    """A concentration's line crosses a dose only from that dose's own trough."""
    template = profile.template
    rows = np.flatnonzero(template.kind == endpoint)
    period, doses = template.period[rows], template.doses_before[rows]
    crossed = doses - previous(doses) - np.isin(previous(template.nominal_time[rows]), design.times)
    starts = (np.arange(len(rows)) == 0) | (period != previous(period)) | (crossed > 0) & (endpoint == PK)
    line = np.cumsum(starts) - 1
    drawn = np.arange(len(rows))
    # Lone samples are dots, and cost no line.
    if len(long := np.flatnonzero(np.bincount(line) > 1)) > _LINES_PER_SUBJECT:
        drawn = drawn[np.isin(line, long[spread(len(long), _LINES_PER_SUBJECT)])]
    drawn = drawn[spread(len(drawn), _POINTS_PER_SUBJECT)]
    value = profile.value[:, rows[drawn]]
    columns: dict[str, Any] = {"endpoint": endpoint, "time": profile.time[:, rows[drawn]], "value": value}
    columns |= {"starts": run_starts(line[drawn]), "group": profile.cohort + 1j * period[drawn]}
    return {name: np.broadcast_to(values, value.shape)[~np.isnan(value)] for name, values in columns.items()}


@VIEWS.register
def paired_profiles(samples: pd.DataFrame, model: StructuralModel) -> Figure:
    """The first few stretches of each profile, thinned."""
    profile = [samples["study"].to_numpy(), samples["profile"].to_numpy()]
    early = samples.groupby(profile)["stretch"].rank(method="dense") <= _LINES_PER_SUBJECT
    stride = 1 + early.groupby(profile).transform("sum") // (_POINTS_PER_SUBJECT + 1)
    shown = samples[early & (samples.groupby(profile).cumcount() % stride == 0)]
    rows = shown[["time", "value"]].assign(study=shown["study"].str.capitalize(), _line=shown["stretch"])
    rows["_dot"] = (len(rows) <= _DOTS_DRAWN) | ~rows.duplicated(["study", "_line"], keep=False)
    note = "One line for each of up to 24 subjects." + " Some samples are left out." * (len(shown) < len(samples))
    options = dict(zip(("concentration", "time"), _panels(model)[PK], strict=True))
    return Figure("Source and synthetic subjects", study_layouts.paired, {"rows": rows}, options, note, True)


@VIEWS.register
def comparison(bands: pd.DataFrame, model: StructuralModel) -> Figure:
    titles = {"Concentration": ("concentration", "Time after dose"), "Effect": ("effect", "Time")}
    names = {name: model.labelled(name, titles[name][0]) for name in bands["endpoint"].unique()}
    panels = tuple((title, model.labelled(titles[name][1], "time")) for name, title in names.items())
    frames = {"rows": bands.assign(endpoint=bands["endpoint"].map(names))}
    note = "Medians, in bands from the 5th to the 95th percentile."
    return Figure("Source and synthetic profiles", study_layouts.bands, frames, {"panels": panels}, note, True)
