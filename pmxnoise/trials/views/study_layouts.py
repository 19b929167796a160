"""Altair layouts for models, designs and studies. None looks inside its frames."""

from typing import Any

import altair as alt

from pmxnoise.display.theme import BLUE, GREY, HEIGHT, ORANGE, WIDTH

CHOICES = {"simplex": "simplex (default)", "classic": "classic", "nothing": "spend nothing"}
_ENDPOINT_ROWS = alt.Row("endpoint:N", title=None, header={"labelPadding": 2})


def _per_endpoint(layers: Any, rows: Any, panels: int) -> Any:
    sized = layers.properties(width=WIDTH, height=HEIGHT if panels == 1 else 150)
    return sized.facet(row=_ENDPOINT_ROWS, data=rows).resolve_scale(y="independent")


def curves(rows: Any, names: tuple[str, ...], panels: int) -> Any:
    """Typical curves, with a band where the rows have one."""
    legend = {"orient": "top", "title": None} if len(names) > 1 else None
    colours = [BLUE] if len(names) == 1 else [GREY, BLUE, ORANGE]
    colour = alt.Color("curve:N", scale={"domain": list(names), "range": colours}, legend=legend)
    dashes = alt.StrokeDash("curve:N", scale={"domain": list(names), "range": [[1, 0], [1, 0], [6, 4]]}, legend=legend)
    base = alt.Chart().encode(x=alt.X("time:Q", title="Time", scale={"nice": False}))
    band = base.transform_filter("isValid(datum.low)").mark_area(opacity=0.16).encode(y="low:Q", y2="high:Q")
    line = base.mark_line().encode(y=alt.Y("value:Q", title=None), color=colour, strokeDash=dashes)
    return _per_endpoint(band + line, rows, panels)


def timeline(rows: Any) -> Any:
    """Doses and samples along one axis."""
    kinds = {"domain": ["Doses", "Samples"]}
    return (
        alt.Chart(rows)
        .mark_point(filled=True, size=80, opacity=0.85)
        .encode(
            x=alt.X("time:Q", title="Time", scale={"padding": 10, "nice": False}),
            y=alt.Y("kind:N", title=None, axis={"domain": False, "ticks": False, "grid": True}),
            color=alt.Color("kind:N", scale={**kinds, "range": [ORANGE, BLUE]}, legend=None),
            shape=alt.Shape("kind:N", scale={**kinds, "range": ["triangle-down", "circle"]}, legend=None),
        )
        .properties(width=WIDTH, height=alt.Step(30))
    )


def profiles(rows: Any, panels: int, cohorts: bool) -> Any:
    """One line per subject and sampled stretch."""
    base = alt.Chart().encode(x=alt.X("time:Q", title="Time"), y=alt.Y("value:Q", title=None))
    if cohorts:
        base = base.encode(color=alt.Color("cohort:N", title="Cohort", sort=None))
    lines = base.mark_line(strokeWidth=1.2, opacity=0.6).encode(detail="line:N")
    return _per_endpoint(lines + base.transform_filter("datum.dot").mark_circle(size=18, opacity=0.7), rows, panels)


def bands(rows: Any, endpoints: tuple[str, ...]) -> Any:
    """Percentile bands of two studies, side by side."""
    colour = alt.Color("study:N", scale={"domain": ["source", "synthetic"], "range": [ORANGE, BLUE]}, legend=None)

    def pair(endpoint: str) -> Any:
        x = alt.X("time:Q", title="Time" if endpoint == "Effect" else "Time after dose", axis={"tickCount": 4})
        base = alt.Chart().encode(x=x, color=colour)
        band = base.mark_area(opacity=0.2).encode(y=alt.Y("low:Q", title=endpoint), y2="high:Q")
        panel = (band + base.mark_line(point=True).encode(y="median:Q")).properties(width=WIDTH // 2, height=180)
        return panel.facet(column=alt.Column("study:N", title=None), data=rows).transform_filter(
            alt.datum.endpoint == endpoint
        )

    return alt.vconcat(*map(pair, endpoints))
