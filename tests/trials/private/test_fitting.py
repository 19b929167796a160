"""Each subject's fit against SciPy on a textbook formula, and whole studies from wrong public values."""

import itertools

import numpy as np
import pandas as pd
import pytest
from privacy_support import contributions_of, mechanism_for
from scipy import optimize, stats
from support import PRIOR, design, model, noise_free, outside_file

from pmxnoise import datasets, trials

WRONG = list(itertools.product([1 / 2.5, 2.5], repeat=2))
TROUGHS = design(sampling=[0], n_doses=5)


def corrected(data, truth, clearance, volume, plan=None, **options):
    """The released clearance and volume as multiples of the truth, from public values that are this wrong."""
    found = noise_free(data, truth.corrected(clearance, volume=volume), plan, **options).model.typical
    return [found[name] / truth.typical[name] for name in ("cl", "v")]


def test_a_subject_gets_the_most_probable_values_censored_samples_and_outliers_included():
    data = trials.generate(model(cl=9, v=25), design(), 5, seed=2, lloq=0.5).data
    data.loc[data.NTIME == 2, "DV"] *= 3
    places = contributions_of(mechanism_for(data), data).places
    sd = np.sqrt(np.log(1 + 0.15**2))
    assert data.query("TIME > 0").CENS.sum() >= 5
    for number, (_, rows) in enumerate(data.query("EVID == 0 and TIME > 0").groupby("ID")):
        time, observed, below = rows.TIME.to_numpy(), rows.DV.to_numpy(), rows.CENS.to_numpy() == 1

        def improbability(logs, time=time, observed=observed, below=below):
            cl, v, ka = np.exp(logs) * [6, 35, 1.5]
            z = np.log(observed / (320 / v * ka / (ka - cl / v) * (np.exp(-cl / v * time) - np.exp(-ka * time)))) / sd
            z = np.where(below, np.sqrt(-2 * stats.norm.logcdf(z)), z)
            return -stats.t.logpdf(z, 4).sum() + ((logs / [2.5, 2.5, 0.7]) ** 2).sum() / 2

        best = optimize.minimize(improbability, [0.4, -0.3, 0]).x
        found = [np.log(1 / 4) + PRIOR.span * places[name].position[number] for name in ("pk", "volume")]
        assert found == pytest.approx(best[:2], abs=0.03)


@pytest.mark.parametrize("wrong", WRONG)
@pytest.mark.parametrize(
    ("name", "truth"),
    [("theophylline", model(cl=2.75, v=31.8)), ("theo_md", model(cl=2.8, v=31.5)), ("warfarin", model(cl=0.134, v=8))],
)
def test_real_studies_end_near_their_mixed_effects_fits(name, truth, wrong):
    data = datasets.theophylline() if name == "theophylline" else trials.read_events(outside_file(f"{name}.csv"))
    assert corrected(data, truth, *wrong) == pytest.approx([1, 1], abs=0.06)


@pytest.mark.parametrize(
    ("pk", "plan", "lloq"),
    [
        ("2cmt_oral", design(), None),
        ("2cmt_infusion", design(duration=2), None),
        ("1cmt_oral", design(sampling=[2, 12]), None),
        ("1cmt_oral", design(sampling=[1, 4, 24]), 0.3),
    ],
)
def test_simulated_studies(pk, plan, lloq):
    data = trials.generate(model(pk), plan, 300, seed=5, lloq=lloq).data
    for wrong in WRONG:
        assert corrected(data, model(pk), *wrong, plan) == pytest.approx([1, 1], abs=0.08)


def test_an_unreleased_volume_is_still_fitted():
    release = noise_free(datasets.theophylline(), model(cl=2.75, v=80), priors=trials.Priors(PRIOR, volume=False))
    assert list(release.corrections) == ["pk"] and release.model.typical["v"] == 80
    assert release.corrections["pk"].factor == pytest.approx(1, abs=0.03)


def test_volume_has_its_own_prior():
    priors = trials.Priors(PRIOR, volume=trials.Prior((0.01, 0.5), "s"))
    assert corrected(datasets.theophylline(), model(cl=2.75, v=31.8), 1, 20, priors=priors) == pytest.approx(
        [1, 1], 0.03
    )


@pytest.mark.parametrize("cl", [1.5, 6])
def test_troughs_alone_give_clearance_at_the_right_volume(cl):
    data = trials.generate(model(cl=cl), TROUGHS, 200, seed=6).data
    for wrong in (1 / 2.5, 2.5):
        assert corrected(data, model(cl=cl), wrong, 1)[0] == pytest.approx(1, abs=0.08)


def test_troughs_do_not_carry_a_wrong_volume_into_clearance_when_others_show_it():
    rich, troughs = (trials.generate(model(), plan, n, seed=1).data for plan, n in ((design(), 60), (TROUGHS, 140)))
    data = pd.concat([rich, troughs.assign(ID=troughs.ID + 100)])
    for wrong in WRONG:
        assert corrected(data, model(), *wrong) == pytest.approx([1, 1], abs=0.08)


def test_a_crossover_under_a_mixed_model():
    truth = model("1cmt_mixed", cl=5, f=0.4, exact=True)
    times = np.array([0, 0.5, 2, 6, 12])
    bolus = 100 / 35 * np.exp(-times / 7)
    oral = 0.4 * 1.5 / (1.5 - 1 / 7) * (bolus - 100 / 35 * np.exp(-1.5 * times))
    is_dose = np.tile(times == 0, 2)
    data = pd.DataFrame({"ID": 1, "TIME": np.tile(times, 2), "AMT": 100 * is_dose, "EVID": 4 * is_dose})
    data = data.assign(DV=np.concatenate([bolus, oral]), CMT=[2] * 5 + [1] + [2] * 4)
    for wrong in WRONG:
        assert corrected(data, truth, *wrong) == pytest.approx([1, 1], abs=0.005)


def test_lag_allometry_units_and_a_drug_driven_effect():
    typical = {"cl": 0.13, "v": 8, "ka": 1, "lag": 0.8, "baseline": 100, "kout": 0.05, "emax": -1, "ec50": 1000}
    units = {"time": "h", "dose": "mg", "concentration": "ng/mL"}
    truth = trials.StructuralModel(
        "1cmt_oral", typical, "s", pd="turnover", allometry="WT", units=units, iiv={}, residual_cv=0
    )
    plan = design(dose_levels=[100], sampling=[0.5, 1, 2, 6, 24, 72, 120])
    data = trials.generate(truth, plan, seed=1, covariates={"WT": trials.Covariate((10, 40), source="s")}).data
    options = {"priors": trials.Priors(PRIOR, PRIOR), "covariates": {"WT": trials.Covariate((5, 99), source="s")}}
    release = noise_free(data, truth.corrected(2.5, pd=2, volume=0.4), plan, **options)
    assert dict(release.model.typical) == pytest.approx(dict(truth.typical), rel=0.005)


def test_polars_and_arrow_frames():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    data = datasets.theophylline()
    for frame in (polars.from_pandas(data), arrow.Table.from_pandas(data)):
        assert noise_free(frame).corrections == noise_free(data).corrections


@pytest.mark.parametrize("half_life", [40, 85, 170, 340])
def test_curves_that_fall_by_chance_do_not_speak_for_a_slow_drug(half_life):
    truth = model(cl=35 * np.log(2) / half_life)
    data = trials.generate(truth, design(), 400, seed=1).data
    assert corrected(data, truth, 1, 1) == pytest.approx([1, 1], abs=0.13)
