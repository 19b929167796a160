"""Differential privacy and dominance noise on the same sums. All is in closed form: no noise is drawn."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import numeric_column
from pmxnoise.display import Card, Notice, Shown, Table, at_most, digits, percent
from pmxnoise.display.figure import Figure
from pmxnoise.errors import InputError
from pmxnoise.numerics import spread
from pmxnoise.privacy.budget import exact
from pmxnoise.privacy.neighbours import best_accuracy
from pmxnoise.tables import Params, loss_expectation, risk_dominance

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer

PROMISES = ("dominance noise", "differential privacy")
_WITHOUT = "the same, unit left out"


@dataclass(frozen=True, repr=False, eq=False)
class TwoPromises(Shown):
    """A confidential comparison.

    Attributes
    ----------
    data : DataFrame
        For each cell and each promise: the true total, ``rho``, the expected ``loss`` and the scenario I ``risk``.
        Under differential privacy, ``risk_without`` is that risk with the largest unit's data left out. The promise
        limits the ratio of the two, and neither one alone.
    """

    data: pd.DataFrame
    epsilon: float
    cap: float

    def plot(self) -> Figure:
        """Loss against a cell's size, and risk against its dominance."""
        cells = len(self.data) // 2
        some = spread(cells, 150)
        note = "Each cell has one point of each kind." + f" {len(some)} of {cells:,} are drawn." * (len(some) < cells)
        figure = _figure("Loss and risk", self.data.iloc[np.concatenate([some, some + cells])], per_cell=True)
        return replace(figure, note=note, confidential=True)

    def _card(self) -> Card:
        groups = self.data.groupby("promise", sort=False)
        losses, risks = groups["loss"].median().map(percent), groups["risk"].max().map(percent)
        membership = ["no limit", at_most(float(best_accuracy(self.epsilon)))]
        rows = [
            ("Loss in the median cell", *losses),
            ("Highest risk that a total is near its largest unit", *risks),
            ("Right guesses at whether a unit is in the data", *membership),
            ("The promise holds against", "the attackers in the policy", "any attacker"),
        ]
        cap = f"ε = {digits(self.epsilon, 6)}, with each unit capped at {digits(self.cap)} in all"
        return Card(
            "Two kinds of promise",
            f"The median cell loses {losses.iloc[0]} under dominance noise "
            f"and {losses.iloc[1]} under differential privacy.",
            facts={"Differential privacy": cap},
            notices=[_what_the_risk_means(self.data, self.epsilon)],
            figures=[self.plot],
            tables=[Table("Side by side", pd.DataFrame(rows, columns=["", *map(str.capitalize, PROMISES)]))],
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
    data = checks.frame("data", data)
    epsilon, cap = float(exact("epsilon", epsilon)), checks.number("cap", cap, above=0)
    values = pd.Series(numeric_column(data, value, "value"), index=data.index)
    if (values < 0).any() or not (values > 0).any():
        raise InputError(f"This lesson needs positive values, and no negative ones, in {value!r}.")
    keys = [checks.column(data, by, "by"), checks.column(data, unit, "unit")]
    parts = values.groupby(keys, dropna=False).sum().loc[lambda sums: sums > 0]
    capped = parts * np.minimum(cap / parts.groupby(level=1, dropna=False).transform("sum"), 1)
    cells = parts.groupby(level=0, dropna=False)
    total, kept = cells.sum(), capped.groupby(level=0, dropna=False).sum()
    of_largest = capped.to_numpy()[parts.reset_index(drop=True).groupby(cells.ngroup().to_numpy()).idxmax()]
    rho, others = (cells.max() / total).to_numpy(), kept.to_numpy() - of_largest
    compared = _compared(total.to_numpy(), rho, kept.to_numpy(), others, params, cap / epsilon)
    compared.insert(0, "cell", np.tile(total.index, 2))
    return TwoPromises(compared, epsilon, cap)


def explore(params: Params) -> Explorer:
    from pmxnoise.display.explorer import Explorer, Scene, ladder, slider

    rho = np.linspace(0.01, 1, 100)

    def scene(epsilon: float, size: float) -> Scene:
        # The cap is 1, and only the largest unit can exceed it.
        others = size * (1 - rho)
        rows = _compared(np.full(len(rho), size), rho, others + np.minimum(rho * size, 1), others, params, 1 / epsilon)
        ours, private = (percent(loss) for loss in rows["loss"][:: len(rho)])
        sentence = (
            f"If nobody dominates it, a cell {digits(size)} times the cap loses {ours} under dominance noise and "
            f"{private} under differential privacy. Only the second limits right guesses at whether a unit is in it: "
            f"{at_most(float(best_accuracy(epsilon)))}."
        )
        return Scene(rows, sentence, _figure("", rows, per_cell=False), [_what_the_risk_means(rows, epsilon)])

    controls = {
        "epsilon": slider("Epsilon", ladder(0.1, 10), 1, at_least=1e-6, at_most=1e6),
        "size": slider("Cell total / cap", ladder(0.1, 100), 2, at_least=1e-6, at_most=1e9),
    }
    return Explorer("What does each promise cost?", scene, controls)


def _compared(total: Any, rho: Any, kept: Any, others: Any, params: Params, scale: float) -> pd.DataFrame:
    """`kept` is what the cap leaves of each total, and `others` is the same without the largest unit."""
    noise, beta = checks.instance("params", params, Params).noise, params.beta_dominance
    bias, largest = np.abs(total - kept), rho * total

    def near_largest(centre: Any) -> Any:
        distances = (np.array([[1 - beta], [1 + beta]]) * largest - centre) / scale
        low, high = 0.5 - 0.5 * np.sign(distances) * np.expm1(-np.abs(distances))
        return high - low

    dominance = {"loss": loss_expectation(rho, *noise), "risk": risk_dominance(rho, *noise, beta)}
    private = {"loss": (bias + scale * np.exp(-bias / scale)) / total, "risk": near_largest(kept)}
    frames = (
        pd.DataFrame({"promise": promise, "total": total, "rho": rho, **columns})
        for promise, columns in zip(
            PROMISES, (dominance, private | {"risk_without": near_largest(others)}), strict=True
        )
    )
    return pd.concat(frames, ignore_index=True)


def _what_the_risk_means(compared: pd.DataFrame, epsilon: float) -> Notice:
    worst = compared.loc[compared["risk"].where(compared["promise"] == PROMISES[1]).idxmax()]
    factor = f"by a factor of {digits(math.exp(epsilon))} at most" if epsilon < 20 else "by a factor of exp(ε) at most"
    return Notice(
        f"Under differential privacy the highest risk is {percent(worst['risk'])}. The same cell has "
        f"{percent(worst['risk_without'])} with the unit's data left out: a total can land near its figure by "
        f"coincidence. The promise is that taking part raises any risk {factor}.",
        "info",
    )


def _figure(title: str, compared: pd.DataFrame, per_cell: bool) -> Figure:
    from pmxnoise.lessons.pictures import layouts

    private = compared[compared["promise"] == PROMISES[1]]
    without = private.assign(promise=_WITHOUT, risk=private["risk_without"], loss=np.nan)
    rows = pd.concat([compared, without])[["promise", "total", "rho", "loss", "risk"]]
    return Figure(title, layouts.promises, {"rows": rows}, {"lines": (*PROMISES, _WITHOUT), "per_cell": per_cell})
