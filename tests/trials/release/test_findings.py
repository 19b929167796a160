"""What releases say, from real OpenDP noise. The margins are about six standard errors wide, since it has no seed."""

import numpy as np
import pytest
from privacy_support import many_findings, mechanism_for
from support import PRIOR, design, factor, model, noise_free

from pmxnoise import datasets, trials


def findings(truth, size, epsilon, runs, plan=None, **options):
    data = trials.generate(truth, plan or design(), size, seed=size).data
    return many_findings(mechanism_for(data, plan=design(cohort_sizes=[size]), epsilon=epsilon, **options), data, runs)


def share_warning(found, words):
    return np.mean([any(words in text for text in each.warnings) for each in found])


def test_the_classic_interval_covers():
    held = []
    for multiplier in PRIOR.factor(np.linspace(0.14, 0.86, 5)):
        data = trials.generate(model(cl=6 * multiplier), design(), 200, seed=1).data
        truth = factor(data, method="classic")
        found = many_findings(mechanism_for(data, method="classic"), data, 120)
        held += [each.corrections["pk"].interval[0] <= truth <= each.corrections["pk"].interval[1] for each in found]
    assert 0.82 < np.mean(held) < 0.98


def test_the_boundary_warning_fires_for_a_wrong_prior_and_seldom_for_noise():
    assert share_warning(findings(model(cl=0.6), 60, 1, 20), "clearance correction is at the boundary") > 0.5
    assert share_warning(findings(model(), 12, 1, 40), "boundary") < 0.2
    assert "boundary" in noise_free(datasets.theophylline().eval("DV = DV * 1000")).warnings[0]


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_a_hopeless_release_says_so(method):
    assert share_warning(findings(model(), 12, 0.05, 30, method=method), "as wide as the prior") > 0.6


def test_a_study_of_unusable_subjects_says_so():
    found = findings(model(), 60, 1, 10, design(dose_levels=[0]))
    assert share_warning(found, "Most subjects seem to be unusable") > 0.5


@pytest.mark.parametrize(
    ("pk", "plan", "untold", "words"),
    [
        ("1cmt_oral", design(sampling=[0], n_doses=5), "volume", "cannot tell volume"),
        ("1cmt_iv", design(sampling=[0.1, 0.2]), "pk", "cannot tell clearance"),
    ],
)
def test_what_sampling_cannot_tell_keeps_its_whole_prior_and_says_so(pk, plan, untold, words):
    found = findings(model(pk, cl=4), 100, 2, 6, plan, public=model(pk))
    assert share_warning(found, words) == 1
    assert all(
        each.corrections[untold].interval == PRIOR.range and each.corrections[untold].factor == 1 for each in found
    )
    assert not share_warning(findings(model(pk), 100, 2, 6, public=model(pk)), "cannot tell")


def test_variability_follows_the_data_where_the_release_can_tell():
    wide = model().corrected(iiv={"cl": 0.6})
    assert np.median([each.variability["cl"] for each in findings(wide, 90, 1, 9)]) == pytest.approx(0.6, rel=0.25)
    assert np.mean([bool(each.variability) for each in findings(wide, 12, 0.2, 12)]) < 0.5
    release = noise_free(trials.generate(wide, design(), 500, seed=1).data)
    assert dict(release.model.iiv) == pytest.approx({"cl": 0.6, "v": 0.2}, rel=0.13)


def test_knots_too_far_apart_leave_the_variability_as_declared():
    assert not noise_free(datasets.theophylline(), priors=trials.Priors(trials.Prior((1e-9, 1e9), "s"))).variability


def test_variability_in_bioavailability_is_not_counted_twice():
    truth = model(f=0.3).corrected(iiv={"f": 0.4})
    release = noise_free(trials.generate(truth, design(), 1000, seed=1).data, truth)
    assert dict(release.model.iiv) == pytest.approx(dict(truth.iiv), abs=0.05)


def test_covariates_keep_their_spread_and_their_rare_levels():
    data = trials.generate(model(), design(), 32, seed=1).data
    data = data.assign(WT=60 + data.ID / 4, SEX=np.where(data.ID <= 5, "F", "M"))
    covariates = {"WT": trials.Covariate((40, 120), source="s"), "SEX": trials.Covariate(levels=["F", "M"], source="s")}
    release = noise_free(data, covariates=covariates)
    assert release.generate(2000, seed=1).data.WT.std() == pytest.approx(data.WT.std(), rel=0.1)
    mechanism = mechanism_for(data, plan=design(cohort_sizes=[32]), covariates=covariates)
    query = mechanism.queries[-1]
    noisy = mechanism.answer({query.name: (np.array([5, 27, 0]) * 2**34)}, 500)[query.name]
    shares = np.array([query.estimate({query.name: row}).distributions["SEX"].proportions for row in noisy])
    assert (shares**32).sum(axis=1).mean() < 0.04


@pytest.mark.parametrize(
    ("cl", "sampling", "iiv"),
    [
        (6, [2, 12], {"cl": 0.3, "v": 0.2}),
        (6, [2, 12], {"cl": 0.5, "v": 0.4}),
        (0.5, [1, 4, 8, 24], {"cl": 0.3, "v": 0.2}),
    ],
)
def test_the_error_of_sparse_fits_is_not_released_as_variability(cl, sampling, iiv):
    plan = design(sampling=sampling)
    data = trials.generate(model(cl=cl).corrected(iiv=iiv), plan, 1000, seed=1).data
    assert noise_free(data, model(cl=cl * 1.5), plan).variability == pytest.approx(iiv, rel=0.15)


def test_a_design_sparser_than_its_study_does_not_shrink_the_variability():
    data = trials.generate(model(), design(), 500, seed=1).data
    release = noise_free(data, model(), design(sampling=[1, 2]))
    assert release.variability == pytest.approx({"cl": 0.3, "v": 0.2}, rel=0.1)


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_a_planned_placebo_arm_is_no_cause_for_a_warning(method):
    plan = design(dose_levels=[0, 320], cohort_sizes=[60, 20])
    assert not noise_free(trials.generate(model(), plan, seed=1).data, plan=plan, method=method).warnings


@pytest.mark.parametrize("half_life", [100, 200, 300])
def test_a_clearance_that_sampling_ends_too_early_for_is_only_an_upper_bound(half_life):
    truth = model(cl=35 * np.log(2) / half_life)
    data = trials.generate(truth, design(), 200, seed=1).data
    release = noise_free(data, truth.corrected(2.5))
    low, high = release.corrections["pk"].interval
    assert low <= 1 / 2.5 <= high and release.warnings


def test_the_same_slow_drug_is_told_by_sampling_that_lasts():
    truth = model(cl=35 * np.log(2) / 200)
    for plan in (design(sampling=[1, 4, 24, 168, 336]), design(steady_state=True)):
        release = noise_free(trials.generate(truth, plan, 200, seed=1).data, truth.corrected(2.5), plan)
        assert release.corrections["pk"].interval == pytest.approx((0.4, 0.4), rel=0.1)
