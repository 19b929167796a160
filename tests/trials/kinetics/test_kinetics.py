"""The closed forms against matrix exponentials, stepped from event to event with every dose written out."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow
import pytest
from kinetics_support import random_records, table, written_out
from scipy.linalg import expm
from support import design, factor, model, outside_file

from pmxnoise import InputError, datasets, trials


def stepped(typical, doses, times):
    """`doses` are (time, amount, rate, compartment), with 0 the depot and 1 the centre."""
    ka, k10 = typical.get("ka", 0), typical["cl"] / typical["v"]
    k12, k21 = typical.get("q", 0) / typical["v"], typical.get("q", 0) / typical.get("v2", 1)
    system = np.zeros((5, 5))
    system[:3, :3] = [[-ka, 0, 0], [ka, -k10 - k12, k21], [0, k12, -k21]]
    system[0, 3] = system[1, 4] = 1
    changes = [(time, 0, None, index) for index, time in enumerate(times)]
    for time, amount, rate, where in doses:
        steps = [(time, 1, 3 + where, rate), (time + amount / rate, 1, 3 + where, -rate)] if rate else []
        changes += steps or [(time, 1, where, amount)]
    changes.sort(key=lambda change: change[:2])
    state, now, found = np.zeros(5), changes[0][0], np.zeros(len(times))
    for time, _, where, size in changes:
        state, now = expm(system * (time - now)) @ state, time
        if where is None:
            found[size] = state[1] / typical["v"]
        else:
            state[where] += size
    return found


SLOW, FAST = np.sort(np.roots([1, -(6 / 35 + 4 / 35 + 4 / 60), 6 / 35 * 4 / 60]))
RATES = [("1cmt", ka) for ka in (1.5, 0.01, 6 / 35, 6 / 35 * (1 + 1e-12), 6 / 35 * (1 + 1e-7), 6 / 35 * (1 + 2e-5))]
RATES += [("2cmt", ka) for ka in (1.5, SLOW, FAST, 4 / 60)]


@pytest.mark.parametrize(("size", "ka"), RATES)
@pytest.mark.parametrize("seed", range(4))
def test_random_regimens(size, ka, seed):
    rng = np.random.default_rng(seed)
    public = model(f"{size}_mixed", ka=ka, f=0.7, lag=[0, 0, 1.3, 30][seed])
    records = random_records(rng)
    times = np.sort(rng.uniform(0, 160, 25))
    expected = stepped(public.typical, written_out(records, public.typical), times)
    np.testing.assert_allclose(public.predict(table(records, times)), expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize(("size", "ka"), [("1cmt", 1.5), ("1cmt", 6 / 35), ("2cmt", SLOW)])
@pytest.mark.parametrize("rate", [0, 50, 100 / 12, 3.1])
@pytest.mark.parametrize("compartment", [1, 2])
@pytest.mark.parametrize("lag", [0, 14])
def test_steady_state_is_the_limit_of_many_doses(size, ka, rate, compartment, lag):
    public = model(f"{size}_mixed", ka=ka, lag=lag, f=0.8)
    times = [0.5, 3, 11.9, 12, 20, 37, 80]
    record = {"TIME": 0, "AMT": 100, "RATE": rate, "CMT": compartment, "II": 12, "SS": 1, "ADDL": 2}
    expected = stepped(public.typical, written_out([record], public.typical, history=70), times)
    np.testing.assert_allclose(public.predict(table([record], times)), expected, rtol=1e-7)


@pytest.mark.parametrize("pk", [f"{n}cmt_{route}" for n in (1, 2) for route in ("iv", "oral", "infusion")])
@pytest.mark.parametrize("ka", [1.5, 6 / 35])
def test_generated_studies(pk, ka):
    public = model(pk, exact=True, f=0.8, **({"ka": ka} if "oral" in pk else {}))
    duration = 2 * ("infusion" in pk)
    plan = design(dose_levels=None, dose_escalation=[50, 100, 400], sampling=[0, 0.5, 2, 8], duration=duration)
    data = trials.generate(public, plan, 3, seed=1).data
    doses = [(24 * k, 0.8 * a, a / duration if duration else 0, "oral" not in pk) for k, a in enumerate([50, 100, 400])]
    for _, rows in data[data.EVID == 0].groupby("ID"):
        expected = stepped(public.typical, [(*dose[:3], int(dose[3])) for dose in doses], rows.TIME.tolist())
        np.testing.assert_allclose(rows.DV, expected, rtol=1e-8, atol=1e-10)
    np.testing.assert_allclose(public.predict(data), data.DV.dropna(), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize(
    ("dose", "expected"),
    [
        ({"AMT": 100, "RATE": 25}, [0.3422648, 0.9447594, 1.268035, 0.8999744, 0.3217565]),
        ({"AMT": 100, "DUR": 4}, [0.2053589, 0.5668556, 1.005181, 1.045219, 0.3736839]),
        ({"AMT": 100, "RATE": 25, "II": 12, "SS": 1}, [0.6275274, 1.185082, 1.453866, 1.031866, 0.36891]),
        ({"AMT": 0, "RATE": 25, "SS": 1}, [3.824402, 3.221907, 2.491365, 1.76822, 0.6321694]),
        ({"AMT": 100, "II": 12, "SS": 1}, [0.3668195, 0.3090311, 1.437664, 1.305378, 0.4743796]),
    ],
)
def test_bioavailability_and_lag_against_rxode2(dose, expected):
    """The values are from rxode2 5.0.1, which follows NONMEM here, with f(central) = f(depot) = 0.6 and alag = 2."""
    public = model("1cmt_infusion", f=0.6) if dose.keys() & {"RATE", "DUR"} else model(f=0.6, lag=2)
    predicted = public.predict(table([{"TIME": 0, **dose}], [0.5, 1.5, 3, 5, 11]))
    np.testing.assert_allclose(predicted, expected, rtol=1e-6)


def test_allometry_scales_each_subject_by_their_first_weight():
    public = replace(model("2cmt_oral"), allometry="WT")
    rows = table([{"TIME": 0, "AMT": 100}], [1, 6, 30])
    data = pd.concat([rows.assign(WT=[None, 10, 11, 12]), rows.assign(ID=2, WT=140)])
    expected = [
        stepped(
            {"ka": 1.5, "cl": 6 * s**0.75, "q": 4 * s**0.75, "v": 35 * s, "v2": 60 * s}, [(0, 100, 0, 0)], [1, 6, 30]
        )
        for s in (1 / 7, 2)
    ]
    np.testing.assert_allclose(public.predict(data), np.concatenate(expected))
    with pytest.raises(InputError, match="row 1 has no positive weight in 'WT'"):
        public.predict(rows.assign(WT=-99))
    with pytest.raises(InputError, match="no column 'WT' for the model's allometry"):
        public.predict(rows)


@pytest.mark.parametrize(
    ("dose", "concentration", "expected"),
    [("mg", "ng/mL", 2000), ("mg", "µg/mL", 2), ("g", "mg/dL", 200), ("mcg", "pg/ml", 2000), ("umol", "nM", 2000)],
)
def test_units_convert(dose, concentration, expected):
    public = replace(model("1cmt_iv", cl=1e-12), units={"dose": dose, "concentration": concentration})
    assert public.predict(table([{"TIME": 0, "AMT": 70}], [1])).item() == pytest.approx(expected)


def test_timestamps_are_read_in_the_models_unit_of_time():
    data = pd.DataFrame({"ID": 1, "TIME": pd.to_datetime(["2020-01-01", "2020-01-03"]), "AMT": [35, 0]})
    public = replace(model("1cmt_iv"), units={"time": "days"})
    assert public.predict(data).item() == pytest.approx(np.exp(-2 * 6 / 35))


def test_polars_and_arrow_tables_predict_alike():
    data = table([{"TIME": 0, "AMT": 100}], [1, 6])
    for other in (pyarrow.table(data), pytest.importorskip("polars").from_pandas(data)):
        pd.testing.assert_series_equal(model().predict(other), model().predict(data))


def test_overlapping_series_are_refused_before_they_take_memory():
    series = [{"TIME": k / 200, "AMT": 1, "II": 1, "ADDL": 10**6} for k in range(190)]
    data = table(series, np.arange(1, 100_001.0))
    tracemalloc.start()
    with pytest.raises(InputError, match="ADDL series that overlap"):
        model().predict(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    study = datasets.theophylline().drop(columns="EVID").assign(II=0, ADDL=0)
    assert factor(pd.concat([study, data.assign(ID=99, DV=1.0)])) == factor(study)


def test_a_dose_for_each_hour_of_the_day_is_not_too_many_series():
    series = [{"TIME": hour, "AMT": 35, "II": 24, "ADDL": 29} for hour in range(24)]
    predicted = model("1cmt_iv", cl=1e-12).predict(table(series, np.arange(60) * 12 + 0.5))
    np.testing.assert_allclose(predicted, np.arange(60) * 12 + 1)


def test_nonmem_predictions():
    data = trials.read_events(outside_file("nonmem_predictions.csv"))
    predicted = model("1cmt_mixed", cl=1.1, v=20).predict(data)
    np.testing.assert_allclose(predicted, data.PRED[data.EVID == 0], rtol=1e-4, atol=1e-12)


def test_a_million_additional_doses_take_no_memory():
    data = table([{"TIME": 0, "AMT": 100, "II": 12, "ADDL": 10**6}], [6e6 + 3])
    tracemalloc.start()
    predicted = model("1cmt_iv").predict(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert predicted.item() == pytest.approx(100 / 35 * np.exp(-3 * 6 / 35) / (1 - np.exp(-12 * 6 / 35)))
    assert peak < 1e6


def test_row_order_decides_at_equal_times():
    data = pd.DataFrame({"ID": 1, "TIME": 0, "AMT": [0, 70, 0]}, index=[7, 7, 9])
    assert model("1cmt_iv").predict(data).to_dict() == {7: 0, 9: 2}


def test_an_implied_dose_follows_a_sample_at_its_time_despite_rounding():
    data = table([{"TIME": 0, "AMT": 35, "II": 0.1, "ADDL": 9}], [0.1 * 3])
    assert model("1cmt_iv", cl=1e-9).predict(data).item() == pytest.approx(3)


def test_predict_names_what_is_wrong():
    with pytest.raises(InputError, match="without a positive II, first in row 1"):
        model().predict(table([{"TIME": 0, "AMT": 1, "ADDL": 3}], [1]))
    with pytest.raises(InputError, match="needs a CMT column"):
        model("1cmt_mixed").predict(table([{"TIME": 0, "AMT": 1}], [1]))
