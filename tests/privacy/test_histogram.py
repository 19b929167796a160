"""The histogram against a plain loop, and its reading against simulations."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

from pmxnoise.privacy import backend
from pmxnoise.privacy.backend import UNIT
from pmxnoise.privacy.budget import shares
from pmxnoise.privacy.estimators import level_counts
from pmxnoise.privacy.histogram import Placed, histogram
from pmxnoise.privacy.populations import Axis, axes_for, knot_shares
from pmxnoise.privacy.posterior import read

SPREADS = [0.106, 0.071]


def everyone(*positions):
    return [Placed(at, np.ones(len(at))) for at in positions]


def test_the_histogram_matches_a_loop_over_subjects():
    rng = np.random.default_rng(1)
    position, known = rng.uniform(-0.2, 1.2, (2, 50)), rng.choice([0, 0.3, 1, 1], (2, 50))
    expected = np.zeros((5, 4))
    for subject in range(50):
        slots = []
        for axis, knots in enumerate((4, 3)):
            at, share = min(max(position[axis, subject], 0), 1), known[axis, subject]
            slots.append([share * max(1 - abs(at * (knots - 1) - knot), 0) for knot in range(knots)] + [1 - share])
        expected += np.outer(*slots)
    assert histogram([4, 3], list(map(Placed, position, known))) / UNIT == pytest.approx(expected, abs=1e-8)


@given(st.lists(st.tuples(st.integers(1, 40), st.floats(), st.floats()), min_size=1, max_size=2))
@settings(derandomize=True, deadline=None, max_examples=200)
def test_any_subject_adds_exactly_one_unit(axes):
    bins = histogram([knots for knots, _, _ in axes], [Placed(np.array([at]), np.array([w])) for _, at, w in axes])
    assert bins.min() >= 0 and bins.sum() == UNIT


def test_every_level_of_many_fills_its_own_bin():
    assert (histogram([10_000], everyone(np.arange(10_000) / 9999))[:-1] == UNIT).all()


def test_knot_shares_match_simulated_subjects():
    people = np.random.default_rng(2).normal(0.15, 0.2, 400_000)
    simulated = histogram([5], everyone(people))[:-1] / UNIT / len(people)
    assert knot_shares(5, np.array([0.15]), np.array([0.2]))[0] == pytest.approx(simulated, abs=2e-3)


def test_without_noise_the_reading_is_the_subjects_mean_and_spread():
    people = np.random.default_rng(3).normal([[0.3], [0.6]], [[0.05], [0.1]], (2, 200))
    found = read(histogram([33, 33], everyone(*people)) / UNIT, axes_for(SPREADS, np.inf), 0, 12)
    assert [each.mean for each in found] == pytest.approx(people.mean(axis=1), abs=1e-9)
    assert [each.spread for each in found] == pytest.approx(people.std(axis=1), rel=0.01)


def simulated(size, with_volume, runs=100, spread=1.0, slow=0):
    """For the first axis: misses as log factors under a 16-fold prior, whether intervals held, and the spreads."""
    rng = np.random.default_rng(size)
    axes = axes_for(SPREADS, size) if with_volume else [*axes_for(SPREADS[:1], size), Axis(1, 1)]
    rows = []
    for first in np.linspace(0.1, 0.9, runs):
        people = rng.normal([first, rng.uniform(0.1, 0.9)], np.multiply(SPREADS, [spread, 1]), (size, 2)).T
        people[0, :slow] -= 0.5
        bins = histogram([axis.knots for axis in axes], everyone(*people)) / UNIT
        found, truth = read(bins + rng.laplace(size=bins.shape), axes, 1, size)[0], people[0].clip(0, 1).mean()
        rows.append([(found.mean - truth) * np.log(16), found.low <= truth <= found.high, found.spread])
    misses, held, spreads = np.array(rows).T
    return np.sqrt(np.mean(misses**2)), held.mean(), spreads


# A hundred runs pin an error to about 10%. benchmarks/accuracy.py holds it to the targets themselves.
@pytest.mark.parametrize(("size", "with_volume", "target"), [(12, True, 0.2), (90, True, 0.028), (30, False, 0.05)])
def test_error_and_coverage(size, with_volume, target):
    error, coverage, _ = simulated(size, with_volume)
    assert error < 1.15 * target and 0.83 < coverage < 1


def test_a_second_group_is_not_taken_for_noise():
    error, coverage, _ = simulated(90, False, slow=18)
    assert error < 0.04 and coverage > 0.8


def test_a_large_study_in_two_groups_is_covered():
    error, coverage, _ = simulated(3000, True, slow=600)
    assert error < 0.003 and coverage >= 0.85


def test_twice_the_expected_spread_is_found():
    assert np.median(simulated(90, True, runs=20, spread=2)[2]) == pytest.approx(2 * SPREADS[0], rel=0.1)


@pytest.mark.parametrize("scale", [1e-12, 1e-3])
def test_as_the_noise_vanishes_any_shape_is_read_exactly(scale):
    people = np.random.default_rng(4).choice([0, 0.37, 1], (2, 60), p=[0.5, 0.2, 0.3])
    axes = axes_for(SPREADS, 60 / scale)
    found = read(histogram([axis.knots for axis in axes], everyone(*people)) / UNIT, axes, scale, planned=12)
    assert [each.mean for each in found] == pytest.approx(people.mean(axis=1), abs=1e-3)


def test_any_noisy_values_give_a_reading_inside_the_axis():
    rng = np.random.default_rng(5)
    for scale, size, spread in itertools.product([1e-15, 1, 1e9], [0, 1e7], [1e-3, 1e3]):
        axes = axes_for([spread, 0.1], 12 / scale)
        shape = [axis.knots + 1 for axis in axes]
        for found in read(size * (rng.random(shape) < 0.1) + scale * rng.laplace(size=shape), axes, scale, 12):
            assert 0 <= found.low <= found.mean <= found.high <= 1 and np.isfinite(found).all()


@pytest.mark.parametrize(("noisy", "scale", "size"), [([29, -3], 4, 32), ([90, 2, -1, 0], 0.5, 100), ([9, -70], 50, 4)])
def test_level_counts_match_numerical_integration(noisy, scale, size):
    def moment(value, power):
        def density(count):
            return count**power * np.exp(-abs(count - value) / scale) * (1 + count * len(noisy) / size) ** -2

        return quad(density, 0, max(value, 0) + 20 * scale, points=[max(value, 0)])[0]

    expected = [moment(value, 1) / moment(value, 0) for value in noisy]
    assert level_counts(np.array(noisy, float), scale, size) == pytest.approx(expected, rel=0.01)


@given(st.integers(1, 10**4), st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=40))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_shares_never_exceed_the_request(thousandths, weights):
    parts = shares(Fraction(thousandths, 1000), weights)
    assert parts == pytest.approx(np.divide(weights, sum(weights)) * thousandths / 1000, rel=1e-12)
    assert sum(map(Fraction, parts)) <= Fraction(thousandths, 1000) and np.sum(parts) <= thousandths / 1000
    backend.laplace(parts[0])
