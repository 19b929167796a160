"""Attack games on simulated data, and the two engines' promises side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pmxnoise.lessons.promises import TwoPromises, two_promises
from pmxnoise.tables import Params

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer

__all__ = ["TwoPromises", "explore_promises", "largest_firm_game", "neighbours_game", "two_promises"]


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
