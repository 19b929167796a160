"""Figures of calibration grids, each of bounded size."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import digits, percent
from pmxnoise.display.figure import Figure
from pmxnoise.errors import warn
from pmxnoise.numerics import Floats, spread
from pmxnoise.tables.policy.differencing import DifferencingGrid, calib_diff
from pmxnoise.tables.policy.frontier import suggest_n
from pmxnoise.tables.policy.grid import DominanceGrid, Kept
from pmxnoise.tables.seam import VIEWS
from pmxnoise.tables.views import policy_layouts

_MOST_CURVES = 6
_MOST_PANELS = 12
_MOST_CHOSEN = 10
_POINTS = 60
# For each x axis: the parameter that colours the curves, and those that make panels.
_ARRANGEMENTS = {
    "rho": ("n", ["sigma_nu", "beta", "sigma_eps"]),
    "loss": ("sigma_nu", ["n", "beta", "sigma_eps"]),
    "sigma_nu": ("n", ["beta", "sigma_eps"]),
    "n": ("sigma_nu", ["beta", "sigma_eps"]),
}
_COLUMNS = ("kind", "scenario", "sigma_nu", "sigma_eps", "n", "beta", "tau", "rho", "risk", "EZ", "CI")


@VIEWS.register
def differencing_frontier(grid: DifferencingGrid, loss: str) -> Figure:
    titles = {**_loss_titles(grid.level), "sigma_eps": "sigma_eps"}
    checks.choice("loss", loss, titles)
    betas, taus = np.unique(grid.beta), np.unique(grid.tau)
    shown = calib_diff(None, betas[spread(len(betas), _MOST_CURVES)], taus[spread(len(taus), _POINTS)], grid.level).data
    curves = shown.assign(x=shown[loss], risk=shown["tau"], scenario="I")
    parts = {"curve": curves, "mark": curves if len(taus) <= 20 else curves[:0]}
    note = f"{_MOST_CURVES} of {len(betas):,} values of beta are drawn." * (len(betas) > _MOST_CURVES)
    figure = _figure("What a differencing ceiling costs", note, parts, "beta", [], titles[loss], "Risk ceiling tau", {})
    return replace(figure, numbers=shown)


@VIEWS.register
def risk_profile(grid: DominanceGrid, kept: Kept, thresholds: Any) -> Figure:
    shown, note = legible(grid, kept, "rho")
    curves = _curves(shown).assign(x=lambda rows: rows["rho"])
    panels = ["scenario", "beta", "sigma_eps", "sigma_nu"]
    lines = {"threshold": _levels("thresholds", thresholds)}
    return _figure("Risk against dominance", note, {"curve": curves}, "n", panels, "Dominance ρ", "Risk", lines)


@VIEWS.register
def tradeoff(grid: DominanceGrid, kept: Kept, loss: str, rho_marks: Any, thresholds: Any) -> Figure:
    title = _loss_titles(grid.level)[checks.choice("loss", loss, ("EZ", "CI"))]
    shown, note = legible(grid, kept, "loss")
    curves = _curves(shown).assign(x=lambda rows: rows[loss])
    marks = _levels("rho_marks", rho_marks)
    # The marked levels are computed exactly, whether or not the grid has them.
    exact = _labelled(replace(shown, rho=np.union1d(marks[marks > 0], [0.5])).data).assign(x=lambda rows: rows[loss])
    floors = curves.drop_duplicates(["scenario", "sigma_eps", "n", "beta"]).drop(columns=["rho", "risk"])
    at_zero = shown.losses(0, {name: floors[name].to_numpy() for name in ("sigma_nu", "sigma_eps", "n")})
    floors = floors.assign(x=at_zero[loss], **at_zero)
    parts = {"curve": curves, "symbol": exact[exact["rho"].isin(marks)], "floor": floors}
    note = f"Each curve follows a cell as its dominance ρ grows. Dotted: the least loss.\n{note}"
    lines = {"threshold": _levels("thresholds", thresholds)}
    return _figure(
        "Risk against loss", note, parts, "sigma_nu", ["scenario", "beta", "sigma_eps", "n"], title, "Risk", lines
    )


@VIEWS.register
def risk_max(
    grid: DominanceGrid, kept: Kept, x_axis: str, tau: Any, mark_frontier: bool | None, marks: Any, thresholds: Any
) -> Figure:
    colour, _ = _ARRANGEMENTS[checks.choice("x_axis", x_axis, ("sigma_nu", "n"))]
    shown, note = legible(grid, kept, x_axis)
    along = getattr(shown, x_axis)

    def worst(values: Floats) -> pd.DataFrame:
        summary = _labelled(replace(shown, **{x_axis: values}).summary())  # type: ignore[arg-type]
        return summary.assign(x=summary[x_axis], risk=summary["risk_max"], family=summary["scenario"].str.rstrip("ab"))

    parts = {"curve": worst(along[spread(len(along), 2 * _POINTS)])}
    if checks.as_list(marks) or len(along) <= 8:
        parts["mark"] = worst(checks.numbers("marks", marks, above=0)[:_POINTS] if checks.as_list(marks) else along)
    ceilings = _levels("tau", tau)
    defined = x_axis == "n" and len(ceilings) == 1 and "I" in [scenario.name for scenario in shown.betas]
    if mark_frontier and not defined:
        warn('The frontier is not marked: it needs x_axis="n", scenario I and a single tau.')
    if defined and mark_frontier is not False:
        betas = next(values for scenario, values in shown.betas.items() if scenario.name == "I")
        reach = (min(along[0], 1), min(max(2 * along[-1], 30), 1000))
        found = suggest_n(None, shown.sigma_nu, betas, ceilings, shown.sigma_eps, n_range=reach).data
        found = found[found["n_max"].between(along[0], along[-1])]
        parts["frontier"] = found.assign(x=found["n_max"], risk=found["risk_at_n_max"], family="I")
        note = f"Diamonds: the largest n that meets the ceiling.\n{note}"
    note = "Level line: the ceiling. " * bool(len(ceilings)) + note
    lines = {"threshold": _levels("thresholds", thresholds), "ceiling": ceilings}
    panels = ["family", "beta", "sigma_eps"]
    return _figure(f"Worst-case risk against {x_axis}", note, parts, colour, panels, x_axis, "Worst-case risk", lines)


def _loss_titles(level: float) -> dict[str, str]:
    return {"EZ": "Mean loss (%)", "CI": f"{percent(level)} loss bound (%)"}


def _levels(name: str, values: Any) -> Floats:
    return checks.numbers(name, values, at_least=0, at_most=1)[:_MOST_CHOSEN] if checks.as_list(values) else np.zeros(0)


def legible(grid: DominanceGrid, kept: Kept, x_axis: str, most_panels: int = _MOST_PANELS) -> tuple[DominanceGrid, str]:
    """Filter, then thin to what a reader can tell apart. Values that were asked for by name get room first."""
    chosen, (colour, panels) = kept.of(grid), _ARRANGEMENTS[x_axis]
    counts = {name: len(getattr(chosen, name)) for name in ("sigma_nu", "sigma_eps", "n")}
    counts["beta"] = max(map(len, chosen.betas.values()))
    most = {colour: _MOST_CURVES if getattr(kept, colour) is None else _MOST_CHOSEN}
    room = most_panels // len(chosen.betas)
    for name in sorted(panels, key=lambda name: getattr(kept, name) is None):
        most[name] = min(counts[name], room, 6 if getattr(kept, name) is None else room)
        room //= most[name]
    thinned = [f"{most[name]} of {counts[name]:,} values of {name}" for name in most if most[name] < counts[name]]
    return chosen.thinned(**most), f"Drawn: {', '.join(thinned)}." if thinned else ""


def _curves(grid: DominanceGrid) -> pd.DataFrame:
    # The curves bend most at high dominance, so that is where a thinned grid keeps most points.
    last = len(grid.rho) - 1
    places = (
        np.arange(last + 1) if last < _POINTS else np.unique((last * np.linspace(0, 1, _POINTS) ** 0.5).astype(int))
    )
    return _labelled(replace(grid, rho=grid.rho[places]).data)


def _labelled(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if "scenario" in frame else frame.assign(scenario="I")


def _figure(
    title: str,
    note: str,
    parts: Mapping[str, pd.DataFrame],
    colour: str,
    panels: list[str],
    x_title: str,
    y_title: str,
    lines: Mapping[str, Floats],
) -> Figure:
    curves = parts["curve"]
    varying = [name for name in panels if curves[name].nunique() > 1]
    keys = curves[varying].drop_duplicates().sort_values(varying) if varying else curves[varying][:1]
    levels = [keys.assign(kind=kind, risk=level) for kind, values in lines.items() for level in values]
    rows = pd.concat([*(part.assign(kind=kind) for kind, part in parts.items()), *levels], ignore_index=True)
    names = [
        "|".join(_setting(name, value) for name, value in zip(varying, key, strict=True)) for key in keys.to_numpy()
    ]
    place = (
        pd.MultiIndex.from_frame(keys).get_indexer(pd.MultiIndex.from_frame(rows[varying]))
        if varying
        else 0 * rows.index
    )
    values, rank = np.unique(rows[colour].fillna(curves[colour].iloc[0]), return_inverse=True)
    rows = rows.assign(panel=np.array(names)[place], place=place, rank=rank, step=rows.index)
    rows["series"] = np.array([digits(value, 4) for value in values])[rank]
    extras = [kind for kind in rows["kind"].unique() if kind != "curve"]
    if "family" in panels and {"IIa", "IIb"} & set(curves["scenario"].unique()):
        extras.append("dashes")
    fixed = ", ".join(_setting(name, curves[name].iloc[0]) for name in panels if name not in varying)
    columns = ["kind", "panel", "place", "series", "rank", "scenario", "step", "x", "risk"]
    columns += ["rho"] * ("symbol" in extras)
    numbers = rows.loc[rows["kind"].isin(parts), [name for name in _COLUMNS if name in rows]]
    options = {
        "x_title": x_title,
        "y_title": y_title,
        "colour_title": colour,
        "panels": len(keys),
        "extras": tuple(extras),
    }
    subtitle = "\n".join(filter(None, [fixed, *note.split("\n")]))
    return Figure(title, policy_layouts.risk_curves, {"rows": rows[columns]}, options, subtitle, numbers=numbers)


def _setting(name: str, value: Any) -> str:
    return f"Scenario {value}" if name in ("scenario", "family") else f"{name} = {digits(value)}"
