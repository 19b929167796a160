"""Altair layouts of the trade-offs. None looks inside its frames."""

from typing import Any

import altair as alt

from pmxnoise.display.theme import (
    BLUE,
    DECADES,
    GREY,
    HEIGHT,
    INK,
    ORANGE,
    PALE,
    PAPER,
    PURPLE,
    RED,
    SHADES,
    WIDTH,
)

_VIEWS_HEIGHT, _FRONTIER_HEIGHT = 135, 105
# A square root leaves room for the small errors, which are the useful ones.
_ERROR_SCALE = {"type": "sqrt", "domain": [0, 1.3], "clamp": True}


def _heading(text: str, offset: int = 4) -> Any:
    return alt.Title(text, fontSize=13, offset=offset, anchor="start", frame="group")


def study(curves: Any, errors: Any, attack: Any, frontier: Any) -> Any:
    """Curves, errors and the attacker's success, over the frontier."""
    views = [_curves(curves), _errors(errors), _attack(attack)]
    x = alt.X("risk:Q", title="Privacy lost: how often the best attacker is right", scale={"domain": [0.5, 1]})
    y = alt.Y(
        "loss:Q", title="Clearance off by", scale=_ERROR_SCALE, axis={"format": ".0%", "values": [0, 0.1, 0.5, 1]}
    )
    line = _frontier(frontier, x, y, alt.Tooltip("epsilon:Q", title="Epsilon"))
    return _over(alt.hconcat(*(view.properties(height=_VIEWS_HEIGHT) for view in views), spacing=14), line)


def _over(views: Any, frontier: Any) -> Any:
    return alt.vconcat(views.resolve_scale(color="independent"), frontier, spacing=10)


def _curves(curves: Any) -> Any:
    legend = {"title": None, "orient": "top-right", "offset": 0, "symbolType": "stroke", "direction": "vertical"}
    scale = {"domain": ["real", "synthetic"], "range": [ORANGE, BLUE]}
    lines = alt.Chart(curves).mark_line(strokeWidth=1.2, opacity=0.7, clip=True)
    return lines.encode(
        x=alt.X("time:Q", title="Time (h)", scale={"domain": [0, 25]}, axis={"values": [0, 6, 12, 18, 24]}),
        y=alt.Y("concentration:Q", title="Concentration (mg/L)", scale={"domain": [0, 15]}, axis={"tickCount": 3}),
        color=alt.Color("study:N", title="Study", scale=scale, legend=legend),
        detail="_subject:N",
    ).properties(width=180, title=_heading("The curves"))


def _errors(errors: Any) -> Any:
    scale, axis = _ERROR_SCALE, {"title": "Off by", "format": ".0%", "values": [0, 0.25, 1]}
    y = alt.Y(
        "quantity:N",
        title="Quantity",
        sort=None,
        axis={"title": None, "ticks": False, "domain": False, "labelPadding": 6},
    )
    base = alt.Chart(errors).encode(y=y)
    typical = base.encode(x=alt.X("typical:Q", title="Typically off by", scale=scale, axis=axis))
    drawn = base.encode(x=alt.X("drawn:Q", title="This draw is off by", scale=scale, axis=axis))
    return alt.layer(
        typical.mark_bar(size=14, color=SHADES[-1]),
        typical.mark_text(align="left", dy=-14).encode(text="_text:N", x=alt.value(3)),
        drawn.mark_circle(size=60, color=INK, opacity=1),
    ).properties(width=110, title=_heading("The errors", offset=10))


def _attack(attack: Any) -> Any:
    scale, axis = {"domain": [0.5, 1]}, {"title": "Right guesses", "format": ".0%", "values": [0.5, 0.75, 1]}
    success = alt.Chart(attack).encode(y=alt.Y("success:Q", title="The best attacker", scale=scale, axis=axis))
    bound = alt.Chart(attack).encode(y=alt.Y("bound:Q", title="The bound", scale=scale, axis=axis))
    return alt.layer(
        success.mark_bar(size=36, color=PURPLE).encode(y2=alt.datum(0.5)),
        bound.mark_rule(color=RED, strokeWidth=2, strokeDash=[6, 4]),
        bound.transform_filter("datum.bound < 0.95").mark_text(color=RED, dy=-7, text="bound"),
    ).properties(width=62, title=_heading("Attacker"))


def _frontier(frontier: Any, x: Any, y: Any, setting: Any) -> Any:
    """Loss against risk as one setting moves, with the current point on it."""
    tips = [setting, *(alt.Tooltip(each.shorthand, title=each["title"], format=".1%") for each in (x, y))]
    base = alt.Chart(frontier).encode(x=x.axis(format=".0%", tickCount=5), y=y, tooltip=tips)
    current, others = base.transform_filter("datum._is_current"), base.transform_filter("!datum._is_current")
    side, shift = {"expr": "datum.risk > 0.85 ? 'right' : 'left'"}, {"expr": "datum.risk > 0.85 ? -6 : 6"}
    return alt.layer(
        base.mark_line(color=GREY).encode(order=setting.shorthand),
        others.mark_circle(size=22, color=GREY, opacity=1),
        current.mark_circle(size=170, color=BLUE, opacity=1),
        current.mark_text(align=side, dx=shift, dy=-15, fontWeight="bold").encode(text="_label:N"),
    ).properties(width=WIDTH, height=_FRONTIER_HEIGHT)


def table(cells: Any, frontier: Any, ceiling: Any) -> Any:
    """The published table, its loss and its risk, over the frontier."""
    grids = [
        _grid(cells, "published", "Published (million miles)", None),
        _grid(cells, "loss", "Loss: how far off", [0.02, 0.05, 0.1, 0.25]),
        _grid(cells, "risk", "Risk: a guess hits", [0.05, 0.2, 0.4, 0.6]),
    ]
    x = alt.X("risk:Q", title="Risk in the most exposed cell", scale={"domain": [0, 1]})
    y = alt.Y(
        "loss:Q", title="Mean loss", scale={"domain": {"unionWith": [0, 0.2]}}, axis={"format": ".0%", "tickCount": 3}
    )
    limit = alt.Chart(ceiling).encode(
        x=alt.X("ceiling:Q", title="Ceiling", axis={"title": x["title"], "format": ".0%"})
    )
    line = alt.layer(
        _frontier(frontier, x, y, alt.Tooltip("sigma_nu:Q", title="sigma_nu")),
        limit.mark_rule(color=RED, strokeWidth=2, strokeDash=[6, 4]),
        limit.mark_text(color=RED, text="ceiling", align="right", dx=-4, y=8),
    )
    return _over(alt.hconcat(*grids, spacing=10), line)


def _grid(cells: Any, column: str, heading: str, thresholds: list[float] | None) -> Any:
    """One number for each cell, shaded by the thresholds. The grid without any has the rows' labels."""
    bare = {"title": None, "ticks": False, "domain": False, "labelPadding": 6}
    tips = [alt.Tooltip("published:Q", title="Published (million miles)", format=".10~g")]
    tips += [alt.Tooltip(f"{name}:Q", title=name.capitalize(), format=".1%") for name in ("loss", "risk", "dominance")]
    base = alt.Chart(cells).encode(
        x=alt.X("origin:N", title="Airport", axis={**bare, "orient": "top", "labelAngle": 0}),
        y=alt.Y("time_zone:N", title="Time zone", axis=None if thresholds else bare),
        tooltip=tips,
    )
    boxes = base.mark_rect(stroke=PAPER, color=PALE)
    if thresholds:
        scale = {"type": "threshold", "domain": thresholds, "range": SHADES}
        boxes = boxes.encode(color=alt.Color(f"{column}:Q", scale=scale, legend=None))
    numbers = base.mark_text().encode(text=f"_{column}:N")
    return (boxes + numbers).properties(width=150, height=_VIEWS_HEIGHT + 9, title=_heading(heading))


def promises(rows: Any, lines: tuple[str, ...], per_cell: bool) -> Any:
    """Loss and risk under both promises: as points for real cells, or as curves for an imaginary one."""
    shared: dict[str, Any] = {"title": "Noise", "legend": {"title": None}}
    colour = alt.Color("promise:N", scale={"domain": list(lines), "range": [BLUE, ORANGE, INK]}, **shared)
    base = alt.Chart(rows).encode(color=colour).properties(width=WIDTH // 2 - 25, height=HEIGHT - 30)
    if per_cell:
        shapes = alt.Shape("promise:N", scale={"domain": list(lines), "range": ["circle", "circle", "cross"]}, **shared)
        size = alt.when(alt.datum.promise == lines[-1]).then(alt.value(22)).otherwise(alt.value(45))
        base = base.mark_point(filled=True, opacity=0.75).encode(shape=shapes, size=size)
    else:
        dashes = {"domain": list(lines), "range": [[1, 0], [1, 0], [4, 4]]}
        base = base.mark_line().encode(strokeDash=alt.StrokeDash("promise:N", scale=dashes, **shared))
    rho = alt.X("rho:Q", title="Largest unit's share ρ", scale={"domain": [0, 1]}, axis={"format": ".0%"})
    total = alt.X("total:Q", title="Cell total (log scale)").scale(type="log").axis(format="~s", values=DECADES)
    loss = alt.Y("loss:Q", title="Mean loss (log scale)").scale(type="log").axis(format=",.4~%", values=DECADES)
    risk = alt.Y("risk:Q", title="Risk: the total is near that unit", scale={"domain": [0, 1]}, axis={"format": ".0%"})
    losses = base.transform_filter("isValid(datum.loss)").encode(x=total if per_cell else rho, y=loss)
    return alt.hconcat(losses, base.encode(x=rho, y=risk), spacing=16)
