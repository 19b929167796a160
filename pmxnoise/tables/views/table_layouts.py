"""Altair layouts for perturbed tables. None looks inside its frames."""

from typing import Any

import altair as alt

from pmxnoise.display.theme import BLUE, HEIGHT, INK, PALE, PAPER, WIDTH

RHO_TITLE = "Dominance ρ (the largest unit's share)"
_UNIT_RANGE = {"domain": [0, 1]}
_PERCENT = {"format": ".0%"}


def impact(cells: Any, envelope: Any, observed: Any, alpha: float, colour_title: str | None) -> Any:
    """Cells inside the promised band, and their mean absolute deviation against the promised one."""
    x = alt.X("rho:Q", title=RHO_TITLE, scale=_UNIT_RANGE)
    promised = alt.Chart(envelope).encode(x=x)
    points = alt.Chart(cells).mark_circle(size=18, opacity=alpha, color=BLUE)
    points = points.encode(x=x, y=alt.Y("deviation:Q", title="Relative deviation", axis=_PERCENT))
    if colour_title is not None:
        points = points.encode(color=alt.Color("colour:N").title(colour_title))
    return alt.layer(
        promised.mark_area(color=PALE).encode(y="low:Q", y2="high:Q"),
        points,
        promised.transform_fold(["above", "below"])
        .mark_line(color=INK, strokeWidth=1.3)
        .encode(y="value:Q", detail="key:N"),
        alt.Chart(observed)
        .mark_point(shape="diamond", size=60, fill=INK, stroke=PAPER, strokeWidth=1, opacity=1)
        .encode(x=x, y="mean:Q"),
    ).properties(width=WIDTH, height=HEIGHT + 50)
