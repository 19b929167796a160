"""Each design is generated with no randomness, and its table must say what the design meant."""

from dataclasses import replace

import numpy as np
import pytest
from kinetics_support import solved
from support import design, model

from pmxnoise import InputError, trials

WEIGHT = {"WT": trials.Covariate(range=(10, 100), source="s")}
TURNOVER = {"pd": "turnover", "baseline": 100, "kout": 0.1, "emax": -1, "ec50": 2}


def generated(public, size=1, options=None, **changes):
    data = trials.generate(public, design(visit_window=0, **changes), size, seed=1, **options or {}).data
    np.testing.assert_allclose(public.predict(data), data.DV[data.EVID == 0], rtol=1e-6, atol=1e-9)
    return data


def test_sampling_by_endpoint_and_cohort():
    sampling = [{"cp": [1, 4], "pd": [0, 4, 48]}, {"cp": [2]}]
    data = generated(model(exact=True, **TURNOVER), 2, dose_levels=[0, 9], cohort_sizes=[1, 1], sampling=sampling)
    samples = data[data.EVID == 0]
    assert samples.groupby(["ID", "DVID"]).TIME.agg(list).to_dict() == {
        (1, "cp"): [1, 4],
        (1, "pd"): [0, 4, 48],
        (2, "cp"): [2],
    }
    assert samples.DV[samples.DVID == "pd"].tolist() == [100] * 3


def test_doses_per_kg_and_allometry_use_the_weight_as_it_is_written():
    public = replace(
        model(exact=True, lag=0.7, **TURNOVER), allometry="WT", units={"dose": "g", "concentration": "mg/L"}
    )
    options = {"covariates": WEIGHT, "layout": trials.Layout(decimals={"WT": 0, "AMT": 3}, source="s")}
    data = generated(public, 3, options, dose_levels=[0.0015], dose_per="WT", sampling=[0.5, 2, 30])
    for _, rows in data.groupby("ID"):
        weight, amount = rows.WT.iloc[0], rows.AMT.sum()
        assert amount == pytest.approx(0.0015 * weight, abs=0.00051) and (amount == rows.DOSE).all()
        own = {**public.typical, "cl": 6 * (weight / 70) ** 0.75, "v": 35 * weight / 70}
        expected = solved(own, [(0.7, amount, 0, 0)], [0.5, 2, 30], scale=1000)
        np.testing.assert_allclose(rows.DV.dropna(), np.column_stack(expected).ravel(), rtol=1e-6)
    assert data.WT.nunique() == 3


def test_each_subject_has_their_own_lag():
    public = replace(model(exact=True, lag=1), iiv={"cl": 0, "v": 0, "lag": 0.5})
    data = trials.generate(public, design(sampling=[1], visit_window=0), 1000, seed=1).data
    assert (data.DV.dropna() == 0).mean() == pytest.approx(0.5, abs=0.05)


def test_a_crossover_of_routes():
    public = model("1cmt_mixed", exact=True, f=0.5)
    routes = [["infusion", "oral"], ["oral", "iv"]]
    changes = {"dose_escalation": [[50, 100], [100, 50]], "dose_levels": None, "cohort_sizes": [1, 1]}
    data = generated(public, 2, routes=routes, duration=2, periods=2, sampling=[1, 5], **changes)
    doses = data[data.EVID > 0]
    assert doses[["TIME", "OCC", "EVID", "CMT", "AMT", "RATE"]].to_numpy().tolist() == [
        [0, 1, 1, 2, 50, 25],
        [0, 2, 4, 1, 100, 0],
        [0, 1, 1, 1, 100, 0],
        [0, 2, 4, 2, 50, 0],
    ]
    alone = [
        solved(public.typical, [dose], [1, 5])[0] for dose in [(0, 50, 25, 1), *[(0, 50, 0, 0)] * 2, (0, 50, 0, 1)]
    ]
    np.testing.assert_allclose(data.DV.dropna(), np.concatenate(alone), rtol=1e-7)
    assert (data.groupby(["ID", "OCC"]).AMT.transform("sum") == data.DOSE).all()


def test_a_reset_comes_before_a_periods_baseline_samples():
    data = generated(model(exact=True, cl=0.1, **TURNOVER), periods=2, sampling={"cp": [0, 4], "pd": [-2]})
    assert data.EVID.tolist() == [0, 0, 1, 0, 3, 0, 0, 1, 0]
    assert data.TIME.tolist() == [-2, 0, 0, 4, -2, -2, 0, 0, 4]
    assert data.DV[data.TIME <= 0].dropna().tolist() == [100, 0, 100, 0]


def test_periods_may_differ_in_sampling_and_in_number():
    changes = {"dose_levels": None, "dose_escalation": [[1, 2, 3, 4], [5, 6]], "cohort_sizes": [1, 1]}
    data = generated(model(exact=True), 2, periods=2, sampling=[[1], None, None, [2]], **changes)
    assert data.TIME.tolist() == [0, 1, 24, 0, 24, 26, 0, 1, 24]
    assert data.OCC.tolist() == [1, 1, 1, 2, 2, 2, 1, 1, 1]


def test_a_sample_ahead_of_each_dose_stays_between_the_doses():
    plan = design(n_doses=2, sampling=[-23.9, -0.5], visit_window=0.5)
    data = trials.generate(model(), plan, 50, seed=1).data
    assert data.EVID.tolist() == [0, 0, 1, 0, 0, 1] * 50
    assert (data.groupby("ID").TIME.diff().dropna() > 0).all()
    assert (data.DV[data.TIME < 0] == 0).all()


@pytest.mark.parametrize("pk", ["1cmt_oral", "2cmt_infusion"])
def test_steady_state_is_the_last_of_many_doses(pk):
    public, changes = model(pk, exact=True, **TURNOVER), {"dose_interval": 12, "duration": 2 * ("infusion" in pk)}
    steady = generated(public, steady_state=True, sampling=[0, 1, 12, 30], **changes)
    long = generated(public, n_doses=60, sampling=[*[None] * 59, [0, 1, 12, 30]], **changes)
    assert steady[["EVID", "SS", "II"]].iloc[0].tolist() == [1, 1, 12]
    np.testing.assert_allclose(steady.DV.dropna(), long.DV.dropna(), rtol=1e-6)


def test_addl_stands_for_equal_evenly_spaced_doses():
    doses = {
        "dose_levels": None,
        "dose_escalation": [200, 100, 100, 100, 100, 100],
        "dose_times": [0, 8, 20, 32, 60, 66],
    }
    short, long = (
        generated(model("1cmt_iv", exact=True), addl=addl, sampling=[0, 3], **doses) for addl in (True, None)
    )
    rows = short.loc[short.EVID == 1, ["TIME", "AMT", "ADDL", "II"]]
    assert rows.to_numpy().tolist() == [[0, 200, 0, 0], [8, 100, 2, 12], [60, 100, 1, 6]]
    assert short.DV.dropna().tolist() == long.DV.dropna().tolist()


def test_dropout_cuts_addl_and_later_periods():
    def left(addl):
        plan = design(n_doses=6, periods=2, addl=addl, sampling=[1, 9])
        return trials.generate(model(), plan, 40, seed=1, dropout=0.8).data

    short, long = left(True), left(False)
    given = (short.ADDL + 1).where(short.AMT > 0, 0).groupby(short.ID).sum()
    assert given.tolist() == (long.AMT > 0).groupby(long.ID).sum().tolist()
    assert given.nunique() > 6 and short.groupby("ID").OCC.max().nunique() == 2


def test_an_infusion_is_simulated_as_its_table_will_be_read():
    public, changes = model("1cmt_infusion", exact=True, f=0.5), {"duration": 4, "sampling": [1, 3, 6]}
    by_rate = generated(public, **changes)
    by_duration = generated(public, options={"roles": trials.Roles(duration="DUR", evid="EVID")}, **changes)
    for data, rate in ((by_rate, 80), (by_duration, 40)):
        np.testing.assert_allclose(data.DV.dropna(), solved(public.typical, [(0, 160, rate, 1)], [1, 3, 6])[0])


def test_only_the_cohorts_that_get_a_subject_are_planned(monkeypatch):
    plan = design(dose_levels=range(1000), cohort_sizes=[1] * 1000, n_doses=100_000, sampling=[1])
    planned, amounts = [], trials.TrialDesign.amounts
    monkeypatch.setattr(trials.TrialDesign, "amounts", lambda self, n: planned.append(n) or amounts(self, n))
    assert len(trials.generate(model(), plan, 1, roles=trials.Roles()).data) == 200_000
    assert set(planned) == {0}


@pytest.mark.parametrize(
    ("public", "changes", "message"),
    [
        ("1cmt_oral", {"steady_state": True, "sampling": [-24]}, "less than one dose_interval"),
        ("1cmt_oral", {"routes": ["iv"]}, "Use a mixed model"),
        ("1cmt_mixed", {"routes": ["iv", "oral"]}, "1 dose, but 2 routes"),
        ("1cmt_mixed", {"routes": ["infusion"]}, "go together"),
        ("1cmt_oral", {"dose_per": "WT"}, "need a 'WT' for the design's dose_per"),
        ("1cmt_oral", {"sampling": {"pd": [1]}}, "only for an effect"),
        ("1cmt_oral", {"sampling": {"pk": [1]}}, "one of 'cp', 'pd'"),
        ("1cmt_oral", {"sampling": [{"cp": [1]}, {"cp": [2]}]}, "one per cohort"),
        ("1cmt_oral", {"sampling": range(10**9)}, "limit"),
        ("1cmt_oral", {"sampling": range(10**30)}, "limit"),
        ("1cmt_oral", {"sampling": [{"cp": [[1.0] * 10**5] * 10**3}] * 10**3}, "limit"),
        ("1cmt_oral", {"dose_levels": None, "dose_escalation": [range(10**5)] * 1000}, "limit"),
        ("1cmt_oral", {"dose_levels": None, "dose_escalation": [1, 2, 3], "periods": 2}, "in each period"),
    ],
)
def test_what_cannot_be_generated_is_named(public, changes, message):
    with pytest.raises(InputError, match=message):
        trials.generate(model(public), design(**changes))


@pytest.mark.parametrize("seed", range(30))
def test_a_random_design_reads_back_as_it_was_simulated(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    doses, periods, steady = pick(1, 3), pick(1, 2, 3), pick(False, False, True)
    times = [0.5, 2, 12, 40] if steady else [-30, -1, 0, 0.5, 12, 40]
    routes = [pick("oral", "iv", "infusion") for _ in range(doses)]
    plan = design(
        dose_levels=None,
        dose_escalation=[rng.choice([0, 5, 5, 9], doses * periods), [5] * doses],
        cohort_sizes=[1, 1],
        sampling={"cp": rng.choice(times, 2), "pd": [pick(None, rng.choice(times, 2)) for _ in range(doses * periods)]},
        routes=routes,
        duration=pick(1, 30) * ("infusion" in routes),
        periods=periods,
        steady_state=steady,
        dose_per=pick(None, "WT"),
        addl=pick(False, True),
    )
    public = model(pick("1cmt_mixed", "2cmt_mixed"), exact=True, f=0.6, lag=pick(0, 0.7, 30), **TURNOVER)
    layout = trials.Layout(on_doses=pick({}, {"EVID": 101}), resets=pick(False, True), source="s")
    data = trials.generate(public, plan, 4, seed=seed, covariates=WEIGHT, layout=layout, dropout=0.5).data
    np.testing.assert_allclose(public.predict(data), data.DV.dropna(), rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("addl", [False, True])
def test_a_trough_before_a_steady_state_dose_gets_the_dose_before_it(addl):
    public = trials.StructuralModel("1cmt_iv", {"cl": 2, "v": 20}, iiv={}, residual_cv=0, source="s")
    plan = design(dose_levels=[100], sampling=[-1, 0, 2], steady_state=True, n_doses=2, periods=2, addl=addl)
    data = trials.generate(public, replace(plan, visit_window=0), 1).data
    doses, samples = data[data.AMT > 0], data[data.EVID == 0]
    assert doses[doses.SS == 1][["TIME", "II", "EVID"]].to_numpy().tolist() == [[-24, 24, 1], [-24, 24, 4]]
    since_dose = np.tile([23, 24, 2], 4)
    np.testing.assert_allclose(samples.DV, 5 * np.exp(-0.1 * since_dose) / (1 - np.exp(-2.4)))
    np.testing.assert_allclose(public.predict(data), samples.DV)
