"""Hover text over a still image, as empty elements that CSS alone brings to life.

An untrusted notebook drops the CSS and so shows the bare image.
"""

import html
from collections.abc import Iterator
from typing import Any, NamedTuple

from pmxnoise.numerics import spread

_MOST_MARKS, _MOST_VERTICES = 1000, 500
_PATHS = ("line", "area", "trail")
# Points nearer than this many pixels cannot be told apart with a mouse.
_GRAIN = 3


class _Spot(NamedTuple):
    left: float
    top: float
    width: float
    height: float
    tip: str
    on_path: bool


def overlay(scene: dict[str, Any]) -> str:
    """An element for each described mark of vl-convert's scene graph, placed in shares of the image's size."""
    width, height = scene["width"], scene["height"]
    seen = {
        (*(round(side / _GRAIN) for side in spot[:4]), spot.on_path): spot
        for spot in _spots(scene["scenegraph"], *scene["origin"])
        if 0 <= spot.left <= width and 0 <= spot.top <= height
    }
    marks = _at_most([spot for spot in seen.values() if not spot.on_path], _MOST_MARKS)
    vertices = _at_most([spot for spot in seen.values() if spot.on_path], _MOST_VERTICES)
    # Later elements lie on top, so the small ones come last.
    ordered = sorted([*vertices, *marks], key=lambda spot: -(spot.width + 1) * (spot.height + 1))
    return "".join(_element(spot, width, height) for spot in ordered)


def _spots(mark: dict[str, Any], left: float, top: float) -> Iterator[_Spot]:
    for item in mark.get("items", []):
        x, y = item.get("x") or 0, item.get("y") or 0
        if mark["marktype"] == "group":
            for inner in item.get("items", []):
                yield from _spots(inner, left + x, top + y)
        elif mark.get("role") == "mark" and item.get("description") and item.get("defined", True):
            x2 = item.get("x2") if item.get("x2") is not None else x + (item.get("width") or 0)
            y2 = item.get("y2") if item.get("y2") is not None else y + (item.get("height") or 0)
            box = left + min(x, x2), top + min(y, y2), abs(x2 - x), abs(y2 - y)
            yield _Spot(*box, item["description"], mark["marktype"] in _PATHS)


def _at_most(spots: list[_Spot], most: int) -> list[_Spot]:
    return [spots[place] for place in spread(len(spots), most)] if spots else []


def _element(spot: _Spot, width: float, height: float) -> str:
    shares = {
        "left": spot.left / width,
        "top": spot.top / height,
        "width": spot.width / width,
        "height": spot.height / height,
    }
    style = ";".join(f"{name}:{share:.1%}" for name, share in shares.items() if share or name in ("left", "top"))
    # A tip opens towards the middle of the image. Its tag says which way: <i> to the right, <b> to the left.
    tag = "b" if spot.left + spot.width / 2 > width / 2 else "i"
    tip = html.escape(spot.tip).replace("\n", "&#10;")
    return f'<{tag} style="{style}" data-tip="{tip}"></{tag}>'
