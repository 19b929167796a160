"""Turn the trials engine's objects into figures of bounded size."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise.columns import matching
from pmxnoise.display import counted, digits
from pmxnoise.display.figure import Figure
from pmxnoise.numerics import Floats, previous, run_starts, spread
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import QUANTITIES, Prior, Priors
from pmxnoise.trials.events.rows import PK
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.release.findings import Correction
from pmxnoise.trials.release.preflight import Preflight, unit_errors
from pmxnoise.trials.synthetic.simulation import Regimen, cohort_counts, individuals
from pmxnoise.trials.synthetic.study import SyntheticStudy
from pmxnoise.trials.views import layouts

_ENDPOINTS = np.array(["Concentration", "Effect"])
_DOSES_DRAWN = 14
_POINTS_PER_SUBJECT = 80
_DOTS_DRAWN = 400


def factor_ticks(low: float, high: float) -> tuple[float, ...]:
    """Round factors for a log axis."""
    base = 2.0 if high / low <= 1024 else 10.0
    powers = base ** np.arange(np.floor(np.log(low) / np.log(base) + 1e-9), np.log(high) / np.log(base) + 1 - 1e-9)
    return tuple(powers.tolist()) if len(powers) > 3 else tuple(sorted({low, 1.0, high}))


def prior_ranges(priors: Mapping[str, Prior]) -> Figure:
    return _ranges("How far the truth may be from the public model", "", priors, {})


def corrections(priors: Priors, found: Mapping[str, Correction]) -> Figure:
    named = {QUANTITIES[name]: prior for name, prior in priors.declared.items()}
    note = "Dot: the released factor. Line: its 90% interval. Pale bar: the prior."
    return _ranges("Correction inside its prior", note, named, {QUANTITIES[name]: c for name, c in found.items()})


def _ranges(title: str, note: str, priors: Mapping[str, Prior], found: Mapping[str, Correction]) -> Figure:
    rows = pd.DataFrame(
        [
            (name, *prior.range, *((found[name].factor, *found[name].interval) if found else [np.nan] * 3))
            for name, prior in priors.items()
        ],
        columns=["quantity", "prior_low", "prior_high", "factor", "low", "high"],
    )
    ticks = factor_ticks(float(rows["prior_low"].min()), float(rows["prior_high"].max()))
    return Figure(title, layouts.ranges, {"rows": rows}, {"ticks": ticks}, note)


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
    return curves(title, {"typical": model}, "typical", design)


def curves(title: str, models: Mapping[str, StructuralModel], banded: str, design: TrialDesign) -> Figure:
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
    return Figure(title, layouts.curves, {"rows": pd.concat(parts)}, {"names": tuple(models), "panels": panels}, note)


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


def design_timeline(design: TrialDesign) -> Figure:
    kinds = {"Doses": design.times, "Samples": design.visits.time}
    rows = pd.concat(
        pd.DataFrame({"kind": kind, "time": times[spread(len(times), 200)]}) for kind, times in kinds.items()
    )
    thinned = max(map(len, kinds.values())) > 200
    return Figure("Doses and samples", layouts.timeline, {"rows": rows}, note="200 of each are drawn." * thinned)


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
    return Figure("Synthetic profiles", layouts.profiles, {"rows": rows}, options, note)


def _cohort_names(design: TrialDesign) -> Any:
    if design.dose_levels is None:
        return np.arange(1, len(design.cohort_sizes) + 1).astype(str)
    return np.array([f"dose {digits(level)}" if level else "placebo" for level in design.dose_levels])


def comparison(bands: pd.DataFrame) -> Figure:
    options = {"endpoints": tuple(bands["endpoint"].unique())}
    note = "Median, and 5th to 95th percentile."
    return Figure("Profiles", layouts.bands, {"rows": bands}, options, note, confidential=True)


def error_against_epsilon(outlook: Preflight) -> Figure:
    name, prior = next(iter(outlook.priors.declared.items()))

    def errors(epsilons: Any) -> pd.DataFrame:
        return pd.DataFrame(
            {"epsilon": epsilon, "choice": layouts.CHOICES[choice], "error": error * prior.span}
            for epsilon in epsilons
            for choice, error in unit_errors(outlook.d, epsilon, outlook.n_subjects).items()
        )

    grid = np.geomspace(min(0.01, outlook.epsilon / 10), max(10, outlook.epsilon), 13)
    frames = {"rows": errors(sorted({*grid.tolist(), outlook.epsilon})), "chosen": errors([outlook.epsilon])}
    note = f"{QUANTITIES[name]}, {counted(outlook.n_subjects, 'subject')}. The dashed line is your ε."
    return Figure("What epsilon buys", layouts.errors, frames, note=note)


def landings(outlook: Preflight, landed: Mapping[str, Floats], truth: float, ticks: tuple[float, ...]) -> Figure:
    """Histograms of simulated releases, from their positions in the first prior."""
    prior = next(iter(outlook.priors.declared.values()))
    edges = np.linspace(0, 1, 32)
    counts = np.array([np.histogram(landed[choice], edges)[0] for choice in layouts.CHOICES])
    lane, column = np.nonzero(counts)
    rows = pd.DataFrame(
        {
            "choice": np.array(list(layouts.CHOICES.values()))[lane],
            "low": prior.factor(edges[column]),
            "high": prior.factor(edges[column + 1]),
            "floor": 2 - lane,
            "top": 2 - lane + 0.88 * counts[lane, column] / counts.max(axis=1)[lane],
        }
    )
    marks = pd.DataFrame({"low": [prior.range[0]], "high": [prior.range[1]], "truth": [truth]})
    note = "Simulated with NumPy; nothing is spent. The pale area is the prior."
    return Figure("Where releases land", layouts.landings, {"rows": rows, "marks": marks}, {"ticks": ticks}, note)


def budget_bar(spent: float, budget: float) -> Figure:
    return Figure("Budget spent", layouts.budget, {"rows": pd.DataFrame({"spent": [spent], "budget": [budget]})})


def audit_bounds(attacks: pd.DataFrame) -> Figure:
    note = "A bar must not pass its tick, which is the claim."
    return Figure("Epsilon that the attack proves", layouts.bounds, {"rows": attacks}, note=note)
