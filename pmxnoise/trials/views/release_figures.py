"""The rows to draw for priors, releases and budgets, in bounded number."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise.display import counted
from pmxnoise.display.figure import Figure
from pmxnoise.numerics import Floats
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import QUANTITIES, Prior, Priors
from pmxnoise.trials.release.findings import Correction
from pmxnoise.trials.release.preflight import Preflight
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.views import release_layouts, study_figures


def factor_ticks(low: float, high: float) -> tuple[float, ...]:
    """Round factors for a log axis."""
    base = 2.0 if high / low <= 1024 else 10.0
    powers = base ** np.arange(np.floor(np.log(low) / np.log(base) + 1e-9), np.log(high) / np.log(base) + 1 - 1e-9)
    return tuple(powers.tolist()) if len(powers) > 3 else tuple(sorted({low, 1.0, high}))


@VIEWS.register
def prior_ranges(priors: Mapping[str, Prior]) -> Figure:
    return _ranges("How far the truth may be from the public model", "", priors, {})


@VIEWS.register
def corrections(priors: Priors, found: Mapping[str, Correction]) -> Figure:
    named = {QUANTITIES[name]: prior for name, prior in priors.released.items()}
    note = "Dot: the released factor. Line: its 90% interval. Pale bar: the prior."
    return _ranges("Each correction inside its prior", note, named, {QUANTITIES[name]: c for name, c in found.items()})


@VIEWS.register
def corrected_curves(public: StructuralModel, corrected: StructuralModel, design: TrialDesign) -> Figure:
    models = {"public model": public, "corrected model": corrected}
    return study_figures.typical_curves("Typical curves under the highest dose", models, "corrected model", design)


def _ranges(title: str, note: str, priors: Mapping[str, Prior], found: Mapping[str, Correction]) -> Figure:
    rows = pd.DataFrame(
        [
            (name, *prior.range, *((found[name].factor, *found[name].interval) if found else [np.nan] * 3))
            for name, prior in priors.items()
        ],
        columns=["quantity", "prior_low", "prior_high", "factor", "low", "high"],
    )
    ticks = factor_ticks(float(rows["prior_low"].min()), float(rows["prior_high"].max()))
    return Figure(title, release_layouts.ranges, {"rows": rows}, {"ticks": ticks}, note)


@VIEWS.register
def error_against_epsilon(outlook: Preflight) -> Figure:
    name = next(iter(outlook.priors.declared))

    def errors(epsilons: Any) -> pd.DataFrame:
        return pd.DataFrame(
            {"epsilon": at, "choice": label, "error": np.exp(replace(outlook, epsilon=at).log_errors(choice)[name])}
            for at in epsilons
            for choice, label in release_layouts.CHOICES.items()
        )

    grid = np.geomspace(min(0.01, outlook.epsilon / 10), max(10, outlook.epsilon), 10)
    frames = {"rows": errors(sorted({*grid.tolist(), outlook.epsilon})), "chosen": errors([outlook.epsilon])}
    note = f"{QUANTITIES[name]}, {counted(outlook.n_subjects, 'subject')}. The dashed line is your ε."
    return Figure("What epsilon buys", release_layouts.errors, frames, note=note)


def landings(prior: Prior, landed: Mapping[str, Floats], truth: float, ticks: tuple[float, ...]) -> Figure:
    """Histograms of simulated releases' factors."""
    edges = np.linspace(0, 1, 32)
    counts = np.array(
        [
            np.histogram(prior.position(np.log(landed[choice])).clip(0, 1), edges)[0]
            for choice in release_layouts.CHOICES
        ]
    )
    lane, column = np.nonzero(counts)
    rows = pd.DataFrame(
        {
            "choice": np.array(list(release_layouts.CHOICES.values()))[lane],
            "low": prior.factor(edges[column]),
            "high": prior.factor(edges[column + 1]),
            "share": counts[lane, column] / counts.sum(axis=1)[lane],
            "_floor": 2 - lane,
            "_top": 2 - lane + 0.88 * counts[lane, column] / counts.max(axis=1)[lane],
        }
    )
    marks = pd.DataFrame({"low": [prior.range[0]], "high": [prior.range[1]], "truth": [truth]})
    note = "Simulated with NumPy; nothing is spent. The pale area is the prior."
    return Figure(
        "Where releases land", release_layouts.landings, {"rows": rows, "marks": marks}, {"ticks": ticks}, note
    )


@VIEWS.register
def budget_bar(spent: float, budget: float) -> Figure:
    return Figure(
        "Budget spent", release_layouts.budget, {"rows": pd.DataFrame({"spent": [spent], "budget": [budget]})}
    )


@VIEWS.register
def audit_bounds(attacks: pd.DataFrame) -> Figure:
    note = "A bar must not pass its tick, which is the claim."
    return Figure("Epsilon that the attack proves", release_layouts.bounds, {"rows": attacks}, note=note)
