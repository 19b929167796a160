"""Controls, a sentence and a chart that stays alive while Python sends it new rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import anywidget
import ipywidgets
import traitlets
import vl_convert

from pmxnoise.display import Card, Notice
from pmxnoise.display.figure import Figure
from pmxnoise.display.words import digits
from pmxnoise.errors import PmxnoiseError

_CONTROL_LOOK = {"style": {"description_width": "130px"}, "layout": {"width": "400px"}}


@dataclass(frozen=True)
class Scene:
    """What an explorer shows for one setting of its controls."""

    value: Any
    sentence: str
    figure: Figure
    notices: Sequence[Notice] = ()


@cache
def _script() -> str:
    # Vega comes from vl-convert's own copy, so no request leaves the machine.
    vega = vl_convert.javascript_bundle("globalThis.pmxnoiseEmbed = vegaEmbed;")
    return f"{vega}\n{files(__package__).joinpath('browser', 'live_chart.js').read_text(encoding='utf-8')}"


class LiveChart(anywidget.AnyWidget):
    """One Vega view, rebuilt only when its layout changes."""

    _esm = _script()
    spec = traitlets.Dict().tag(sync=True)
    rows = traitlets.Unicode().tag(sync=True)


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    """One question, answered anew whenever a control moves.

    Attributes
    ----------
    value
        The current choice, for the next cell to use. It is None while the setting is not a valid one.
    controls : dict
        The sliders and menus by name. Setting a control's ``value`` moves it.
    """

    value = traitlets.Any(read_only=True)

    def __init__(self, question: str, scene: Callable[..., Scene], controls: Mapping[str, Any]) -> None:
        self.controls = dict(controls)
        self._question, self._make_scene = question, scene
        self._answer, self._chart = ipywidgets.HTML(), LiveChart()
        self._answer.add_class("pmx-answer")
        heading = ipywidgets.HTML(Card(question)._repr_html_())
        panel = ipywidgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([heading, panel, self._answer, self._chart])
        self.add_class("pmx-explorer")
        self._show(self._current_scene())
        for control in controls.values():
            control.observe(self._moved, "value")

    def _current_scene(self) -> Scene:
        return self._make_scene(**{name: control.value for name, control in self.controls.items()})

    def _moved(self, change: Any) -> None:
        try:
            self._show(self._current_scene())
        except PmxnoiseError as error:
            self.set_trait("value", None)
            self._answer.value = Card("", notices=[Notice(str(error), "danger")])._repr_html_()

    def _show(self, scene: Scene) -> None:
        self._scene = scene
        with self._chart.hold_sync():
            self._chart.spec, self._chart.rows = scene.figure.layout(), scene.figure.rows()
        self._answer.value = Card("", scene.sentence, notices=scene.notices)._repr_html_()
        self.set_trait("value", scene.value)

    def _card(self) -> Card:
        return Card(
            self._question,
            self._scene.sentence,
            notices=self._scene.notices,
            figures=[lambda: self._scene.figure],
            footnote="Run this cell to move: " + ", ".join(c.description for c in self.controls.values()) + ".",
        )

    def _repr_html_(self) -> str:
        return self._card()._repr_html_()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        # The still picture is for readers without a kernel.
        return {**super()._repr_mimebundle_(**kwargs), "text/plain": repr(self), "text/html": self._repr_html_()}

    def __repr__(self) -> str:
        return repr(self._card())


def slider(label: str, steps: Sequence[float], value: float) -> Any:
    """A slider over round steps, plus the starting value exactly as it is."""
    shown = {digits(step): step for step in [*steps, value]}
    options = sorted(shown.items(), key=lambda option: option[1])
    return ipywidgets.SelectionSlider(description=label, options=options, value=value, **_CONTROL_LOOK)


def menu(label: str, options: Mapping[str, Any]) -> Any:
    """A drop-down menu that starts on its first option. No option may be None, which ipywidgets shows as blank."""
    return ipywidgets.Dropdown(description=label, options=list(options.items()), **_CONTROL_LOOK)


def steps(low: float, high: float, step: float) -> list[float]:
    """Even steps, without floating-point dust."""
    return [round(low + index * step, 10) for index in range(round((high - low) / step) + 1)]


def ladder(low: float, high: float) -> list[float]:
    """Round steps that grow by about a quarter, for quantities that span decades."""
    rungs = (round(m * 10.0**e, 10) for e in range(-4, 7) for m in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8))
    return [int(rung) if rung.is_integer() else rung for rung in rungs if low <= rung <= high]
