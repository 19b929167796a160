"""What all games share: a new secret each round, a guess, a reveal for good, and a score beside the bound."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import default_rng
from scipy.special import bdtrc

from pmxnoise.display import Notice, percent
from pmxnoise.display.controls import Control
from pmxnoise.display.explorer import Explorer, Scene, button
from pmxnoise.display.figure import Figure
from pmxnoise.lessons.games import layouts

_ROUNDS_ON_THE_AXIS = 10


@dataclass
class Round:
    """The `secret`, what is `shown` of it, and the guesses. The player's `guess` is None until the reveal."""

    secret: Any
    shown: Any
    attackers_guess: Any
    guess: Any = None

    @property
    def is_revealed(self) -> bool:
        return self.guess is not None


class Panel(NamedTuple):
    """The picture of a round: a layout, its frames, and a title."""

    draw: Callable[..., Any]
    frames: Mapping[str, pd.DataFrame]
    title: str


class Rules(ABC):
    """A game at one setting. Nothing that it says or draws of a round may depend on the secret before the reveal."""

    limit: ClassVar[str]

    @property
    @abstractmethod
    def bound(self) -> float:
        """The share of wins that is promised."""

    @property
    @abstractmethod
    def promise(self) -> str:
        """Sentences on the attacker and the bound, which are true whatever the player scores."""

    @abstractmethod
    def deal(self, rng: np.random.Generator) -> Round: ...

    @abstractmethod
    def wins(self, secret: Any, guess: Any) -> bool: ...

    @abstractmethod
    def clue(self, current: Round) -> str: ...

    @abstractmethod
    def verdict(self, current: Round) -> str:
        """What the reveal says."""

    @abstractmethod
    def panel(self, current: Round) -> Panel: ...

    @abstractmethod
    def score(self, rounds: int, wins: int) -> Any:
        """The game's ``.value``."""


@dataclass
class _Match:
    """The rounds at one setting. Each setting has its own secrets, so one says nothing about another's."""

    rules: Rules
    # Unseeded: a secret must not return with a restart.
    rng: np.random.Generator = field(default_factory=lambda: default_rng())
    rounds: list[Round] = field(default_factory=list)

    def current(self) -> Round:
        return self.rounds[-1] if self.rounds else self.deal()

    def deal(self) -> Round:
        self.rounds.append(self.rules.deal(self.rng))
        return self.rounds[-1]

    def scene(self, prompt: Notice) -> Scene:
        rules, current = self.rules, self.current()
        played = [each for each in self.rounds if each.is_revealed]
        yours = [rules.wins(each.secret, each.guess) for each in played]
        attackers = [rules.wins(each.secret, each.attackers_guess) for each in played]
        if current.is_revealed:
            prompt = Notice(rules.verdict(current), "good" if yours[-1] else "danger", noisy=True)
        return Scene(
            rules.score(len(played), sum(yours)),
            f"Round {len(self.rounds)}. {rules.clue(current)}",
            self._figure(yours, attackers),
            [prompt, Notice(self._standing(yours, attackers), "info", noisy=bool(played))],
            disabled=("guess", "reveal") if current.is_revealed else ("next",),
        )

    def _standing(self, yours: list[bool], attackers: list[bool]) -> str:
        rules, rounds, wins = self.rules, len(yours), sum(yours)
        if not rounds:
            return rules.promise
        standing = f"You have won {wins} of {rounds}, and the attacker {sum(attackers)}."
        if wins / rounds <= rules.bound:
            return f"{standing} {rules.promise}"
        luck = percent(float(bdtrc(wins - 1, rounds, rules.bound)))
        return f"{standing} {rules.promise} A player at the {rules.limit} matches you by luck {luck} of the time."

    def _figure(self, yours: list[bool], attackers: list[bool]) -> Figure:
        number = np.arange(1, len(yours) + 1)
        shares = np.concatenate([np.cumsum(yours) / number, np.cumsum(attackers) / number])
        score = pd.DataFrame({"player": np.repeat(layouts.PLAYERS, len(yours)), "round": [*number] * 2, "won": shares})
        bound = pd.DataFrame({"round": [0, max(len(yours), _ROUNDS_ON_THE_AXIS)], "won": self.rules.bound})
        draw, frames, title = self.rules.panel(self.current())
        options = {"panel": draw, "limit": self.rules.limit}
        return Figure(title, layouts.game, {**frames, "score": score, "bound": bound}, options)


class _Table:
    """One game's matches, by setting. Going back to a setting finds its round and its score as they were left."""

    def __init__(self, rules: Callable[..., Rules], guess: Control) -> None:
        self._rules, self._guess = rules, guess
        self._matches: dict[tuple[Any, ...], _Match] = {}
        self._match: _Match | None = None
        self._asks_for_guess = False

    def scene(self, guess: Any, **setting: Any) -> Scene:
        # A refused setting has no match, so the buttons then do nothing.
        key, previous, self._match = tuple(setting.values()), self._match, None
        if key not in self._matches:
            self._matches[key] = _Match(self._rules(**setting))
        match = self._match = self._matches[key]
        if match is not previous or match.current().is_revealed:
            self._guess.value = match.current().guess
        prompt = Notice("Make your guess, then press Reveal.", "warning" if self._asks_for_guess else "info")
        if self._guess.value is not None:
            prompt = Notice(f"Your guess: {self._guess.text}. Press Reveal, and it is final.", "info")
        self._asks_for_guess = False
        return match.scene(prompt)

    def reveal(self, guess: Any) -> None:
        if self._match and not self._match.current().is_revealed:
            self._match.current().guess, self._asks_for_guess = guess, guess is None

    def next(self) -> None:
        if self._match and self._match.current().is_revealed:
            self._match.deal()
            self._guess.value = None


def game(title: str, rules: Callable[..., Rules], settings: Mapping[str, Control], guess: Control) -> Explorer:
    """A game whose `rules` take the `settings` by name."""
    table = _Table(rules, guess)
    buttons = {"reveal": button("Reveal", table.reveal), "next": button("Next round", table.next)}
    return Explorer(title, table.scene, {**settings, "guess": guess, **buttons})
