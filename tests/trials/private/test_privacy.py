"""The guarantee: what one subject can change, how much noise hides it, and what stands before the noise."""

import random
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from events_support import neighbours, plain_study
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from privacy_support import contributions_of, exact_answers, mechanism_for
from support import PRIOR, PRIORS, design, everything_shown, model, noise_free, private

from pmxnoise import BackendError, InputError, ReleaseWarning, RepeatedFitWarning, datasets, trials
from pmxnoise.privacy import backend, histogram

THEOPHYLLINE = datasets.theophylline()
BOTH = trials.Priors(PRIOR, PRIOR)
PUBLIC = model("2cmt_oral", "exponential", baseline=100, plateau=20, rate=0.1)
DRUG_DRIVEN = trials.StructuralModel(
    "1cmt_oral",
    {"cl": 6, "v": 35, "ka": 1.5, "lag": 0.2, "f": 0.8, "baseline": 100, "kout": 0.1, "emax": -1, "ec50": 2},
    "test",
    pd="turnover",
    allometry="WT",
)
COVARIATES = {
    "WT": trials.Covariate((40, 120), source="s"),
    "SEX": trials.Covariate(levels=[1, 2], source="s"),
    "SMOKER": trials.Covariate(levels=[0, 1], source="s"),
}
METHODS = ["simplex", "classic"]


@given(neighbours(), st.sampled_from(METHODS), st.sampled_from([PUBLIC, DRUG_DRIVEN]))
@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
def test_a_subject_adds_the_same_alone_as_inside_any_study_of_any_dtypes(studies, method, public):
    mechanism = mechanism_for(studies[0], public, priors=BOTH, covariates=COVARIATES, method=method)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        study, stranger, larger = (exact_answers(mechanism, data) for data in studies)
    for query in mechanism.queries:
        np.testing.assert_array_equal(larger[query.name], study[query.name] + stranger[query.name])
        assert np.abs(stranger[query.name]).sum() <= backend.UNIT and study[query.name].any()
        assert larger[query.name].size == query.size


@pytest.mark.parametrize("pk", ["1cmt_oral", "2cmt_oral", "1cmt_iv"])
def test_a_fit_is_the_same_to_the_last_bit_whoever_else_is_there(pk):
    plans = design(), design(sampling=[0], n_doses=9), design(sampling=[3]), design(sampling=[1, 30], n_doses=3)
    parts = [trials.generate(model(pk), plan, 3, seed=n, lloq=0.4).data for n, plan in enumerate(plans)]
    study = pd.concat([part.assign(ID=part.ID + 3 * n) for n, part in enumerate(parts)], ignore_index=True)
    study.loc[study.ID == 2, "DV"] *= 1e9
    mechanism = mechanism_for(study, model(pk, cl=3))
    together = contributions_of(mechanism, study)
    for number, (_, rows) in enumerate(study.groupby("ID")):
        for name, alone in contributions_of(mechanism, rows).places.items():
            assert np.array(alone).tobytes() == np.array(together.take([number]).places[name]).tobytes()


@pytest.mark.parametrize("public", [PUBLIC, DRUG_DRIVEN], ids=["in time", "drug-driven"])
@pytest.mark.parametrize("extreme", [5e-324, 1e-12, 1e12])
@pytest.mark.parametrize("column", ["DV", "AMT", "TIME", "WT"])
def test_an_extreme_subject_neither_warns_nor_touches_the_others(column, extreme, public):
    study, stranger = plain_study(), plain_study(1).assign(ID=0)
    stranger[column] = stranger[column] / stranger[column].max() * extreme
    mechanism = mechanism_for(study, public, priors=BOTH, covariates=COVARIATES)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parts = [exact_answers(mechanism, data) for data in (study, stranger, pd.concat([stranger, study]))]
    assert all((parts[0][query] + parts[1][query] == parts[2][query]).all() for query in parts[0])


@pytest.mark.parametrize("method", METHODS)
def test_calibrate_adds_the_noise_that_its_accounting_states(method):
    """Laplace noise of scale 1 / share has that mean size. The margins are six standard errors wide."""
    covariates = {"WT": COVARIATES["WT"], "SEX": trials.Covariate(levels=range(1, 101), source="s")}
    data = plain_study()
    exact = exact_answers(mechanism_for(data, PUBLIC, None, BOTH, 2, covariates=covariates, method=method), data)
    releases = [private(data, 2, PUBLIC, BOTH, covariates=covariates, method=method) for _ in range(40)]
    accounting = releases[0].accounting
    assert accounting.epsilon.tolist() == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3] if method == "simplex" else [0.4] * 5)
    drawn = [release.document()["noisy_values"] for release in releases]
    in_scales = {
        query: np.ravel([each[query] - exact[query] / backend.UNIT for each in drawn]) * share
        for query, share in zip(accounting["query"], accounting.epsilon, strict=True)
    }
    for noise in in_scales.values():
        assert abs(np.log(np.abs(noise).mean())) < 6 / np.sqrt(len(noise))
        assert abs(noise.mean()) < 9 / np.sqrt(len(noise))
        assert noise.all() and len(set(noise)) > 0.99 * len(noise)


@pytest.mark.parametrize("method", METHODS)
def test_opendp_is_given_each_share_once(monkeypatch, method):
    from opendp import mod

    paid, call = [], mod.Measurement.__call__
    monkeypatch.setattr(mod.Measurement, "__call__", lambda self, values: paid.append(self) or call(self, values))
    trials.enable_dp_engines()
    monkeypatch.setattr(trials, "enable_dp_engines", paid.clear)
    release = private(plain_study(), 0.7, PUBLIC, BOTH, covariates=COVARIATES, method=method)
    spent = [measurement.map(backend.UNIT) for measurement in paid]
    assert spent == pytest.approx(release.accounting.epsilon.tolist(), rel=1e-12) and sum(spent) <= 0.7


def test_what_is_asked_does_not_depend_on_the_study():
    sizes = [private(trials.generate(model(), design(), n, seed=1).data).accounting.dimensions[0] for n in (1, 400)]
    assert sizes[0] == sizes[1]


def test_the_split():
    def shares(**options):
        return private(plain_study(), 1, covariates=options.pop("covariates", COVARIATES), **options).accounting.epsilon

    assert shares(split={"pk": 1, "WT": 5}).tolist() == pytest.approx([1 / 8, 5 / 8, 1 / 8, 1 / 8])
    assert shares(covariates={"WT": COVARIATES["WT"]}).tolist() == [0.75, 0.25]
    for options, message in [
        ({"split": {"AGE": 1}}, "key of split"),
        ({"split": {"WT": 0}}, "weight of WT"),
        ({"split": {"WT": 2}, "method": "classic"}, "evenly"),
        ({"priors": trials.Priors(PRIOR, volume=PRIOR), "method": "classic"}, "no volume"),
    ]:
        with pytest.raises(InputError, match=message):
            shares(**options)


def test_a_huge_epsilon_warns_and_says_how_well_an_attacker_could_guess():
    trials.enable_dp_engines()
    with pytest.warns(ReleaseWarning, match="guarantee is empty") as caught:
        release = trials.calibrate(THEOPHYLLINE, model(), design(), PRIORS, 50)
    assert caught[0].filename == __file__
    for shown in map(repr, (release, release.generate())):
        assert "99.9%" in shown and "is differentially private" not in shown
    assert "73.1%" in repr(private(THEOPHYLLINE, 1)) and "empty" not in repr(private(THEOPHYLLINE, 6))


def test_a_repeated_fit_warns_even_without_one_subject():
    private(THEOPHYLLINE, 2)
    with pytest.warns((RepeatedFitWarning, ReleaseWarning)) as caught:
        trials.calibrate(THEOPHYLLINE.query("ID > 1"), model(), design(), PRIORS, 3)
    assert any("epsilon 5" in str(each.message) for each in caught if each.category is RepeatedFitWarning)


def test_the_gates():
    with pytest.raises(BackendError, match="enable_dp_engines"):
        trials.calibrate(THEOPHYLLINE, model(), design(), PRIORS, 1)
    with pytest.raises(InputError, match="public_source=True"):
        trials.calibrate(THEOPHYLLINE, model(), design(), PRIORS, 1, backend="public")
    assert not noise_free(THEOPHYLLINE).formal_dp and private(THEOPHYLLINE).formal_dp
    for epsilon in (0, -1, np.inf, np.nan, True, "1", None):
        with pytest.raises(InputError, match="epsilon"):
            private(THEOPHYLLINE, epsilon)


def test_without_opendp_nothing_is_released(monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp", None)
    with pytest.raises(BackendError, match="nothing was released"):
        private(THEOPHYLLINE)
    assert not trials.backend_status().available


def test_a_failing_opendp_releases_nothing_and_quotes_nothing(monkeypatch):
    def fail(self, values):
        raise RuntimeError(f"cannot add noise to {values}")

    monkeypatch.setattr("opendp.mod.Measurement.__call__", fail)
    with pytest.raises(BackendError) as error:
        private(THEOPHYLLINE)
    assert not any(map(str.isdigit, str(error.value))) and error.value.__suppress_context__


def test_seeding_does_not_repeat_a_release():
    def seeded():
        random.seed(1)
        np.random.seed(1)  # noqa: NPY002
        return private(THEOPHYLLINE).corrections["pk"].factor

    assert seeded() != seeded()


def test_a_bootstrap_covariate_is_flagged_everywhere_and_shown_nowhere(tmp_path):
    data = THEOPHYLLINE.assign(SITE="Zanzibar")
    release = private(data, covariates=dict.fromkeys(["SITE", "WT"], trials.Covariate.bootstrap()))
    study = release.generate(500, seed=1)
    assert not release.formal_dp and len(release.accounting) == 1
    assert set(study.data.SITE) == {"Zanzibar"} and study.data.WT.between(54.6, 86.4).all()
    for shown in map(everything_shown, (release, study, release.explore())):
        assert "Not differentially private" in shown and "Zanzibar" not in shown
    study.export(tmp_path / "study.csv")
    assert "Zanzibar" not in (tmp_path / "study.csv.json").read_text()
    with pytest.raises(InputError, match="cannot be saved"):
        release.save(tmp_path / "release.json")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [0, 1, 2])
def test_an_empty_study_is_no_error(method, rows):
    for make in (private, noise_free):
        release = make(plain_study()[:rows], public=PUBLIC, priors=BOTH, covariates=COVARIATES, method=method)
        assert release.n_subjects >= 1 and len(release.generate().data)


@pytest.mark.parametrize("method", METHODS)
def test_the_audit_passes(method):
    # The default confidence makes each of the two fail by chance at most once in ten million runs.
    audit = trials.audit(2, method=method, runs=1000)
    assert audit.passed and audit.confidence > 1 - 5e-7
    assert len(audit.data) == 5 + (method == "classic")


def test_the_audit_comes_close_to_the_claim():
    assert 0.5 < trials.audit(1, pd=False, covariates=False, runs=5000).lower_bound <= 1


@pytest.mark.parametrize("method", METHODS)
def test_the_audit_catches_halved_noise(monkeypatch, method):
    sound = backend.laplace
    monkeypatch.setattr(backend, "laplace", lambda epsilon: sound(2 * epsilon))
    assert not trials.audit(2, method=method, pd=False, covariates=False, runs=3000).passed


@pytest.mark.parametrize("method", METHODS)
def test_the_audit_catches_a_subject_who_counts_for_more_than_one(monkeypatch, method):
    monkeypatch.setattr(histogram, "UNIT", 3 * backend.UNIT)
    assert not trials.audit(1, method=method, pd=False, covariates=False, runs=1000).passed
