import random
import sys
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from support import PRIOR, PRIORS, design, everything_shown, factor, model, noise_free, private

from pmxnoise import BackendError, InputError, ReleaseWarning, RepeatedFitWarning, datasets, trials
from pmxnoise.privacy import backend
from pmxnoise.privacy.budget import equal_share
from pmxnoise.privacy.estimators import posterior_estimate
from pmxnoise.trials.private import queries
from pmxnoise.trials.private.calibration import make_plan
from pmxnoise.trials.release.findings import interpret

THEOPHYLLINE = datasets.theophylline()


def releases(multiplier, size, epsilon, method, runs):
    """The noise-free factor, and findings from many real OpenDP draws on one study."""
    data = trials.generate(model(cl=6 * multiplier), design(), size, seed=size).data
    plan = make_plan(data, model(), design(cohort_sizes=[size]), PRIORS, None, None, method, 3)
    answers = queries.exact_answers(plan, data, plan.events(data))
    add_noise = backend.laplace(epsilon / len(answers))
    noisy = {query: add_noise(np.tile(values, (runs, 1))) for query, values in answers.items()}
    found = [interpret(plan, {query: rows[run] for query, rows in noisy.items()}, epsilon) for run in range(runs)]
    return factor(data, method=method), found


def over_the_prior(size, epsilon, method, runs):
    pairs = (releases(float(PRIOR.factor(at)), size, epsilon, method, runs) for at in np.linspace(0.14, 0.86, 10))
    return [(truth, each.corrections["pk"]) for truth, found in pairs for each in found]


# The margins below are over six standard errors wide, because OpenDP's noise cannot be seeded.
@pytest.mark.parametrize(("size", "epsilon"), [(12, 1), (90, 0.1)])
def test_the_default_has_under_half_the_error(size, epsilon):
    simplex, classic = (
        np.sqrt(
            np.mean([np.log(found.factor / truth) ** 2 for truth, found in over_the_prior(size, epsilon, method, 150)])
        )
        for method in ("simplex", "classic")
    )
    assert simplex < classic / 2


@pytest.mark.parametrize(("size", "epsilon"), [(12, 1), (90, 0.1), (1000, 1)])
def test_the_interval_covers(size, epsilon):
    results = over_the_prior(size, epsilon, "simplex", 800)
    assert 0.88 < np.mean([found.interval[0] <= truth <= found.interval[1] for truth, found in results]) < 0.96


def test_the_classic_interval_covers_too():
    results = over_the_prior(200, 1, "classic", 100)
    assert 0.84 < np.mean([found.interval[0] <= truth <= found.interval[1] for truth, found in results]) < 0.96


@pytest.mark.parametrize(("upper", "lower"), [(3.2, 9.1), (-2, 5), (-1, -3), (40, 0.5)])
def test_the_posterior_matches_numerical_integration(upper, lower):
    def density(m):
        kinks = [max(upper, 0) / m, max(lower, 0) / (1 - m)]
        return quad(
            lambda n: np.exp(-(abs(upper - n * m) + abs(lower - n * (1 - m))) / 2),
            0,
            200,
            points=np.minimum(kinks, 199),
        )[0]

    mean, low, _ = posterior_estimate(upper, lower, 2)
    total = quad(density, 0, 1, epsrel=1e-5)[0]
    assert mean == pytest.approx(quad(lambda m: m * density(m), 0, 1, epsrel=1e-5)[0] / total, abs=1e-4)
    assert quad(density, 0, low, epsrel=1e-5)[0] / total == pytest.approx(0.05, abs=1e-3)


def test_the_boundary_warning_fires_for_a_wrong_prior_and_seldom_for_noise():
    def rate(multiplier, size, epsilon):
        return np.mean(
            [
                each.corrections["pk"].at_prior_boundary
                for each in releases(multiplier, size, epsilon, "simplex", 300)[1]
            ]
        )

    assert rate(0.05, 60, 1) > 0.9
    assert rate(0.05, 12, 1) > 0.4
    assert max(rate(1, 12, 1), rate(1, 12, 0.1), rate(0.5, 60, 1)) < 0.05


@pytest.mark.parametrize(
    ("data", "epsilon", "message"),
    [
        (THEOPHYLLINE.eval("DV = DV * 1000"), 1000, "boundary"),
        (THEOPHYLLINE.assign(AMT=0), 1000, "Most subjects seem to be unusable"),
    ],
)
def test_warnings(data, epsilon, message):
    trials.enable_dp_engines()
    with pytest.warns(ReleaseWarning, match=message) as caught:
        release = trials.calibrate(data, model(), design(), PRIORS, epsilon)
    assert message in repr(release) and caught[0].filename == __file__


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_a_hopeless_release_says_so(method):
    found = releases(1, 12, 0.05, method, 200)[1]
    assert np.mean([any("as wide as the prior" in text for text in each.warnings) for each in found]) > 0.95


def test_a_repeated_fit_warns_even_without_one_subject():
    trials.enable_dp_engines()
    trials.calibrate(THEOPHYLLINE, model(), design(), PRIORS, 100)
    trials.calibrate(trials.generate(model(), design(), seed=1).data, model(), design(), PRIORS, 100)
    with pytest.warns(RepeatedFitWarning, match="epsilon 150"):
        trials.calibrate(THEOPHYLLINE.query("ID > 1"), model(), design(), PRIORS, 50)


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


@given(st.integers(1, 10**4), st.integers(1, 40))
@settings(derandomize=True, deadline=None)
def test_shares_never_exceed_the_request(thousandths, parts):
    share = equal_share(Fraction(thousandths, 1000), parts)
    assert thousandths / 1000 * (1 - 1e-12) < pd.Series([share] * parts).sum() <= thousandths / 1000
    backend.laplace(share)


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


CELLS = st.one_of(
    st.sampled_from(
        [0, 0, 1, 1, 2, 3, 4, 101, 24, -1, -2, -99, 1e12, 1e-7, 10**400, "cp", "pd", "F", None, "BLQ", "", [1]]
    ),
    st.floats(),
    st.floats(0, 100),
    st.text(max_size=3),
)
PUBLIC = model("2cmt_oral", "exponential", baseline=100, plateau=20, rate=0.1)
COVARIATES = {"WT": trials.Covariate((40, 120), source="s"), "SEX": trials.Covariate(levels=["F", "M"], source="s")}
STUDY = trials.generate(PUBLIC, design(sampling=[1, 4, 9], n_doses=2), 4, seed=1, covariates=COVARIATES).data
STUDY = STUDY.assign(ADDL=0, II=0, SS=0, TINF=0.0)


@st.composite
def strangers(draw):
    """A plausible subject with some cells replaced, so that the odd values reach the kinetics."""
    rows = STUDY[STUDY.ID == 1].assign(ID=draw(st.sampled_from([99, "x", 0.5, np.inf]))).to_dict("records")
    names = st.sampled_from(list(STUDY.columns[1:]))
    for row, name, cell in draw(st.lists(st.tuples(st.sampled_from(rows), names, CELLS), max_size=12)):
        row[name] = cell
    for name, cell in draw(st.lists(st.tuples(names, CELLS), max_size=3)):
        for row in rows:
            row[name] = cell
    stranger = pd.DataFrame(draw(st.permutations(rows)) if draw(st.booleans()) else rows, dtype=object)
    return stranger if (stranger == 10**400).any(axis=None) else stranger.infer_objects()


@given(strangers(), st.sampled_from(["simplex", "classic"]), st.integers(0, len(STUDY)))
@settings(derandomize=True, deadline=None, max_examples=300)
def test_one_arbitrary_subject_moves_each_query_by_at_most_one(stranger, method, place):
    larger = pd.concat([STUDY[:place], stranger, STUDY[place:]])
    priors = trials.Priors(PRIOR, PRIOR)
    plan = make_plan(STUDY, PUBLIC, design(), priors, None, COVARIATES, method, 3)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        before, after = (queries.exact_answers(plan, data, plan.events(data)) for data in (STUDY, larger))
        arguments = PUBLIC, design(cohort_sizes=[4]), priors
        assert not noise_free(larger, *arguments, covariates=COVARIATES, method=method).warnings
    assert all(np.abs(after[query] - before[query]).sum() <= backend.UNIT for query in before)


@pytest.mark.parametrize("method", ["simplex", "classic"])
@pytest.mark.parametrize("rows", [0, 1, 2])
def test_an_empty_study_is_no_error(method, rows):
    release = private(STUDY[:rows], 1, PUBLIC, trials.Priors(PRIOR, PRIOR), covariates=COVARIATES, method=method)
    assert release.n_subjects >= 1 and len(release.generate().data)


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_the_audit_passes(method):
    # The default confidence makes each of the two fail by chance at most once in ten million runs.
    audit = trials.audit(2, method=method, runs=3000)
    assert audit.passed and audit.confidence > 1 - 5e-7
    assert len(audit.data) == 5 + (method == "classic")


def test_the_audit_comes_close_to_the_claim():
    assert 0.6 < trials.audit(1, pd=False, covariates=False).lower_bound <= 1


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_the_audit_catches_halved_noise(monkeypatch, method):
    sound = backend.laplace
    monkeypatch.setattr(backend, "laplace", lambda epsilon: sound(2 * epsilon))
    assert not trials.audit(4, method=method, runs=3000).passed


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_the_audit_catches_missing_clipping(monkeypatch, method):
    monkeypatch.setattr(queries, "clipped_units", lambda positions: (positions * backend.UNIT).astype(np.int64))
    assert not trials.audit(1, method=method, runs=1000).passed
