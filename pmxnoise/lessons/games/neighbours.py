"""The neighbouring-studies game. It is the audit's attack, on noise simulated with NumPy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise.display import at_most, counted, digits, noisy, percent
from pmxnoise.display.explorer import Explorer, choice, ladder, slider
from pmxnoise.lessons import attacker
from pmxnoise.lessons.games import frame, layouts
from pmxnoise.lessons.games.frame import Panel, Round, Rules
from pmxnoise.privacy.budget import exact
from pmxnoise.privacy.neighbours import best_accuracy

_ANSWERS = ("stayed out", "took part")


class Score(NamedTuple):
    """A setting, the best attacker's long-run `accuracy` and its `bound` there, and the player's score."""

    epsilon: float
    fits: int
    accuracy: float
    bound: float
    rounds: int
    wins: int


@dataclass(frozen=True)
class _Neighbours(Rules):
    epsilon: float
    fits: int
    limit = "bound"

    @property
    def bound(self) -> float:
        return float(best_accuracy(self.fits * self.epsilon))

    @cached_property
    def accuracy(self) -> float:
        return attacker.accuracy([self.epsilon] * self.fits)

    @property
    def promise(self) -> str:
        return (
            f"In the long run a coin wins 50%, the best attacker {percent(self.accuracy)}, and a total ε of "
            f"{digits(self.fits * self.epsilon)} allows anyone {at_most(self.bound)}."
        )

    def deal(self, rng: np.random.Generator) -> Round:
        side = rng.integers(2)
        released = attacker.true_counts()[side] + rng.laplace(size=self.fits) / self.epsilon
        says_in = attacker.log_odds(released, [self.epsilon] * self.fits) > 0
        return Round(_ANSWERS[side], released, _ANSWERS[int(says_in)])

    def wins(self, secret: Any, guess: Any) -> bool:
        return bool(secret == guess)

    def clue(self, current: Round) -> str:
        without, with_subject = map(digits, attacker.true_counts())
        released = noisy(", ".join(f"{count:.2f}" for count in current.shown))
        return (
            f"Alex clears the drug far faster than anyone else. The study's count of such people is {without} without "
            f"Alex and {with_subject} with. With noise, {counted(self.fits, 'fit')} gave {released}."
        )

    def verdict(self, current: Round) -> str:
        yours = "Right" if current.guess == current.secret else "Wrong"
        theirs = "right" if current.attackers_guess == current.secret else "wrong"
        return f"{yours}: Alex {current.secret}. The best attacker was {theirs}."

    def panel(self, current: Round) -> Panel:
        truths, reach = attacker.true_counts(), 4 / self.epsilon
        ends = min(truths[0] - reach, *current.shown), max(truths[1] + reach, *current.shown)
        near = np.linspace(-reach, reach, 33)
        count = np.unique(np.concatenate([ends, truths[0] + near, truths[1] + near]))
        curves = pd.concat(
            pd.DataFrame({"study": study, "count": count, "likelihood": np.exp(-np.abs(count - truth) * self.epsilon)})
            for study, truth in zip(layouts.STUDIES, truths, strict=True)
        )
        title = "Simulated releases: the vertical lines are this round's"
        return Panel(layouts.neighbours, {"curves": curves, "released": pd.DataFrame({"count": current.shown})}, title)

    def score(self, rounds: int, wins: int) -> Score:
        return Score(self.epsilon, self.fits, self.accuracy, self.bound, rounds, wins)


def game(epsilon: float) -> Explorer:
    start, most = float(exact("epsilon", epsilon)), attacker.MOST_QUERIES
    settings = {
        "epsilon": slider("Epsilon per fit", ladder(0.1, 10), start, at_least=1e-6, at_most=1e6),
        "fits": slider("Number of fits", range(1, most + 1), 1, at_least=1, at_most=most),
    }
    guess = choice("Your guess: Alex", {answer: answer for answer in _ANSWERS})
    return frame.game("Did Alex take part in the study?", _Neighbours, settings, guess)
