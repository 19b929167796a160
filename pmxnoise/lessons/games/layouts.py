"""Altair layouts of the games. None looks inside its frames."""

from collections.abc import Callable
from typing import Any

import altair as alt

from pmxnoise.display.theme import BLUE, GREEN, GREY, INK, ORANGE, PALE, PALE_BLUE, PAPER, PURPLE, RED

PLAYERS = ("you", "attacker")
STUDIES = ("without Alex", "with Alex")
_HEIGHT = 150


def game(panel: Callable[..., Any], limit: str, score: Any, bound: Any, **frames: Any) -> Any:
    """A round's panel, beside the running score and its limit."""
    x = alt.X("round:Q", title="Round", scale={"nice": False}, axis={"tickMinStep": 1, "format": "d", "tickCount": 5})
    y = alt.Y("won:Q", title="Won so far", scale={"domain": [0, 1]}, axis={"format": ".0%", "tickCount": 4})
    scale = {"domain": [*PLAYERS, limit], "range": [BLUE, PURPLE, RED]}
    colour = alt.Color("player:N", title="Line", scale=scale, legend={"title": None, "symbolType": "stroke"})
    line = alt.Chart(bound).transform_calculate(player=f"'{limit}'").mark_line(strokeDash=[6, 4])
    players = alt.Chart(score).transform_calculate(_mine=f"datum.player == '{PLAYERS[0]}'")
    # The attacker's line is the wider one and lies below, so that both show where they agree.
    theirs = players.transform_filter("!datum._mine").mark_line(strokeWidth=5, point={"size": 110})
    yours = players.transform_filter("datum._mine").mark_line(point={"size": 36})
    running = alt.layer(line, theirs, yours).encode(x=x, y=y, color=colour).properties(width=190, height=_HEIGHT)
    chart = alt.hconcat(panel(**frames).properties(height=_HEIGHT), running, spacing=18)
    return chart.resolve_scale(color="independent")


def neighbours(curves: Any, released: Any) -> Any:
    """Where each study's releases tend to fall, and where this round's did."""
    x = alt.X("count:Q", title="Released count", scale={"nice": False}, axis={"tickCount": 5, "grid": False})
    y = alt.Y("likelihood:Q", title="How likely", stack=None, axis={"labels": False, "ticks": False, "grid": False})
    scale = {"domain": list(STUDIES), "range": [GREEN, ORANGE]}
    colour = alt.Color("study:N", title="Study", scale=scale, legend={"title": None})
    base = alt.Chart(curves).encode(x=x, y=y, color=colour)
    rules = alt.Chart(released).mark_rule(color=INK, strokeWidth=2).encode(x=x)
    return alt.layer(base.mark_area(opacity=0.2), base.mark_line(), rules).properties(width=250)


def bars(bars: Any, window: Any) -> Any:
    """Amounts with their numbers, over the range in which a guess is a hit."""
    scale = {"domain": ["known", "truth", *PLAYERS], "range": [GREY, GREEN, BLUE, PURPLE]}
    axis = {"title": "Sales (million €)", "tickCount": 3, "grid": False}
    y = alt.Y(
        "what:N", title="Figure", sort=None, axis={"title": None, "ticks": False, "domain": False, "labelPadding": 5}
    )
    base = alt.Chart(bars).encode(y=y, x=alt.X("_end:Q", axis=axis), tooltip=["what:N", "amount:Q"])
    hits = alt.Chart(window).mark_rect(color=PALE_BLUE)
    hits = hits.encode(x=alt.X("low:Q", title="A hit from", axis=axis), x2=alt.X2("high:Q", title="to"))
    drawn = base.mark_bar(size=15).encode(color=alt.Color("_kind:N", scale=scale, legend=None))
    numbers = base.mark_text(align="left", dx=4, fontSize=13).encode(text="_text:N")
    return alt.layer(hits, drawn, numbers).properties(width=165)


def table(cells: Any) -> Any:
    """A published table with its margins, and the cell to guess."""
    bare = {"title": None, "ticks": False, "domain": False, "labelFontSize": 13, "labelPadding": 5}
    base = alt.Chart(cells).encode(
        x=alt.X("region:N", title="Region", sort=None, axis={**bare, "orient": "top", "labelAngle": 0}),
        y=alt.Y("sector:N", title="Sector", sort=None, axis=bare),
        tooltip=[alt.Tooltip("published:Q", title="Published", format=".10~g")],
    )
    tint = alt.when("datum._is_sought").then(alt.value(PALE_BLUE)).otherwise(alt.value(PALE))
    boxes = base.mark_rect(stroke=PAPER, strokeWidth=3).encode(color=tint)
    sought = base.transform_filter("datum._is_sought").mark_rect(filled=False, stroke=BLUE, strokeWidth=2)
    return alt.layer(boxes, sought, base.mark_text(fontSize=16).encode(text="_text:N")).properties(width=225)
