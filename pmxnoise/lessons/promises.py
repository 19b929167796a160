"""Differential privacy and dominance noise on the same sums. All is in closed form: no noise is drawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import numeric_column
from pmxnoise.display import Card, Shown, Table, digits, percent
from pmxnoise.display.figure import Figure
from pmxnoise.errors import InputError
from pmxnoise.numerics import spread
from pmxnoise.privacy.budget import exact
from pmxnoise.privacy.neighbours import best_accuracy
from pmxnoise.tables import Params, loss_expectation, risk_dominance

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer

PROMISES = ("dominance noise", "differential privacy")


@dataclass(frozen=True, repr=False, eq=False)
class TwoPromises(Shown):
    """A confidential comparison.

    Attributes
    ----------
    data : DataFrame
        For each cell and each promise: the true total, ``rho``, the expected ``loss`` and the scenario I ``risk``.
    """

    data: pd.DataFrame
    epsilon: float
    cap: float

    def plot(self) -> Figure:
        """Loss against a cell's size, and risk against its dominance."""
        from pmxnoise.lessons import charts

        cells = len(self.data) // 2
        some = spread(cells, 150)
        rows = self.data.iloc[np.concatenate([some, some + cells])][["promise", "total", "rho", "loss", "risk"]]
        note = "Each cell has one point for each promise." + f" {len(some)} of {cells:,} are drawn." * (
            len(some) < cells
        )
        options = {"promises": PROMISES, "per_cell": True}
        return Figure("Loss and risk", charts.promises, {"rows": rows}, options, note, confidential=True)

    def _card(self) -> Card:
        groups = self.data.groupby("promise", sort=False)
        losses = groups["loss"].median().map(percent)
        summary = pd.DataFrame(
            {
                "median loss": losses,
                "worst scenario I risk": groups["risk"].max().map(percent),
                "holds against": ["the attackers in the policy", "any attacker, whatever they know"],
            }
        )
        return Card(
            "Two kinds of promise",
            f"The median cell loses {losses.iloc[0]} under dominance noise "
            f"and {losses.iloc[1]} under differential privacy.",
            facts={"Differential privacy": f"ε = {self.epsilon:g}, with each unit capped at {digits(self.cap)} in all"},
            figures=[self.plot],
            tables=[Table("Side by side", summary.reset_index())],
            confidential=True,
        )


def two_promises(
    data: pd.DataFrame, by: str, value: str, unit: str, params: Params, epsilon: float, cap: float
) -> TwoPromises:
    """Compare both promises on the totals of one column's categories.

    Under differential privacy, each unit's contributions are scaled down to at most `cap` in all, and each cell gets
    Laplace noise of scale ``cap / epsilon``. Nothing is released: the result is confidential.

    Examples
    --------
    >>> firms = pd.DataFrame({"firm": [1, 2], "region": "N", "sales": [90, 10]})
    >>> params = Params().commit_diff().commit_dominance(sigma_nu=0.4, n=4)
    >>> two_promises(firms, "region", "sales", "firm", params, epsilon=1, cap=100).data["loss"].round(2).tolist()
    [0.21, 1.0]
    """
    checks.instance("data", data, pd.DataFrame)
    epsilon, cap = float(exact("epsilon", epsilon)), checks.number("cap", cap, above=0)
    values = pd.Series(numeric_column(data, value, "value"), index=data.index)
    if (values < 0).any() or not (values > 0).any():
        raise InputError(f"This lesson needs positive values, and no negative ones, in {value!r}.")
    keys = [checks.column(data, by, "by"), checks.column(data, unit, "unit")]
    parts = values.groupby(keys, dropna=False).sum().loc[lambda sums: sums > 0]
    capped = parts * np.minimum(cap / parts.groupby(level=1, dropna=False).transform("sum"), 1)
    cells = parts.groupby(level=0, dropna=False)
    total, kept = cells.sum(), capped.groupby(level=0, dropna=False).sum()
    compared = _compared(total.to_numpy(), (cells.max() / total).to_numpy(), kept.to_numpy(), params, cap / epsilon)
    compared.insert(0, "cell", np.tile(total.index, 2))
    return TwoPromises(compared, epsilon, cap)


def explore(params: Params) -> Explorer:
    from pmxnoise.display.explorer import Explorer, Scene, ladder, slider
    from pmxnoise.lessons import charts

    rho = np.linspace(0.01, 1, 100)

    def scene(epsilon: float, size: float) -> Scene:
        # The cap is 1, and only the largest unit can exceed it.
        rows = _compared(np.full(len(rho), size), rho, size - np.maximum(rho * size - 1, 0), params, 1 / epsilon)
        ours, private = (percent(loss) for loss in rows["loss"][:: len(rho)])
        sentence = (
            f"If nobody dominates it, a cell {size:g} times the cap loses {ours} under dominance noise and "
            f"{private} under differential privacy. Only the second promises that no attacker can tell whether a unit "
            f"is in it more than {percent(float(best_accuracy(epsilon)))} of the time."
        )
        options = {"promises": PROMISES, "per_cell": False}
        return Scene(rows, sentence, Figure("Loss and risk in one cell", charts.promises, {"rows": rows}, options))

    controls = {
        "epsilon": slider("Epsilon", ladder(0.1, 10), 1, at_least=1e-6, at_most=1e6),
        "size": slider("Cell total / cap", ladder(0.1, 100), 2, at_least=1e-6, at_most=1e9),
    }
    return Explorer("What does each promise cost?", scene, controls)


def _compared(total: Any, rho: Any, kept: Any, params: Params, scale: float) -> pd.DataFrame:
    noise, beta = checks.instance("params", params, Params).noise, params.beta_dominance
    bias, largest = np.abs(total - kept), rho * total

    def published_below(limit: Any) -> Any:
        distance = (limit - kept) / scale
        return 0.5 - 0.5 * np.sign(distance) * np.expm1(-np.abs(distance))

    losses = loss_expectation(rho, *noise), (bias + scale * np.exp(-bias / scale)) / total
    risks = (
        risk_dominance(rho, *noise, beta),
        published_below((1 + beta) * largest) - published_below((1 - beta) * largest),
    )
    frames = (
        pd.DataFrame({"promise": promise, "total": total, "rho": rho, "loss": loss, "risk": risk})
        for promise, loss, risk in zip(PROMISES, losses, risks, strict=True)
    )
    return pd.concat(frames, ignore_index=True)
