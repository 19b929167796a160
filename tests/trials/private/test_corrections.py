"""Noise-free corrections against known truths."""

import numpy as np
import pandas as pd
import pytest
from support import DATA, PRIOR, RICH, design, factor, model, noise_free, outside_file, reference

from pmxnoise import datasets, trials


def simulated(multiplier, plan=None, pk="1cmt_oral"):
    return trials.generate(model(pk, exact=True, cl=6 * multiplier), plan or design(), seed=1).data


def test_classic_matches_synpmx():
    for row in reference("theophylline_classic").itertuples():
        found = factor(datasets.theophylline(), model(cl=row.cl, v=row.v, ka=row.ka), method="classic")
        assert found == pytest.approx(row.factor, rel=1e-9)


@pytest.mark.parametrize("multiplier", [1 / 3, 3])
@pytest.mark.parametrize("plan", [design(), design(sampling=RICH[:-2]), design(sampling=[0], n_doses=5)])
def test_the_default_recovers_the_multiplier(multiplier, plan):
    assert factor(simulated(multiplier, plan), model(exact=True)) == pytest.approx(multiplier, rel=0.01)


@pytest.mark.parametrize("options", [{"min_observations": 3}, {"method": "classic"}])
def test_placebo_and_too_sparse_subjects_do_not_move_it(options):
    study = simulated(0.5)
    placebo = simulated(1, design(dose_levels=[0])).eval("ID = ID + 100").assign(DV=0.3)
    sparse = simulated(3, design(sampling=[4])).eval("ID = ID + 200")
    assert factor(pd.concat([study, placebo, sparse]), **options) == factor(study, **options)


def study(text):
    """Rows of a subject with half the public clearance. C, S and I are textbook formulas for DV."""
    header, *lines = (line.split() for line in text.strip().split(";"))

    def bolus(*ages):
        return sum(100 / 35 * np.exp(-3 / 35 * age) for age in ages)

    def infused(age, length):
        return 100 / length / 3 * (1 - np.exp(-3 / 35 * min(age, length))) * np.exp(-3 / 35 * max(age - length, 0))

    names = {"C": bolus, "S": lambda age, tau: bolus(age) / (1 - np.exp(-3 / 35 * tau)), "I": infused, "BLQ": "BLQ"}
    return pd.DataFrame([[eval(cell, names) for cell in line] for line in lines], columns=header).assign(ID=1)


FEATURES = {
    "addl": "TIME AMT DV ADDL II; 0 100 0 2 12; 24 0 C(12,24) 0 0; 25 0 C(1,13,25) 0 0; 30 0 C(6,18,30) 0 0",
    "ss 1 replaces": "TIME AMT DV SS II; -1 900 0 0 0; 0 100 0 1 12; 1 0 S(1,12) 0 0; 5 0 S(5,12) 0 0; 9 0 S(9,12) 0 0",
    "ss 2 adds": "TIME AMT DV SS II; 0 100 0 1 24; 12 100 0 2 24; 13 0 S(1,12) 0 0; 15 0 S(3,12) 0 0; 20 0 S(8,12) 0 0",
    "evid 3": "TIME AMT DV EVID; 0 100 0 1; 1 0 C(1) 0; 2 0 0 3; 3 100 0 1; 4 0 C(1) 0; 8 0 C(5) 0",
    "evid 4": "TIME AMT DV EVID; 0 100 0 1; 1 0 C(1) 0; 3 100 0 4; 4 0 C(1) 0; 8 0 C(5) 0",
    "evid 4 restarts time": "TIME AMT DV EVID; 0 100 0 1; 1 0 C(1) 0; 6 0 C(6) 0; 0.5 100 0 4; 2.5 0 C(2) 0",
    "occasion": "TIME AMT DV OCC; 0 100 0 1; 1 0 C(1) 1; 9 0 C(9) 1; 0.2 100 0 2; 2.2 0 C(2) 2; 5.2 0 C(5) 2",
    "occasion, shuffled": "TIME AMT DV OCC; 5 0 C(5) 2; 9 0 C(9) 1; 0 100 0 2; 1 0 C(1) 1; 2 0 C(2) 2; 0 100 0 1",
    "occasion goes on": "TIME AMT DV OCC; 13 0 C(1,13) 2; 0 100 0 1; 12 100 0 2; 1 0 C(1) 1; 18 0 C(6,18) 2",
    "time restarts alone": "TIME AMT DV; 0 100 0; 1 0 C(1); 9 0 C(9); 0 100 0; 2 0 C(2); 5 0 C(5)",
    "doses listed last": "TIME AMT DV; 1 0 C(1); 13 0 C(1,13); 18 0 C(6,18); 0 100 0; 12 100 0",
    "evid 2 and 101": "TIME AMT DV EVID; 0 100 0 101; 1 0 C(1) 0; 2 500 99 2; 4 0 C(4) 0; 8 0 C(8) 0",
    "rate": "TIME AMT DV RATE; 0 100 0 10; 1 0 I(1,10) 0; 5 0 I(5,10) 0; 12 0 I(12,10) 0",
    "duration": "TIME AMT DV TINF; 0 100 0 4; 1 0 I(1,4) 0; 5 0 I(5,4) 0; 12 0 I(12,4) 0",
    "equal times": "TIME AMT DV; 0 100 0; 12 0 C(12); 12 100 0; 24 0 C(12,24); 24 100 0; 24 0 C(0,12,24)",
    "mdv": "TIME AMT DV MDV; 0 100 0 1; 1 0 C(1) 0; 2 0 0 1; 4 0 C(4) 0; 8 0 C(8) 0",
    "cens": "TIME AMT DV CENS; 0 100 0 0; 1 0 C(1) 0; 4 0 C(4) 0; 8 0 C(8) 0; 99 0 2 1; 120 0 BLQ 0",
    "code": "TIME AMT DV; 0 100 0; 1 0 C(1); 2 0 -99; 4 0 C(4); 8 0 C(8)",
    "labels": "TIME AMT DV DVID; 0 100 0 0; 1 0 C(1) 'CP'; 2 0 80 'pca'; 4 0 C(4) 'cp'; 8 0 C(8) 'cp'",
}


@pytest.mark.parametrize("feature", FEATURES)
def test_event_table_features(feature):
    assert factor(study(FEATURES[feature]), model("1cmt_iv", exact=True)) == pytest.approx(0.5, rel=0.01)


def test_an_infusion_without_a_rate_takes_the_designs_duration():
    data = study(FEATURES["duration"]).drop(columns="TINF")
    assert factor(data, model("1cmt_infusion"), design(duration=4)) == pytest.approx(0.5, rel=0.01)


def test_timestamps():
    data = simulated(0.5)
    data["TIME"] = pd.Timestamp("2026-03-16") + pd.to_timedelta(data.TIME + 7 * data.ID, "h")
    assert factor(data) == pytest.approx(0.5, rel=0.01)


def test_two_compartments_under_one_label_are_not_mixed_up():
    data = trials.generate(model(pd="constant", baseline=50, cl=3, exact=True), design(), seed=1).data
    data = data.assign(CMT=data.CMT + (data.DVID == "pd")).drop(columns="DVID")
    assert "unusable" in noise_free(data).warnings[0]
    assert factor(data, roles=trials.Roles(dvid="CMT", endpoints={"cp": 2, "pd": 3})) == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_addl_and_subject_order_do_not_matter(method):
    plan = design(n_doses=4, sampling=[RICH, None, [0], RICH])
    written = trials.generate(model(cl=3), plan, seed=1).data
    compact = written[(written.EVID == 0) | (written.TIME == 0)].eval("ADDL = 3 * EVID").assign(II=24)
    shuffled = compact.sort_values("ID", ascending=False, kind="stable")
    interleaved = written.sort_values("NTIME", kind="stable")
    expected = factor(written, method=method)
    assert [factor(data, method=method) for data in (compact, shuffled, interleaved)] == pytest.approx(
        [expected] * 3, 1e-8
    )


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_effect_and_covariates(method):
    truth = model(pd="exponential", baseline=200, plateau=40, rate=0.1, exact=True)
    data = trials.generate(truth, design(), seed=1).data
    data = data.assign(
        WT=np.where(data.NTIME < 1, np.nan, 50 + data.ID + data.NTIME - 1), SEX=np.where(data.ID > 3, "f", "M")
    )
    covariates = {"WT": trials.Covariate((40, 120), source="s"), "SEX": trials.Covariate(levels=["F", "M"], source="s")}
    public = model(pd="exponential", baseline=100, plateau=20, rate=0.1)
    release = noise_free(data, public, priors=trials.Priors(PRIOR, PRIOR), covariates=covariates, method=method)
    assert dict(release.model.typical) == pytest.approx(dict(truth.typical), rel=0.01)
    assert release.covariates["WT"].mean == pytest.approx(56.5)
    assert release.covariates["SEX"].proportions == (0.75, 0.25)
    assert release.n_subjects == 12 and len(release.accounting) == 4 + (method == "classic")


@pytest.mark.parametrize("path", sorted((DATA / "events").iterdir()), ids=lambda path: path.name)
def test_every_spelling_of_the_small_study(path):
    assert factor(trials.read_events(path)) == pytest.approx(0.5, rel=0.01)


def test_warfarin():
    public = model(cl=0.3, v=8, ka=1, pd="constant", baseline=50)
    data = trials.read_events(outside_file("warfarin.csv"))
    release = noise_free(data, public, priors=trials.Priors(PRIOR, PRIOR), roles=trials.Roles(endpoints={"pd": "pca"}))
    assert release.model.typical["cl"] == pytest.approx(0.13, rel=0.1)
    means = data[data.dvid == "pca"].groupby("id").dv.mean()
    assert release.model.typical["baseline"] == pytest.approx(np.exp(np.log(means).mean()))


def test_mavoglurant():
    data = trials.read_events(outside_file("mavoglurant.csv"))
    public, plan = model("2cmt_infusion", cl=20, v=60, q=40, v2=120), design(duration=0.17)
    data["DV"] /= 1000
    release = noise_free(data, public, plan)
    with_resets = data.assign(EVID=4 * data.EVID).drop(columns="OCC")
    assert release.n_subjects == 120 and not release.warnings
    assert release.corrections["pk"].factor == pytest.approx(factor(with_resets, public, plan))
    assert 25 < release.model.typical["cl"] < 45
