"""The rows to draw for perturbed tables, in bounded number."""

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_text
from pmxnoise.display import percent
from pmxnoise.display.figure import Figure
from pmxnoise.tables.cells.dimensions import MARGIN
from pmxnoise.tables.policy.loss import loss_ci, loss_expectation
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.publish.assessment import Deviations
from pmxnoise.tables.seam import VIEWS
from pmxnoise.tables.views import table_layouts

_CELLS_DRAWN = 800
_MOST_COLOURS = 9
_BANDS = 20


@VIEWS.register
def impact(
    deviations: Deviations,
    params: Params,
    promise: str,
    level: float,
    colours: pd.Series | None,
    alpha: float,
    n_grid: int,
) -> Figure:
    """A sample of the cells as points, and all of them in the observed means."""
    grid = np.linspace(0, 1, checks.whole("n_grid", n_grid, at_least=2, at_most=1000))
    level = checks.number("level", level, above=0, below=1)
    reach, mean = loss_ci(grid, *params.noise, level), loss_expectation(grid, *params.noise)
    envelope = pd.DataFrame({"rho": grid, "low": -reach, "high": reach, "above": mean, "below": -mean})

    rows, rho, deviation, _ = deviations
    band = np.minimum(rho * _BANDS, _BANDS - 1).astype(int)
    count, rho_sum, loss_sum = (np.bincount(band, values) for values in (None, rho, np.abs(deviation)))
    filled = count >= 10
    observed = pd.DataFrame({"rho": rho_sum[filled] / count[filled], "mean": loss_sum[filled] / count[filled]})

    drawn = np.sort(np.random.default_rng(0).choice(len(rows), min(len(rows), _CELLS_DRAWN), replace=False))
    cells = pd.DataFrame({"rho": rho[drawn], "deviation": deviation[drawn]})
    if colours is not None:
        labels = as_text(colours.iloc[rows[drawn]]).replace({"": "(missing)", MARGIN: "(margin)"}).str.slice(0, 60)
        cells["colour"] = labels.where(labels.isin(labels.value_counts().index[:_MOST_COLOURS]), "(other)").array
    sampled = f"{len(drawn):,} of {len(rows):,} cells are drawn.\n" * (len(drawn) < len(rows))
    return Figure(
        "Deviation against dominance",
        table_layouts.impact,
        {"cells": cells, "envelope": envelope, "observed": observed},
        {
            "alpha": checks.number("alpha", alpha, above=0, at_most=1),
            "colour_title": None if colours is None else str(colours.name),
        },
        f"{sampled}Band and lines: {percent(level)} and the mean, {promise}. Diamonds: the observed mean.",
        confidential=True,
    )
