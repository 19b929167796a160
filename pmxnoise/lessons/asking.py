"""Ask a question. Its answer stays in the kernel until the student has earned it."""

from typing import Any, NamedTuple

from pmxnoise.display import Notice, digits
from pmxnoise.display.explorer import Explorer, Scene, button, choice, entry
from pmxnoise.lessons.questions import Question

_TRIES_BEFORE_EXPLAINING = 2


class Progress(NamedTuple):
    """Whether the student found the answer, and how many different ones they have tried."""

    solved: bool
    attempts: int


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
            tried = f"“{last}”" if question.choices else digits(last, 12)
            notices.append(Notice(f"{tried} is not right. Hint: {question.hint}"))
        sentence = "Try again, or press Explain." if self.may_give_up else question.instruction
        return Scene(progress, sentence, notices=notices, disabled=() if self.may_give_up else ("explain",))


def ask(question: Question) -> Explorer:
    sitting, label = _Sitting(question), f"Your answer ({question.unit})" if question.unit else "Your answer"
    controls = {
        "answer": choice(label, {each: each for each in question.choices}) if question.choices else entry(label),
        "check": button("Check", sitting.check),
        "explain": button("Explain", sitting.explain),
    }
    return Explorer(question.text, sitting.scene, controls)
