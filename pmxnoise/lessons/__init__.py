"""Attack games on simulated data, and the two engines' promises side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.lessons.promises import TwoPromises, two_promises
from pmxnoise.tables import Params

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer

__all__ = ["TwoPromises", "explore_promises", "largest_firm_game", "neighbours_game", "question", "two_promises"]


def question(
    text: str,
    answer: float | str | None = None,
    *,
    hint: str = "",
    explanation: str = "",
    choices: Sequence[str] | None = None,
    tolerance: float | None = None,
    unit: str = "",
) -> Explorer:
    """Ask one of the course's questions by name, or one of your own.

    A wrong answer gets the hint. The right one gets the explanation, which can also be asked for after two wrong ones.
    Until then the answer is in neither the output nor the still. To keep your own out of the cell too, put the call in
    a function in a file beside the notebook, and call that. ``.value`` has ``solved`` and ``attempts``.

    Parameters
    ----------
    text : str
        The name of one of the course's questions or, with an `answer`, what you ask.
    answer : float or str
        A number, or one of the `choices`.
    hint, explanation : str
    choices : list of str, optional
    tolerance : float, optional
        How far off a number may be. By default a whole number must be exact, and any other within 1%.
    unit : str, optional

    Examples
    --------
    >>> question("attacker_bound").value
    Progress(solved=False, attempts=0)
    >>> asked = question("Two fits at ε = 0.5 spend?", 1, hint="They add up.", explanation="Each fit is paid for.")
    >>> asked.controls["answer"].value = 1
    >>> asked.controls["check"].press()
    >>> asked.value.solved
    True
    """
    from pmxnoise.lessons import asking, exercises, questions  # noqa: F401 (it fills the course's questions in)

    if answer is not None:
        return asking.ask(questions.Question(text, answer, hint, explanation, choices, tolerance, unit))
    if hint or explanation or unit or choices is not None or tolerance is not None:
        raise InputError("A question of your own needs an answer.")
    return asking.ask(questions.named(checks.text("The question's name", text)))


def neighbours_game(epsilon: float = 1.0) -> Explorer:
    """Tell two neighbouring studies apart from a release, against the bound that epsilon sets.

    ``.value`` has the setting, the best attacker's ``accuracy`` and the ``bound``.

    Examples
    --------
    >>> round(neighbours_game(epsilon=1).value.bound, 3)
    0.731
    """
    from pmxnoise.lessons import neighbours

    return neighbours.game(epsilon)


def largest_firm_game(params: Params | None = None) -> Explorer:
    """Guess the largest firm from a published cell.

    ``.value`` has the setting, the simulated ``hit_rate`` and the ``closed_form``.

    Examples
    --------
    >>> score = largest_firm_game().value
    >>> abs(score.hit_rate - score.closed_form) < 0.02
    True
    """
    from pmxnoise.lessons import largest_firm

    return largest_firm.game(params)


def explore_promises(params: Params) -> Explorer:
    """Set differential privacy beside dominance noise, on one imaginary cell. ``.value`` is the frame drawn."""
    from pmxnoise.lessons import promises

    return promises.explore(params)
