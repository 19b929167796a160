"""What the noise did to a table, beside what was promised. Everything here is confidential."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_text
from pmxnoise.display import Card, Notice, Shown, Table, apart, counted, percent
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.tables.cells.dimensions import MARGIN
from pmxnoise.tables.policy.params import ROUNDING, Params

SCENARIOS = ("I", "II", "linked")
_LOSSES = {
    "mean_abs_dev": "Mean loss",
    "theo_mean_abs": "Expected mean",
    "median_abs_dev": "Median",
    "q90_abs_dev": "90th percentile",
    "max_abs_dev": "Largest",
}
_RISKS = {"observed": "Hits", "theo_mean": "Expected hits", "theo_max": "Worst cell's risk", "ceiling": "Ceiling"}
_EXPOSURES = {"rho": "Largest unit's share", "risk_direct": "Risk as published", "risk_linked": "Risk of best attack"}
_EXPOSED_SHOWN = 6
_COUNTS = {"group": "Group", "n_cells": "Cells"}
_SHARED_DRAWS = Notice(
    "Many of these cells have the same contributors, who bring the same draws. With fewer independent draws, what is "
    "observed can be far from what is expected.",
    "info",
)


class Deviations(NamedTuple):
    """For some rows of a table: the dominance, the relative deviation, and the mean loss that theory expects."""

    rows: Ints
    rho: Floats
    deviation: Floats
    expected: Floats


class Attack(NamedTuple):
    """For some rows of a table: whether the guess hit, and the chance that it would."""

    scenario: str
    beta: float
    tau: float
    rows: Ints
    hit: Mask
    risk: Floats


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Shown):
    """A confidential report on the published cells.

    Attributes
    ----------
    data : DataFrame
        One row per group.
    cells : DataFrame or None
        For the linked risk: one row per cell that is dominated or at half its ceiling, the most exposed first.
    shares : DataFrame or None
        For a risk: `data` with every figure as a share, and the ceiling. They differ only on a finished table, where
        `data` has dominoise's columns.
    """

    data: pd.DataFrame
    _summary: Card
    cells: pd.DataFrame | None = None
    shares: pd.DataFrame | None = None

    def _card(self) -> Card:
        if self.cells is None or self.cells.empty:
            return self._summary
        first = self.cells.iloc[:_EXPOSED_SHOWN]
        labels = first.drop(columns=[*_EXPOSURES, "observed"]).astype("str").fillna("(missing)").to_numpy()
        names = [" / ".join(label for label in row if label != MARGIN) or MARGIN for row in labels]
        shown = pd.DataFrame({"Cell": names, **{name: first[name].array for name in _EXPOSURES}})
        exposed = Table("Most exposed cells", shown, headings=_EXPOSURES, formats=dict.fromkeys(_EXPOSURES, percent))
        return replace(self._summary, tables=[*self._summary.tables, exposed])


def rule(params: Params, scenario: str, beta: float | None) -> tuple[float, float]:
    """The `beta` to assess, and the scenario's ceiling."""
    policy = params.policy["prule" if scenario == "II" else "dominance"]
    return policy["beta"] if beta is None else checks.number("beta", beta, above=0, below=1), policy["tau"]


def groups(confidential: pd.DataFrame, index: pd.Index, by: Any, purpose: str) -> list[pd.Series]:
    """The columns to group by. Users may have added some to `confidential`, such as a band of dominance."""
    if by is not None and not confidential.index.equals(index):
        raise InputError("The rows of .confidential were changed, so they no longer match the table.")
    return [checks.column(confidential, name, purpose) for name in checks.as_list(by)]


def utility(deviations: Deviations, by: list[pd.Series], thresholds: Any, shares_draws: bool) -> Assessment:
    """All in percent, under dominoise's names."""
    limits = checks.numbers("thresholds", thresholds, at_least=0) if checks.as_list(thresholds) else np.zeros(0)
    loss, expected = 100 * np.abs(deviations.deviation), 100 * deviations.expected
    exceeding = {f"pct_above_{limit:g}": 100.0 * (loss > limit) for limit in limits}
    grouped = _grouped({"loss": loss, "square": loss**2, "expected": expected, **exceeding}, by, deviations.rows)
    means, quantiles = grouped.mean(), grouped["loss"].quantile([0.5, 0.9]).to_numpy().reshape(-1, 2)
    columns = {
        "n_cells": grouped.size(),
        "mean_abs_dev": means["loss"],
        "median_abs_dev": quantiles[:, 0],
        "q90_abs_dev": quantiles[:, 1],
        "max_abs_dev": grouped["loss"].max(),
        "rmse_rel": np.sqrt(means["square"]),
        "theo_mean_abs": means["expected"],
        **{name: means[name] for name in exceeding},
    }
    data, lead = _labelled(pd.DataFrame(columns)), "There is no published cell."
    if len(loss):
        observed, theory = percent(loss.mean() / 100), percent(expected.mean() / 100)
        lead = f"Cells moved by {observed} on average, where theory expects {theory}."
    tails = {name: f"Over {name.removeprefix('pct_above_')}%" for name in exceeding}
    tables = [_percentages("Loss", data, _LOSSES, 100)]
    tables += [_percentages("Share of the cells that moved far", data, tails, 100)] * bool(tails)
    card = Card("Observed loss", lead, notices=[_SHARED_DRAWS] * shares_draws, tables=tables, confidential=True)
    return Assessment(data, card)


def risk(attack: Attack, by: list[pd.Series], shares_draws: bool, footnote: str = "") -> Assessment:
    """All as shares."""
    grouped = _grouped({"hit": 1.0 * attack.hit, "risk": attack.risk}, by, attack.rows)
    columns = {"scenario": attack.scenario, "beta": attack.beta, "n_cells": grouped.size()}
    columns |= {"observed": grouped["hit"].mean(), "theo_mean": grouped["risk"].mean()}
    data = _labelled(pd.DataFrame(columns | {"theo_max": grouped["risk"].max(), "ceiling": attack.tau}))
    lead, notices = "There is no published cell.", [_SHARED_DRAWS] * shares_draws
    if len(attack.rows):
        lead = (
            f"The {'best ' * (attack.scenario == 'linked')}attack comes within ±{percent(attack.beta)} of the largest "
            f"contribution in {percent(attack.hit.mean())} of {counted(len(attack.rows), 'figure')}, where theory "
            f"expects {percent(attack.risk.mean())}."
        )
        notices.insert(0, _verdict(attack))
    title = "Risk from all that is published" if attack.scenario == "linked" else f"Risk in scenario {attack.scenario}"
    tables = [_percentages("Risk", data, _RISKS, 1)]
    card = Card(title, lead, notices=notices, tables=tables, footnote=footnote, confidential=True)
    return Assessment(data, card, shares=data)


def as_in_dominoise(risks: Assessment) -> Assessment:
    """Its frame has the hits in percent, and no ceiling."""
    data = risks.data.assign(observed=100 * risks.data["observed"]).drop(columns="ceiling")
    return replace(risks, data=data.rename(columns={"observed": "observed_pct"}))


def _verdict(attack: Attack) -> Notice:
    worst, ceiling = apart(attack.risk.max(), attack.tau)
    if over := int((attack.risk > attack.tau + ROUNDING).sum()):
        return Notice(f"The risk is over its ceiling of {ceiling} in {counted(over, 'cell')}, up to {worst}.", "danger")
    return Notice(f"No cell is over the ceiling of {ceiling}. The most exposed is at {worst}.", "good")


def _percentages(caption: str, data: pd.DataFrame, headings: Mapping[str, str], whole: float) -> Table:
    formats = dict.fromkeys(headings, lambda value: percent(value / whole))
    return Table(caption, data[[*_COUNTS, *headings]], headings={**_COUNTS, **headings}, formats=formats)


def _grouped(values: Mapping[str, Any], by: list[pd.Series], rows: Ints) -> Any:
    keys = [column.array.take(rows) for column in by] or [pd.Categorical.from_codes(np.zeros(len(rows), int), ["all"])]
    return pd.DataFrame(values, copy=False).groupby([pd.Series(key) for key in keys], dropna=False, observed=True)


def _labelled(data: pd.DataFrame) -> pd.DataFrame:
    keys = [as_text(cells).replace("", "(missing)") for _, cells in data.index.to_frame(index=False).items()]
    labels = keys[0].str.cat(keys[1:], sep=" / ") if len(keys) > 1 else keys[0]
    return data.set_axis(pd.Index(labels, name="group")).reset_index()
