"""The one widget behind every explorer: a card whose charts the browser draws, under a row of controls."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import anywidget
import traitlets

from pmxnoise.display import theme
from pmxnoise.display.content import Content, Drawing
from pmxnoise.display.drawing.loading import vega_script
from pmxnoise.display.drawing.picture import Fit
from pmxnoise.display.render import html_body, style_sheet

_WIDGET = "application/vnd.jupyter.widget-view+json"
_SCRIPTS = ("chart.js", "controls.js", "screen.js")


class Screen(anywidget.AnyWidget):
    """All that is shown travels in one value, so that the browser never has parts of two settings."""

    _esm = traitlets.Unicode().tag(sync=True)
    _css = traitlets.Unicode().tag(sync=True)
    _identity = traitlets.Unicode().tag(sync=True)
    _shown = traitlets.Unicode("{}").tag(sync=True)

    def __init__(self) -> None:
        super().__init__(_esm=_script(), _css=_style())
        self._identity = self.model_id

    def present(self, card: Content, fits: Sequence[Fit], extras: Mapping[str, Any]) -> None:
        """Show a card. `fits` says how its first charts give way, and `extras` go to the script as they are."""
        charts: list[dict[str, str]] = []

        def slot(drawing: Drawing) -> str:
            fit = fits[len(charts)] if len(charts) < len(fits) else Fit()
            charts.append({"spec": json.dumps(fit.applied(drawing.layout())), "rows": drawing.rows()})
            return '<div class="pmx-figure"></div>'

        self._shown = json.dumps({"card": html_body(card, slot), "charts": charts, **extras})

    def bundle(self) -> dict[str, Any]:
        """What an output needs in order to show the widget, unless that is closed."""
        return {_WIDGET: {"version_major": 2, "version_minor": 0, "model_id": self.model_id}} if self.comm else {}

    def close(self) -> None:
        if self.comm is not None:
            self.layout.close()
        super().close()


@cache
def _script() -> str:
    folder = files(__package__) / "browser"
    return "\n".join([vega_script(), *((folder / name).read_text(encoding="utf-8") for name in _SCRIPTS)])


@cache
def _style() -> str:
    dark = f"{theme.DARK_PAGES} {{.pmx-explorer {{{theme.dark_rules()}}}}}"
    return f"{style_sheet('card')} {style_sheet('screen')} {dark}"
