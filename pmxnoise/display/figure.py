"""A chart that shows itself offline, as an SVG image."""

from __future__ import annotations

import base64
import html
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.display.card import Card, Shown
from pmxnoise.saving import Location, replacing


@dataclass(frozen=True, repr=False, eq=False)
class Figure(Shown):
    """A chart, with its data kept apart from its layout.

    `draw` takes the frames and the options by name and returns an Altair chart. It must not look inside the
    frames: the layout is then built once, and a redraw only swaps the rows.
    """

    title: str
    draw: Callable[..., Any]
    frames: Mapping[str, pd.DataFrame]
    options: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    confidential: bool = False

    @cached_property
    def chart(self) -> Any:
        """The Altair chart, to inspect or restyle."""
        return _styled(self.draw(**self.frames, **self.options), self.title, self._subtitle)

    @property
    def data(self) -> pd.DataFrame:
        """The numbers that are drawn. A chart of several frames has them stacked, and named in ``part``."""
        parts = {name: frame.filter(regex="^(?!_)") for name, frame in self.frames.items()}
        if len(parts) == 1:
            return next(iter(parts.values())).reset_index(drop=True)
        return pd.concat(parts, names=["part"]).reset_index("part").reset_index(drop=True)

    def save(self, path: Location) -> None:
        """Write the figure as ``.svg``, ``.png``, ``.pdf`` or Vega-Lite ``.json``."""
        import vl_convert

        writers: dict[str, Callable[[], bytes]] = {
            ".svg": lambda: self._svg.encode(),
            ".png": lambda: vl_convert.vegalite_to_png(self._spec(), scale=2, allowed_base_urls=[]),
            ".pdf": lambda: vl_convert.vegalite_to_pdf(self._spec(), allowed_base_urls=[]),
            ".json": lambda: json.dumps(self._spec()).encode(),
        }
        with replacing(path) as draft:
            draft.write_bytes(writers[checks.choice("The file's ending", draft.suffix.lower(), writers)]())

    def image(self) -> str:
        """An ``<img>`` with the SVG inside: the one form that survives offline, untrusted and converted."""
        source = base64.b64encode(self._svg.encode()).decode()
        return f'<div class="pmx-figure"><img alt="{html.escape(self.title)}" src="data:image/svg+xml;base64,{source}"></div>'  # noqa: E501

    def layout(self) -> dict[str, Any]:
        """The Vega-Lite specification, with a named slot for each frame."""
        return _layout(self.draw, self.title, self._subtitle, tuple(self.frames), tuple(self.options.items()))

    def rows(self) -> str:
        """The frames, as one JSON object of records."""
        parts = (f'"{name}":{f.to_json(orient="records", double_precision=12)}' for name, f in self.frames.items())
        return "{" + ",".join(parts) + "}"

    @property
    def _subtitle(self) -> str:
        return f"Confidential. {self.note}".strip() if self.confidential else self.note

    def _spec(self) -> dict[str, Any]:
        layout = self.layout()
        return {**layout, "datasets": {**layout.get("datasets", {}), **json.loads(self.rows())}}

    @cached_property
    def _svg(self) -> str:
        import vl_convert

        return vl_convert.vegalite_to_svg(self._spec(), allowed_base_urls=[])

    def _card(self) -> Card:
        return Card("", figures=[lambda: self], confidential=self.confidential)

    def __repr__(self) -> str:
        return f"Figure: {self.title}" + (" (confidential)" if self.confidential else "")


@lru_cache(maxsize=128)
def _layout(
    draw: Callable[..., Any], title: str, subtitle: str, slots: tuple[str, ...], options: tuple[tuple[str, Any], ...]
) -> dict[str, Any]:
    import altair as alt

    chart = draw(**{slot: alt.NamedData(name=slot) for slot in slots}, **dict(options))
    return dict(_styled(chart, title, subtitle).to_dict(validate=False))


def _styled(chart: Any, title: str, subtitle: str) -> Any:
    from pmxnoise.display.theme import CONFIG

    return chart.properties(title={"text": title, "subtitle": subtitle.strip().split("\n")}, config=CONFIG)
