"""The look of every chart. The colours are Okabe and Ito's, which readers with colour blindness can tell apart."""

from typing import Any

BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
GREY, PALE, INK = "#777777", "#e3e8ee", "#222222"
WIDTH, HEIGHT = 560, 240
# Ticks for a log axis, which otherwise draws nine lines to a decade.
DECADES = [10.0**power for power in range(-9, 19)]

_LABELS = {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal", "labelColor": INK, "titleColor": INK}

CONFIG: dict[str, Any] = {
    # Accessibility labels would spell out every plotted value; the image has alt text instead.
    "aria": False,
    "background": "white",
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 14, "color": INK, "subtitleColor": "#555555", "subtitleFontSize": 12},
    "axis": {**_LABELS, "gridColor": "#ececec", "domainColor": "#999999", "tickColor": "#999999", "tickCount": 6},
    "legend": {**_LABELS, "symbolStrokeWidth": 2.5, "labelLimit": 260, "symbolOpacity": 1},
    "header": {**_LABELS, "labelFontSize": 13, "labelLimit": 0},
    "line": {"strokeWidth": 2},
    "text": {"fontSize": 12, "color": INK},
    "mark": {"color": BLUE},
    "range": {"category": [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "#6b4c9a", "#8c6d31", GREY, INK]},
}
