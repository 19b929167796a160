"""Ask a question. Its answer stays in the kernel until the student has earned it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pmxnoise.display import Notice, digits
from pmxnoise.display.controls import Entry
from pmxnoise.display.explorer import Explorer, Scene, button, choice
from pmxnoise.lessons.questions import Question

_TRIES_BEFORE_EXPLAINING = 2


class Progress(NamedTuple):
    """Whether the student found the answer, and how many different ones they have tried."""

    solved: bool
    attempts: int


class _Quantity(Entry):
    """A box for a number that may be typed with its unit, so that 73% is 73 where the unit is %."""

    def __init__(self, unit: str) -> None:
        super().__init__(f"Your answer ({unit})" if unit else "Your answer", whole=False, bounds={})
        self._unit = unit

    def receive(self, request: Mapping[str, str]) -> None:
        super().receive({"typed": request["typed"].strip().removesuffix(self._unit)})


class _Sitting:
    """One student's tries at one question."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.wrong: list[Any] = []
        self.solved = self.gave_up = self.checked_nothing = False

    @property
    def is_over(self) -> bool:
        return self.solved or self.gave_up

    @property
    def may_give_up(self) -> bool:
        return len(self.wrong) >= _TRIES_BEFORE_EXPLAINING and not self.solved

    def check(self, answer: Any) -> None:
        self.checked_nothing = answer is None
        if self.is_over or answer is None or answer in self.wrong:
            return
        self.solved = self.question.accepts(answer)
        self.wrong += [answer] * (not self.solved)

    def explain(self) -> None:
        self.gave_up = self.may_give_up

    def scene(self, answer: Any) -> Scene:
        question, progress = self.question, Progress(self.solved, len(self.wrong) + self.solved)
        if self.is_over:
            verdict = f"{'Right. ' * self.solved}The answer is {question.solution.removesuffix('.')}"
            verdict += "." * (not verdict.endswith(".”"))
            notice = Notice(f"{verdict} {question.explanation}", "good" if self.solved else "info")
            return Scene(progress, "", notices=[notice], disabled=("answer", "check", "explain"))
        notices = [Notice("Give an answer first.", "info")] * (self.checked_nothing and answer is None)
        if self.wrong:
            last = answer if answer in self.wrong else self.wrong[-1]
            notices.append(Notice(f"{self._written(last)} is not right. Hint: {question.hint}"))
        sentence = "Try again, or press Explain." if self.may_give_up else question.instruction
        if answer is not None and answer not in self.wrong:
            sentence = f"Press Check to try {self._written(answer)}."
        return Scene(progress, sentence, notices=notices, disabled=() if self.may_give_up else ("explain",))

    def _written(self, answer: Any) -> str:
        return f"“{answer}”" if self.question.choices else digits(answer, 12)


def ask(question: Question) -> Explorer:
    sitting, options = _Sitting(question), {each: each for each in question.choices or ()}
    controls = {
        "answer": choice("Your answer", options) if options else _Quantity(question.unit),
        "check": button("Check", sitting.check),
        "explain": button("Explain", sitting.explain),
    }
    return Explorer("Question", sitting.scene, controls, prompt=question.text)
