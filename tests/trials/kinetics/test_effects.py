"""Effects against an ODE solver."""

import numpy as np
import pandas as pd
import pytest
from kinetics_support import random_records, solved, table, written_out
from support import model

from pmxnoise import InputError

RESPONSE = {"baseline": 80, "emax": -0.9, "ec50": 1}


def predicted(public, records, times):
    return public.predict(table(records, times, "pd"))


def test_effects_of_time_alone():
    data = pd.DataFrame({"ID": 1, "TIME": [0, 10], "AMT": 0, "DVID": "PD"})
    assert model(pd="linear", baseline=5, slope=-1).predict(data).tolist() == [5, -5]
    decaying = model(pd="exponential", baseline=100, plateau=20, rate=0.1)
    assert decaying.predict(data).tolist() == pytest.approx([100, 20 + 80 / np.e])


@pytest.mark.parametrize("seed", range(16))
def test_random_regimens(seed):
    rng = np.random.default_rng(seed)
    typical = {
        "ka": 10 ** rng.uniform(-1.5, 1),
        "cl": 10 ** rng.uniform(-0.5, 2),
        "lag": rng.choice([0, 2.5]),
        "f": 0.8,
    }
    typical |= {"baseline": 80, "emax": rng.choice([-1, 20]), "ec50": 10 ** rng.uniform(-3, 1.5)}
    pk, records, times = f"{1 + seed % 2}cmt_mixed", random_records(rng, 2), np.sort(rng.uniform(0, 250, 8))
    delayed = model(pk, "turnover", kout=10 ** rng.uniform(-2.5, 1.5), **typical)
    concentration, response = solved(delayed.typical, written_out(records, delayed.typical), times)
    np.testing.assert_allclose(predicted(delayed, records, times), response, rtol=1e-5, atol=1e-4)
    at_once = 80 * (1 + typical["emax"] * concentration / (typical["ec50"] + concentration))
    np.testing.assert_allclose(predicted(model(pk, "emax", **typical), records, times), at_once, rtol=1e-6)


@pytest.mark.parametrize(
    ("changes", "times"),
    [
        ({"ka": 6 / 35, "kout": 6 / 35}, [1, 10, 60]),
        ({"cl": 100, "ka": 20, "kout": 0.001}, [2000]),
        ({"kout": 500}, [0.01, 1, 40]),
        ({"ec50": 1e-6, "kout": 0.05}, [0.1, 50, 90, 200]),
    ],
    ids=["all rates meet", "a brief peak long before", "nearly no delay", "saturated"],
)
def test_turnover_in_hard_cases(changes, times):
    public = model(pd="turnover", **RESPONSE | changes)
    response = solved(public.typical, [(0, 300, 0, 0)], times)[1]
    np.testing.assert_allclose(80 - predicted(public, [{"TIME": 0, "AMT": 300}], times), 80 - response, rtol=1e-4)


@pytest.mark.parametrize("dose", [{"CMT": 1}, {"CMT": 2}, {"CMT": 2, "RATE": 3}, {"CMT": 1, "ADDL": 2}])
def test_turnover_at_steady_state(dose):
    public = model("1cmt_mixed", "turnover", kout=0.1, lag=3, **RESPONSE)
    records, times = [{"TIME": 0, "AMT": 100, "II": 12, "SS": 1, **dose}], [0.5, 5, 30, 70]
    response = solved(public.typical, written_out(records, public.typical, history=20), times)[1]
    np.testing.assert_allclose(predicted(public, records, times), response, rtol=1e-6)


def test_turnover_after_a_constant_infusion():
    public = model("1cmt_infusion", "turnover", kout=0.1, **RESPONSE)
    response = solved(public.typical, [(-500, 5000, 10, 1)], [1, 20])[1]
    np.testing.assert_allclose(predicted(public, [{"TIME": 0, "RATE": 10, "SS": 1}], [1, 20]), response, rtol=1e-6)


@pytest.mark.parametrize("kind", [{"pd": "emax"}, {"pd": "turnover", "kout": 0.1}])
def test_placebo_and_a_reset_leave_the_baseline(kind):
    public = model(**kind, **RESPONSE)
    rows = {"ID": [1, 2, 2, 2, 2], "TIME": [5, 0, 5, 6, 7], "AMT": [0, 300, 0, 0, 0], "EVID": [0, 1, 0, 3, 0]}
    placebo, treated, washed_out = public.predict(pd.DataFrame(rows).assign(DVID="pd"))
    assert placebo == washed_out == 80 and treated < 70


def test_a_subjects_effect_is_the_same_in_any_company():
    public, rng = model("2cmt_mixed", "turnover", kout=0.1, **RESPONSE), np.random.default_rng(0)
    people = [table(random_records(rng), rng.uniform(0, 99, 5)).assign(ID=n, DVID="pd") for n in range(6)]
    people[2] = people[2].assign(ADDL=9000 * (people[2].AMT > 0), II=0.01)
    assert public.predict(pd.concat(people)).tolist() == pd.concat(map(public.predict, people)).tolist()


def test_too_many_doses_to_follow_are_refused_at_once():
    public = model(pd="turnover", kout=0.1, **RESPONSE)
    records = [{"TIME": 0, "AMT": 1, "II": 1, "ADDL": 10**9}]
    assert 0 < predicted(public, records, [50]).item() < 80
    with pytest.raises(InputError, match="more than 200,000 doses"):
        predicted(public, records, [1e8])
