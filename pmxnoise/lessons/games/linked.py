"""Attacks that link several published figures. They break noise per cell, and fail against noise per unit.

Each case is a small simulated register, in which one firm is alone in a cell. The engine tabulates and perturbs it.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks, tables
from pmxnoise.display import apart, noisy
from pmxnoise.display.explorer import Explorer, menu
from pmxnoise.lessons.games import frame, layouts
from pmxnoise.lessons.games.amounts import Amounts, Cases, guess_box, spread_over, written
from pmxnoise.lessons.games.frame import Panel, Round
from pmxnoise.numerics import Floats
from pmxnoise.tables import Params
from pmxnoise.tables.cells.dimensions import MARGIN
from pmxnoise.tables.policy.loss import noise_sd

NOISES = ("per cell", "per unit")
_SECTORS, _REGIONS, _MONTHS = ("Steel", "Food"), ("North", "South"), ("January", "July")
_FIRMS_IN_A_CROWD = 8
# Each published figure, row by row with its margins, as a sum of the four inner cells.
_SUMS = np.kron(*[np.array([[1, 0], [0, 1], [1, 1]])] * 2)


class Score(NamedTuple):
    """The kind of noise, the attack's long-run `hit_rate` beside the policy's ceiling, and the player's score."""

    noise: str
    hit_rate: float
    bound: float
    rounds: int
    wins: int


@dataclass(frozen=True)
class _Linked(Amounts):
    noise: str
    attack: ClassVar[str]
    limit = "ceiling"
    long_run = 1000

    @property
    def bound(self) -> float:
        return self.params.tau_dominance

    @property
    def promise(self) -> str:
        hits, ceiling = apart(self.hit_rate, self.bound)
        outcome = "breaks" if self.hit_rate > self.bound else "stays under"
        return (
            f"The attacker uses {self.attack}. Against noise {self.noise}, that hits in {hits} of {self.long_run:,} "
            f"rounds, and {outcome} the ceiling of {ceiling}."
        )

    def score(self, rounds: int, wins: int) -> Score:
        return Score(self.noise, self.hit_rate, self.bound, rounds, wins)

    def published(self, records: pd.DataFrame, levels: dict[str, tuple[str, ...]], rng: np.random.Generator) -> Floats:
        """Each case's figures (a row) for the cross of these levels; NaN where one is withheld."""
        by, secret = ["case", *levels], rng.bytes(32).hex()
        cells = tables.tabulate(records, by, "sales", "firm", secret)
        if self.noise == "per unit":
            public = cells.perturb(self.params).publish()
        else:
            public = tables.perturb(cells.confidential, "sales", "x1", "ck", self.params, secret=secret).publish(by)
        cases = records["case"].unique().astype(str)
        figures = public.set_index(by)["sales_pert"].reindex(pd.MultiIndex.from_product([cases, *levels.values()]))
        return np.asarray(figures).reshape(len(cases), -1)


class _Margins(_Linked):
    attack = "least squares"

    def simulate(self, rng: np.random.Generator, count: int) -> Cases:
        cell = np.repeat(range(4), [1, *[_FIRMS_IN_A_CROWD] * 3])
        sales = spread_over(rng, 12, 36, (count, len(cell)))
        sales[:, 0] = spread_over(rng, 40, 200, count)
        sales *= spread_over(rng, 0.2, 2, (count, 1))
        case, cell = np.repeat(range(count), len(cell)), np.tile(cell, count)
        labels = {"sector": np.take(_SECTORS, cell // 2), "region": np.take(_REGIONS, cell % 2)}
        records = pd.DataFrame({"case": case, **labels, "firm": range(sales.size), "sales": sales.ravel()})
        published = self.published(records, {"sector": (*_SECTORS, MARGIN), "region": (*_REGIONS, MARGIN)}, rng)
        return Cases(sales[:, 0], published, self._least_squares(published))

    def _least_squares(self, published: Floats) -> Floats:
        """The first cell of the table that best fits all nine figures, trusting the lone firm's figure least."""
        dominance = np.arange(len(_SUMS)) == 0
        # The crowded cells' size stands in for each figure's, so that a weight does not follow its own noise.
        size = np.fmax(published, np.nanmedian(published[:, 1:], axis=1, keepdims=True))
        weights = np.isfinite(published) / (size * noise_sd(1.0 * dominance, *self.params.noise))
        inverse = np.linalg.pinv(weights[..., None] * _SUMS)
        return np.asarray((inverse[:, 0] * weights * np.nan_to_num(published)).sum(axis=1))

    def clue(self, current: Round) -> str:
        published = noisy(written(current.shown[0]))
        return (
            f"One firm makes all the steel in the North, so its cell has heavy noise: {published}. "
            "The other cells have many firms. Use the margins: what are its sales?"
        )

    def panel(self, current: Round) -> Panel:
        labels = pd.MultiIndex.from_product([(*_SECTORS, MARGIN), (*_REGIONS, MARGIN)], names=["sector", "region"])
        cells = labels.to_frame(index=False).assign(published=current.shown, _is_sought=np.arange(len(labels)) == 0)
        # Every digit is written, or the sums would not add up.
        cells["_text"] = [f"{amount:.10g}" if np.isfinite(amount) else "withheld" for amount in current.shown]
        return Panel(layouts.table, {"cells": cells}, self.title)


class _KnownMonth(_Linked):
    attack = "January's ratio of true to published"

    def simulate(self, rng: np.random.Generator, count: int) -> Cases:
        sales = spread_over(rng, 20, 200, (count, 1)) * spread_over(rng, 0.3, 3, (count, len(_MONTHS)))
        case = np.repeat(range(count), len(_MONTHS))
        records = pd.DataFrame({"case": case, "month": _MONTHS * count, "firm": case, "sales": sales.ravel()})
        january, july = self.published(records, {"month": _MONTHS}, rng).T
        return Cases(sales[:, 1], np.column_stack([january, sales[:, 0], july]), july * sales[:, 0] / january)

    def clue(self, current: Round) -> str:
        january, true_january, july = (noisy(written(amount)) for amount in current.shown)
        return (
            f"A lone firm's published sales are {january} for January and {july} for July. A press release gives "
            f"January's true figure, {true_january}. What is July's?"
        )

    def panel(self, current: Round) -> Panel:
        known = dict(zip(("Jan, published", "Jan, true", "July, published"), current.shown, strict=True))
        return self.bars(current, known, "July, true")


def margins_game(noise: str, params: Params) -> Explorer:
    return _game("Do the margins give the firm away?", _Margins, noise, params)


def known_month_game(noise: str, params: Params) -> Explorer:
    return _game("Does one known month give the others away?", _KnownMonth, noise, params)


def _game(title: str, rules: type[_Margins | _KnownMonth], noise: str, params: Params) -> Explorer:
    settings = {"noise": menu("Noise", {each: each for each in NOISES}, checks.choice("noise", noise, NOISES))}
    return frame.game(title, lambda noise: rules(params, noise), settings, guess_box())
