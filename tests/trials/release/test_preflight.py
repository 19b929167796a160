"""Preflight and rehearsals, against synpmx and against the real estimator."""

import numpy as np
import pytest
from support import PRIOR, PRIORS, design, everything_shown, model, noise_free, reference

from pmxnoise import InputError, datasets, trials
from pmxnoise.privacy.tally import TALLY
from pmxnoise.trials.private.rehearsal import Rehearsal

WEIGHT = {"WT": trials.Covariate(range=(40, 120), source="s")}


def test_the_published_figures_match_synpmx():
    for row in reference("preflight").itertuples():
        outlook = trials.preflight(trials.Priors(trials.Prior((row.low, row.high), "s")), row.epsilon, row.n_subjects)
        assert (outlook.d, outlook.verdict) == (row.d, row.verdict)
        assert [outlook.f, outlook.table.expected_fold_error[0]] == pytest.approx([row.f, row.expected_fold_error])


def test_only_budgeted_covariates_enter_d():
    assert trials.preflight(PRIORS, 1, 12, {**WEIGHT, "AGE": trials.Covariate.bootstrap()}).d == 3


def test_classic_errors_match_an_independent_simulation():
    for size, epsilon, expected in [(12, 0.1, 1.36), (12, 1, 0.64), (90, 1, 0.097)]:
        table = trials.preflight(PRIORS, epsilon, size).table
        assert [table.error_classic[0], table.error_nothing[0]] == pytest.approx([expected, 0.64], rel=0.08)


@pytest.mark.parametrize(("size", "epsilon", "volume"), [(12, 0.3, None), (12, 1, None), (40, 1, False)])
def test_the_quick_simulation_agrees_with_the_real_estimator(size, epsilon, volume):
    priors, rng, misses = trials.Priors(PRIOR, volume=volume), np.random.default_rng(size), []
    truths = PRIOR.factor(np.linspace(0.13, 0.87, 15))
    for number, (clearance, true_volume) in enumerate(zip(truths, rng.permutation(truths), strict=True)):
        data = trials.generate(model().corrected(clearance, volume=true_volume), design(), size, seed=number).data
        rehearsal = Rehearsal(data, model(), design(cohort_sizes=[size]), priors, public_source=True)
        exact = rehearsal.preview(None).corrections["pk"].factor
        misses += [rehearsal.preview(epsilon, seed=8 * number + n).corrections["pk"].factor / exact for n in range(8)]
    expected = np.log(trials.preflight(priors, epsilon, size).fold_errors["pk"])
    assert np.sqrt(np.mean(np.log(misses) ** 2)) == pytest.approx(expected, rel=0.25)


def test_the_verdict_is_for_the_method_that_will_run():
    default, classic = (trials.preflight(PRIORS, 1, 12, method=method) for method in ("simplex", "classic"))
    assert (default.outlook, classic.outlook, classic.verdict) == ("worthwhile", "worthless", "worthwhile")
    assert "Verdict: worthless" in repr(classic) and list(default.fold_errors) == ["pk", "volume"]
    assert trials.preflight(PRIORS, 1, 1000).outlook == "consider a smaller epsilon"


def test_the_split_moves_the_outlook():
    usual, starved = (trials.preflight(PRIORS, 1, 30, WEIGHT, split=split) for split in (None, {"WT": 27}))
    assert usual.shares == {"pk": 0.75, "covariate:WT": 0.25} and starved.shares["pk"] == 0.1
    assert starved.fold_errors == trials.preflight(PRIORS, 0.1, 30).fold_errors != usual.fold_errors


def test_a_preview_is_seeded_spends_nothing_and_says_what_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr("pmxnoise.privacy.backend.laplace", None)
    arguments = datasets.theophylline(), model(), design(), PRIORS
    with pytest.raises(InputError, match="public_source=True"):
        Rehearsal(*arguments)
    rehearsal = Rehearsal(*arguments, covariates=WEIGHT, public_source=True)
    first, again, other = (rehearsal.preview(1, 30, split={"WT": 3}, seed=seed) for seed in (1, 1, 2))
    assert first.corrections == again.corrections != other.corrections
    assert first.accounting.epsilon.tolist() == [0.5, 0.5] and first.design.n_subjects == 30
    assert rehearsal.preview(None).corrections == noise_free(arguments[0]).corrections
    first.save(tmp_path / "preview.json")
    for shown in (first, first.generate(), trials.Release.load(tmp_path / "preview.json")):
        assert "simulated with NumPy" in everything_shown(shown)
    assert not first.formal_dp and not TALLY.accounts
