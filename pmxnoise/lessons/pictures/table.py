"""Risk against loss for a published table, on the public airline data."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import datasets, tables
from pmxnoise.display import Notice, apart, digits, percent
from pmxnoise.display.explorer import Explorer, Scene, button, slider, steps
from pmxnoise.display.figure import Figure
from pmxnoise.lessons.pictures import layouts
from pmxnoise.tables import Params
from pmxnoise.tables.views.policy_explorers import noise_sliders

_BY = ["time_zone", "origin"]
_FRONTIER = (0.02, 0.1, 0.14, 0.2, 0.3, 0.4, 0.6, 0.8)
# Noise is clipped, so a lower ceiling can be out of reach.
_LEAST_CEILING = 0.25
_TITLE = "A simulation on public airline data"
_NOTE = "Miles flown from New York in 2013, by time zone and airport. A cell's loss is this draw's."


class TableTradeoff(NamedTuple):
    """The chosen `params`, the expected mean `loss`, the most exposed cell's `risk`, and the `cells` that are drawn."""

    params: Params
    loss: float
    risk: float
    cells: pd.DataFrame


def explore(start: Params) -> Explorer:
    again, sliders = button("Draw again", lambda: None), noise_sliders(start)
    ceiling = slider("Ceiling", steps(0.3, 0.95, 0.05), start.tau_dominance, at_least=_LEAST_CEILING, below=1)
    controls = {"sigma_nu": sliders["sigma_nu"], "n": sliders["n"], "ceiling": ceiling, "again": again}

    def scene(sigma_nu: float, n: float, ceiling: float) -> Scene:
        return _scene(replace(start, sigma_nu=sigma_nu, n=n, tau_dominance=ceiling), sigma_nu, seed=again.value)

    return Explorer("What does protecting a table cost its readers?", scene, controls)


def _scene(params: Params, sigma_nu: float, seed: int) -> Scene:
    table = _tabulated(seed).perturb(params)
    published, truth = table.publish(), table.confidential
    cells = published[_BY].assign(
        published=published["miles_pert"] / 1e6,
        loss=(published["miles_pert"] / truth["miles"] - 1).abs(),
        dominance=truth["rho"],
    )
    risks = table.assess_risk("linked", by=_BY).data.set_index("group")["theo_mean"]
    cells["risk"] = risks[cells[_BY[0]].str.cat(cells[_BY[1]], sep=" / ")].to_numpy()
    levels = sorted({*_FRONTIER, sigma_nu})
    frontier = pd.DataFrame(
        [(level, *_risk_and_loss(replace(params, sigma_nu=level))) for level in levels],
        columns=["sigma_nu", "risk", "loss"],
    )
    frontier["_is_current"] = frontier["sigma_nu"] == sigma_nu
    frontier["_label"] = f"sigma_nu = {digits(sigma_nu)}"
    risk, loss = _risk_and_loss(params)
    texts = {"_published": cells["published"].map(lambda miles: digits(miles, 3 if miles >= 1 else 2))}
    texts |= {f"_{name}": cells[name].map(_whole_percent) for name in ("loss", "risk")}
    frames = {
        "cells": cells.assign(**texts),
        "frontier": frontier,
        "ceiling": pd.DataFrame({"ceiling": [params.tau_dominance]}),
    }
    sentence = (
        f"On average a cell is off by {percent(loss)}. In the most exposed one, the policy's outsider comes within "
        f"±{percent(params.beta_dominance)} of the largest airline {percent(risk)} of the time."
    )
    figure = Figure(_TITLE, layouts.table, frames, note=_NOTE)
    return Scene(TableTradeoff(params, loss, risk, cells), sentence, figure, _objections(params))


def _whole_percent(share: float) -> str:
    return "<1%" if share < 0.005 else f"{share:.0%}"


def _objections(params: Params) -> list[Notice]:
    """The first alone, since the picture must stay on the screen."""
    if not (over := [case for case in params.worst_cases() if case["overshoot"]]):
        return []
    risk, ceiling = apart(over[0]["risk"], over[0]["tau"])
    scenario = {"dominance": "Scenario I", "prule": "Scenario II", "diff": "Differencing"}[over[0]["scenario"]]
    text = f"{scenario}: these settings allow {risk}, over the ceiling of {ceiling}, so an export would refuse."
    return [Notice(text + " Any cell that this exposes gets more noise." * (over[0]["scenario"] == "dominance"))]


@lru_cache(maxsize=4)
def _tabulated(seed: int) -> tables.Cells:
    return tables.tabulate(_flights(), _BY, "miles", "carrier", np.random.default_rng(seed).bytes(32).hex())


@cache
def _flights() -> pd.DataFrame:
    return datasets.airline_miles()


@lru_cache(maxsize=1024)
def _risk_and_loss(params: Params) -> tuple[float, float]:
    """Neither depends on the secret."""
    table = _tabulated(0).perturb(params)
    risk, loss = table.assess_risk("linked").data, table.assess_utility(thresholds=None).data
    return float(risk["theo_max"].iloc[0]), float(loss["theo_mean_abs"].iloc[0]) / 100
