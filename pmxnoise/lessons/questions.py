"""An exercise: what is asked, which answers are right, and the course's own by name."""

import difflib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pmxnoise import checks
from pmxnoise.display import digits
from pmxnoise.errors import InputError

_USUAL_TOLERANCE = 0.01
_MOST_CHOICES = 8


@dataclass(frozen=True)
class Question:
    """A checked exercise, with the arguments of `lessons.question`. Its repr leaves out what has to be earned."""

    text: str
    answer: Any = field(repr=False)
    hint: str = field(repr=False)
    explanation: str = field(repr=False)
    choices: Sequence[str] | None = None
    tolerance: float | None = None
    unit: str = ""

    def __post_init__(self) -> None:
        checks.text("The question", self.text)
        checks.text("hint", self.hint, "It is shown after a wrong answer.")
        checks.text("explanation", self.explanation, "It is shown after the right answer.")
        checks.instance("unit", self.unit, str)
        if self.choices is not None:
            self._settle_choices()
        elif isinstance(self.answer, str):
            raise InputError("An answer in words needs choices=[...] to pick it from.")
        else:
            tolerance = None if self.tolerance is None else checks.number("tolerance", self.tolerance, at_least=0)
            checks.settle(self, answer=checks.number("answer", self.answer), tolerance=tolerance)

    def accepts(self, given: Any) -> bool:
        """Whether this answer is right."""
        if self.choices:
            return bool(given == self.answer)
        return bool(abs(given - self.answer) <= self._leeway or math.isclose(given, self.answer))

    @property
    def instruction(self) -> str:
        """How to answer. It says nothing about the answer's size."""
        if self.choices:
            return "Choose one, and press Check."
        if not self._leeway:
            return "Type a number, and press Check."
        leeway = f"{_USUAL_TOLERANCE:.0%}" if self.tolerance is None else digits(self.tolerance)
        return f"Type a number, and press Check. Within ±{leeway} counts as right."

    @property
    def solution(self) -> str:
        """The right answer as it is shown."""
        if self.choices:
            return f"“{self.answer}”"
        known = math.ceil(math.log10(abs(self.answer) / self._leeway)) + 1 if self.answer and self._leeway else 12
        return f"{digits(self.answer, min(max(known, 2), 12))}{' ' * (self.unit not in ('', '%'))}{self.unit}"

    @property
    def _leeway(self) -> float:
        if self.tolerance is None:
            return 0.0 if self.answer.is_integer() else float(_USUAL_TOLERANCE * abs(self.answer))
        return self.tolerance * (1 + 1e-9)

    def _settle_choices(self) -> None:
        choices = tuple(checks.text("Each choice", each) for each in checks.as_list(self.choices, "choices"))
        if not 2 <= len(set(choices)) == len(choices) <= _MOST_CHOICES:
            raise InputError(f"choices must be a list of 2 to {_MOST_CHOICES} different answers.")
        if self.tolerance is not None or self.unit:
            raise InputError("A question with choices has no tolerance and no unit.")
        checks.settle(self, choices=choices, answer=checks.choice("answer", self.answer, choices))


EXERCISES: dict[str, Callable[[], Question]] = {}


def exercise(make: Callable[[], Question]) -> Callable[[], Question]:
    """Keep a question under its function's name. The answer is worked out when it is asked."""
    EXERCISES[make.__name__] = make
    return make


def named(name: str) -> Question:
    """One of the course's questions."""
    if name in EXERCISES:
        return EXERCISES[name]()
    near = difflib.get_close_matches(name, EXERCISES, 1)
    advice = f"Did you mean {near[0]!r}?" if near else f"It has {checks.listing(EXERCISES, 100)}."
    raise InputError(f"The course has no question named {name!r}. {advice} A question of your own needs an answer.")
