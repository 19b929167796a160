"""The largest-firm game, on cells simulated with NumPy."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import percent
from pmxnoise.display.explorer import Explorer, Scene, menu, slider, steps
from pmxnoise.display.figure import Figure
from pmxnoise.lessons import charts
from pmxnoise.tables import Params
from pmxnoise.tables.policy.risk import risk_prule
from pmxnoise.tables.views.policy_explorers import noise_sliders

_CELLS = 20_000


class Score(NamedTuple):
    """How the attacker does at one setting."""

    params: Params
    rho: float
    hit_rate: float
    closed_form: float


def game(params: Params | None) -> Explorer:
    policy = Params() if params is None else checks.instance("params", params, Params)
    nu, eps = np.random.default_rng(0).standard_normal((2, _CELLS))

    def scene(insider: bool, rho: float, sigma_eps: float, sigma_nu: float, n: float) -> Scene:
        beta = policy.beta_prule if insider else policy.beta_dominance
        own = min(max(policy.s_prule - rho, 0), rho) if insider else 0
        published = 1 + rho**n * sigma_nu * nu + sigma_eps * eps
        error = (published - own) / rho - 1
        chosen = replace(policy, sigma_eps=sigma_eps, sigma_nu=sigma_nu, n=n)
        score = Score(
            chosen, rho, float(np.mean(np.abs(error) < beta)), float(risk_prule(rho, own, *chosen.noise, beta))
        )
        guess = f"the published total minus your own {percent(own)}" if insider else "the published total"
        sentence = (
            f"The largest firm holds {percent(rho)} of the cell. Guessing {guess}, you are within ±{percent(beta)} of "
            f"its value in {percent(score.hit_rate)} of {_CELLS:,} cells. "
            f"The closed form says {percent(score.closed_form)}."
        )
        # The edges fall on ±beta, so that each bar is wholly a hit or wholly a miss.
        width = beta / max(round(beta / 0.04), 1)
        rows = charts.histogram(error, width * np.arange(-round(1.2 / width), round(1.8 / width) + 1, dtype=float))
        rows["group"] = np.where(np.abs(rows["low"] + rows["high"]) < 2 * beta, "hit", "miss")
        options = {"groups": ("miss", "hit"), "x_title": "Error of the guess", "x_format": ".0%"}
        frames = {"rows": rows, "mark": pd.DataFrame({"at": [0.0]})}
        note = "The vertical line is the firm's true value. The cells are simulated with NumPy."
        return Scene(score, sentence, Figure("How far off the guesses are", charts.histograms, frames, options, note))

    controls = {
        "insider": menu("You are", {"an outsider (scenario I)": False, "the second firm (scenario II)": True}),
        "rho": slider("Dominance ρ", steps(0.4, 1, 0.02), 0.9, at_least=0.01, at_most=1),
        **noise_sliders(policy),
    }
    return Explorer("Can you guess the largest firm?", scene, controls)
