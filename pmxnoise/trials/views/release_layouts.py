"""Altair layouts for priors, releases and budgets. None looks inside its frames."""

from typing import Any

import altair as alt

from pmxnoise.display.theme import BLUE, DECADES, GREEN, GREY, HEIGHT, INK, ORANGE, PALE, PALE_BLUE, PAPER, RED, WIDTH

CHOICES = {"simplex": "simplex (default)", "classic": "classic", "nothing": "spend nothing"}
_CHOICE_COLOURS = alt.Scale(domain=list(CHOICES.values()), range=[BLUE, ORANGE, GREY])


def _factor_axis(field: str, ticks: tuple[float, ...]) -> Any:
    axis = alt.Axis(values=list(ticks), labelExpr="'×' + format(datum.value, '.3~g')")
    scale = alt.Scale(type="log", nice=False, padding=14)
    return alt.X(f"{field}:Q", scale=scale, axis=axis, title="Factor on the public model (log scale)")


def ranges(rows: Any, ticks: tuple[float, ...]) -> Any:
    """Priors as bars, with a correction and its interval where there is one."""
    base = alt.Chart(rows).encode(y=alt.Y("quantity:N", title=None, sort=None, axis={"domain": False, "ticks": False}))
    found = base.transform_filter("isValid(datum.factor)")
    return alt.layer(
        base.mark_bar(color=PALE_BLUE, height=22, cornerRadius=4).encode(
            x=_factor_axis("prior_low", ticks), x2="prior_high:Q"
        ),
        alt.Chart(rows).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=alt.datum(1)),
        found.mark_rule(strokeWidth=4, color=BLUE).encode(x="low:Q", x2="high:Q"),
        found.mark_point(filled=True, size=130, color=BLUE, stroke=PAPER, opacity=1).encode(x="factor:Q"),
    ).properties(width=WIDTH, height=alt.Step(38))


def errors(rows: Any, chosen: Any) -> Any:
    """The typical error of each choice against epsilon."""
    axis = alt.Axis(values=DECADES, format=".4~g")
    x = alt.X("epsilon:Q", title="ε (log scale)", scale={"type": "log", "nice": False}, axis=axis)
    y = alt.Y(
        "error:Q", title="Typically off by this factor", scale={"zero": False}, axis={"labelExpr": "'×' + datum.label"}
    )
    colour = alt.Color("choice:N", scale=_CHOICE_COLOURS, title=None)
    return alt.layer(
        alt.Chart(chosen).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=x),
        alt.Chart(rows).mark_line(interpolate="monotone").encode(x=x, y=y, color=colour),
        alt.Chart(chosen).mark_circle(size=70, opacity=1).encode(x=x, y=y, color=colour),
    ).properties(width=WIDTH - 60, height=HEIGHT)


def landings(rows: Any, marks: Any, ticks: tuple[float, ...]) -> Any:
    """Where simulated releases land, as a histogram for each choice."""
    lanes = alt.Axis(
        values=[0.3, 1.3, 2.3],
        labelExpr=f"{list(CHOICES.values())[::-1]}[floor(datum.value)]",
        grid=False,
        ticks=False,
        domain=False,
        labelLimit=200,
    )
    y = alt.Y("_floor:Q", title=None, scale={"domain": [0, 3.2], "nice": False}, axis=lanes)
    colour = alt.Color("choice:N", scale=_CHOICE_COLOURS, legend=None)
    x = _factor_axis("low", ticks)
    x = x.scale(type="log", nice=False, domain=[ticks[0], ticks[-1]])
    tips = [
        alt.Tooltip("choice:N", title="Choice"),
        alt.Tooltip("low:Q", title="From", format=".3~g"),
        alt.Tooltip("high:Q", title="To", format=".3~g"),
        alt.Tooltip("share:Q", title="Share of releases", format=".1%"),
    ]
    at = alt.Chart(marks)
    return alt.layer(
        at.mark_rect(color=PALE, opacity=0.6).encode(x=x, x2="high:Q"),
        alt.Chart(rows).mark_rect().encode(x=x, x2="high:Q", y=y, y2="_top:Q", color=colour, tooltip=tips),
        at.mark_rule(color=INK, strokeDash=[4, 3]).encode(x="truth:Q"),
        at.mark_text(text="truth", align="left", dx=4, y=8).encode(x="truth:Q"),
    ).properties(width=WIDTH, height=HEIGHT - 30)


def budget(rows: Any) -> Any:
    """What is spent, inside the whole budget."""
    base = alt.Chart(rows)
    return alt.layer(
        base.mark_bar(color=PALE, cornerRadius=4).encode(
            x=alt.X("budget:Q", title="ε", scale={"nice": False}, axis={"grid": False})
        ),
        base.mark_bar(cornerRadius=4).encode(x="spent:Q"),
    ).properties(width=WIDTH, height=24)


def bounds(rows: Any) -> Any:
    """Each proven lower bound as a bar, and its claim as a tick."""
    base = alt.Chart(rows).encode(y=alt.Y("query:N", title=None, sort=None))
    colour = alt.when("datum.lower_bound > datum.claimed").then(alt.value(RED)).otherwise(alt.value(GREEN))
    return alt.layer(
        base.mark_bar(height=14).encode(x=alt.X("lower_bound:Q", title="ε"), color=colour),
        base.mark_tick(color=INK, thickness=3, size=22).encode(x="claimed:Q"),
    ).properties(width=WIDTH - 60, height=alt.Step(28))
