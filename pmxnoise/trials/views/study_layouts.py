"""Altair layouts for models, designs and studies. None looks inside its frames."""

from collections.abc import Callable
from typing import Any

import altair as alt

from pmxnoise.display.theme import BLUE, GREY, HEIGHT, ORANGE, WIDTH

# Each panel's endpoint, which is also its vertical title, and its horizontal title.
Panels = tuple[tuple[str, str], ...]
_AXIS_WIDTH = 70
_HEADROOM = {"padding": 6, "nice": False}


def _side_by_side(rows: Any, panels: Panels, draw: Callable[[Any, str], Any]) -> Any:
    width = (WIDTH - _AXIS_WIDTH * (len(panels) - 1)) // len(panels)
    charts = []
    for endpoint, time in panels:
        x = alt.X("time:Q", title=time, scale={"nice": False, "padding": 4}, axis={"tickCount": width // 50})
        base = alt.Chart(rows).transform_filter(alt.FieldEqualPredicate(field="endpoint", equal=endpoint)).encode(x=x)
        charts.append(draw(base, endpoint).properties(width=width, height=HEIGHT if len(panels) == 1 else 200))
    return charts[0] if len(charts) == 1 else alt.hconcat(*charts)


def _band(base: Any, endpoint: str) -> Any:
    y, y2 = alt.Y("low:Q", title="5th percentile", axis={"title": endpoint}), alt.Y2("high:Q", title="95th percentile")
    return base.transform_filter("isValid(datum.low)").mark_area(opacity=0.16).encode(y=y, y2=y2)


def curves(rows: Any, names: tuple[str, ...], panels: Panels) -> Any:
    """Typical curves, with a band where the rows have one."""
    legend = {"title": None, "labelLimit": 260} if len(names) > 1 else None
    colours = [BLUE] if len(names) == 1 else [GREY, BLUE, ORANGE]
    shared: dict[str, Any] = {"title": "Curve", "legend": legend}
    colour = alt.Color("curve:N", scale={"domain": list(names), "range": colours}, **shared)
    dashes = alt.StrokeDash("curve:N", scale={"domain": list(names), "range": [[1, 0], [1, 0], [6, 4]]}, **shared)

    def draw(base: Any, endpoint: str) -> Any:
        line = base.mark_line().encode(
            y=alt.Y("value:Q", title=endpoint, scale=_HEADROOM), color=colour, strokeDash=dashes
        )
        return _band(base, endpoint) + line

    return _side_by_side(rows, panels, draw)


def timeline(rows: Any, time: str) -> Any:
    """Doses and samples along one axis."""
    kinds = {"domain": ["Dose", "Sample"]}
    return (
        alt.Chart(rows)
        .mark_point(filled=True, size=80, opacity=0.85)
        .encode(
            x=alt.X("time:Q", title=time, scale={"padding": 10, "nice": False}),
            y=alt.Y("row:N", title=None, sort=None, axis={"domain": False, "ticks": False, "grid": True}),
            color=alt.Color("kind:N", scale={**kinds, "range": [ORANGE, BLUE]}, legend=None),
            shape=alt.Shape("kind:N", scale={**kinds, "range": ["triangle-down", "circle"]}, legend=None),
        )
        .properties(width=WIDTH - 80, height=alt.Step(26))
    )


def profiles(rows: Any, panels: Panels, doses: bool) -> Any:
    """One line per subject and sampled stretch."""

    def draw(base: Any, endpoint: str) -> Any:
        base = base.encode(y=alt.Y("value:Q", title=endpoint, scale=_HEADROOM))
        if doses:
            base = base.encode(color=alt.Color("dose:N", title="Dose", sort=None, legend={"columns": 4}))
        lines = base.mark_line(strokeWidth=1.2, opacity=0.6).encode(detail="_line:N")
        return lines + base.transform_filter("datum._dot").mark_circle(size=18, opacity=0.7)

    return _side_by_side(rows, panels, draw)


def paired(rows: Any, concentration: str, time: str) -> Any:
    """Each study's subjects in a panel of its own, on shared scales."""
    colour = alt.Color("study:N", scale={"domain": ["Source", "Synthetic"], "range": [ORANGE, BLUE]}, legend=None)
    x, y = alt.X("time:Q", title=time, axis={"tickCount": 4}), alt.Y("value:Q", title=concentration)
    base = alt.Chart().encode(x=x, y=y, color=colour)
    lines = base.mark_line(strokeWidth=1.2, opacity=0.6).encode(detail="_line:N")
    panel = lines + base.transform_filter("datum._dot").mark_circle(size=18, opacity=0.7)
    column = alt.Column("study:N", title=None)
    return panel.properties(width=WIDTH // 2 - 10, height=200).facet(column=column, data=rows)


def bands(rows: Any, panels: Panels) -> Any:
    """Two studies' medians and percentile bands, overlaid."""
    studies = ["source", "synthetic"]
    shared: dict[str, Any] = {"title": "Study", "legend": {"title": None, "symbolOpacity": 1, "symbolType": "stroke"}}
    colour = alt.Color("study:N", scale={"domain": studies, "range": [ORANGE, BLUE]}, **shared)
    dashes = alt.StrokeDash("study:N", scale={"domain": studies, "range": [[1, 0], [6, 3]]}, legend=None)

    def draw(base: Any, endpoint: str) -> Any:
        base = base.encode(color=colour)
        median = base.mark_line(point=True).encode(y=alt.Y("median:Q", title=endpoint), strokeDash=dashes)
        return _band(base, endpoint) + median

    return _side_by_side(rows, panels, draw)
