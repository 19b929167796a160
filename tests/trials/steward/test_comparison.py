"""The scorecard, and what it says of synthetic versions of real studies."""

import numpy as np
import pandas as pd
import pyarrow
import pytest
from scipy.stats import gmean
from studies_support import covariates, mavoglurant, put_off, theo_md, warfarin
from support import design, model, noise_free, quietly

from pmxnoise import datasets, trials
from pmxnoise.trials.events.roles import resolve
from pmxnoise.trials.events.timeline import order_events
from pmxnoise.trials.steward import profiles

PEAK, EXPOSURE, HALF_LIFE = "Peak (geometric mean)", "Exposure (geometric mean)", "Half-life (median)"


def scores(study, source):
    return study.compare(source).data.set_index("measure")


def test_measures_against_a_loop_over_subjects():
    source = datasets.theophylline()
    study = noise_free(source, covariates=covariates(WT=(40, 100))).generate(200, seed=1)
    found = []
    for _, rows in source.groupby("ID"):
        time, value = rows.dropna()[["TIME", "DV"]].to_numpy().T
        tail = max((len(value) - value.argmax() - 1) // 2, 3)
        rate = -np.polyfit(time[-tail:], np.log(value[-tail:]), 1)[0]
        found.append((value.max(), np.trapezoid(value, time), rate, rows.AMT.sum(), rows.WT.iloc[0]))
    peak, area, rate, dose, weight = np.array(found).T
    expected = {
        PEAK: gmean(peak),
        EXPOSURE: gmean(area),
        HALF_LIFE: np.log(2) / np.median(rate),
        "Variability of exposure per dose (CV)": 100 * np.sqrt(np.exp(np.log(area / dose).var(ddof=1)) - 1),
        "WT (mean)": weight.mean(),
        "WT (SD)": weight.std(ddof=1),
        "Rows per subject (mean)": 12,
        "Subjects": 12,
    }
    table = scores(study, source)
    assert table.source[list(expected)].to_dict() == pytest.approx(expected)
    assert table.synthetic["Subjects"] == 200
    pd.testing.assert_frame_equal(scores(study, pyarrow.table(source)), table)
    assert "Confidential" in repr(study.compare(source))


def test_verdicts():
    plan, sexes = design(visit_window=0), covariates(SEX=["F", "M"])
    study = trials.generate(model("1cmt_iv", exact=True), plan, 400, seed=1, covariates=sexes)
    source = trials.generate(model("1cmt_iv", exact=True, cl=6 * 1.1, v=35 * 2), plan).data.assign(SEX="F", AGE=40)
    table = scores(study, source)
    assert table.loc[HALF_LIFE].tolist()[:2] == pytest.approx([np.log(2) * 70 / 6.6, np.log(2) * 35 / 6])
    assert table.verdict[[PEAK, EXPOSURE, "Dose (geometric mean)", "SEX is F (share)"]].tolist() == [
        "far",
        "fair",
        "close",
        "far",
    ]
    assert table.verdict["Columns in the source's place"] == "far"
    assert "Missing from the synthetic study: 'AGE'" in repr(study.compare(source))


def test_single_subjects_are_drawn_as_they_are():
    source = datasets.theophylline()
    figure = trials.generate(model(), design(), 100).compare(source).plot_profiles()
    drawn = figure.data.groupby("study")
    assert drawn.get_group("Source").value.tolist() == source.DV.dropna().tolist()
    assert len(drawn.get_group("Synthetic")) == 24 * 10 and "confidential" in repr(figure)


def medians(data, declared):
    roles = resolve(data, declared.get("roles"), required=())
    samples = profiles.concentrations(order_events(data, roles, declared["model"].dosing()))
    return [samples.groupby("profile").value.max().median(), profiles.exposures(samples).median()]


def stand_in(study):
    release = quietly(trials.calibrate, **study, backend="public", public_source=True)
    return release.generate(1000, seed=1)


@pytest.mark.parametrize("study", [warfarin, theo_md, mavoglurant])
@pytest.mark.parametrize(("clearance", "volume"), [(2.5, 2.5), (2.5, 0.4), (0.4, 2.5), (0.4, 0.4)])
def test_real_studies_from_models_that_are_off(study, clearance, volume):
    declared = put_off(study(), clearance, volume)
    synthetic = stand_in(declared)
    assert list(synthetic.data) == list(declared["data"]) and not synthetic.empty_columns
    table = scores(synthetic, declared["data"]).loc[[PEAK, EXPOSURE, HALF_LIFE]]
    np.testing.assert_allclose(table.synthetic, table.source, rtol=0.15)
    real, made = (medians(data, declared) for data in (declared["data"], synthetic.data))
    np.testing.assert_allclose(made, real, rtol=0.15)


def test_warfarins_effect_falls_and_rebounds_as_the_real_one_does():
    declared = put_off(warfarin(), 2.5, 0.4)
    real, synthetic = (
        data[data.dvid == "pca"].pipe(
            lambda rows: rows.groupby((rows.time / 12).round().clip(upper=10) // 2).dv.median()
        )
        for data in (declared["data"], stand_in(declared).data)
    )
    np.testing.assert_allclose(synthetic, real, atol=6)
    assert synthetic.min() < 25 and synthetic.iloc[-1] > 1.4 * synthetic.min()


def test_a_trough_counts_the_same_on_either_side_of_its_dose():
    plan = design(n_doses=2, sampling=[0, 2, 8], visit_window=0)
    study = trials.generate(model(exact=True), plan, 1)
    doses_first = study.data.sort_values(["TIME", "EVID"], ascending=[True, False])
    late = doses_first.assign(TIME=doses_first.TIME + 0.01 * (doses_first.EVID == 0))
    area = np.trapezoid(*study.data.dropna()[["DV", "TIME"]].to_numpy().T)
    for source in (doses_first, late):
        assert scores(study, source).loc[EXPOSURE].tolist()[:2] == pytest.approx([area, area])


@pytest.mark.parametrize(
    ("lag", "levels", "codes", "measure"),
    [
        (2, [0, 320], {}, "Time from dose to peak (mean)"),
        (0, [320, 320], {}, "Subjects without drug (share)"),
        (0, [0, 320], {"on_doses": {"EVID": 101}}, "Columns with the source's codes"),
        (0, [0, 320], {"on_doses": {"DV": 0}}, "Columns with the source's codes"),
        (0, [0, 320], {"on_samples": {"CMT": 3}}, "Columns with the source's codes"),
    ],
)
def test_one_flaw_gets_one_mark(lag, levels, codes, measure):
    def study(lag, levels, codes):
        public = trials.StructuralModel("1cmt_oral", {"cl": 6, "v": 30, "ka": 1.2, "lag": lag}, source="s")
        times = np.arange(1, 49) / 2
        plan = trials.TrialDesign(dose_levels=levels, cohort_sizes=[100, 100], sampling=times, source="s")
        return trials.generate(public, plan, seed=1, layout=trials.Layout(source="s", **codes))

    scores = study(lag, levels, codes).compare(study(0, [0, 320], {}).data).data
    assert scores.measure[scores.verdict.isin(["fair", "far"])].tolist() == [measure]
