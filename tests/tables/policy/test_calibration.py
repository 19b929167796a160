import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, PARAMS, assert_matches, everything_shown, reference

from pmxnoise import FileError, InputError, PmxnoiseWarning, tables

STEP_1 = tables.Params().commit_diff()
SIGMAS = [0.14, 0.146, 0.495, 0.501]


def test_formulas_match_dominoise():
    r = reference("formulas")
    noise = r.sigma_nu, r.sigma_eps, r.n
    found = {
        "risk_I": tables.risk_dominance(r.rho, *noise, r.beta),
        "risk_II": tables.risk_prule(r.rho, r.rho2, *noise, r.beta),
        "risk_diff": tables.risk_diff(r.sigma_eps, r.beta),
        "loss_expectation": tables.loss_expectation(r.rho, *noise),
        "loss_ci": tables.loss_ci(r.rho, *noise, r.level),
        "sigma_eps_for": tables.sigma_eps(r.beta, r.tau),
    }
    assert_matches(pd.DataFrame(found), r[list(found)])


def test_formulas_broadcast():
    assert tables.risk_dominance([[0.5], [1]], [0, 0.2, 0.3], 0, 4, 0.2)[:, 0].tolist() == [0, 1]


def test_grids_match_dominoise():
    assert_matches(tables.calib_diff().data, reference("calib_diff"))
    assert_matches(tables.calib_dominance(STEP_1, SIGMAS).summary(), reference("calib_dominance_summary"))
    assert_matches(tables.suggest_n(STEP_1, SIGMAS, tau=[0.5, 0.9]).data, reference("suggest_n"), rtol=1e-5)


def test_the_papers_figure_3():
    grid = tables.calib_dominance(tables.Params(), 0.5, 3, sigma_eps=0.031, scenario=["I", "IIa", "IIb"])
    assert grid.summary().risk_max.tolist() == pytest.approx([0.38, 0.53, 0.42], abs=0.01)
    assert grid.data.groupby("scenario").risk.max().tolist() == grid.summary().risk_max.tolist()


def test_lone_arguments_are_honoured():
    assert len(tables.calib_diff(tau=0.8).data) == 5 and len(tables.calib_diff(beta=0.1).data) == 10
    assert tables.calib_diff(beta=0.1, tau=0.8, level=0.8).data.CI.item() == pytest.approx(10)
    assert tables.Params().commit_diff(tau=0.5).sigma_eps == pytest.approx(0.05 / 0.6744897501960817)
    assert "80% of losses within ±10%" in repr(tables.Params().commit_diff(0.1, 0.8, level=0.8))


@given(st.floats(0.05, 0.8), st.floats(0.05, 0.4), st.floats(0.15, 0.95), st.floats(0, 0.1), st.floats(0, 0.2))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_suggest_n_agrees_with_a_search(sigma_nu, beta, tau, sigma_eps, margin):
    found = tables.suggest_n(None, sigma_nu, beta, tau, sigma_eps, margin, integer=True).data.n_max.item()
    rho, n = np.arange(1, 1001) / 1000, np.arange(1, 31)
    meets = tables.risk_dominance(rho, sigma_nu, sigma_eps, n[:, None], beta).max(axis=1) <= tau * (1 - margin)
    assert found == n[meets].max() if meets.any() else np.isnan(found)


def test_the_suggested_n_commits_without_an_overshoot():
    policy = tables.Params(tau_dominance=0.5, tau_prule=0.95).commit_diff()
    assert not policy.commit_dominance(0.5, tables.suggest_n(policy, 0.5).data.n_max.item()).overshoots


def test_suggest_n_says_when_its_n_breaks_scenario_ii():
    policy = tables.Params(tau_dominance=0.5).commit_diff()
    frontier = tables.suggest_n(policy, [0.4, 0.5], integer=True)
    assert frontier.scenario_ii.overshoot.tolist() == [False, True] and "breaks scenario II" in repr(frontier)
    both = frontier.scenario_ii.n_max_both[1]
    assert not policy.commit_dominance(0.5, both).overshoots
    with pytest.warns(PmxnoiseWarning, match="p%-rule"):
        policy.commit_dominance(0.5, both + 1)
    assert "breaks" not in repr(tables.suggest_n(policy, 0.4))


def test_saving_replaces_only_saved_params(tmp_path):
    (tmp_path / "mine.json").write_text("{}")
    with pytest.raises(FileError, match="overwrite=True"):
        PARAMS.save(tmp_path / "mine.json")
    PARAMS.save(tmp_path / "mine.json", overwrite=True)
    STEP_1.save(tmp_path / "mine.json")
    assert tables.Params.load(tmp_path / "mine.json") == STEP_1


def test_an_overshoot_of_the_p_rule_warns_and_is_recorded(tmp_path):
    with pytest.warns(PmxnoiseWarning, match=r"p%-rule.*83\.8%, above its ceiling of 60%"):
        params = tables.Params(tau_prule=0.6).commit_diff().commit_dominance(0.4, 4)
    params.save(tmp_path / "params.json")
    assert json.loads((tmp_path / "params.json").read_text())["overshoots"] == ["prule"]
    assert tables.Params.load(tmp_path / "params.json") == params and "over a ceiling" in repr(params)


def test_format_version_1_opens_and_damage_is_named(tmp_path):
    assert tables.Params.load(DATA / "formats" / "params_1.json").sigma_eps == pytest.approx(PARAMS.sigma_eps)
    (tmp_path / "cut.json").write_text((DATA / "formats" / "params_1.json").read_text()[:50])
    with pytest.raises(FileError, match="damaged"):
        tables.Params.load(tmp_path / "cut.json")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tables.Params(tau_diff=7), "tau_diff must be above 0 and below 1, not 7"),
        (lambda: tables.Params(sigma_eps=0), "sigma_eps must be above 0"),
        (lambda: STEP_1.commit_dominance(0, 4), "sigma_nu must be above 0"),
        (lambda: STEP_1.commit_dominance([0.3, 0.4], 4), "single number"),
        (lambda: tables.Params().commit_dominance(0.4, 4), "commit_diff"),
        (lambda: tables.calib_dominance(tables.Params()), "commit_diff"),
        (lambda: tables.calib_dominance(scenario="II"), "'IIa'"),
        (lambda: tables.calib_dominance(sigma_nu=np.arange(1, 2001) / 2000, n=np.arange(1, 501)), "100,000,000 grid"),
        (lambda: tables.calib_dominance().plot_tradeoff(n=5), "no n = 5"),
        (lambda: tables.risk_dominance(1.2, 0.4, 0.03, 4, 0.2), "rho must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_frontier_in_the_plot_is_suggest_ns():
    grid = tables.calib_dominance(STEP_1, [0.3, 0.4, 0.5], np.arange(5, 61) / 5)
    rows = grid.plot_risk_max("n", tau=0.5).frames["rows"]
    assert rows.x[rows.kind == "frontier"].tolist() == pytest.approx(
        tables.suggest_n(STEP_1, [0.3, 0.4, 0.5], tau=0.5).data.n_max.dropna().tolist()
    )
    assert "frontier" not in set(grid.plot_risk_max("n", tau=0.5, mark_frontier=False).frames["rows"].kind)
    with pytest.warns(PmxnoiseWarning, match="not marked"):
        grid.plot_risk_max(mark_frontier=True)


def test_plots_filter_and_say_when_they_thin():
    grid = tables.calib_dominance(STEP_1, np.arange(2, 101) / 200, scenario=["I", "IIb"])
    assert "6 of 99 values of sigma_nu" in everything_shown(grid)
    rows = grid.plot("profile", sigma_nu=0.2, n=[3, 6], scenario="IIb").frames["rows"].query("kind == 'curve'")
    expected = tables.risk_prule(rows.x, 0.95 - rows.x, 0.2, STEP_1.sigma_eps, rows.series.astype(float), 0.1)
    assert set(rows.series) == {"3", "6"} and np.allclose(rows.risk, expected)
