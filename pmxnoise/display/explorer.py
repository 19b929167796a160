"""One question, answered anew whenever a control moves, and a still of that answer for readers without a kernel."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import traitlets
from IPython.display import DisplayHandle

from pmxnoise.display.card import Card
from pmxnoise.display.content import Notice, Table
from pmxnoise.display.controls import Button, Control, button, called, choice, entry, ladder, menu, slider, steps
from pmxnoise.display.drawing.loading import load_altair
from pmxnoise.display.drawing.picture import Fit
from pmxnoise.display.figure import Figure
from pmxnoise.display.render import html_body, style_sheet, to_html, to_text
from pmxnoise.display.screen import Screen
from pmxnoise.errors import DrawingError, PmxnoiseError

__all__ = ["Explorer", "Scene", "button", "choice", "entry", "ladder", "menu", "slider", "steps"]

_HINT = "Run this cell to use the controls."

# Whoever imports this module imports its layouts next.
load_altair()


@dataclass(frozen=True)
class Scene:
    """What an explorer shows for one setting of its controls, and the names of those that are `disabled` in it."""

    value: Any
    sentence: str
    figure: Figure | Sequence[Figure] | None = None
    notices: Sequence[Notice] = ()
    tables: Sequence[Table] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    disabled: Collection[str] = ()
    confidential: bool = False

    @property
    def figures(self) -> Sequence[Figure]:
        return [self.figure] if isinstance(self.figure, Figure) else self.figure or []


class Explorer(Screen):
    """One question, answered anew whenever a control moves.

    Attributes
    ----------
    value
        The current choice, for the next cell to use. It is None while the setting is not a valid one.
    controls : dict
        The controls by name. Setting a control's ``value`` moves it.
    scene : Scene
        What is shown now.
    problem : str or None
        Why the setting has no answer, if it has none.

    Examples
    --------
    >>> from pmxnoise import tables
    >>> explorer = tables.Params().explore()
    >>> explorer.controls["sigma_nu"].value = 0.1
    >>> explorer.value.sigma_nu
    0.1
    """

    value = traitlets.Any(read_only=True)

    def __init__(
        self, question: str, scene: Callable[..., Scene], controls: Mapping[str, Control], prompt: str = ""
    ) -> None:
        self.controls, self._make_scene = dict(controls), scene
        self._heading = Card(question, prompt=prompt)
        # The first scene comes before the widget, so that a refused argument leaves no widget behind.
        self.scene = scene(**self._setting())
        self.problem: str | None = None
        self._stills: list[DisplayHandle] = []
        self._fits: list[Fit] = []
        self._turn = ""
        # JupyterLab delivers the browser's messages on another thread than the cells'.
        self._lock = threading.RLock()
        self._catching_up = threading.Lock()
        self._is_changing = False
        super().__init__()
        self._publish()
        self.on_msg(self._received)
        for control in self.controls.values():
            control.observe(self._moved, "value")

    def close(self) -> None:
        """Free the widget. The still stays in the notebook."""
        if self.comm is not None:
            self._update_stills()
            self.on_msg(self._received, remove=True)
            for control in self.controls.values():
                control.unobserve(self._moved, "value")
        super().close()

    def _setting(self) -> dict[str, Any]:
        setting: dict[str, Any] = {}
        for name, control in self.controls.items():
            if not isinstance(control, Button):
                setting[name] = control.settled(setting)
        return setting

    def _received(self, widget: Any, request: Mapping[str, str], buffers: Any) -> None:
        if "control" not in request:  # The controls have come to rest.
            threading.Thread(target=self._catch_up, name="pmxnoise still", daemon=True).start()
            return
        with self._lock:
            self._turn = request["turn"]
            with self._changing():
                if request["control"] not in self.scene.disabled:
                    self.controls[request["control"]].receive(request)

    def _moved(self, change: Any) -> None:
        with self._lock:
            if self._is_changing:
                self._act(change.owner)
                return
            with self._changing():
                self._act(change.owner)
            self._update_stills()

    def _act(self, control: Control) -> None:
        if isinstance(control, Button):
            called(control.action, self._setting())

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Let any number of controls move, and then answer once. Whatever fails, the old answer goes."""
        self._is_changing = True
        try:
            yield
            self.scene, self.problem = self._make_scene(**self._setting()), None
            self._publish()
        except BaseException as error:
            expected = isinstance(error, PmxnoiseError)
            self.problem = str(error) if expected else f"This setting has no answer ({type(error).__name__})."
            self.scene = Scene(None, "", notices=[Notice(self.problem, "danger")])
            self._publish()
            if not expected:
                raise
        finally:
            self._is_changing = False

    def _publish(self) -> None:
        controls = [
            control.described() | {"name": name, "disabled": name in self.scene.disabled}
            for name, control in self.controls.items()
        ]
        # Kept with the answer, since the controls of a closed explorer can still be moved.
        self._named = {control.description: control.stated for control in self.controls.values() if control.stated}
        extras = {"heading": html_body(self._heading), "controls": controls, "turn": self._turn, "hint": _HINT}
        self.present(self._answer(), self._fits, extras)
        self.set_trait("value", self.scene.value)

    def _answer(self) -> Card:
        scene = self.scene
        return Card(
            "",
            scene.sentence,
            scene.facts,
            scene.notices,
            [lambda figure=figure: figure for figure in scene.figures],
            scene.tables,
            confidential=scene.confidential or any(figure.confidential for figure in scene.figures),
        )

    def _still(self) -> Card:
        title, prompt = self._heading.title, self._heading.prompt
        return replace(self._answer(), title=title, prompt=prompt, setting=self._named, footnote=_HINT)

    def _still_bundle(self) -> dict[str, str]:
        html = f'<style>{style_sheet("still")}</style><div class="pmx-still">{to_html(self._still())}</div>'
        # Drawing the still has shown whether the charts are too wide, which the live ones learn here.
        with suppress(DrawingError):
            if (fits := [figure.fit() for figure in self.scene.figures]) != self._fits:
                self._fits = fits
                self._publish()
        return {"text/plain": repr(self), "text/html": html}

    def _catch_up(self) -> None:
        """Update the stills. Their pictures take longer than any repaint, so the next move does not wait for them."""
        with self._catching_up:
            scene = self.scene
            with suppress(DrawingError):
                for figure in scene.figures if self._stills else []:
                    figure.image()
            with self._lock:
                if self.scene is scene:  # Otherwise a later rest follows.
                    self._update_stills()

    def _update_stills(self) -> None:
        if self._stills:
            bundle = self._still_bundle()
            for still in self._stills:
                still.update(bundle, raw=True)  # type: ignore[no-untyped-call]
            # A notebook that has been closed and opened again no longer knows its outputs' display ids.
            self.send({"still": bundle})

    def _ipython_display_(self) -> None:
        # The still is an output of its own: a saved widget shows an error, whatever else its output holds.
        with self._lock:
            live, still, bundle = DisplayHandle(), DisplayHandle(), self._still_bundle()  # type: ignore[no-untyped-call]
            live.display({"text/plain": "", **self.bundle()}, raw=True)  # type: ignore[no-untyped-call]
            still.display(bundle, raw=True)  # type: ignore[no-untyped-call]
            self._stills.append(still)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self._still_bundle() | self.bundle()

    def _repr_html_(self) -> str:
        return to_html(self._still())

    def __repr__(self) -> str:
        return to_text(self._still())
