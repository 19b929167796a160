"""A specification drawn to fit a small screen, in light and dark, with hover text."""

import base64
import html
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pmxnoise.display import theme
from pmxnoise.display.drawing import hover
from pmxnoise.display.drawing.painter import convert
from pmxnoise.display.drawing.tips import Spec, with_tips

_ATTEMPTS = 4
_NARROWEST = 0.4
# A tenth of a pixel is enough on a screen, and makes a notebook much smaller.
_GEOMETRY, _FINE_DIGITS = re.compile(r' (?:d="|transform="translate)[^"]*"'), re.compile(r"(?<=\.\d)\d+")
_WIDTH = re.compile(r'<svg[^>]* width="([\d.]+)"')
_LEGEND_WIDTH = re.compile(r'role-legend"[^>]*><g[^>]*><path class="background"[^>]* d="M[\d.,]+h([\d.]+)')


@dataclass(frozen=True)
class Fit:
    """How a chart gives way when it is too wide: its legends break into columns, and its panels narrow."""

    legend_columns: int | None = None
    narrowing: float = 1

    def applied(self, spec: Spec) -> Spec:
        config = spec.get("config", {})
        # Stacking is not in the theme because Vega-Lite's schema, and so Altair, does not know it.
        legend = config.get("legend", {}) | {"layout": {"top": {"direction": "vertical", "margin": 2}}}
        if self.legend_columns:
            legend["columns"] = self.legend_columns
        return _narrowed(spec, self.narrowing) | {"config": config | {"legend": legend}}

    def tightened(self, svg: str) -> "Fit":
        """The next thing to try, given what this fit drew. It is the same fit if nothing is left to do."""
        width = float(_WIDTH.findall(svg)[0])
        if width <= theme.ROOM:
            return self
        if self.legend_columns != 1 and max(map(float, _LEGEND_WIDTH.findall(svg)), default=0) > theme.WIDTH:
            return replace(self, legend_columns={None: 4, 4: 2}.get(self.legend_columns, 1))
        # Axes and labels keep their size, so the panels must lose more than their share.
        return replace(self, narrowing=max(self.narrowing * (1 - 1.5 * (width + 2 - theme.ROOM) / width), _NARROWEST))


@dataclass(frozen=True)
class Picture:
    """A specification, as it was fitted and drawn."""

    spec: Spec
    svg: str
    fit: Fit

    @classmethod
    def drawn(cls, spec: Spec, fit: Fit) -> "Picture":
        fitted = fit.applied(spec)
        return cls(fitted, convert(fitted, "svg"), fit)

    @classmethod
    def fitted(cls, spec: Spec) -> "Picture":
        picture = cls.drawn(spec, Fit())
        for _ in range(_ATTEMPTS):
            if (fit := picture.fit.tightened(picture.svg)) == picture.fit:
                break
            picture = cls.drawn(spec, fit)
        return picture

    def html(self, description: str) -> str:
        """An ``<img>`` with the SVG inside, the one form that survives offline, untrusted and converted."""
        # Inside an image, this query answers to the `color-scheme` that the page gives the image.
        dark = f"<style>@media (prefers-color-scheme:dark){{{theme.dark_rules(self.svg)}}}</style>"
        rounded = _GEOMETRY.sub(lambda found: _FINE_DIGITS.sub("", found[0]), self.svg)
        source = base64.b64encode(rounded.replace("</svg>", f"{dark}</svg>").encode()).decode()
        image = f'<img alt="{html.escape(description)}" src="data:image/svg+xml;base64,{source}">'
        return f'<div class="pmx-figure">{image}<span class="pmx-tips">{self._tips}</span></div>'

    @cached_property
    def _tips(self) -> str:
        return hover.overlay(convert(with_tips(self.spec), "scenegraph"))


def _narrowed(spec: Spec, factor: float) -> Spec:
    changes: dict[str, Any] = {
        key: [_narrowed(inner, factor) for inner in spec[key]]
        for key in ("layer", "hconcat", "vconcat", "concat")
        if key in spec
    }
    if "spec" in spec:
        changes["spec"] = _narrowed(spec["spec"], factor)
    if isinstance(spec.get("width"), int | float):
        changes["width"] = int(spec["width"] * factor)
    return spec | changes
