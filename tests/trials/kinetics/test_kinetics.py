"""The closed forms against matrix exponentials, stepped from event to event with every dose written out."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from support import design, model, outside_file

from pmxnoise import InputError, trials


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


def table(doses, times):
    rows = pd.concat([pd.DataFrame({"TIME": times, "AMT": 0.0}), pd.DataFrame(doses)]).fillna(0)
    return rows.sort_values("TIME", kind="stable").assign(ID=1).reset_index(drop=True)


SLOW, FAST = np.sort(np.roots([1, -(6 / 35 + 4 / 35 + 4 / 60), 6 / 35 * 4 / 60]))
RATES = [("1cmt", ka) for ka in (1.5, 0.01, 6 / 35, 6 / 35 * (1 + 1e-12), 6 / 35 * (1 + 1e-7), 6 / 35 * (1 + 2e-5))]
RATES += [("2cmt", ka) for ka in (1.5, SLOW, FAST, 4 / 60)]


@pytest.mark.parametrize(("size", "ka"), RATES)
@pytest.mark.parametrize("seed", range(4))
def test_random_regimens(size, ka, seed):
    rng = np.random.default_rng(seed)
    public = model(f"{size}_mixed", ka=ka, f=0.7)
    records = [
        {
            "TIME": rng.uniform(0, 50),
            "AMT": rng.uniform(50, 200),
            "RATE": rng.choice([0, 5, 80]),
            "CMT": rng.integers(1, 3),
            "II": rng.uniform(4, 24),
            "ADDL": rng.integers(0, 5),
        }
        for _ in range(4)
    ]
    written_out = [
        (r["TIME"] + k * r["II"], r["AMT"] * f, r["RATE"] * f, r["CMT"] - 1)
        for r in records
        for f in [0.7 if r["CMT"] == 1 else 1]
        for k in range(r["ADDL"] + 1)
    ]
    times = np.sort(rng.uniform(0, 160, 25))
    expected = stepped(public.typical, written_out, times)
    np.testing.assert_allclose(public.predict(table(records, times)), expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize(("size", "ka"), [("1cmt", 1.5), ("1cmt", 6 / 35), ("2cmt", SLOW)])
@pytest.mark.parametrize("rate", [0, 50, 100 / 12, 3.1])
@pytest.mark.parametrize("compartment", [1, 2])
def test_steady_state_is_the_limit_of_many_doses(size, ka, rate, compartment):
    public = model(f"{size}_mixed", ka=ka)
    times = [0.5, 3, 11.9, 12, 20, 37, 80]
    record = {"TIME": 0, "AMT": 100, "RATE": rate, "CMT": compartment, "II": 12, "SS": 1, "ADDL": 2}
    expected = stepped(public.typical, [(12 * k, 100, rate, compartment - 1) for k in range(-70, 3)], times)
    np.testing.assert_allclose(public.predict(table([record], times)), expected, rtol=1e-7)


@pytest.mark.parametrize("pk", [f"{n}cmt_{route}" for n in (1, 2) for route in ("iv", "oral", "infusion")])
@pytest.mark.parametrize("ka", [1.5, 6 / 35])
def test_generated_studies(pk, ka):
    public = model(pk, exact=True, f=0.8, **({"ka": ka} if "oral" in pk else {}))
    duration = 2 * ("infusion" in pk)
    plan = design(dose_levels=None, dose_escalation=[50, 100, 400], sampling=[0, 0.5, 2, 8], duration=duration)
    data = trials.generate(public, plan, 3, seed=1).data
    doses = [(24 * k, 0.8 * a, 0.4 * a if duration else 0, "oral" not in pk) for k, a in enumerate([50, 100, 400])]
    for _, rows in data[data.EVID == 0].groupby("ID"):
        expected = stepped(public.typical, [(*dose[:3], int(dose[3])) for dose in doses], rows.TIME.tolist())
        np.testing.assert_allclose(rows.DV, expected, rtol=1e-8, atol=1e-10)
    np.testing.assert_allclose(public.predict(data), data.DV.dropna(), rtol=1e-8, atol=1e-10)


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


def test_effects():
    data = pd.DataFrame({"ID": 1, "TIME": [0, 10], "AMT": 0, "DVID": "PD"})
    assert model(pd="linear", baseline=5, slope=-1).predict(data).tolist() == [5, -5]
    decaying = model(pd="exponential", baseline=100, plateau=20, rate=0.1)
    assert decaying.predict(data).tolist() == pytest.approx([100, 20 + 80 / np.e])


def test_predict_names_what_is_wrong():
    with pytest.raises(InputError, match="without a positive II, first in row 1"):
        model().predict(table([{"TIME": 0, "AMT": 1, "ADDL": 3}], [1]))
    with pytest.raises(InputError, match="needs a CMT column"):
        model("1cmt_mixed").predict(table([{"TIME": 0, "AMT": 1}], [1]))
