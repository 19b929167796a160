"""The look of every chart. The colours are Okabe and Ito's, which readers with colour blindness can tell apart.

A chart is drawn in its light colours. A style sheet swaps each for its dark one, so it needs no redraw.
"""

from typing import Any

BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d1352b", "#cc79a7", "#56b4e9"
GREY, PALE, PALE_BLUE, INK, PAPER = "#777777", "#e3e8ee", "#c9dcee", "#222222", "#ffffff"
# From little to much. Text in INK can be read on all five.
SHADES = ["#eef5fb", "#d0e4f4", "#add0ec", "#84b9e1", "#58a0d4"]
_VIOLET, _BROWN, _MUTED, _GRID, _AXIS = "#6b4c9a", "#8c6d31", "#555555", "#ececec", "#999999"

DARK = {
    BLUE: "#3d9bf0",
    ORANGE: "#f5b42a",
    GREEN: "#22bf91",
    RED: "#ff5c57",
    PURPLE: "#e39ac4",
    SKY: "#a5dcfa",
    GREY: "#9e9e9e",
    PALE: "#2c333b",
    PALE_BLUE: "#28425c",
    INK: "#e8e8e8",
    PAPER: "#111111",
    _VIOLET: "#a68be0",
    _BROWN: "#b99a5e",
    _MUTED: "#b5b5b5",
    _GRID: "#2e2e2e",
    _AXIS: "#707070",
    **dict(zip(SHADES, ["#16212c", "#1a344b", "#1d4669", "#205988", "#236ba6"], strict=True)),
}

DARK_PAGES = 'body:is([data-jp-theme-light="false"], .vscode-dark)'

# What a card leaves for a whole chart on a screen 1024 px wide, with JupyterLab's file browser open.
ROOM = 550
# The plot area of a chart with one panel.
WIDTH, HEIGHT = 470, 240
# Ticks for a log axis, which otherwise draws nine lines to a decade.
DECADES = [10.0**power for power in range(-9, 19)]

_LABELS = {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal", "labelColor": INK, "titleColor": INK}
_LEGEND = {"orient": "top", "titleOrient": "left", "offset": 8, "symbolStrokeWidth": 2.5, "symbolOpacity": 1}

CONFIG: dict[str, Any] = {
    # Accessibility labels would spell out every plotted value; the image has alt text instead.
    "aria": False,
    "background": PAPER,
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    # Left to itself, an axis with one value rounds its label to a whole number.
    "numberFormat": ",.6~r",
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 14, "color": INK, "subtitleColor": _MUTED, "subtitleFontSize": 12},
    "axis": {**_LABELS, "gridColor": _GRID, "domainColor": _AXIS, "tickColor": _AXIS, "tickCount": 6},
    "legend": {**_LABELS, **_LEGEND, "labelLimit": 220, "symbolBaseStrokeColor": GREY},
    "header": {**_LABELS, "labelFontSize": 13, "labelLimit": 0},
    "line": {"strokeWidth": 2},
    "rule": {"color": INK},
    "tick": {"opacity": 1},
    "text": {"fontSize": 12, "color": INK},
    "mark": {"color": BLUE},
    "range": {"category": [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, _VIOLET, _BROWN, GREY, INK], "heatmap": SHADES},
}


def dark_rules(svg: str | None = None) -> str:
    """CSS rules that give an SVG its dark colours: all of them, or those that `svg` needs."""
    return "".join(
        f'[{paint}="{light}"]{{{paint}:{dark}}}'
        for light, dark in DARK.items()
        for paint in ("fill", "stroke")
        if svg is None or f'{paint}="{light}"' in svg
    )
