import numpy as np
import pandas as pd
import pytest
from display_support import move
from support import PARAMS

from pmxnoise import InputError, datasets, lessons, tables, trials
from pmxnoise.display import percent
from pmxnoise.lessons.pictures.study import COVARIATES, DESIGN, MODEL, PRIORS


def frames(explorer):
    return explorer.scene.figures[0].frames


def median_peaks(explorer):
    peaks = frames(explorer)["curves"].groupby(["study", "_subject"])["concentration"].max()
    return peaks.groupby("study").median()


def test_epsilon_moves_all_three_views_along_the_frontier():
    picture = lessons.tradeoff(0.1)
    strict, far, frontier = picture.value, median_peaks(picture), frames(picture)["frontier"]
    loose, near = move(picture, epsilon=10), median_peaks(picture)
    assert far["synthetic"] / far["real"] < 0.75 and near["synthetic"] == pytest.approx(near["real"], rel=0.2)
    assert all(strict.errors[name] > 3 * loose.errors[name] for name in strict.errors)
    assert 0.5 < strict.attacker < strict.bound < loose.attacker < loose.bound
    assert frontier["risk"].is_monotonic_increasing and frontier["loss"].is_monotonic_decreasing
    for value, row in ((strict, frontier.iloc[0]), (loose, frames(picture)["frontier"].iloc[-1])):
        assert (value.attacker, value.errors["clearance"]) == (row["risk"], row["loss"])
    assert "simulation" in picture._repr_html_()


def test_subjects_the_split_and_a_new_draw_change_what_they_should():
    picture = lessons.tradeoff()
    first, more = picture.value, move(picture, n_subjects=120)
    assert more.attacker == first.attacker and more.errors["clearance"] < first.errors["clearance"] / 5
    shifted = move(picture, kinetics=20)
    assert shifted.errors["clearance"] > more.errors["clearance"] and shifted.errors["weight"] < more.errors["weight"]
    picture.controls["again"].press()
    assert picture.value.drawn != shifted.drawn and picture.value._replace(drawn=shifted.drawn) == shifted
    assert repr(lessons.tradeoff()) == repr(lessons.tradeoff())


@pytest.mark.parametrize(("epsilon", "n_subjects"), [(0.1, 12), (1, 12), (3, 12), (0.5, 120), (4, 600)])
def test_typical_errors_are_those_of_preflight(epsilon, n_subjects):
    value = lessons.tradeoff(epsilon, n_subjects).value
    frontier = frames(lessons.tradeoff(10, n_subjects))["frontier"].set_index("epsilon")
    assert frontier.loc[epsilon, "loss"] == pytest.approx(value.errors["clearance"], rel=0.25)
    expected = trials.preflight(PRIORS, epsilon, n_subjects, COVARIATES, split=value.split, model=MODEL).fold_errors
    assert value.errors["clearance"] == pytest.approx(expected["pk"] - 1)
    assert value.errors["volume"] == pytest.approx(expected["volume"] - 1)


def test_typical_errors_are_typical_of_the_draws():
    picture, draws = lessons.tradeoff(2, 24), []
    for _ in range(25):
        picture.controls["again"].press()
        draws.append(picture.value.drawn)
    typical = np.expm1(np.sqrt((np.log1p(pd.DataFrame(draws)) ** 2).mean()))
    assert typical.to_dict() == pytest.approx(picture.value.errors, rel=0.5)


def test_the_value_holds_a_split_that_calibrate_takes():
    split = move(lessons.tradeoff(), kinetics=60).split
    study = datasets.theophylline()
    rehearsal = trials.Rehearsal(study, MODEL, DESIGN, PRIORS, covariates=COVARIATES, public_source=True)
    assert rehearsal.preview(1, split=split).accounting["epsilon"].tolist() == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("arguments", [{"epsilon": 0}, {"epsilon": "1"}, {"n_subjects": 2.5}, {"n_subjects": 10**9}])
def test_a_bad_start_is_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        lessons.tradeoff(**arguments)


def test_the_table_picture_agrees_with_the_records():
    picture = lessons.table_tradeoff(PARAMS)
    cells = picture.value.cells.set_index(["time_zone", "origin"])
    truth = datasets.airline_miles().groupby(["time_zone", "origin"])["miles"].sum() / 1e6
    inner = cells.loc[truth.index]
    assert inner["loss"].to_numpy() == pytest.approx((inner["published"] / truth - 1).abs().to_numpy())
    assert inner["published"].sum() == pytest.approx(cells.loc[("Total", "Total"), "published"])
    assert picture.value.params == PARAMS and picture.value.risk == cells["risk"].max()
    assert cells.loc[("Hawaii", "JFK"), "risk"] > 0.38 and cells.loc[("Eastern", "Total"), "risk"] < 1e-6
    picture.controls["again"].press()
    again = picture.value.cells
    assert again["risk"].tolist() == cells["risk"].tolist() and again["loss"].tolist() != cells["loss"].tolist()


def test_more_noise_lowers_the_risk_and_the_ceiling_holds_with_less():
    picture = lessons.table_tradeoff()
    frontier = frames(picture)["frontier"].query("sigma_nu >= 0.2")
    assert frontier["risk"].is_monotonic_decreasing and frontier["loss"].is_monotonic_increasing
    assert not picture.scene.notices
    weak = move(picture, sigma_nu=0.1, ceiling=0.5)
    assert weak.risk <= 0.5 and weak.params.overshoots and "Scenario I" in picture.scene.notices[0].text


def test_two_promises_against_a_simulation():
    flights = datasets.airline_miles()
    row = lessons.two_promises(flights, "origin", "miles", "carrier", PARAMS, 2, 5e7).data.iloc[3]
    parts = flights.groupby(["origin", "carrier"]).miles.sum().unstack()
    capped, newark = (parts * np.minimum(5e7 / parts.sum(), 1)).loc["EWR"], parts.loc["EWR"]
    noise = np.random.default_rng(1).laplace(0, 2.5e7, 10**5)
    assert row.loss == pytest.approx(np.abs((capped.sum() + noise) / row.total - 1).mean(), rel=0.02)
    for risk, kept in ((row.risk, capped), (row.risk_without, capped.drop(newark.idxmax()))):
        assert risk == pytest.approx(np.mean(np.abs((kept.sum() + noise) / newark.max() - 1) < 0.2), abs=0.01)


@pytest.mark.parametrize(("epsilon", "size"), [(0.1, 0.5), (1, 2), (1, 100), (5, 30)])
def test_the_risk_under_differential_privacy_is_explained_by_the_risk_without_the_unit(epsilon, size):
    explorer = lessons.explore_promises(PARAMS)
    private = move(explorer, epsilon=epsilon, size=size).query("promise == 'differential privacy'")
    assert (private["risk"] <= np.exp(epsilon) * private["risk_without"] + 1e-12).all()
    worst = private.loc[private["risk"].idxmax()]
    assert f"{percent(worst['risk_without'])} with the unit's data left out" in repr(explorer)


def test_two_promises_takes_missing_labels_and_needs_committed_params():
    firms = pd.DataFrame({"firm": [1, 2, 3, 1], "region": [None, None, "N", "N"], "sales": [90, 10, 5, 1]})
    private = lessons.two_promises(firms, "region", "sales", "firm", PARAMS, 1000, 100).data.iloc[2:]
    assert private["risk"].round(2).tolist() == [0.5, 1] and private["risk_without"].round(2).tolist() == [0, 0]
    with pytest.raises(InputError, match="not committed"):
        lessons.two_promises(firms, "region", "sales", "firm", tables.Params(), 1, 100)
