"""The rows to draw for models, designs and studies, in bounded number."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise.columns import matching
from pmxnoise.display import digits
from pmxnoise.display.figure import Figure
from pmxnoise.numerics import Floats, previous, run_starts, spread
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.events.rows import PK
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.synthetic.simulation import Regimen, cohort_counts, individuals
from pmxnoise.trials.synthetic.study import SyntheticStudy
from pmxnoise.trials.views import study_layouts

_ENDPOINTS = np.array(["Concentration", "Effect"])
_DOSES_DRAWN = 14
_POINTS_PER_SUBJECT = 80
_DOTS_DRAWN = 400


@VIEWS.register
def model_curve(model: StructuralModel, design: TrialDesign | None) -> Figure:
    title = "Typical curve under the design's highest dose"
    if design is None:
        half_life = curves.half_life(model.typical)
        duration = float(f"{half_life / 4:.1g}") if model.route == "infusion" else 0.0
        end = min(float(f"{4 * half_life + 3 / model.typical.get('ka', np.inf):.1g}"), 1e9)
        design = TrialDesign(dose_levels=[100], cohort_sizes=[1], sampling=[end], duration=duration, source="example")
        title = "Typical curve after one dose of 100" + (f", infused over {digits(duration)}" if duration else "")
    else:
        check_pair(model, design)
    return typical_curves(title, {"typical": model}, "typical", design)


def typical_curves(title: str, models: Mapping[str, StructuralModel], banded: str, design: TrialDesign) -> Figure:
    """Several models' typical curves, and the spread between subjects around one of them."""
    time = _curve_times(design)
    highest = max((design.amounts(cohort) for cohort in range(len(design.cohort_sizes))), key=np.sum)
    regimen = Regimen(models[banded], design, highest, np.searchsorted(design.times, time) - 1)

    def values(model: StructuralModel, parameters: Mapping[str, Floats]) -> list[Floats]:
        times = np.broadcast_to(time, (len(parameters["cl"]), len(time)))
        effects = [] if model.pd == "none" else [curves.effect(model.pd, parameters, times)]
        return [regimen.concentration(parameters, times), *effects]

    parts = []
    for name, model in models.items():
        typical = np.concatenate(values(model, model.parameters((1, 1))), axis=1)[0]
        low = high = np.full(len(typical), np.nan)
        if name == banded:
            people = individuals(model, np.random.default_rng(0), 400)
            ranked = np.sort(np.concatenate(values(model, people), axis=1), axis=0)
            # The ranks around each percentile are averaged, or the edge kinks wherever two subjects cross.
            low, high = ranked[10:31].mean(axis=0), ranked[-31:-10].mean(axis=0)
        panels = len(typical) // len(time)
        endpoint = np.repeat(_ENDPOINTS[:panels], len(time))
        parts.append(
            pd.DataFrame(
                {
                    "curve": name,
                    "endpoint": endpoint,
                    "time": np.tile(time, panels),
                    "value": typical,
                    "low": low,
                    "high": high,
                }
            )
        )
    note = "The band holds 90% of subjects." + f" First {_DOSES_DRAWN} doses." * (len(design.times) > _DOSES_DRAWN)
    return Figure(
        title, study_layouts.curves, {"rows": pd.concat(parts)}, {"names": tuple(models), "panels": panels}, note
    )


def _curve_times(design: TrialDesign) -> Floats:
    """Times that are densest just after each dose, where the curve bends most."""
    doses = design.times[: _DOSES_DRAWN + 1]
    if len(doses) <= _DOSES_DRAWN:
        last_gap = doses[-1] - doses[-2] if len(doses) > 1 else max(2 * design.duration, 1e-3)
        doses = np.append(doses, max(design.visits.time[-1], doses[-1] + last_gap))
    fractions = np.linspace(1e-3, 1, max(80 // (len(doses) - 1), 16)) ** 2
    time = (doses[:-1, None] + np.diff(doses)[:, None] * fractions).ravel()
    ends = doses[:-1] + design.duration
    return np.unique(np.minimum(np.concatenate([doses[:1], time, ends]), doses[-1]))


@VIEWS.register
def design_timeline(design: TrialDesign) -> Figure:
    kinds = {"Doses": design.times, "Samples": design.visits.time}
    rows = pd.concat(
        pd.DataFrame({"kind": kind, "time": times[spread(len(times), 200)]}) for kind, times in kinds.items()
    )
    thinned = max(map(len, kinds.values())) > 200
    return Figure("Doses and samples", study_layouts.timeline, {"rows": rows}, note="200 of each are drawn." * thinned)


@VIEWS.register
def profiles(study: SyntheticStudy, some: pd.DataFrame) -> Figure:
    """The subjects in `some`. A concentration's line crosses a dose only from that dose's own trough."""
    roles, design, size = study.roles, study.design, study.settings["n_subjects"]
    subject, time, value = (some[name].to_numpy() for name in (roles.id, roles.time, roles.dv))
    endpoint = matching(some[roles.dvid], roles.endpoints.values()) if study.model.pd != "none" else 0 * subject
    order = np.lexsort((subject, endpoint))
    order = order[~np.isnan(value[order])]
    starts = run_starts(subject[order], endpoint[order])
    stride = -(-len(design.visits.time) * (1 + endpoint.max()) // _POINTS_PER_SUBJECT)
    doses_so_far = np.cumsum(np.isnan(value))[order]
    doses_between = doses_so_far - previous(doses_so_far) - np.isin(previous(time[order]), design.times)
    line = np.cumsum(starts | (doses_between > 0) & (endpoint[order] == PK))[::stride]
    alone = np.bincount(line)[line] == 1
    order = order[::stride]
    cohort = np.searchsorted(np.cumsum(cohort_counts(design, size)), subject[order])
    rows = pd.DataFrame(
        {
            "line": line,
            "endpoint": _ENDPOINTS[endpoint[order]],
            "time": time[order],
            "value": value[order],
            "cohort": _cohort_names(design)[cohort],
            "dot": (len(order) <= _DOTS_DRAWN) | alone & (np.cumsum(alone) <= _DOTS_DRAWN),
        }
    )
    drawn = len(np.unique(subject))
    options = {"panels": int(endpoint.max()) + 1, "cohorts": len(design.cohort_sizes) > 1}
    note = f"{drawn} of the subjects are drawn." if drawn < size else "Every subject is drawn."
    return Figure("Synthetic profiles", study_layouts.profiles, {"rows": rows}, options, note)


def _cohort_names(design: TrialDesign) -> Any:
    if design.dose_levels is None:
        return np.arange(1, len(design.cohort_sizes) + 1).astype(str)
    return np.array([f"dose {digits(level)}" if level else "placebo" for level in design.dose_levels])


@VIEWS.register
def comparison(bands: pd.DataFrame) -> Figure:
    options = {"endpoints": tuple(bands["endpoint"].unique())}
    note = "Median, and 5th to 95th percentile."
    return Figure("Profiles", study_layouts.bands, {"rows": bands}, options, note, confidential=True)
