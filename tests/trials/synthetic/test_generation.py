import json

import numpy as np
import pandas as pd
import pytest
from support import DATA, design, model, private

from pmxnoise import FileError, datasets, trials

COVARIATES = {
    "WT": trials.Covariate(range=(40, 100), source="s"),
    "SEX": trials.Covariate(levels=["F", "M"], source="s"),
}


def test_columns_and_seeds():
    first, again, other = (trials.generate(model(), design(), seed=seed).data for seed in (1, 1, 2))
    assert " ".join(first.columns) == "ID TIME NTIME TAD OCC DV AMT RATE EVID CMT DVID MDV CENS DOSE"
    assert first.equals(again) and not first.equals(other)
    one, two = trials.generate(model(), design(), seed=1, n_datasets=2)
    assert one.data.equals(first) and not two.data.equals(first)


def test_cohorts_are_split_exactly():
    data = trials.generate(model(), design(dose_levels=[0, 10, 20], cohort_sizes=[1, 2, 4]), 10, seed=1).data
    assert data.groupby("DOSE").ID.nunique().to_dict() == {0: 1, 10: 3, 20: 6}
    assert (data.DV[data.DOSE == 0].dropna() == 0).all()


def test_variability_and_residual_error_are_lognormal():
    public = trials.StructuralModel("1cmt_iv", {"cl": 1e-9, "v": 320}, "s", iiv={"v": 0.5}, residual_cv=0.3)
    logs = np.log(trials.generate(public, design(sampling=[1, 2]), 40_000, seed=1).data.DV.dropna()).to_numpy()
    covariance = np.cov(logs.reshape(-1, 2).T)
    assert logs.mean() == pytest.approx(0, abs=0.01)
    assert [covariance[0, 1], covariance[0, 0]] == pytest.approx([np.log(1.25), np.log(1.25 * 1.09)], rel=0.03)


def test_jitter_keeps_troughs_and_order():
    plan = design(sampling=[0, 9, 9.5, 23.9, 24], n_doses=3, visit_window=0.2)
    data = trials.generate(model(), plan, 200, seed=1).data
    samples = data[data.EVID == 0]
    assert (data.groupby("ID").TIME.diff().dropna() >= 0).all()
    assert samples.groupby("ID").size().eq(13).all()
    assert data[(data.ID == 1) & (data.TIME == 24)].EVID.tolist() == [0, 1]
    assert samples.TIME[samples.NTIME == 23.9].between(23.9 * 0.8, 24, inclusive="left").all()
    assert samples.TAD[samples.NTIME == 33].agg(["min", "max"]).tolist() == pytest.approx([7.2, 10.8], abs=0.3)


def test_dropout_and_lloq():
    data = trials.generate(model(), design(), 200, seed=1, dropout=0.25, lloq=1.0).data
    samples = data[data.EVID == 0]
    counts = samples.groupby("ID").size()
    assert (counts < 10).sum() == 50 and counts.min() >= 2
    assert samples.DV.min() == 1 and ((samples.DV == 1) == samples.CENS).all()


def test_covariates_without_a_release():
    people = trials.generate(model(), design(), 5000, seed=1, covariates=COVARIATES).data.groupby("ID").first()
    assert [people.WT.mean(), people.WT.std(), (people.SEX == "F").mean()] == pytest.approx([70, 10, 0.5], rel=0.04)
    assert people.WT.between(40, 100).all()


def test_declared_roles_name_the_output_and_needed_columns_are_added():
    roles = trials.Roles(id="SUBJ", time="T", dv="CONC", amt="MG", endpoints={"cp": 1, "pd": 2})
    assert list(trials.generate(model(), design(), roles=roles).data) == ["SUBJ", "T", "CONC", "MG"]
    public, plan = model("1cmt_infusion", "constant", baseline=9), design(duration=1, dose_levels=[0])
    data = trials.generate(public, plan, roles=roles, lloq=1).data
    assert list(data) == ["SUBJ", "T", "CONC", "MG", "RATE", "EVID", "DVID", "CENS"]
    assert set(data.DVID) == {1, 2}


def test_a_release_generates_the_studys_columns_and_the_designs_size():
    data = private(datasets.theophylline().rename(columns={"DV": "CONC"})).generate(seed=1).data
    assert list(data) == ["ID", "TIME", "AMT", "CONC", "EVID", "WT"]
    assert data.ID.nunique() == 12


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_an_export_reads_back(tmp_path, ending):
    public = model(pd="linear", baseline=5, slope=-1)
    study = trials.generate(public, design(n_doses=2), seed=1, covariates=COVARIATES, lloq=0.5, dropout=0.2)
    study.export(tmp_path / f"study.{ending}")
    exact = ending != "xlsx"
    back = trials.read_events(tmp_path / f"study.{ending}")
    pd.testing.assert_frame_equal(back, study.data, check_exact=exact, check_dtype=exact)


def test_an_export_is_plain_and_has_its_record(tmp_path):
    study = private(datasets.theophylline()).generate(seed=5)
    study.data["REAL"] = 1
    study.export(tmp_path / "study.csv")
    lines = (tmp_path / "study.csv").read_text().splitlines()
    assert lines[0] == "ID,TIME,AMT,DV,EVID,WT" and lines[2] == "1,0.0,320.0,.,1,."
    record = json.loads((tmp_path / "study.csv.json").read_text())
    assert record["seed"] == 5 and record["release"]["epsilon"] == "1"


def test_an_export_replaces_only_its_own_kind(tmp_path):
    study, path = trials.generate(model(), design(), seed=1), tmp_path / "study.csv"
    path.write_text("the real study")
    with pytest.raises(FileError, match="overwrite=True"):
        study.export(path)
    assert path.read_text() == "the real study"
    study.export(path, overwrite=True)
    study.export(path)
    assert len(trials.read_events(path)) == len(study.data)


def generated_again(record, **declared):
    options = {name: record[name] for name in ("n_subjects", "seed", "lloq", "dropout")}
    public, plan = trials.StructuralModel.from_saved(record["model"]), trials.TrialDesign(**record["design"])
    if record["release"]:
        return trials.Release.from_document(record["release"]).generate(design=plan, **options, **declared).data
    return trials.generate(public, plan, **options, **declared).data


@pytest.mark.parametrize("name", ["study_1_public.csv", "study_1_released.csv"])
def test_a_record_of_format_1_generates_the_same_study(name):
    record = json.loads((DATA / "formats" / f"{name}.json").read_text())
    stored = pd.read_csv(DATA / "formats" / name, na_values=".")
    pd.testing.assert_frame_equal(generated_again(record), stored, rtol=1e-12)


def test_a_record_of_format_2_generates_the_same_study():
    record = json.loads((DATA / "formats" / "study_2.csv.json").read_text())
    covariates = {each["name"]: trials.Covariate(each["range"], each["levels"], "s") for each in record["covariates"]}
    declared = {"roles": trials.Roles(**record["roles"]), "layout": trials.Layout(**record["layout"])}
    stored = pd.read_csv(DATA / "formats" / "study_2.csv", na_values=".")
    pd.testing.assert_frame_equal(generated_again(record, covariates=covariates, **declared), stored, rtol=1e-9)
