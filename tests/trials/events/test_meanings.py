"""What studies mean as people lay them out."""

from datetime import date, time
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from events_support import events_of
from support import factor, model

from pmxnoise import FileError, InputError
from pmxnoise.trials import Roles
from pmxnoise.trials.events.clock import with_hours
from pmxnoise.trials.events.roles import resolve
from pmxnoise.trials.events.routes import STRAY_DOSES, WRONG_ROUTE
from pmxnoise.trials.events.rows import LABELLED_DOSES, SEVERAL_ANALYTES, Dosing
from pmxnoise.trials.events.timeline import order_events

nan = np.nan


def table(text):
    """One subject, with semicolons between rows."""
    data = pd.read_csv(StringIO(text.replace(";", "\n")), sep=r"\s+")
    return data if "USUBJID" in data else data.assign(ID=1)


def faults(data, route="oral", roles=None):
    return [fault for fault, rows in events_of(data, route, roles).records.faults.items() if rows.any()]


def timed(times, **dates):
    return pd.DataFrame({"ID": 1, "TIME": times, "AMT": [100] + [0] * (len(times) - 1), "DV": nan, **dates})


TIMES = {
    "DAT1": (timed(["8:00", "9:00"], DAT1=["01-03-26", "02-03-26"]), [0, 25]),
    "DAT2": (timed(["8:00", "9:00"], DAT2=["26-03-16", "26-03-17"]), [0, 25]),
    "DAT3": (timed(["8:00", "9:00"], DAT3=["2026-01-03", "2026-02-03"]), [0, 25]),
    "typed DAT3": (timed([time(8), time(9)], DAT3=[date(2026, 3, 1), date(2026, 3, 2)]), [0, 25]),
    "DATE=DROP": (timed(["8:00", "9:00"], **{"DATE=DROP": ["03/16/2026", "03/17/2026"]}), [0, 25]),
    "decimal hours": (timed([8, 8.5, 10], DATE=["03/16/2026", "03/16/2026", "03/17/2026"]), [0, 0.5, 26]),
    "compact dates": (timed([8, 10], DATE=[20260228, 20260301]), [0, 26]),
    "named months": (timed(["8:00 PM", "12:30 AM"], DATE=["31DEC2025", "Thu, January 1st 2026"]), [0, 4.5]),
    "midnight": (timed(["2026-03-16 20:00", "2026-03-17"]), [0, 4]),
    "zones": (timed(["2026-03-29T01:00+01:00", "2026-03-29T03:00+02:00", "2026-03-29T02:00Z"]), [0, 1, 2]),
    "day and time of day": (timed([8, 20, 8], DAY=[1, 1, 3]), [0, 12, 48]),
    "time restarts with the day": (timed([0, 2, 24, 0, 2], DAY=[1, 1, 1, 7, 7]), [0, 2, 24, 144, 146]),
    "one late sample": (timed([0, 2], DAY=["Day 1", "Day 7"]), [0, 146]),
    "time runs on, then restarts": (timed([0, 24, 0, 24], DAY=[1, 2, 8, 9]), [0, 24, 168, 192]),
    "time holds the day": (timed([0, 2, 24, 48], DAY=[1, 1, 2, 3]), [0, 2, 24, 48]),
    "an evening dose": (timed([0, 2, 12], DATE=["2026-03-16", "2026-03-16", "2026-03-17"]), [0, 2, 12]),
    "profile days": (timed([0, 72, 312, 384], DAY=[1, 1, 14, 14]), [0, 72, 312, 384]),
    "a late trough": (timed([0, 24.1, 23.9], DAY=[1, 1, 2]), [0, 24.1, 23.9]),
    "no day zero": (timed([-1, 0, 4], DAY=[-1, 1, 1]), [-1, 0, 4]),
    "time in days": (timed([0, 1, 7, 14], DAY=[1, 2, 8, 15]), [0, 1, 7, 14]),
    "days of a cycle": (timed([0, 168, 336, 504, 672], DAY=[1, 8, 15, 1, 8]), [0, 168, 336, 504, 672]),
    "dates that are not needed": (timed([0, 2, 30], DATE=["03/04/2026", "03/04/2026", "04/04/2026"]), [0, 2, 30]),
    "long clocks": (timed(["0:00", "26:00", "54:30"]), [0, 26, 54.5]),
}


@pytest.mark.parametrize("case", TIMES)
def test_a_date_counts_towards_time_exactly_once(case):
    data, expected = TIMES[case]
    for frame in (data, with_hours(data, None, None)):
        assert events_of(frame).records.time.tolist() == expected and not faults(frame)


def test_dates_with_two_readings_are_not_guessed():
    data = timed(["8:00", "9:00"], DATE=["03/04/2026", "04/04/2026"])
    assert faults(data) == ["a dose or reset without a usable time"]
    with pytest.raises(FileError, match="line 1 has a date that could be day/month or month/day"):
        with_hours(data, None, None)
    for dayfirst, hours in ((True, 25), (False, 31 * 24 + 1)):
        assert events_of(with_hours(data, None, dayfirst)).records.time.tolist() == [0, hours]
    with pytest.raises(FileError, match="DAT2"):
        with_hours(data.assign(DATE=["26-03-16", "26-03-17"]), None, None)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["20:00", "08:00"], "no DATE or DAY column"),
        (["2026-03-16 08:00", 2], "mix dates with plain numbers"),
        (["2026-03-16 08:00", "2026-03-16 09:00Z"], "a time zone with none"),
    ],
)
def test_times_that_do_not_fit_together(times, cause):
    assert cause in faults(timed(times))[0]
    with pytest.raises(FileError, match=cause):
        with_hours(timed(times), None, None)


def test_clocks_come_in_the_models_unit_of_time():
    data = timed(["2026-03-16 08:00", "2026-03-17 20:00"], II=["12:00", "."], ADDL=[1, 0])
    records = events_of(data, hours=24).records
    assert records.time.tolist() == [0, 1.5] and records.interval[0] == 0.5


@pytest.mark.parametrize(
    ("cells", "side", "limit"),
    [
        ({"DV": "<0.5"}, "below", 0.5),
        ({"DV": "BLQ (< 0,050 ng/mL)"}, "below", 0.05),
        ({"DV": "<1,000"}, "below", nan),
        ({"DV": "BLQ"}, "below", nan),
        ({"DV": "<LLOQ", "LLOQ": 0.2}, "below", 0.2),
        ({"DV": 0.3, "CENS": 1}, "below", 0.3),
        ({"DV": 0, "BLQ": "Y"}, "below", nan),
        ({"DV": 0.1, "BLQ": 1, "LLOQ": 0.2}, "below", 0.2),
        ({"DV": 0.1, "PCSTRESC": "<BLQ", "ALLOQ": 0.2}, "below", 0.2),
        ({"DV": 90, "CENS": -1, "LLOQ": 0.2}, "above", 90),
        ({"DV": ">90"}, "above", 90),
        ({"DV": "not done", "LLOQ": 0.2}, None, nan),
        ({"DV": 3, "BLQ": "N", "LLOQ": 0.2}, None, nan),
    ],
)
def test_censored_samples_keep_their_limits(cells, side, limit):
    records = events_of(pd.DataFrame([{"ID": 1, "TIME": 1, "AMT": 0, **cells}])).records
    assert (records.is_below[0], records.is_above[0]) == (side == "below", side == "above")
    np.testing.assert_equal(records.limit[0], limit)


@pytest.mark.parametrize(
    ("text", "route", "routes", "expected"),
    [
        ("CMT AMT; 1 9; 2 0", "oral", {}, [True]),
        ("CMT AMT; 1 9; 1 0", "oral", {}, [True]),
        ("CMT AMT; 2 9; 1 0", "oral", {}, [True]),
        ("CMT AMT RATE; 1 9 3; 2 0 0", "oral", {}, [True]),
        ("CMT AMT; 2 9; 2 0", "oral", {}, WRONG_ROUTE),
        ("CMT AMT; 1 9; 2 9; 2 0", "oral", {}, WRONG_ROUTE),
        ("CMT AMT RATE; 1 9 3; 1 0 0", "oral", {}, WRONG_ROUTE),
        ("AMT RATE; 9 0; 9 3", "oral", {}, WRONG_ROUTE),
        ("AMT EVID; 9 101; 9 201", "oral", {}, WRONG_ROUTE),
        ("ROUTE AMT; ORAL 9; INTRAVENOUS 9", "oral", {}, WRONG_ROUTE),
        ("ROUTE AMT; p.o. 9", "iv", {}, WRONG_ROUTE),
        ("ROUTE AMT; oral 9; SC 9", "oral", {}, STRAY_DOSES),
        ("ROUTE AMT; oral 9; SC 9", "oral", {"depot": ["oral", "sc"]}, [True, True]),
        ("ADM AMT; 1 9; 2 9", "oral", {}, STRAY_DOSES),
        ("CMT AMT; 1 9; 4 9; 2 0", "oral", {}, STRAY_DOSES),
        ("CMT AMT; 1 9; 4 9; 2 0", "oral", {"other": 4}, [True]),
        ("CMT AMT; 3 9; 2 0", "oral", {"depot": 3}, [True]),
        ("CMT AMT; 1 9; 2 9; 2 0", "oral", {"depot": 1}, STRAY_DOSES),
        ("CMT AMT; 1 9; 2 0", "iv", {}, [False]),
        ("CMT AMT; 1 9; 2 9; 2 0", "iv", {}, STRAY_DOSES),
        ("ROUTE AMT; bolus 9; infusion 9", "iv", {}, [False, False]),
        ("CMT AMT; 1 9; 2 9; 2 0", "mixed", {}, [True, False]),
        ("CMT AMT; central 9; depot 9", "mixed", {}, [False, True]),
        ("ROUTE AMT; IV 9; Oral 9", "mixed", {}, [False, True]),
        ("ADM AMT; 1 9; 2 9", "mixed", {"central": 1, "depot": 2}, [False, True]),
        ("ADM AMT; 1 9", "mixed", {}, STRAY_DOSES),
        ("CMT AMT; 1 9; 2 9; 2 0", "any", {}, [True, False]),
        ("CMT AMT; 1 9; 4 9; 2 0", "any", {}, STRAY_DOSES),
    ],
)
def test_each_dose_has_a_route_that_the_model_describes(text, route, routes, expected):
    data = table(text)
    data, roles = data.assign(TIME=data.index), Roles(routes=routes)
    events = events_of(data, route, roles)
    if isinstance(expected, str):
        assert faults(data, route, roles) == [expected] and not len(events.rows)
    else:
        assert events.records.depot[events.records.is_dose].tolist() == expected and len(events.rows)


def profile(scale=1.0, **columns):
    """One subject with clearance 3 and volume 35, after 320 by mouth."""
    hours = np.array([0, 0.5, 2, 6, 12, 24, 30])
    curve = 320 / 35 * 1.5 / (1.5 - 3 / 35) * (np.exp(-3 / 35 * hours) - np.exp(-1.5 * hours))
    return pd.DataFrame({"ID": 1, "TIME": hours, "AMT": 320 * (hours == 0), "DV": scale * curve, **columns})


def two(name, scale, shift=0.0):
    other = profile(scale, **{name: "b"})[1:]
    return pd.concat([profile(**{name: "a"}), other.assign(TIME=other.TIME + shift)]).sort_values("TIME", kind="stable")


@pytest.mark.parametrize(
    ("name", "scale", "shift"),
    [
        ("ANALYTE", 0.2, 0.1),
        ("PCSPEC", 9, 0.1),
        ("WHAT", 0.9, 0),
        ("CMT", 0.2, 0.1),
        ("WHAT", 0.2, 0.1),
        ("WHAT", 4, 1.0),
    ],
)
def test_two_analytes_are_never_pooled_and_one_can_be_chosen(name, scale, shift):
    data = two(name, scale, shift)
    assert faults(data) == [SEVERAL_ANALYTES] and not len(events_of(data).rows)
    assert factor(data, roles=Roles(dvid=name, endpoints={"cp": "a"})) == pytest.approx(0.5, rel=0.01)


def test_a_metabolite_is_not_pooled_however_like_its_parent_it_is():
    data = two("WHAT", 1, 0.1).replace({"b": "Metabolite 1"})
    assert faults(data) == [SEVERAL_ANALYTES] and not faults(data[data.WHAT != "a"])


def test_analytes_take_turns_between_the_doses_that_addl_implies():
    data = two("WHAT", 0.1, 0.1)
    assert faults(data.assign(ADDL=6 * (data.AMT > 0), II=48 * (data.AMT > 0))) == [SEVERAL_ANALYTES]


def test_a_few_samples_far_off_the_curve_are_another_analyte():
    urine = profile(30, WHAT="urine")[2:5]
    data = pd.concat([profile(WHAT="plasma"), urine.assign(TIME=urine.TIME + 1)])
    assert faults(data) == [SEVERAL_ANALYTES]


def test_three_analytes_in_turn_are_not_pooled():
    parts = [profile(0.2**kind, KIND=kind)[min(kind, 1) :] for kind in range(3)]
    data = pd.concat([part.assign(TIME=part.TIME + 0.1 * part.KIND) for part in parts])
    assert faults(data) == [SEVERAL_ANALYTES]


def test_labels_that_take_turns_are_no_analytes_if_the_curve_explains_them():
    assert not faults(two("ANALYST", 1, 0.1))
    hours = np.add.outer(24 * np.arange(5), [2, 23]).ravel()
    samples = pd.DataFrame({"ID": 1, "TIME": hours, "DV": [9, 1] * 5, "KIND": ["peak", "trough"] * 5})
    daily = pd.DataFrame({"ID": 1, "TIME": 24 * np.arange(5), "AMT": 320})
    for doses in (daily, daily[:1].assign(ADDL=4, II=24), daily[:2].assign(ADDL=[2, 1], II=48)):
        assert not faults(pd.concat([doses, samples]).sort_values("TIME"))


def test_noise_is_seldom_taken_for_a_second_analyte():
    rng = np.random.default_rng(0)
    data = pd.concat([two("ANALYST", 1, 0.3).assign(ID=subject) for subject in range(300)])
    data = data.assign(DV=data.DV * rng.lognormal(0, 0.25, len(data)), ANALYST=rng.choice(["a", "b"], len(data)))
    assert not faults(data)


def test_replicates_are_not_analytes():
    assert not faults(two("REP", 0.9)) and not faults(two("X", 0.9).drop(columns="X"))
    assert faults(two("X", 0.2).drop(columns="X")) == [SEVERAL_ANALYTES]
    once = pd.concat([profile(), profile(0.1)[2:3]]).assign(SAMPLE=range(8))
    assert not faults(once)
    assert not faults(
        table("TIME AMT DV KIND; 0 9 . d; 12 0 1 pre; 12 9 . d; 12 0 5 post; 24 0 1 pre; 24 9 . d; 24 0 5 post")
    )


def test_choosing_an_analyte_also_chooses_its_doses():
    data = pd.concat([profile(ANALYTE="a"), profile(7, ANALYTE="b")])
    assert factor(data, roles=Roles(endpoints={"cp": "a"})) == pytest.approx(0.5, rel=0.01)


def test_doses_under_two_dvids_are_not_guessed_at():
    data = pd.concat([profile(DVID=1), profile(DVID=2)[:1].assign(TIME=40.0)])
    assert faults(data, roles=Roles(endpoints={"cp": 1})) == [LABELLED_DOSES]
    assert not faults(data.assign(DVID=data.DVID % 2), roles=Roles(endpoints={"cp": 1}))


def test_a_route_counts_even_as_a_covariate():
    data = profile(ROUTE="IV")
    roles = resolve(data, None, ["id"], taken=["ROUTE"])
    assert roles.route is None and order_events(data, roles, Dosing("oral")).records.faults[WRONG_ROUTE].any()


def test_serial_dates_are_not_hours():
    with pytest.raises(FileError, match="lose their format"):
        with_hours(timed([46097.3333, 46097.3542]), None, None)


def cdisc(data, **columns):
    return data.rename(columns={"TIME": "AFRLT"}).drop(columns="ID").assign(USUBJID="S-1", SUBJID=1, **columns)


def test_adpc_and_adppk_need_no_roles():
    data = profile()
    adpc = cdisc(data, PARAMCD=np.where(data.AMT, "DOSE", "XAN"), AVAL=data.AMT + data.DV, DTYPE=None)
    adpc = pd.concat([adpc, adpc[:2].assign(DTYPE="COPY")]).drop(columns=["AMT", "DV"])
    adppk = cdisc(
        data, USUBJIDN=1, EVID=np.sign(data.AMT), DVID="Xanomeline", DVIDN=1, AVAL=data.DV, BLQFL="N", BLQFN=0
    )
    adppk = pd.concat([adppk.assign(EXCLF=0), adppk[:1].assign(EXCLF=1)]).assign(ROUTE="ORAL")
    assert [factor(adpc), factor(adppk)] == pytest.approx([0.5, 0.5], rel=0.01)
    assert not faults(pd.concat([adpc, adpc[:1].assign(AFRLT=40.0, AVAL=0.0)]))
    both = pd.concat([adpc, adpc[1:7].assign(PARAMCD="MET", AVAL=1.0)])
    assert faults(both) == [SEVERAL_ANALYTES]
    assert factor(both, roles=Roles(endpoints={"cp": "XAN"})) == factor(adpc)


def test_monolix_lines():
    ignored = pd.concat([profile(), profile()[:1].assign(TIME=1.0)]).assign(**{"IGNORED LINE": [0] * 7 + [1]})
    troughs = table("TIME AMT Y; 0 320 .; 24 320 1.2395; 48 320 1.3979; 72 320 1.4181")
    assert [factor(ignored), factor(troughs)] == pytest.approx([0.5, 0.5], rel=0.01)


def test_a_sample_on_the_line_of_a_dose_comes_before_it():
    data = table("TIME AMT Y SS II; 0 100 . 0 0; 12 100 1 0 0; 100 100 1 1 12; 101 . 1 0 0")
    left = np.exp(-6 / 35 * np.array([12, 1]))
    expected = 100 / 35 * np.array([left[0], *left / (1 - left[0])])
    np.testing.assert_allclose(model("1cmt_iv").predict(data), expected)


@pytest.mark.parametrize(
    ("text", "ages"),
    [
        ("TIME AMT EVID OCC; 0 10 1 1; 5 0 0 1; 0 0 1 2; 6 0 0 2", [5, np.inf]),
        ("TIME AMT EVID OCC; 0 0 1 1; 5 0 0 1; 0 10 1 2; 6 0 0 2", [np.inf, 6]),
        ("TIME AMT EVID; 0 0 1; 5 0 0; 0 10 1; 6 0 0", [np.inf, 6]),
        ("TIME AMT OCC; 0 10 1; 5 0 1; 9 0 1; 1 0 2; 6 0 2", [5, 9, np.inf, np.inf]),
        ("TIME AMT OCC; 1 0 1; 5 0 1; 0 10 2; 6 0 2", [np.inf, np.inf, 6]),
        ("TIME AMT OCC; 0 10 1; 5 0 1; 30 0 2; 0 10 3; 6 0 3", [5, 30, 6]),
        ("TIME AMT EVID OCC; 0 10 1 1; 5 0 0 1; 0 0 3 2; 0 10 1 2; 5 0 0 2; 0 0 3 3; 0 0 1 3; 6 0 0 3", [5, 5, np.inf]),
        ("TIME AMT EVID OCC; 0 10 1 1; 5 0 0 1; 0 10 4 1; 7 0 0 1; 0 10 1 2; 6 0 0 2", [5, 7, 6]),
    ],
)
def test_placebo_periods_and_resets_inside_an_occasion(text, ages):
    np.testing.assert_allclose(model("1cmt_iv", cl=1, v=10).predict(table(text)), np.exp(-np.array(ages) / 10))


def test_row_numbers_are_not_observations():
    data = profile().rename(columns={"DV": "CONC"})
    numbered = data.reset_index(names="Obs")
    assert resolve(numbered, None, ["dv"]).dv == "CONC"
    assert resolve(data.rename(columns={"CONC": "OBS"}), None, ["dv"]).dv == "OBS"
    with pytest.raises(InputError, match="No column holds the observed value"):
        resolve(numbered.rename(columns={"CONC": "LEVEL"}), None, ["dv"])


def test_roles_survive_as_plain_values_and_refuse_nonsense():
    roles = Roles(route="ADM", routes={"depot": 1, "other": [3, 4]}, endpoints={"cp": "a"})
    assert Roles(**roles.as_dict()) == roles and "3, 4" in repr(roles)
    for routes in ({"oral": 1}, {"depot": 1, "central": 1}, {"depot": []}, {"depot": [None]}, [1]):
        with pytest.raises(InputError):
            Roles(routes=routes)


@pytest.mark.parametrize(("unit", "hours"), [("min", 1 / 60), ("h", 1), ("days", 24), ("week", 168)])
def test_a_files_clock_times_come_in_the_unit_asked_for_and_its_dates_count_once(unit, hours):
    data = timed(["8:00", "20:00", "8:00"], DATE=["2026-03-01", "2026-03-01", "2026-03-15"], II=["24:00", "", ""])
    read = with_hours(data, None, None, unit)
    assert read.II[0] * hours == pytest.approx(24)
    assert events_of(read, hours=hours).records.time * hours == pytest.approx([0, 12, 336])
