"""The course's pictures, games and questions. Only `two_promises` reads your data, and none spends a budget."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.lessons.pictures.promises import TwoPromises, two_promises
from pmxnoise.lessons.policy import committed
from pmxnoise.tables import Params

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer

__all__ = [
    "TwoPromises",
    "explore_promises",
    "known_month_game",
    "largest_firm_game",
    "margins_game",
    "neighbours_game",
    "question",
    "table_tradeoff",
    "tradeoff",
    "two_promises",
]


def tradeoff(epsilon: float = 1.0, n_subjects: int = 12) -> Explorer:
    """See both sides of epsilon at once: synthetic curves, the release's errors, and the best attacker's success.

    It rehearses the real estimator on the public theophylline study, with simulated noise. The budget is split between
    the curve (clearance and volume, which share one query) and mean body weight.

    ``.value`` has the ``epsilon``, ``n_subjects`` and ``split``, the typical ``errors`` and those ``drawn``, and the
    ``attacker``'s success with its ``bound``.

    Examples
    --------
    >>> strict, loose = tradeoff(epsilon=0.2).value, tradeoff(epsilon=5).value
    >>> strict.errors["clearance"] > loose.errors["clearance"], strict.attacker < loose.attacker
    (True, True)
    """
    from pmxnoise.lessons.pictures import study

    return study.explore(epsilon, n_subjects)


def table_tradeoff(params: Params | None = None) -> Explorer:
    """See a published table, its loss and its risk side by side, on the public airline data.

    ``.value`` has the chosen ``params``, the expected mean ``loss``, the worst cell's ``risk`` and the ``cells``.

    Examples
    --------
    >>> chosen = table_tradeoff().value
    >>> chosen.params.sigma_nu, round(chosen.risk, 1)
    (0.4, 0.5)
    """
    from pmxnoise.lessons.pictures import table

    return table.explore(committed(Params() if params is None else params))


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
    """Guess from a release whether someone took part in a study, against the bound that epsilon sets.

    ``.value`` has the setting, the best attacker's long-run ``accuracy``, the ``bound``, and your ``rounds`` and
    ``wins``. As in every game, each setting has its own secrets and its own score.

    Examples
    --------
    >>> game = neighbours_game(epsilon=1)
    >>> game.controls["guess"].value = "took part"
    >>> game.controls["reveal"].press()
    >>> game.value.rounds, round(game.value.bound, 3)
    (1, 0.731)
    """
    from pmxnoise.lessons.games import neighbours

    return neighbours.game(epsilon)


def largest_firm_game(params: Params | None = None) -> Explorer:
    """Guess the largest firm from a published cell, beside the attacker whom the policy names.

    ``.value`` has the setting, that attacker's simulated ``hit_rate`` and its ``closed_form``, the promised worst case
    in ``bound``, and your ``rounds`` and ``wins``.

    Examples
    --------
    >>> score = largest_firm_game().value
    >>> abs(score.hit_rate - score.closed_form) < 0.02
    True
    """
    from pmxnoise.lessons.games import largest_firm

    return largest_firm.game(committed(params))


def margins_game(noise: str = "per cell", params: Params | None = None) -> Explorer:
    """Work a lone firm's figure out from a table's margins, under noise ``"per cell"`` or ``"per unit"``.

    ``.value`` has the ``hit_rate`` of least squares on 1,000 simulated registers, the ceiling in ``bound``, and your
    ``rounds`` and ``wins``. Without `params`, the ceiling is 50%, ``sigma_nu`` 0.4 and ``n`` 4.

    Examples
    --------
    >>> margins_game("per cell").value.hit_rate > 0.5 > margins_game("per unit").value.hit_rate
    True
    """
    from pmxnoise.lessons.games import linked

    return linked.margins_game(noise, committed(params))


def known_month_game(noise: str = "per cell", params: Params | None = None) -> Explorer:
    """Work one month out from another whose true figure is known. The arguments and value are as in `margins_game`.

    Examples
    --------
    >>> known_month_game("per cell").value.hit_rate > 0.5 > known_month_game("per unit").value.hit_rate
    True
    """
    from pmxnoise.lessons.games import linked

    return linked.known_month_game(noise, committed(params))


def explore_promises(params: Params) -> Explorer:
    """Set differential privacy beside dominance noise, on one imaginary cell. ``.value`` is the frame drawn."""
    from pmxnoise.lessons.pictures import promises

    return promises.explore(params)
