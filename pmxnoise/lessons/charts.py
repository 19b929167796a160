"""Altair charts of the lessons."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from pmxnoise.display.theme import BLUE, DECADES, HEIGHT, INK, ORANGE, WIDTH
from pmxnoise.numerics import Floats


def histogram(values: Floats, edges: Floats) -> pd.DataFrame:
    """The rows that `histograms` draws."""
    return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "share": np.histogram(values, edges)[0] / len(values)})


def histograms(rows: Any, mark: Any, groups: tuple[str, ...], x_title: str, x_format: str) -> Any:
    """Two overlaid groups of bars, and one marked value."""
    x = alt.X("low:Q", title=x_title, scale={"zero": False, "nice": False}, axis={"format": x_format})
    colour = alt.Color(
        "group:N", scale={"domain": list(groups), "range": [BLUE, ORANGE]}, legend={"orient": "top", "title": None}
    )
    y = alt.Y("share:Q", title="Share", axis={"format": "~%", "tickCount": 4})
    bars = alt.Chart(rows).mark_rect(opacity=0.65).encode(x=x, x2="high:Q", y=y, y2=alt.datum(0), color=colour)
    rule = alt.Chart(mark).mark_rule(color=INK, strokeWidth=2.5).encode(x="at:Q")
    return (bars + rule).properties(width=WIDTH, height=HEIGHT - 40)


def promises(rows: Any, promises: tuple[str, ...], per_cell: bool) -> Any:
    """Loss and risk under both promises: as points for real cells, or as curves for an imaginary one."""
    colour = alt.Color(
        "promise:N", scale={"domain": list(promises), "range": [BLUE, ORANGE]}, legend={"orient": "top", "title": None}
    )
    base = alt.Chart(rows).encode(color=colour).properties(width=WIDTH // 2 - 10, height=HEIGHT - 30)
    base = base.mark_circle(size=30, opacity=0.7) if per_cell else base.mark_line()
    rho = alt.X("rho:Q", title="Dominance ρ", scale={"domain": [0, 1]})
    size = alt.X("total:Q", title="Cell total (log scale)").scale(type="log").axis(format="~s", values=DECADES)
    loss = alt.Y("loss:Q", title="Mean loss (log scale)").scale(type="log").axis(format=",.4~%", values=DECADES)
    risk = alt.Y("risk:Q", title="Scenario I risk", scale={"domain": [0, 1]}, axis={"format": ".0%"})
    return alt.hconcat(base.encode(x=size if per_cell else rho, y=loss), base.encode(x=rho, y=risk), spacing=30)
