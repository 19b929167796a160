"""What the noise did to a table, beside what was promised. Everything here is confidential."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_text
from pmxnoise.display import Card, Notice, Shown, Table, counted, percent
from pmxnoise.numerics import Floats, Ints
from pmxnoise.tables.policy.loss import loss_expectation
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.policy.risk import risk_prule

_HEADINGS = {
    "n_cells": "cells",
    "mean_abs_dev": "mean",
    "median_abs_dev": "median",
    "q90_abs_dev": "q90",
    "max_abs_dev": "max",
    "rmse_rel": "RMS",
    "theo_mean_abs": "theory",
    "observed_pct": "observed hits (%)",
    "theo_mean": "mean risk in theory",
    "theo_max": "worst risk in theory",
}
_PROBE_CELLS = 10_000


@dataclass(frozen=True)
class Outcome:
    """One entry per cell. `rho`, `rho2` and `noisy` are NaN for a withheld cell. Cells with one key have one `draw`."""

    total: Floats
    rho: Floats
    rho2: Floats | None
    noisy: Floats
    draw: Floats

    @property
    def published(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.rho))

    def deviation(self, rows: Ints) -> Floats:
        """The relative deviation Z, before flooring and rounding."""
        return (self.noisy[rows] - self.total[rows]) / self.total[rows]

    def shares_draws(self, rows: Ints) -> bool:
        """Whether so many of these cells share a draw that their averages are unsteady."""
        probe = self.draw[rows[:_PROBE_CELLS]]
        return len(np.unique(probe)) < 0.9 * len(probe)


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Shown):
    """A confidential report on the published cells.

    Attributes
    ----------
    data : DataFrame
        One row per group.
    cells : DataFrame or None
        For the linked risk: one row per dominated cell, the most exposed first.
    """

    data: pd.DataFrame
    _title: str
    _lead: str
    _shares_draws: bool
    cells: pd.DataFrame | None = None

    def _card(self) -> Card:
        shown = self.data.rename(columns=lambda name: _HEADINGS.get(name, name.replace("pct_above_", "% over ")))
        tables = [Table("By group", shown)]
        if self.cells is not None and len(self.cells):
            tables.append(Table("Most exposed cells", self.cells, 6))
        shared = "Many of these cells have the same contributors, and so the same draw. With fewer independent draws, "
        notices = [Notice(f"{shared}what is observed can be far from theory.", "info")] * self._shares_draws
        return Card(self._title, self._lead, notices=notices, tables=tables, confidential=True)


def utility(outcome: Outcome, params: Params, by: list[pd.Series], thresholds: Any) -> Assessment:
    limits = checks.numbers("thresholds", thresholds, at_least=0) if checks.as_list(thresholds) else np.zeros(0)
    rows = outcome.published
    loss = 100 * np.abs(outcome.deviation(rows))
    expected = 100 * loss_expectation(outcome.rho[rows], *params.noise)
    exceeding = {f"pct_above_{limit:g}": 100.0 * (loss > limit) for limit in limits}
    groups = _grouped({"loss": loss, "square": loss**2, "expected": expected, **exceeding}, by, rows)
    means, quantiles = groups.mean(), groups["loss"].quantile([0.5, 0.9]).to_numpy().reshape(-1, 2)
    data = pd.DataFrame(
        {
            "n_cells": groups.size(),
            "mean_abs_dev": means["loss"],
            "median_abs_dev": quantiles[:, 0],
            "q90_abs_dev": quantiles[:, 1],
            "max_abs_dev": groups["loss"].max(),
            "rmse_rel": np.sqrt(means["square"]),
            "theo_mean_abs": means["expected"],
            **{name: means[name] for name in exceeding},
        }
    )
    lead = "There is no published cell."
    if len(rows):
        observed, theory = percent(loss.mean() / 100), percent(expected.mean() / 100)
        lead = f"Cells moved by {observed} on average, where theory expects {theory}."
    return Assessment(_labelled(data), "Observed loss, in percent", lead, outcome.shares_draws(rows))


def direct_risk(outcome: Outcome, params: Params, by: list[pd.Series], scenario: str, beta: float) -> Assessment:
    rows = outcome.published
    rho = outcome.rho[rows]
    # A cell without a second contributor has nothing to subtract.
    known = np.nan_to_num(outcome.rho2[rows]) if scenario == "II" and outcome.rho2 is not None else 0
    hit = np.abs(1 + outcome.deviation(rows) - known - rho) < beta * rho
    return risk_report(outcome, hit, risk_prule(rho, known, *params.noise, beta), by, rows, scenario, beta)


def risk_report(
    outcome: Outcome, hit: Any, risk: Floats, by: list[pd.Series], rows: Ints, scenario: str, beta: float
) -> Assessment:
    groups = _grouped({"hit": 100.0 * hit, "risk": risk}, by, rows)
    columns = {"n_cells": groups.size(), "observed_pct": groups["hit"].mean()}
    columns |= {"theo_mean": groups["risk"].mean(), "theo_max": groups["risk"].max()}
    kind = "dominated cell" if scenario == "linked" else "published cell"
    lead = f"There is no {kind}."
    if len(rows):
        lead = (
            f"The attack comes within ±{percent(beta)} of the largest contribution in {percent(hit.mean())} of "
            f"{counted(len(rows), kind)}. The closed form expects {percent(risk.mean())}, "
            f"and {percent(risk.max())} at worst."
        )
    data = _labelled(pd.DataFrame({"scenario": scenario, "beta": beta, **columns}))
    return Assessment(data, f"Observed risk, scenario {scenario}", lead, outcome.shares_draws(rows))


def _grouped(values: Mapping[str, Floats], by: list[pd.Series], rows: Ints) -> Any:
    keys = [column.array.take(rows) for column in by] or [pd.Categorical.from_codes(np.zeros(len(rows), int), ["all"])]
    return pd.DataFrame(values, copy=False).groupby([pd.Series(key) for key in keys], dropna=False, observed=True)


def _labelled(data: pd.DataFrame) -> pd.DataFrame:
    keys = [as_text(cells).replace("", "(missing)") for _, cells in data.index.to_frame(index=False).items()]
    labels = keys[0].str.cat(keys[1:], sep=" / ") if len(keys) > 1 else keys[0]
    return data.set_axis(pd.Index(labels, name="group")).reset_index()
