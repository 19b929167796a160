import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from events_support import FORMS, neighbours, plain_study
from hypothesis import given, settings
from support import PRIOR, PRIORS, design, factor, model, outside_file

from pmxnoise import InputError, datasets, trials
from pmxnoise.trials import Covariate, Priors, Roles

STUDY = datasets.theophylline()
TRUE = model(cl=2.75, v=32)
IS_DOSE = STUDY.AMT > 0


def changed(row, **cells):
    data = STUDY.astype(dict.fromkeys(set(cells) & set(STUDY), object))
    for name, cell in cells.items():
        data.loc[row, name] = cell
    return data


def check(data=STUDY, public=TRUE, **options):
    return trials.validate(data, model=public, **{"design": design(), "priors": PRIORS} | options)


def found(report, message):
    """The status and example rows of the one finding that says this."""
    matches = report.checks[report.checks.message.str.contains(message, regex=False)]
    assert len(matches) == 1, report.checks.message.tolist()
    assert message in " ".join(repr(report).split())
    return matches.status.item(), matches.rows.item()


def test_only_a_study_checked_against_all_its_inputs_is_ready():
    report = check(covariates={"WT": Covariate((40, 120), source="s")})
    assert set(report.checks.status) == {"ok"} and "Confidential" in repr(report) and "Ready to" in repr(report)
    partly = trials.validate(pa.Table.from_pandas(STUDY), model=TRUE)
    assert partly.valid and "Ready to" not in repr(partly) and "the design and priors" in repr(partly)


@pytest.mark.parametrize(
    ("data", "message", "status", "rows"),
    [
        (changed(12, AMT="lots"), "1 subject with a dose whose amount", "problem", [12]),
        (changed(12, ADDL=3), "without a positive II", "problem", [12]),
        (changed(12, SS=7, II=12), "drop that column", "problem", [12]),
        (changed(12, AMT=0), "no dose", "note", [12]),
        (STUDY.drop(range(13, 24)), "no concentration above zero", "note", [12]),
        (changed(5, ID=None), "no ID", "problem", [5]),
        (changed(143, ID=1), "recurs apart", "problem", [143]),
        (pd.concat([STUDY, STUDY], ignore_index=True), "recurs apart", "problem", [144, 156, 168, 180, 192]),
        (pd.concat([STUDY[IS_DOSE], STUDY[~IS_DOSE]]), "recurs apart", "note", [1, 13, 25, 37, 49]),
        (STUDY.assign(ID=STUDY.ID + 2.0**60), "Read the IDs as text", "problem", [0, 1, 2, 3, 4]),
        (STUDY.assign(ID=STUDY.index), "like a row number", "problem", []),
        (STUDY.assign(DV=STUDY.index), "counts the rows", "problem", []),
        (changed(5, DV=-99), "DV is -99", "problem", [5]),
        (changed(5, WT=-99), "WT is -99", "note", [5]),
        (changed(5, TIME="noon"), "without a numeric time", "problem", [5]),
        (changed(11, DV="BLQ"), "add an LLOQ column", "note", [11]),
        (changed(11, DV="<4"), "beyond their limit", "note", [11]),
        (changed(5, DV="lost"), "text in place", "note", [5]),
        (STUDY.assign(DAY=STUDY.TIME // 24 + 1), "already counts the days", "ok", []),
        (STUDY.assign(DAY=STUDY.TIME // 24 + 1, TIME=STUDY.TIME % 24 + 1e-3), "DAY is added to TIME", "note", []),
        (STUDY.assign(DVID=np.where(STUDY.index == 5, "pca", "cp")), "'pca'", "problem", [5]),
        (STUDY.assign(ANALYTE=np.where(STUDY.ID == 1, "b", "a")), "dvid='ANALYTE'", "problem", [1, 2, 3, 4, 5]),
        (STUDY.assign(ROUTE=np.where(STUDY.ID == 1, "SC", "oral")), "than most subjects get", "problem", [0]),
        (STUDY.eval("DV = DV * 1000"), "Units of dose or concentration", "problem", []),
        (STUDY.eval("TIME = TIME * 60"), "Units of time", "problem", []),
        (STUDY.assign(DV=np.log(STUDY.DV.where(STUDY.DV > 1))), "as logarithms", "problem", []),
        (STUDY.assign(DV=np.log10(STUDY.DV.where(STUDY.DV > 1))), "as logarithms", "problem", []),
        (STUDY.eval("TIME = 46097 + TIME / 24"), "lose their format", "problem", []),
        (STUDY.drop(columns="DV"), "No column holds", "problem", []),
        (STUDY[:0], "0 of 0 subjects", "problem", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_findings(data, message, status, rows):
    report = check(data)
    assert found(report, message) == (status, rows) and report.valid == (status != "problem")


def test_a_log_scale_shows_even_where_its_factors_would_pass():
    logged = STUDY.assign(DV=np.log(STUDY.DV.where(STUDY.DV > 1)))
    assert found(check(logged, model(cl=6, v=80)), "as logarithms")[0] == "problem"


@pytest.mark.parametrize(
    ("public", "options", "message", "status"),
    [
        (model(cl=15, v=32), {}, "outside the prior's range", "problem"),
        (model(cl=2.75, v=6), {}, "Volume is 5.3", "problem"),
        (model(cl=2.75, v=80), {}, "Volume is 0.39", "ok"),
        (model(cl=2.75, v=80), {"priors": Priors(PRIOR, volume=False)}, "is not released", "note"),
        (model(cl=2.75, v=80), {"method": "classic"}, "takes for clearance", "problem"),
        (TRUE, {"min_observations": 12}, "fewer than 12", "note"),
        (TRUE, {"design": design(cohort_sizes=[100])}, "and the design 100", "note"),
        (TRUE, {"design": design(dose_levels=[4])}, "far from any in the design", "note"),
        (TRUE, {"covariates": {"WT": Covariate((40, 70), source="s")}}, "outside the range 40 to 70", "problem"),
        (TRUE, {"covariates": {"WT": Covariate((40, 85), source="s")}}, "in 1 subject", "note"),
    ],
)
def test_the_public_inputs_must_suit_the_study(public, options, message, status):
    assert found(check(STUDY, public, **options), message)[0] == status


def test_a_prior_that_cuts_off_a_group_is_a_problem():
    slow = trials.generate(model(cl=0.3, v=32, exact=True), design(sampling=[1, 4, 24, 96]), 6, seed=1).data
    data = pd.concat([STUDY, slow[STUDY.columns.intersection(slow.columns)].eval("ID = ID + 100")])
    status, rows = found(check(data), "6 subjects outside")
    assert status == "problem" and len(rows) == 5 and f"aim at {factor(data, TRUE):.2f}"[:-1] in repr(check(data))


def test_covariate_levels():
    data = STUDY.assign(SEX=np.where(STUDY.ID > 4, "male", "female"), AGE=np.nan)
    wrong = {"SEX": Covariate(levels=["F", "M"], source="s"), "AGE": Covariate((18, 80), source="s")}
    report = check(data, covariates=wrong)
    assert found(report, "it holds 'female', 'male'") == ("problem", [0, 12, 24, 36, 48])
    assert found(report, "AGE has no value in 12 subjects")[0] == "problem"
    assert check(data, covariates={"SEX": Covariate(levels=["Female", "Male"], source="s")}).valid


def test_effects():
    data = trials.generate(model(pd="constant", baseline=50), design(), seed=1).data
    both = Priors(PRIOR, PRIOR)
    assert check(data, model(pd="constant", baseline=80), priors=both).valid
    assert found(check(data, model(pd="constant", baseline=5), priors=both), "Effect is")[0] == "problem"
    without = check(data[data.DVID == "cp"], model(pd="constant", baseline=80), priors=both)
    assert found(without, "0 of 12 subjects can give an effect")[0] == "problem"


def test_a_crossover_needs_a_mixed_model():
    plan = design(periods=2, routes=["iv", "oral"])
    data = trials.generate(model("1cmt_mixed", cl=5, f=0.4, exact=True), plan, seed=1).data
    assert found(check(data, model()), "use a mixed model")[0] == "problem"
    assert trials.validate(data).valid and check(data, model("1cmt_mixed", f=0.4), design=plan).valid
    assert 6 * factor(data, model("1cmt_mixed", f=0.4), plan) == pytest.approx(5, rel=0.01)


def test_the_advice_for_a_second_analyte_or_drug_works():
    metabolite = STUDY[~IS_DOSE].assign(KIND=2, DV=STUDY.DV / 5)
    data = pd.concat([STUDY.assign(KIND=1), metabolite]).sort_values(["ID", "TIME"], kind="stable")
    assert found(check(data), "Roles(dvid='KIND', endpoints={'cp': 1})")[0] == "problem"
    assert check(data, roles=Roles(dvid="KIND", endpoints={"cp": 1})).valid

    data = pd.concat([STUDY.assign(CMT=2 - IS_DOSE), STUDY[IS_DOSE].assign(CMT=4)]).sort_values("ID", kind="stable")
    assert found(check(data), "CMT of a dose (1, 4) means: Roles(routes=")[0] == "problem"
    roles = Roles(routes={"other": 4})
    assert check(data, roles=roles).valid and factor(data, roles=roles) == factor(STUDY)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"roles": {"dv": "DV"}}, "roles must be a Roles"),
        ({"roles": Roles(dv="CONC")}, "no column 'CONC'"),
        ({"model": "1cmt_oral"}, "model must be"),
        ({"design": 12}, "design must be"),
        ({"priors": PRIORS}, "pass the model too"),
        ({"model": TRUE, "priors": PRIOR}, "priors must be"),
        ({"model": TRUE, "priors": Priors(PRIOR, PRIOR)}, "pd prior"),
        ({"covariates": {"HT": Covariate((1, 2), source="s")}}, "no column 'HT'"),
        ({"layout": "same"}, "layout must be"),
        ({"method": "best"}, "method must be"),
        ({"min_observations": 0}, "min_observations"),
    ],
)
def test_a_wrong_argument_is_an_error(arguments, message):
    with pytest.raises(InputError, match=message):
        trials.validate(STUDY, **arguments)


def test_the_proposed_layout_can_be_pasted():
    data = STUDY.assign(EVID=101 * IS_DOSE, SITE=7)
    report, pasted = check(data), {"trials": trials}
    exec(report.layout_code, pasted)
    assert pasted["layout"].on_doses["EVID"] == 101 and pasted["layout"].constants["SITE"] == 7
    assert "trials.Layout(" in report._repr_html_() and not check(data, layout=pasted["layout"]).layout_code


@pytest.mark.filterwarnings("error")
@given(neighbours())
@settings(derandomize=True, deadline=None, max_examples=30)
def test_no_cell_stops_a_report(studies):
    covariates = {"WT": Covariate((40, 120), source="s"), "SEX": Covariate(levels=[1, 2], source="s")}
    report = check(studies[2], model(pd="constant", baseline=50), priors=Priors(PRIOR, PRIOR), covariates=covariates)
    assert "can give a clearance correction" in report._repr_html_()


def test_timestamps_and_durations_are_ready():
    study = plain_study()
    assert check(study.assign(TIME=FORMS["TIME"][-1](study.TIME), II=pd.to_timedelta(study.II, "h")), model()).valid


@pytest.mark.parametrize(
    ("name", "public", "options", "size"),
    [
        ("theo_md.csv", model(), {}, 12),
        ("warfarin.csv", model(cl=0.3, v=20, ka=1), {"roles": Roles(endpoints={"pd": "pca"})}, 32),
        (
            "mavoglurant.csv",
            model("2cmt_infusion", cl=0.02, v=0.06, q=0.04, v2=0.12),
            {"design": design(duration=1)},
            120,
        ),
    ],
)
def test_real_studies_are_ready_and_lose_nobody(name, public, options, size):
    report = check(trials.read_events(outside_file(name)), public, **options)
    assert report.valid and found(report, f"{size} of {size} subjects")[0] == "ok"


def merged(*parts):
    return pd.concat(parts, ignore_index=True).sort_values(["ID", "TIME"], kind="stable")


LATER_AND_LOWER = STUDY[~IS_DOSE].assign(TIME=STUDY.TIME + 0.02, DV=STUDY.DV * 0.6)
OTHER_PEOPLE = STUDY.assign(ID=STUDY.ID + 20)
TWO_DRUGS = merged(STUDY.assign(EXTRT="theophylline"), STUDY[IS_DOSE].assign(TIME=0.1, AMT=500, EXTRT="other"))
LATE = STUDY.TIME > 8


def test_the_advice_names_an_analyte_whose_label_is_blank():
    data = merged(STUDY, LATER_AND_LOWER.assign(FLAG="M1", DV=STUDY.DV / 10))
    assert found(check(data), "Roles(dvid='FLAG', endpoints={'cp': 'NA'})")[0] == "problem"
    assert factor(data, roles=Roles(dvid="FLAG", endpoints={"cp": "NA"})) == factor(STUDY)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (merged(STUDY.assign(X=1), LATER_AND_LOWER.assign(X=2)), "by X, whose labels take turns"),
        (merged(STUDY.assign(X=1), LATER_AND_LOWER.assign(X=2, DV=STUDY.DV / 4)), "Roles(dvid='X', endpoints="),
        (merged(STUDY.assign(X="parent"), OTHER_PEOPLE.assign(X="Metabolite 1")), "the analyte is not that of most"),
        (TWO_DRUGS, "12 subjects with doses of more than one drug"),
        (merged(STUDY.assign(DRUG="A"), OTHER_PEOPLE.assign(DRUG="B")), "the drug is not that of most"),
        (merged(STUDY[IS_DOSE], STUDY), "On 12 rows a subject gets a second dose at the same time"),
        (STUDY.assign(DV=STUDY.DV * 1000**LATE, UNIT=np.where(LATE, "ng/mL", "mg/L")), "Convert them all"),
        (STUDY.assign(DV=np.log10(1000 * STUDY.DV.where(STUDY.DV > 0))), "undo the log scale"),
        (STUDY.assign(EVID=STUDY.EVID * 10101), "as one row with EVID 1 and a RATE"),
    ],
)
def test_a_study_that_would_give_a_wrong_answer_is_not_ready(data, message):
    assert found(check(data), message)[0] == "problem"


def test_labels_that_take_turns_are_no_problem_if_the_values_agree():
    assert check(STUDY.assign(NURSE=STUDY.index % 2, BATCH=STUDY.index % 3)).valid


def test_a_second_drug_is_left_out_once_it_is_declared():
    roles = Roles(route="EXTRT", routes={"depot": "theophylline", "other": "other"})
    assert check(TWO_DRUGS, roles=roles).valid
    assert factor(TWO_DRUGS, roles=roles) == factor(STUDY) != factor(TWO_DRUGS)
