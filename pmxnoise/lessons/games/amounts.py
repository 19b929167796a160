"""What the games on tables share: the secret is a firm's amount, and a guess wins if it is close enough."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise.display import digits, percent
from pmxnoise.display.controls import Control
from pmxnoise.display.explorer import entry
from pmxnoise.lessons.games import layouts
from pmxnoise.lessons.games.frame import Panel, Round, Rules
from pmxnoise.numerics import Floats
from pmxnoise.tables import Params


class Cases(NamedTuple):
    """Simulated cases, one to a row: the firm's true amount, what is known of it, and the attacker's guess."""

    truth: Floats
    shown: Floats
    guess: Floats


@dataclass(frozen=True)
class Amounts(Rules):
    """Rules whose rounds, and whose long run, both come from `simulate`."""

    params: Params
    long_run: ClassVar[int]

    @abstractmethod
    def simulate(self, rng: np.random.Generator, count: int) -> Cases: ...

    @property
    def beta(self) -> float:
        """How close a guess must be."""
        return self.params.beta_dominance

    @property
    def title(self) -> str:
        return f"Simulated firms: a guess within ±{percent(self.beta)} of the truth is a hit"

    @cached_property
    def hit_rate(self) -> float:
        """The attacker's share of hits in the long run."""
        cases = self.simulate(np.random.default_rng(0), self.long_run)
        return float(self._hits(cases.truth, cases.guess).mean())

    def deal(self, rng: np.random.Generator) -> Round:
        return Round(*(column[0] for column in self.simulate(rng, 1)))

    def wins(self, secret: Any, guess: Any) -> bool:
        return bool(self._hits(secret, guess))

    def verdict(self, current: Round) -> str:
        error = current.guess / current.secret - 1
        attack = "had nothing to go on"
        if np.isfinite(current.attackers_guess):
            outcome = "hit" if self.wins(current.secret, current.attackers_guess) else "missed"
            attack = f"{outcome} with {written(current.attackers_guess)}"
        yours = "A hit" if self.wins(current.secret, current.guess) else "A miss"
        return (
            f"{yours}: it was {written(current.secret)}, and "
            f"you were {percent(abs(error))} too {'high' if error > 0 else 'low'}. The attacker {attack}."
        )

    def bars(self, current: Round, known: Mapping[str, float], sought: str) -> Panel:
        """What is known as bars, and after the reveal the truth and the guesses."""
        hidden = {sought: current.secret, "Your guess": current.guess, "Attacker's": current.attackers_guess}
        rows = [(name, "known", amount, written(amount)) for name, amount in known.items()]
        for (name, amount), kind in zip(hidden.items(), ("truth", *layouts.PLAYERS), strict=True):
            rows.append((name, kind, amount, written(amount)) if current.is_revealed else (name, kind, np.nan, "?"))
        bars = pd.DataFrame(rows, columns=["what", "_kind", "amount", "_text"])
        bars["_end"] = bars["amount"].fillna(0).clip(lower=0)
        edges = [current.secret * (1 + np.array([-self.beta, self.beta]))] if current.is_revealed else []
        window = pd.DataFrame(edges, columns=["low", "high"], dtype=float)
        return Panel(layouts.bars, {"bars": bars, "window": window}, self.title)

    def _hits(self, truth: Any, guess: Any) -> Any:
        return np.abs(guess - truth) < self.beta * truth


def written(amount: float) -> str:
    """A figure to four digits, as it is published."""
    return digits(amount, 4) if np.isfinite(amount) else "withheld"


def spread_over(rng: np.random.Generator, low: float, high: float, shape: Any) -> Floats:
    """Amounts that are even on a log scale, so that their usual size is little help to a guess."""
    return np.asarray(low * (high / low) ** rng.random(shape))


def guess_box() -> Control:
    return entry("Your guess", above=0, at_most=1e9)
