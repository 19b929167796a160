import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from studies_support import covariates
from support import design, everything_shown, model, noise_free

from pmxnoise import InputError, datasets, trials
from pmxnoise.trials.declare.covariates import Distribution
from pmxnoise.trials.synthetic.generation import Generator

BODY = covariates(WT=(40, 100), HT=(1.5, 2), SEX=["F", "M"])


def layout(**fields):
    return trials.Layout(source="s", **fields)


def generated(public=None, plan=None, **options):
    return trials.generate(public or model(), plan or design(sampling=[1, 2]), 2, seed=1, **options).data


def test_a_release_gives_the_studys_columns_in_its_order_and_names_the_empty_ones():
    source = datasets.theophylline().assign(SITE="Lyon")[["SITE", "WT", "AMT", "ID", "DV", "TIME"]]
    study = noise_free(source, covariates=covariates(WT=(40, 100))).generate(seed=1, lloq=0.1)
    assert list(study.data) == [*source, "CENS"]
    assert study.empty_columns == ["SITE"] and study.data.SITE.isna().all()
    assert "covariates={'SITE': Covariate" in repr(study) and "Lyon" not in everything_shown(study)


def test_codes():
    codes = layout(
        columns=["C", "ID", "TIME", "DV", "AMT", "EVID", "CMT", "DVID", "FORM"],
        on_doses={"EVID": 101, "DV": 0, "FORM": "tablet", "DVID": 0},
        on_samples={"AMT": ".", "CMT": {"cp": 2, "pd": 3}},
    )
    public = model(pd="constant", baseline=5, exact=True)
    data = generated(public, design(sampling=[1]), layout=codes, roles=trials.Roles(endpoints={"cp": 1, "pd": 2}))
    expected = {"C": np.nan, "AMT": [320, np.nan, np.nan], "EVID": [101, 0, 0], "CMT": [1, 2, 3], "DVID": [0, 1, 2]}
    expected = pd.DataFrame(expected | {"FORM": ["tablet", None, None]})
    pd.testing.assert_frame_equal(data[list(expected)].head(3), expected)
    assert data.DV[[0, 2]].tolist() == [0, 5]


def test_ids_decimals_constants_and_derived_columns():
    declared = layout(
        id_format="#7-###b",
        first_id=99,
        constants={"STUDY": "A1"},
        by_cohort={"ARM": ["low", "high"]},
        derived={"BMI": "WT / HT^2", "MALE": "SEX == 'M'", "LNDV": "log(DV)", "DOSE": "DOSE / 1000"},
        decimals={"WT": 0, "HT": 2, "BMI": 1, "DV": 2, "TIME": 1, "MALE": 0},
    )
    public, plan = model(exact=True), design(dose_levels=[100, 200], cohort_sizes=[1, 1], sampling=[0, 9])
    data = generated(public, plan, covariates=BODY, layout=declared)
    people = data.groupby("ID", sort=False).first()
    assert people.index.tolist() == ["#7-099b", "#7-100b"]
    assert people[["STUDY", "ARM", "DOSE"]].to_numpy().tolist() == [["A1", "low", 0.1], ["A1", "high", 0.2]]
    assert data.WT.dtype == data.MALE.dtype == np.int64 and ((data.SEX == "M") == data.MALE).all()
    assert data.BMI.tolist() == (data.WT / data.HT**2).round(1).tolist()
    np.testing.assert_allclose(data.LNDV, np.log(data.DV.where(data.DV > 0)))
    assert data.DV.dropna().tolist() == public.predict(data).round(2).tolist()


def test_rounding_leaves_a_limit_as_it_is():
    data = generated(plan=design(), layout=layout(decimals={"DV": 1}), lloq=0.25)
    assert set(data.DV[data.CENS == 1]) == {0.25}


def test_a_dose_may_be_per_a_derived_column():
    declared = layout(derived={"BSA": "sqrt(WT * HT / 36)"})
    data = generated(plan=design(dose_per="BSA"), covariates=BODY, layout=declared).query("EVID == 1")
    np.testing.assert_allclose(data.AMT, 320 * np.sqrt(data.WT * data.HT / 36))


def test_periods_without_resets_are_read_back_as_periods():
    public, declared = model(exact=True, cl=0.1), layout(columns=["ID", "TIME", "AMT", "DV"], resets=False)
    data = generated(public, design(periods=2), layout=declared)
    assert list(data) == ["ID", "TIME", "AMT", "DV", "OCC"]
    np.testing.assert_allclose(public.predict(data), data.DV.dropna())


@pytest.mark.parametrize("roles", [{"route": "ADM"}, {"route": "CMT", "cmt": "CMT"}, {"cmt": "CMT"}])
def test_declared_routes_are_written_as_they_are_read(roles):
    roles = trials.Roles(**roles, routes={"depot": [3], "central": [1]})
    public = model("1cmt_mixed", exact=True, f=0.5)
    data = generated(public, design(n_doses=2, routes=["oral", "iv"]), roles=roles)
    assert data.loc[data.AMT > 0, roles.route or roles.cmt].tolist() == [3, 1, 3, 1]
    np.testing.assert_allclose(public.predict(data, roles), data.DV.dropna())


def test_declarations_round_trip_through_json():
    sampling = [{"cp": [[0, 1], None], "pd": [-1]}, {"cp": [2]}]
    for declared in (
        layout(columns=["A", 2], on_samples={"CMT": {"cp": 2}, "AMT": None}, by_cohort={"B": [1, "x"]}),
        design(dose_levels=[1, 2], cohort_sizes=[1, 1], periods=2, routes=[["iv", "oral"], ["iv"]], sampling=sampling),
        trials.StructuralModel("1cmt_iv", {"cl": 1, "v": 1}, "s", iiv={}, allometry="WT", units={"time": "h"}),
    ):
        again = type(declared)(**json.loads(json.dumps(asdict(declared))))
        assert again == declared and hash(again) == hash(declared)


@pytest.mark.parametrize(
    "formula", ["__import__('os')", "WT.real", "WT[0]", "(lambda: 1)()", "[WT]", "log(WT, WT)", "'a' * 9", "WT +", "\0"]
)
def test_a_formula_is_only_arithmetic(formula):
    with pytest.raises(InputError, match="cannot be worked out"):
        layout(derived={"X": formula})


def test_a_huge_power_is_empty_and_takes_no_time():
    assert generated(layout=layout(derived={"X": "9**9**9**9"})).X.isna().all()


@pytest.mark.parametrize(
    ("declared", "fields", "message"),
    [
        ({"DOSE": [25, 50]}, {}, "could contradict the design"),
        ({"occ": [1, 2]}, {}, "could contradict the design"),
        ({"TRT": [25, 50]}, {}, "could contradict AMT"),
        ({}, {"constants": {"DOSE": 50}}, "the design fills it"),
        ({}, {"derived": {"DV": "log(DV)"}}, "the design fills it"),
        ({"WT": (1, 2)}, {"constants": {"WT": 70}}, "it is a covariate"),
        ({}, {"on_doses": {"AMT": 1}}, "holds the study itself"),
        ({}, {"on_doses": {"EVID": 0}}, "not be read as a dose"),
        ({}, {"by_cohort": {"ARM": ["a"]}}, "there are 2 cohorts"),
        ({}, {"derived": {"BMI": "WT / 3"}}, "reads 'WT'"),
        ({}, {"decimals": {"wt": 1}}, "no such column"),
    ],
)
def test_declarations_that_disagree_are_refused_before_anything_is_spent(declared, fields, message):
    plan = design(dose_levels=[25, 50], cohort_sizes=[6, 6])
    options = {"covariates": covariates(**declared), "layout": layout(**fields)}
    with pytest.raises(InputError, match=message):
        trials.generate(model(), plan, **options)
    with pytest.raises(InputError, match=message):
        noise_free(datasets.theophylline().assign(**dict.fromkeys({*declared, "DOSE"}, 1)), plan=plan, **options)


def test_an_old_releases_dose_covariate_follows_the_design():
    released = {"DOSE": Distribution(levels=(25, 50), proportions=(0.5, 0.5))}
    plan = design(dose_levels=[25, 50], cohort_sizes=[6, 6])
    doses = Generator(model(), plan, released, trials.Roles(), None, 0).studies(None, 1, 1, None).data.query("AMT > 0")
    assert doses.DOSE.tolist() == doses.AMT.tolist() == [25] * 6 + [50] * 6


def test_what_shows_a_bootstrap_covariate_stays_out_of_the_view():
    source = datasets.theophylline().assign(WT=71.25)
    options = {"covariates": {"WT": trials.Covariate.bootstrap()}, "layout": layout(derived={"COPY": "WT"})}
    study = noise_free(source, plan=design(dose_levels=[1], dose_per="WT"), **options).generate(seed=1)
    assert set(study.data.COPY) == {71.25} and "71.2" not in repr(study)
