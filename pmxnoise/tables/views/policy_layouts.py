"""Altair layouts for params and calibration grids. None looks inside its frames."""

from typing import Any

import altair as alt

from pmxnoise.display.theme import GREEN, GREY, HEIGHT, INK, RED, WIDTH

_UNIT_RANGE = {"domain": [0, 1]}
_PERCENT = {"format": ".0%"}
_GAP = 12


def risk_curves(rows: Any, x_title: str, y_title: str, colour_title: str, panels: int, extras: tuple[str, ...]) -> Any:
    """Risk against `x`, with a colour per `series` and a panel per `panel`.

    Each row's `kind` says what it is: part of a curve, a threshold, a ceiling, a floor, a mark or a frontier point.
    """

    def of(kind: str) -> Any:
        return alt.Chart().transform_filter(alt.datum.kind == kind)

    columns = min(panels, 4 if panels % 4 == 0 else 3)
    ticks = {"tickCount": max(7 - columns, 4), "labelSeparation": 6, "labelFlush": False}
    x = alt.X("x:Q", title=x_title, scale={"zero": False, "nice": False, "padding": 6}, axis=ticks)
    y = alt.Y("risk:Q", title=y_title, scale=_UNIT_RANGE, axis={**_PERCENT, "tickCount": 5})
    colour = alt.Color(
        "series:N", title=colour_title, sort={"field": "rank", "op": "min"}, legend={"symbolType": "stroke"}
    )
    curve = of("curve").mark_line().encode(x=x, y=y, color=colour, order="step:Q", detail="scenario:N")
    if "symbol" in extras:
        told = [("series:N", colour_title), ("rho:Q", "Dominance ρ"), ("x:Q", x_title)]
        tips = [alt.Tooltip(field, title=title) for field, title in told]
        curve = curve.encode(tooltip=[*tips, alt.Tooltip("risk:Q", title=y_title, format=".4~%")])
    if "dashes" in extras:
        dashes = {"domain": ["I", "IIa", "IIb"], "range": [[1, 0], [1, 0], [6, 3]]}
        legend = {"values": ["IIa", "IIb"], "symbolStrokeColor": INK, "symbolSize": 400}
        curve = curve.encode(strokeDash=alt.StrokeDash("scenario:N", title="Scenario", scale=dashes, legend=legend))
    optional = {
        "threshold": lambda layer: layer.mark_rule(color=GREY, strokeDash=[4, 4]).encode(y=y),
        "ceiling": lambda layer: layer.mark_rule(color=INK, strokeWidth=1.5).encode(y=y),
        "floor": lambda layer: layer.mark_rule(color=INK, strokeDash=[1, 3]).encode(x=x),
        "mark": lambda layer: layer.mark_circle(size=50, opacity=1).encode(x=x, y=y, color=colour),
        "frontier": lambda layer: layer.mark_point(shape="diamond", size=130, color=INK, opacity=1).encode(x=x, y=y),
        "symbol": lambda layer: layer.mark_point(size=45, strokeWidth=1.5, opacity=1).encode(
            x=x, y=y, color=colour, shape=alt.Shape("rho:N", title="At ρ", legend={"symbolStrokeWidth": 1.5})
        ),
    }
    layers = alt.layer(curve, *(draw(of(kind)) for kind, draw in optional.items() if kind in extras))  # type: ignore[no-untyped-call]
    sized = layers.properties(width=(WIDTH + 20) // columns - _GAP, height=HEIGHT - 50 if panels == 1 else 150)
    header = {"labelExpr": "split(datum.value, '|')", "labelPadding": 4, "labels": panels > 1}
    panel = alt.Facet("panel:N", title=None, sort={"field": "place", "op": "min"}, header=header)
    return sized.facet(panel, data=rows, columns=columns, spacing=_GAP)


def risks_and_loss(risks: Any, losses: Any) -> Any:
    """Worst-case risks against their ceilings, beside the loss against dominance."""
    tips = [alt.Tooltip("scenario:N"), alt.Tooltip("risk:Q", title="Worst-case risk", format=".4~%")]
    base = alt.Chart(risks).encode(
        y=alt.Y("scenario:N", title=None, sort=None, axis={"ticks": False}),
        tooltip=[*tips, alt.Tooltip("tau:Q", title="Ceiling", format=".4~%")],
    )
    x = alt.X("risk:Q", title="Worst-case risk (tick: ceiling)", scale=_UNIT_RANGE, axis={**_PERCENT, "tickCount": 4})
    bars = alt.layer(
        base.mark_bar(height=24).encode(
            x=x, color=alt.when("datum.overshoot").then(alt.value(RED)).otherwise(alt.value(GREEN))
        ),
        base.mark_tick(color=INK, thickness=3, size=34).encode(x="tau:Q"),
    )
    curve = alt.Chart(losses).encode(
        x=alt.X("rho:Q", title="Dominance ρ (largest share)", axis={"tickCount": 4}),
        y=alt.Y(
            "loss:Q", title="Mean loss", scale={"domain": {"unionWith": [0, 0.5]}}, axis={**_PERCENT, "tickCount": 5}
        ),
    )
    size = {"width": WIDTH // 2 - 55, "height": 150}
    shaded = curve.mark_area(opacity=0.15).encode(tooltip=alt.value(None)) + curve.mark_line()
    return alt.hconcat(bars.properties(**size), shaded.properties(**size), spacing=20)
