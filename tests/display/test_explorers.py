import numpy as np
import pytest
from support import PARAMS, PRIORS, design, model, private

from pmxnoise import datasets, lessons, tables, trials
from pmxnoise.privacy.tally import TALLY

EXPLORERS = {
    "priors": PRIORS.explore,
    "narrow priors": trials.Priors(pd=trials.Prior((1, 1.3), "s")).explore,
    "release": lambda: private(datasets.theophylline()).explore(),
    "model": lambda: model("2cmt_infusion", "constant", baseline=3).explore(design(duration=1, n_doses=3)),
    "params": tables.Params().explore,
    "grid": tables.calib_dominance(PARAMS, scenario=["I", "IIa", "IIb"]).explore,
    "differencing": tables.calib_diff().explore,
    "neighbours": lessons.neighbours_game,
    "largest firm": lessons.largest_firm_game,
    "promises": lambda: lessons.explore_promises(PARAMS),
}


def move(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value
    return explorer.value


def test_values_are_ready_for_the_next_cell():
    assert PARAMS.explore().value == PARAMS
    assert move(PARAMS.explore(), sigma_nu=0.1, n=12).overshoots == ["dominance", "prule"]
    assert move(PRIORS.explore(), epsilon=0.1) == trials.preflight(PRIORS, 0.1, 12)
    assert move(model().explore(design()), factor=2).typical["cl"] == 12
    release = private(datasets.theophylline())
    assert move(release.explore(), seed=7, n_subjects=30).data.equals(release.generate(30, seed=7).data)


def test_the_best_attacker_matches_theory_and_stays_under_the_bound():
    game = lessons.neighbours_game()
    for epsilon in (0.5, 1, 4):
        score = move(game, epsilon=epsilon)
        assert score.accuracy == pytest.approx(1 - np.exp(-epsilon / 2) / 2, abs=0.01) and score.accuracy < score.bound
    assert move(game, epsilon=1, fits=5).accuracy > move(game, fits=1).bound


def test_the_hit_rate_matches_the_closed_form():
    game = lessons.largest_firm_game(PARAMS)
    for insider, rho in ((False, 0.8), (False, 1), (True, 0.6)):
        score = move(game, insider=insider, rho=rho)
        assert score.hit_rate == pytest.approx(score.closed_form, abs=0.01)


def test_two_promises_against_a_simulation():
    flights = datasets.airline_miles()
    row = lessons.two_promises(flights, "origin", "miles", "carrier", PARAMS, 2, 5e7).data.iloc[3]
    parts = flights.groupby(["origin", "carrier"]).miles.sum().unstack()
    released = (parts * np.minimum(5e7 / parts.sum(), 1)).loc["EWR"].sum() + np.random.default_rng(1).laplace(
        0, 2.5e7, 10**5
    )
    assert row.loss == pytest.approx(np.abs(released / row.total - 1).mean(), rel=0.02)
    assert row.risk == pytest.approx(np.mean(np.abs(released / parts.loc["EWR"].max() - 1) < 0.2), abs=0.01)
