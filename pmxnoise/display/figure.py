"""A chart that shows itself offline, as an SVG image."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from pmxnoise import checks, saving
from pmxnoise.display import theme
from pmxnoise.display.card import Card, Shown
from pmxnoise.display.drawing import seals
from pmxnoise.display.drawing.loading import load_altair
from pmxnoise.display.drawing.painter import convert
from pmxnoise.display.drawing.picture import Fit, Picture
from pmxnoise.display.drawing.tips import Spec, with_tips
from pmxnoise.display.words import all_legible, legible

# The characters that a line of the theme's room holds.
_TITLE_LINE, _NOTE_LINE = 68, 92


@dataclass(frozen=True, repr=False, eq=False)
class Figure(Shown):
    """A chart, with its data kept apart from its layout.

    `draw` takes the frames and the options by name and returns an Altair chart. It must not look inside the
    frames: the layout is then built once, and a redraw only swaps the rows. A column whose name starts with an
    underscore serves the layout alone, and is left out of `data` and of hover text. `numbers` stand in for
    `data` where the frames are too far from what a reader would want.

    Examples
    --------
    >>> from pmxnoise import tables
    >>> figure = tables.calib_diff(beta=0.05, tau=[0.5, 0.9]).plot()
    >>> figure.data["sigma_eps"].round(3).tolist()
    [0.074, 0.03]
    """

    title: str
    draw: Callable[..., Any]
    frames: Mapping[str, pd.DataFrame]
    options: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    confidential: bool = False
    numbers: pd.DataFrame | None = None

    @cached_property
    def chart(self) -> Any:
        """The Altair chart, to inspect or restyle."""
        load_altair()
        from pmxnoise.display.drawing.charts import offline

        return offline(self.draw(**self.frames, **self.options).properties(**self._look()))

    @property
    def data(self) -> pd.DataFrame:
        """The numbers that are drawn. A chart of several frames has them stacked, and named in ``part``."""
        if self.numbers is not None:
            return self.numbers.reset_index(drop=True)
        parts = {name: frame.filter(regex="^(?!_)") for name, frame in self.frames.items()}
        if len(parts) == 1:
            return next(iter(parts.values())).reset_index(drop=True)
        return pd.concat(parts.values(), ignore_index=True).assign(part=[n for n, f in parts.items() for _ in f.index])

    def save(self, path: saving.Location, *, overwrite: bool = False) -> None:
        """Write the figure as ``.svg``, ``.png``, ``.pdf`` or Vega-Lite ``.json``.

        An existing file is replaced only if it is a figure just as pmxnoise wrote it, or if `overwrite` is True.
        """
        ending = checks.choice("The file's ending", saving.as_path(path).suffix.lower(), seals.ENDINGS)
        writers: dict[str, Callable[[], bytes]] = {
            ".svg": lambda: self._picture.svg.encode(),
            ".png": lambda: convert(self._picture.spec, "png", scale=2),
            ".pdf": lambda: convert(self._picture.spec, "pdf"),
            ".json": lambda: json.dumps(self._spec()).encode(),
        }
        content = seals.sealed(writers[ending](), ending)
        saving.save(path, content, "a figure", lambda found: seals.is_sealed(found, ending), overwrite)

    def image(self) -> str:
        """The picture as HTML."""
        return self._picture.html(legible(self.title))

    def fit(self) -> Fit:
        """How the picture had to give way to fit."""
        return self._picture.fit

    def layout(self) -> Spec:
        """The Vega-Lite specification for a browser: with hover text, and a named slot for each frame."""
        return with_tips(self._layout())

    def rows(self) -> str:
        """The frames, as one JSON object of records."""
        return "{" + ",".join(f'"{name}":{_records(frame)}' for name, frame in self.frames.items()) + "}"

    def _look(self) -> Spec:
        note = f"Confidential. {self.note}" if self.confidential else self.note
        lines = [piece for line in note.split("\n") for piece in textwrap.wrap(legible(line), _NOTE_LINE)]
        title = {"text": textwrap.wrap(legible(self.title), _TITLE_LINE), "subtitle": lines}
        return {"title": {name: lines for name, lines in title.items() if lines} or "", "config": theme.CONFIG}

    def _layout(self) -> Spec:
        return _layout(self.draw, tuple(self.frames), tuple(self.options.items())) | self._look()

    def _spec(self) -> Spec:
        layout = self._layout()
        return layout | {"datasets": layout.get("datasets", {}) | json.loads(self.rows())}

    @cached_property
    def _picture(self) -> Picture:
        return Picture.fitted(self._spec())

    def _card(self) -> Card:
        return Card("", figures=[lambda: self], confidential=self.confidential)

    def __repr__(self) -> str:
        return f"Figure: {legible(self.title)}" + (" (confidential)" if self.confidential else "")


@lru_cache(maxsize=128)
def _layout(draw: Callable[..., Any], slots: tuple[str, ...], options: tuple[tuple[str, Any], ...]) -> Spec:
    load_altair()
    import altair as alt

    chart = draw(**{slot: alt.NamedData(name=slot) for slot in slots}, **dict(options))
    return dict(all_legible(chart.to_dict(validate=False)))


def _records(frame: pd.DataFrame) -> str:
    labels = {name: frame[name].map(all_legible) for name in frame if _may_be_illegible(frame[name])}
    return str(frame.assign(**labels).to_json(orient="records", double_precision=15))


def _may_be_illegible(column: pd.Series) -> bool:
    """Labels repeat and nearly all are legible, so a look at the distinct ones spares a repaint the rest."""
    if isinstance(column.dtype, pd.StringDtype):
        return any(legible(text) != text for text in column.unique() if isinstance(text, str))
    return bool(column.dtype.kind == "O")
