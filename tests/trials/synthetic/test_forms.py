"""Dates, clocks, words for censoring, the order of ties and ADPC: proposed from a study, and written back."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import design, model, noise_free

from pmxnoise import InputError, datasets, trials

STUDY = datasets.theophylline()[["ID", "TIME", "DV", "AMT", "EVID"]]
LENGTHS = pd.to_timedelta((STUDY.TIME * 60).round(), "min")
MOMENTS = pd.Timestamp("2024-03-14 09:30") + pd.to_timedelta(STUDY.ID, "D") + LENGTHS


def layout(**fields):
    return trials.Layout(source="s", **fields)


def stand_in(source, path, **options):
    """A synthetic study under the proposed layout, from a release that has been saved and loaded."""
    code = trials.validate(source, model=model()).layout_code
    assert "2024" not in code and "09:30" not in code
    exec(code, pasted := {"trials": trials})
    noise_free(source, layout=pasted["layout"]).save(path / "release.json")
    study = trials.Release.load(path / "release.json").generate(seed=1, **options)
    assert list(study.data) == list(source)
    scores = study.compare(source).data
    assert set(scores.verdict[scores.measure.str.startswith("Columns")]) == {"close"}
    return study


@pytest.mark.parametrize(
    ("columns", "first"),
    [
        ({"TIME": MOMENTS}, [pd.Timestamp("2000-01-03 08:00")]),
        ({"TIME": LENGTHS}, [pd.Timedelta(0)]),
        ({"TIME": MOMENTS.dt.strftime("%d%b%Y:%H:%M:%S")}, ["03Jan2000:08:00:00"]),
        ({"TIME": MOMENTS.dt.strftime("%H:%M"), "DAT1": MOMENTS.dt.strftime("%d.%m.%Y")}, ["08:00", "03.01.2000"]),
        ({"TIME": MOMENTS.dt.strftime("%H:%M"), "DATE": MOMENTS.dt.strftime("%m/%d/%Y")}, ["08:00", "01/03/2000"]),
        ({"TIME": [f"{9 + int(time)}:{int(time % 1 * 60):02}" for time in STUDY.TIME]}, ["08:00"]),
        ({"TIME": (STUDY.TIME + 9) % 24, "DAY": ((STUDY.TIME + 9) // 24 + 1).astype(int)}, [8, 1]),
        ({"DAY": (STUDY.TIME // 24 + 1).astype(int)}, [1]),
        ({"DATE": (STUDY.TIME // 24 + 1).astype(int)}, [1]),
        ({"DAT2": MOMENTS.dt.strftime("%Y%m%d").astype(int)}, ["20000103"]),
        ({"TIME": MOMENTS.dt.strftime("%H:%M"), "DATE": MOMENTS.dt.normalize()}, ["08:00", pd.Timestamp("2000-01-03")]),
        ({"PCDTC": MOMENTS.dt.strftime("%Y-%m-%dT%H:%M")}, ["2000-01-03T08:00"]),
    ],
)
def test_dates_and_clocks_come_back_in_the_studys_form(columns, first, tmp_path):
    study = stand_in(STUDY.assign(**columns), tmp_path)
    assert study.data[list(columns)].iloc[0].tolist() == first
    for kind in ("csv", "xlsx", "parquet"):
        study.export(tmp_path / f"study.{kind}")
        read = trials.read_events(tmp_path / f"study.{kind}", dayfirst=False)
        assert read.TIME.min() == 0 and 22 < read.TIME.max() < 26


def test_a_date_that_does_not_follow_the_rows_is_not_proposed():
    born = pd.Timestamp("1970-05-01") + pd.to_timedelta(STUDY.ID, "D")
    assert "BORN" not in trials.validate(STUDY.assign(BORN=born)).layout_code


@pytest.mark.parametrize("unit", ["h", "min"])
@pytest.mark.parametrize(
    "times", [{"TIME": "timestamp"}, {"TIME": "%H:%M"}, {"TIME": "hour"}, {"TIME": "clock"}, {"TIME": "duration"}]
)
@pytest.mark.parametrize("date", ["DAY", "DAT2"])
def test_values_follow_the_model_at_the_times_that_are_written(times, date, unit):
    public = replace(model(exact=True), units={"time": unit})
    plan = design(sampling=[-0.5, 1.1, 7.3, 30.7], periods=2)
    dated = [date] * (times["TIME"] in ("%H:%M", "hour"))
    start = "2026-01-05 21:00" if dated else "2026-01-05 23:45"
    declared = layout(columns=["ID", "TIME", "AMT", "DV", "OCC", *dated], times=times, start=start)
    data = trials.generate(public, plan, 3, seed=1, layout=declared).data
    np.testing.assert_allclose(public.predict(data), data.DV.dropna(), rtol=1e-6)


def test_the_scorecard_marks_down_a_column_of_another_type():
    source = STUDY.assign(TIME=MOMENTS)
    scorecard = noise_free(source).generate(seed=1).compare(source)
    assert scorecard.data.set_index("measure").verdict["Columns of the source's type"] == "far"
    assert "holds timestamps in the source" in " ".join(repr(scorecard).split())


def test_censored_values_keep_their_word(tmp_path):
    source = STUDY.assign(DV=STUDY.DV.astype(object).mask((STUDY.EVID == 0) & (STUDY.DV < 1), "<1"))
    values = stand_in(source, tmp_path, lloq=1).data.query("EVID == 0").DV
    assert (values == "<1").any() and (values[values != "<1"].astype(float) >= 1).all()


def test_adpc_keeps_its_doses_in_the_value_column(tmp_path):
    is_dose = STUDY.EVID > 0
    source = pd.DataFrame({"USUBJID": STUDY.ID, "PARAMCD": np.where(is_dose, "DOSE", "THEO"), "AFRLT": STUDY.TIME})
    data = stand_in(source.assign(AVAL=STUDY.DV.mask(is_dose, 300)), tmp_path).data
    assert set(data.PARAMCD) == {"DOSE", "THEO"} and set(data.AVAL[data.PARAMCD == "DOSE"]) == {320}


@pytest.mark.parametrize(("pk", "kinds"), [("1cmt_oral", [1, 0, 0, 1, 0, 0]), ("1cmt_iv", [0, 1, 0, 0, 1, 0])])
def test_a_dose_may_stand_before_its_trough_unless_it_is_a_bolus(pk, kinds):
    public, plan = model(pk, exact=True), design(sampling=[0, 2], n_doses=2)
    data = trials.generate(public, plan, 1, layout=layout(dose_first=True)).data
    assert data.EVID.tolist() == kinds and data.OCC.tolist() == [1, 1, 1, 2, 2, 2]
    np.testing.assert_allclose(public.predict(data), data.DV.dropna())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"times": {"TIME": "%H:%M"}}, "start again at midnight"),
        ({"times": {"DV": "timestamp"}}, "other than the row's time"),
        ({"times": {"TIME": "%999999999Y"}}, "a pattern such as"),
        ({"start": "Monday"}, "start must be"),
        ({"on_censored": {"TIME": 0}}, "holds the study itself"),
        ({"columns": ["ID", "TIME", "PARAMCD", "AVAL"], "constants": {"PARAMCD": "A"}}, "must say DOSE"),
        ({"columns": ["ID", "TIME", "PARAMCD", "AVAL"], "on_doses": {"AVAL": 0}}, "holds the study itself"),
    ],
)
def test_a_form_that_would_be_misread_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        trials.generate(model(), design(), layout=layout(**fields))


@pytest.mark.parametrize("seed", range(25))
def test_any_mix_of_design_and_layout_reads_back_as_the_model(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    typical = {
        "cl": 4,
        "v": 30,
        "ka": 1,
        "lag": pick(0, 0.7),
        "f": 0.7,
        "baseline": 9,
        "kout": 0.5,
        "emax": 1,
        "ec50": 1,
    }
    public = trials.StructuralModel("1cmt_mixed", typical, "s", pd="turnover", iiv={}, residual_cv=0)
    route = pick("oral", "iv", "infusion")
    plan = design(
        dose_levels=[0, 50],
        cohort_sizes=[1, 2],
        routes=[route],
        duration=1.5 * (route == "infusion"),
        n_doses=pick(1, 3),
        dose_interval=12,
        periods=pick(1, 2),
        steady_state=pick(True, False),
        addl=pick(True, False),
        sampling=pick([1, 5], [0, 1, 12], [-0.5, 0, 2]),
    )
    declared = layout(
        dose_first=pick(True, False), times=pick({}, {"TIME": "timestamp"}), on_doses=pick({}, {"EVID": 101})
    )
    data = trials.generate(public, plan, seed=seed, layout=declared, dropout=pick(0, 0.7)).data
    np.testing.assert_allclose(public.predict(data), data.DV.dropna(), rtol=1e-4, atol=1e-9)
