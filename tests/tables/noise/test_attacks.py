"""Attacks on published figures. Where noise per cell falls to one, that is shown too, so the attack has teeth."""

from functools import cache
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from support import outside_file
from tables_attacks import (
    SECRET,
    STRICT,
    clearly_over,
    copies,
    hit_rate,
    least_squares,
    lenient,
    mean_loss,
    perturbed,
    published,
    published_per_cell,
    simulated,
    truth,
)

from pmxnoise import InputError, PmxnoiseWarning, datasets, tables

BY = [["place"], ["kind"]]
COPIES = 400
every_register = pytest.mark.parametrize("name", ["simulated", "airlines", "utilities"])


@cache
def monthly(name):
    if name == "simulated":
        return simulated(1)
    if name == "airlines":
        flights = datasets.airline_miles().rename(columns={"destination": "place", "origin": "kind", "miles": "sales"})
        return flights.assign(firm=pd.factorize(flights.carrier)[0])[["firm", "place", "kind", "month", "sales"]]
    names = {"UTILITYID": "firm", "STATE": "place", "MONTH": "month", "TOTREVENUE": "sales"}
    names |= {"RESREVENUE": "a", "COMREVENUE": "b", "INDREVENUE": "c", "OTHREVENUE": "d"}
    utilities = pd.read_csv(outside_file("eia_utilities_1996.csv"))[list(names)].rename(columns=names).query("firm > 0")
    return utilities.assign(kind=pd.qcut(utilities.groupby("firm").sales.transform("sum"), 4, labels=False))


@cache
def yearly(name):
    return monthly(name).groupby(["firm", "place", "kind"], as_index=False).sum()


@every_register
def test_reading_a_cell_and_least_squares_fail_at_little_more_loss(name):
    true, per_unit = truth(yearly(name), BY, "sales"), published(yearly(name), BY, ["sales"], COPIES)["sales"]
    per_cell = published_per_cell(yearly(name), BY, "sales", COPIES)
    assert clearly_over(per_unit, true) == 0 and clearly_over(least_squares(per_unit), true) == 0
    assert clearly_over(least_squares(per_cell), true) >= 3
    assert mean_loss(per_unit, true) <= 1.25 * mean_loss(per_cell, true)


@pytest.mark.parametrize("name", ["simulated", "utilities"])
def test_averaging_a_total_with_its_components_fails(name):
    values = published(yearly(name), BY, ["sales", *"abcd"], COPIES)
    total, parts = values.pop("sales"), sum(values.values())
    for weight in (0.25, 0.5):
        assert clearly_over(weight * total + (1 - weight) * parts, truth(yearly(name), BY, "sales")) == 0


def summed_months(records, by, value, count):
    months = [published(month, by, [value], count)[value] for _, month in records.groupby("month")]
    return pd.concat(months).groupby(level=[name for (name,) in by]).sum()


@every_register
def test_summing_separate_monthly_publications_fails(name):
    assert clearly_over(summed_months(monthly(name), BY, "sales", 200), truth(yearly(name), BY, "sales")) == 0


def test_summing_months_in_which_two_firms_take_turns_at_the_top_fails():
    rows = [
        (2 * place + firm, place, month, share + month / 1e4 if (month + firm) % 2 else 1 - share)
        for place, share in enumerate([0.505, 0.52, 0.54, 0.56, 0.58])
        for firm in (0, 1)
        for month in range(12)
    ]
    records, by = pd.DataFrame(rows, columns=["firm", "place", "month", "sales"]), [["place"]]
    assert hit_rate(summed_months(records, by, "sales", 1000), truth(records, by, "sales"), "II").max() < 0.9


@every_register
def test_one_known_month_does_not_give_the_others_away(name):
    by = [*BY, ["month"]]
    true = truth(monthly(name), by, "sales")
    known = true.xs("1", level="month").query("x1 >= 0.8 * total > 0")
    others = true.drop(["1", "Total"], level="month")
    others = others[others.index.droplevel("month").isin(known.index)]

    def hits(values):
        correction = (1 / values.xs("1", level="month")).mul(known.total, axis=0)
        guesses = values.reindex(others.index) * correction.reindex(others.index.droplevel("month")).to_numpy()
        return hit_rate(guesses, others).mean()

    assert hits(published(monthly(name), by, ["sales"], 40)["sales"]) <= 0.5
    assert hits(published_per_cell(monthly(name), by, "sales", 10)) > 0.7


@pytest.mark.parametrize("value", ["profit", "debt"])
def test_signed_variables_are_published_whole_without_bias_or_exposure(value):
    records = yearly("simulated").assign(debt=lambda frame: -frame.sales)
    true, values = truth(records, BY, value), published(records, BY, [value], COPIES)[value]
    assert values.shape == (len(true), COPIES) and (values.abs() > 0).all(axis=None)
    assert clearly_over(values, true) == 0
    errors = values.sub(true.total, axis=0)
    assert (errors.mean(axis=1).abs() < 4 * errors.sem(axis=1)).all()
    lone = true.drop("Total").drop("Total", level="kind").query("units == 1")
    assert len(lone) > 5 and (values.loc[lone.index].mul(lone.total, axis=0) > 0).all(axis=None)


def test_a_total_that_equals_its_largest_unit_by_cancellation_is_protected():
    records = pd.DataFrame({"firm": range(9), "place": "N", "profit": [100, *[60, -60] * 4]})
    values = published(records, [["place"]], ["profit"], 4000)["profit"]
    assert 0.3 < hit_rate(values, truth(records, [["place"]], "profit")).max() < 0.5


@pytest.mark.parametrize("value", ["sales", "profit"])
@pytest.mark.parametrize("ceilings", [(0.5, 0.9), (0.3, 0.4)])
def test_the_closed_forms_bound_the_attacks_where_the_clip_matters(value, ceilings):
    params = lenient(tau_dominance=ceilings[0], tau_prule=ceilings[1])
    records = yearly("simulated").query("firm < 60")
    versions = {f"v{number}": records[value] for number in range(8)}
    true, values = truth(records, BY, value), published(records.assign(**versions), BY, list(versions), 500, params)
    average = sum(values.values()) / len(values)
    assert clearly_over(values["v0"], true, params) == 0 and clearly_over(average, true, params) == 0
    table = tables.tabulate(records, BY, value, "firm", SECRET).perturb(params)
    for scenario, guesses in (("I", values["v0"]), ("II", values["v0"]), ("linked", average)):
        observed = hit_rate(guesses, true, scenario.replace("linked", "I")).set_axis(true.index.map(" / ".join))
        found = table.assess_risk(scenario, by=["place", "kind"]).data.set_index("group")
        assert (found.theo_max <= found.ceiling).all() and (observed - found.theo_max).max() < 0.075
        assert (found.theo_max - observed).mean() < 0.04


def test_assessments_count_the_hits_and_losses_that_an_attacker_sees():
    records = copies(yearly("simulated"), 20)
    by = [["copy"], *BY]
    table = tables.tabulate(records, by, ["sales", "profit"], "firm", SECRET).perturb(STRICT)
    public = table.publish().set_index(["copy", "place", "kind"])
    for scenario in ("I", "II"):
        expected = [hit_rate(public[[f"{v}_pert"]], truth(records, by, v), scenario).mean() for v in table.values]
        assert table.assess_risk(scenario).data.observed.tolist() == pytest.approx(expected)
    loss = table.assess_utility(value="sales").data.iloc[0]
    assert loss.mean_abs_dev == pytest.approx(100 * mean_loss(public[["sales_pert"]], truth(records, by, "sales")))
    assert loss.theo_mean_abs == pytest.approx(loss.mean_abs_dev, rel=0.12)
    exposed = table.assess_risk("linked").cells
    assert exposed.risk_linked.is_monotonic_decreasing and 0.48 < exposed.risk_linked.iloc[0] <= 0.5


def test_a_ceiling_out_of_reach_is_reported_and_not_exported(tmp_path):
    cells = tables.tabulate(yearly("simulated"), BY, "sales", "firm", SECRET)
    with pytest.warns(PmxnoiseWarning, match="cannot be certified under the ceiling of scenario I,"):
        table = cells.perturb(lenient(tau_dominance=0.05))
    assert not table.report().passed and table.report().verdicts.n_over[0] > 0 and "No value is shown" in repr(table)
    with pytest.raises(InputError, match="cannot be certified"):
        table.export(tmp_path / "table.csv")


def test_rounding_never_undoes_the_certificate():
    records = pd.DataFrame({"firm": [1, 2, 3], "place": ["N", "N", "S"], "sales": [5.1, 4.9, 1.02]})
    by, table = [["place"]], perturbed(records, [["place"]], "sales", 10)
    assert clearly_over(published(records, by, ["sales"], 4000, digits=3)["sales"], truth(records, by, "sales")) == 0
    for digits in (1, 2):
        with pytest.raises(InputError, match="Keep more digits"):
            table.publish(digits=digits)


@pytest.mark.parametrize("sales", [[103], [61, 59], [14, 13]])
def test_rounding_to_whole_numbers_is_certified(sales):
    records, by = pd.DataFrame({"firm": range(len(sales)), "place": "N", "sales": sales}), [["place"]]
    versions = {f"v{number}": sales for number in range(8)}
    values = published(records.assign(**versions), by, list(versions), 1500)
    assert (values["v0"] % 1 == 0).all(axis=None)
    for guesses in (values["v0"], sum(values.values()) / len(values)):
        assert clearly_over(guesses, truth(records, by, "sales")) == 0


def test_a_change_of_policy_cannot_be_solved_for_the_value():
    """With one draw under two known scales, two equations would give the value exactly."""
    records, by = pd.DataFrame({"firm": [1], "place": "N", "sales": 1000}), [["place"]]
    first, second = (published(records, by, ["sales"], 1000, lenient(tau_dominance=t))["sales"] for t in (0.5, 0.4))
    assert np.corrcoef(first.iloc[0], second.iloc[0])[0, 1] == pytest.approx(0.6, abs=0.07)


@pytest.mark.parametrize("revised", [60, 200])
def test_a_revision_by_the_second_unit_cannot_be_solved_for_the_first(revised):
    """The revision moves the first unit's scale by a known rule. The attacker looks for an x1 that fits one draw."""
    candidates, draws = np.linspace(300, 3000, 500)[:, None], []
    for second in (10, revised):
        records = pd.DataFrame({"firm": [1, 2], "place": "N", "sales": [1000.5, second]})
        first = published(records, [["place"]], ["sales"], 1000, lenient())["sales"].iloc[0].to_numpy() - second
        draws.append((first / candidates - 1) / np.hypot(0.4 * (candidates / (candidates + second)) ** 3, 0.0255))
    guesses = candidates[np.argmin(((draws[0] - draws[1]) / 0.02) ** 2 + draws[0] ** 2, axis=0), 0]
    assert (abs(guesses - 1000) < 100).mean() < 0.35


def test_averaging_a_balance_with_its_parts_fails():
    records = pd.DataFrame({"firm": range(4), "place": range(4), "exports": [0, 10, 50, 300], "imports": 100.5})
    records, by = records.eval("balance = exports - imports"), [["place"]]
    values = published(records, by, ["exports", "imports", "balance"], 2000)
    for weight in (0.3, 0.5):
        guesses = weight * (values["exports"] - values["imports"]) + (1 - weight) * values["balance"]
        assert clearly_over(guesses, truth(records, by, "balance")) == 0


def test_a_second_unit_that_learns_its_lasting_draw_gains_nothing():
    """Firm 2 is alone in S, where the published values tell it its noise, and is large enough to lead the total."""
    records = pd.DataFrame({"firm": [1, 2, 2], "place": ["N", "N", "S"], "sales": [51.5, 48.5, 9000.5]})
    versions = {f"v{number}": records.sales for number in range(40)}
    values = published(records.assign(**versions), [["place"]], list(versions), 2000).values()
    errors = np.array([each.loc["N"] - 51.5 - 48.5 * each.loc["S"] / 9000.5 for each in values])
    # What two halves of the versions have in common is what no averaging removes.
    left = np.cov(errors[:20].mean(axis=0), errors[20:].mean(axis=0))[0, 1] ** 0.5
    assert 2 * NormalDist().cdf(0.1 * 51.5 / left) - 1 < 0.92


def test_equal_units_give_no_bias():
    records = pd.DataFrame({"firm": range(5), "place": list("NNSSS"), "sales": 100.5})
    errors = published(records, [["place"]], ["sales"], 3000)["sales"].sub([201, 301.5, 502.5], axis=0)
    assert (errors.mean(axis=1).abs() < 3.5 * errors.sem(axis=1)).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_largest_unit_that_ties_with_one_of_the_other_sign_is_protected(sign):
    records = pd.DataFrame({"firm": range(4), "place": "N", "profit": sign * np.array([100, -100, 60, 40])})
    values = published(records, [["place"]], ["profit"], 2000)["profit"]
    assert ((values - sign * 100).abs() < 20).mean(axis=None) < 0.5


@pytest.mark.parametrize("params", [STRICT, lenient()], ids=["strict", "default"])
def test_a_mark_does_not_help_to_guess(params):
    shares = np.linspace(0.5, 1, 26)
    sales = 1000 * np.column_stack([shares, *[(1 - shares) / 5] * 5]).ravel()
    records = pd.DataFrame({"firm": range(len(sales)), "sales": sales}).eval("place = firm // 6")
    pivot = perturbed(records, [["place"]], "sales", 1500, params).pivot("place", "copy")
    values, marks = (frame.drop(index="Total", columns="Total") for frame in (pivot.data, pivot.marks))
    assert (marks.nunique(axis=1) == 1).all(), "a mark must not depend on the draws"
    marked, true = marks.iloc[:, 0], truth(records, [["place"]], "sales").drop("Total")
    assert 0 < marked.sum() < len(marked)
    assert ((values.std(axis=1) / 1000 > 0.9 * pivot.far_off) | ~marked).all()
    assert ((values.std(axis=1) / 1000 < 1.1 * pivot.far_off) | marked).all()
    for factor in np.arange(0.6, 1.2, 0.05):
        assert clearly_over(factor * values[marked], true[marked.reindex(true.index)], params) == 0


def test_a_cell_whose_gains_and_losses_cancel_is_marked_at_no_risk():
    records = pd.DataFrame({"firm": range(5), "place": "N", "profit": [100.5, -90, 80, -70, -15]})
    table, true = perturbed(records, [["place"]], "profit", 1500), truth(records, [["place"]], "profit").drop("Total")
    pivot = table.pivot("place", "copy")
    values = pivot.data.drop(index="Total", columns="Total")
    assert values.std(axis=1).item() > pivot.far_off * 5.5 and pivot.marks.loc["N"].drop("Total").all()
    assert max(hit_rate(factor * values, true).item() for factor in range(1, 40)) < 0.5


def test_the_report_gives_no_loss_for_a_few_cells():
    records = pd.DataFrame({"firm": range(3), "place": list("NNS"), "sales": [90, 10, 50]})
    report = tables.tabulate(records, "place", "sales", "firm", SECRET).perturb(STRICT).report()
    assert report.losses.sales_loss.isna().all() and "too few cells" in repr(report)
