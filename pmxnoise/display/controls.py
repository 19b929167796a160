"""An explorer's controls. Python holds their state, and the browser draws what `described` says."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import traitlets

from pmxnoise import checks
from pmxnoise.display.words import digits, legible
from pmxnoise.errors import InputError

Options: TypeAlias = Mapping[str, Any] | Callable[..., Mapping[str, Any]]

_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Control(traitlets.HasTraits):
    """Something to move. Setting its ``value`` moves it, and ``observe`` follows it."""

    value = traitlets.Any()
    kind = ""

    def __init__(self, description: str) -> None:
        super().__init__()
        self.description = description
        self.options: tuple[tuple[str, Any], ...] = ()

    def settled(self, earlier: Mapping[str, Any]) -> Any:
        """The value for a scene, given those of the earlier controls."""
        return self.value

    def receive(self, request: Mapping[str, str]) -> None:
        """Do what was done in the browser. An option that has been withdrawn meanwhile is ignored."""
        self.value = dict(self.options).get(request["pick"], self.value)

    @property
    def text(self) -> str:
        """The value as it is shown."""
        return next((label for label, value in self.options if value is self.value or value == self.value), "")

    @property
    def stated(self) -> str:
        """What a still says of the control."""
        return self.text

    def described(self) -> dict[str, Any]:
        labels = [label for label, _ in self.options]
        return {"kind": self.kind, "label": legible(self.description), "text": self.text, "options": labels}


class Entry(Control):
    """A box for a number. What cannot be read as one stays in ``value`` as text, until it is typed over."""

    kind = "entry"

    def __init__(self, description: str, whole: bool, bounds: Mapping[str, float]) -> None:
        super().__init__(description)
        self._whole, self._bounds = whole, bounds

    def settled(self, earlier: Mapping[str, Any]) -> Any:
        if self.value is None and not self.options:
            return None
        if isinstance(self.value, str):
            raise InputError(f"{self.description} must be a number such as 0.25 or 1200, not “{self.value}”.")
        if self._whole:
            return checks.whole(self.description, self.value, **self._bounds)
        checks.number(self.description, self.value, **self._bounds)
        return self.value

    def receive(self, request: Mapping[str, str]) -> None:
        if "pick" in request:
            super().receive(request)
        elif typed := request["typed"].strip():
            self.value = _number(typed)
        elif not self.options:
            self.value = None

    @property
    def text(self) -> str:
        if isinstance(self.value, int | float) and not super().text:
            return _written(self.value, 12)
        return super().text or ("" if self.value is None else legible(str(self.value)))


class Slider(Entry):
    """Round steps, beside a box that takes any number."""

    kind = "slider"

    def described(self) -> dict[str, Any]:
        try:
            distances = [abs(step - self.value) for _, step in self.options]
        except (TypeError, OverflowError):
            return super().described()
        return super().described() | {"place": min(range(len(distances)), key=distances.__getitem__)}


class Menu(Control):
    """One of several options, which may depend on earlier controls."""

    kind = "menu"

    def __init__(self, description: str, options: Options, value: Any) -> None:
        super().__init__(description)
        self._offer = options
        if not callable(options):
            self.options = _labelled(options)
        self.value = value
        if self.options:
            self.settled({})

    def settled(self, earlier: Mapping[str, Any]) -> Any:
        if callable(self._offer):
            self.options = _labelled(called(self._offer, earlier))
        if not self.text:
            self.value = self.options[0][1] if self.options and self.kind == "menu" else None
        return self.value

    @traitlets.validate("value")
    def _offered(self, proposal: Any) -> Any:
        value = proposal["value"]
        if value is not None and self.options and value not in [option for _, option in self.options]:
            offered = checks.listing(option for _, option in self.options)
            raise InputError(f"{self.description} does not offer {value!r} now. It offers {offered}.")
        return value


class Choice(Menu):
    """Options side by side, of which none is chosen at first."""

    kind = "choice"

    @property
    def stated(self) -> str:
        return "  ".join(f"{'●' if label == self.text else '○'}\N{NO-BREAK SPACE}{label}" for label, _ in self.options)


class Button(Control):
    """An action. Its ``value`` counts the presses."""

    kind = "button"

    def __init__(self, description: str, action: Callable[..., object]) -> None:
        super().__init__(description)
        self.action, self.value = action, 0

    def press(self) -> None:
        self.value += 1

    def receive(self, request: Mapping[str, str]) -> None:
        self.press()


def slider(label: str, steps: Iterable[float], value: float, *, whole: bool = False, **bounds: float) -> Slider:
    """A slider over round steps, plus the starting value exactly as it is.

    A typed number may lie between the steps or beyond them, within the `bounds` that `checks.number` takes.
    """
    control = Slider(label, whole or isinstance(steps, range), bounds)
    shown = {_written(step, 4): step for step in [*steps, value]}
    control.options, control.value = tuple(sorted(shown.items(), key=lambda option: option[1])), value
    return control


def entry(label: str, *, whole: bool = False, **bounds: float) -> Entry:
    """A box for a typed number, which is None while the box is empty."""
    return Entry(label, whole, bounds)


def menu(label: str, options: Options, value: Any = None) -> Menu:
    """A drop-down menu that starts on `value`, or on its first option.

    `options` maps labels to values. It may be a function that does, whose parameters name earlier controls.
    """
    return Menu(label, options, value)


def choice(label: str, options: Options) -> Choice:
    """Radio buttons, with the value None until one is chosen."""
    return Choice(label, options, None)


def button(label: str, action: Callable[..., object]) -> Button:
    """A button. Its action's parameters name the controls whose values it needs, and it may move controls."""
    return Button(label, action)


def steps(low: float, high: float, step: float) -> list[float]:
    """Even steps, without floating-point dust."""
    return [round(low + index * step, 10) for index in range(round((high - low) / step) + 1)]


def ladder(low: float, high: float) -> list[float]:
    """Round steps that grow by about a quarter, for quantities that span decades."""
    rungs = (round(m * 10.0**e, 10) for e in range(-4, 7) for m in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8))
    return [int(rung) if rung.is_integer() else rung for rung in rungs if low <= rung <= high]


def called(function: Callable[..., Any], setting: Mapping[str, Any]) -> Any:
    """Call a function with the values that its parameters name."""
    return function(**{name: setting[name] for name in inspect.signature(function).parameters if name in setting})


def _labelled(options: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    return tuple((legible(str(label)) or "(blank)", value) for label, value in options.items())


def _written(number: float, significant: int) -> str:
    """A number in a form that can be typed back."""
    return digits(number, significant).replace(",", "") if 1e-6 <= abs(number) < 1e15 else f"{number:.{significant}g}"


def _number(typed: str) -> float | str:
    """The number that was typed, with either decimal mark, as a fraction or as a percentage; or else the text."""
    if _THOUSANDS_OR_DECIMALS.fullmatch(typed):
        return typed
    numerator, _, denominator = typed.replace(",", ".").replace("−", "-").replace("%", "/100").partition("/")
    try:
        number = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        return typed
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
