"""Read a noisy histogram through a prior. This is post-processing: it sees no data and spends nothing.

Subjects lie closer together than an axis is long, so most bins hold only noise. Which ones? A few thousand candidate
populations each say how full every bin should be. A candidate is weighted by how well it explains the noisy bins, and
it trusts a bin as far as chance alone could have filled it. The answer is the weighted average over the candidates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pmxnoise.numerics import Floats
from pmxnoise.privacy.estimators import INTERVAL_LEVEL
from pmxnoise.privacy.populations import SPREAD_DOUBT, Axis, Candidates, bin_layout, draw_candidates, even_draws

_CANDIDATES, _QUICK_CANDIDATES = 3072, 384
# `read` does as well with Laplace noise as `quick_means` does with this share of it.
_QUICK_SCALE = 0.85
# From this many subjects per noise scale, hardly any candidate fits, so the best are refined within these reaches.
_LARGE, _REACHES = 200, (0.15, 0.08)
_BEST, _EACH = 24, 32
_SIZE_SLACK = 0.02
# Knots that are this many SDs apart hide the spread, even without noise.
_COARSEST_STEP = 2.5
# The posterior's own interval holds on average over the prior. A little wider, it also holds with a second group.
_WIDENING = 1.06
# With nobody known on an axis, a candidate's own mean stands. This is its weight, in noise scales.
_ANCHOR = 1e-3
# Laplace noise is normal with an exponential variance, which three Gauss-Laguerre nodes stand for.
_LAGUERRE = np.column_stack(np.polynomial.laguerre.laggauss(3)).tolist()
# Any one bin may also hold a few strays whom no candidate foresaw. That matters only in a large study.
_STRAY_CHANCE, _STRAY_SHARE, _STRAY_SCALES = 0.04, 0.01, 10


class Reading(NamedTuple):
    """What a histogram says about one axis.

    Attributes
    ----------
    mean, low, high
        The subjects' mean, and its 90% interval.
    spread, spread_doubt
        Their SD, and the posterior SD of its log.
    known, placed
        How many are known on this axis, and on any axis.
    """

    mean: float
    low: float
    high: float
    spread: float
    spread_doubt: float
    known: float
    placed: float


def read(bins: Floats, axes: Sequence[Axis], scale: float, planned: int) -> list[Reading]:
    """Read a histogram with Laplace noise of this scale, or none, from a study of about `planned` subjects.

    Examples
    --------
    >>> (found,) = read(np.array([1.3, 14.2, 15.9, -0.8, 2.1, 0.4]), [Axis(5, 0.1)], scale=1, planned=30)
    >>> round(found.mean, 2)  # the plain weighted average is 0.40
    0.38
    """
    # The last bin is unknown on every axis, so it says nothing about any of them.
    noisy = bins.ravel()[:-1]
    if not scale:
        return [_exact_reading(noisy, axes, index) for index in range(len(axes))]
    draws = even_draws(_CANDIDATES)
    if noisy.sum() > _LARGE * scale:
        for reach in _REACHES:
            chances, *_ = _posterior_bins(noisy, draw_candidates(noisy, axes, scale, planned, draws), scale)
            draws = _near_the_best(draws, chances, reach)
    tried = draw_candidates(noisy, axes, scale, planned, draws)
    chances, filled, variance = _posterior_bins(noisy, tried, scale)
    kept = chances > 1e-4
    chances, filled, variance = chances[kept] / chances[kept].sum(), filled[kept], variance[kept]
    readings = []
    for index in range(len(axes)):
        position, weights = bin_layout(tuple(axes), index)
        own_mean, expected = tried.means[index][kept], tried.expected[kept]
        # A bin may come out below zero. Clipping it would turn the noise in empty bins into a bias.
        total = np.maximum(filled @ weights, expected @ weights / 2) + _ANCHOR * scale
        mean = np.clip(own_mean + (filled * (position - own_mean[:, None])) @ weights / total, 0, 1)
        error = np.sqrt((variance * (weights * (position - mean[:, None])) ** 2).sum(axis=1)) / total
        # Knots blur the spread. The candidate's own histogram shows by how much.
        excess = (filled * (position - mean[:, None]) ** 2) @ weights / total - _variance(expected * weights, position)
        squared = tried.spreads[index][kept] ** 2
        log_spread = np.log(np.maximum(squared + excess, squared / 4)) / 2
        typical = chances @ log_spread
        spread = np.exp(typical), np.sqrt(chances @ (log_spread - typical) ** 2)
        counts = np.maximum([chances @ filled @ (weights > 0), (chances @ filled).sum()], 0)
        readings.append(Reading(*map(float, (chances @ mean, *_interval(chances, mean, error), *spread, *counts))))
    return readings


def quick_means(bins: Floats, noise: Floats, axes: Sequence[Axis], scale: float, planned: int) -> Floats:
    """About what `read` gives as each axis's mean (rows), for one exact histogram plus each row of unit noise.

    For previews. The noise is taken to be normal, which turns every sum over candidates into a matrix product.
    """
    exact, scale = bins.ravel()[:-1], scale * _QUICK_SCALE
    tried = draw_candidates(exact, axes, scale, planned, even_draws(_QUICK_CANDIDATES), planned_chance=1)
    precision = 1 / (tried.by_chance + 2 * scale**2)
    # Measured from the exact bins, the squares stay small however large the study is.
    moved, offset = scale * noise[:, : len(exact)], tried.expected - exact
    log_chances = moved @ (precision * offset).T - moved**2 @ precision.T / 2
    log_chances += (np.log(precision) - precision * offset**2).sum(axis=1) / 2
    chances = np.exp(log_chances - log_chances.max(axis=1, keepdims=True))
    trust = tried.by_chance * precision
    means = []
    for index, own_mean in enumerate(tried.means):
        position, weights = bin_layout(tuple(axes), index)
        lever = weights * (position - own_mean[:, None]) / (tried.expected @ weights + _ANCHOR * scale)[:, None]
        each = own_mean + (lever * (tried.expected - trust * offset)).sum(axis=1) + moved @ (lever * trust).T
        means.append((chances * each.clip(0, 1)).sum(axis=1) / chances.sum(axis=1))
    return np.array(means)


def _near_the_best(draws: Floats, chances: Floats, reach: float) -> Floats:
    """The draws of the best candidates, and more within this reach of each."""
    best = draws[:, np.argsort(-chances)[:_BEST]]
    moved = np.repeat(best, _EACH, axis=1) + reach * (2 * even_draws(_BEST * _EACH) - 1)
    return np.hstack([best, moved.clip(1e-3, 1 - 1e-3)])


def _posterior_bins(noisy: Floats, tried: Candidates, scale: float) -> tuple[Floats, Floats, Floats]:
    """Each candidate's chance against the best one's, and under it the mean and variance of what each bin holds."""
    size = tried.expected.sum(axis=1)
    # Each case is a variance by chance, a variance by noise, and its weight.
    cases = [(tried.by_chance, 2 * scale**2 * node, weight) for node, weight in _LAGUERRE]
    cases.append(
        (
            tried.by_chance + np.minimum(_STRAY_SHARE * size[:, None], _STRAY_SCALES * scale) ** 2,
            2 * scale**2,
            _STRAY_CHANCE,
        )
    )
    surprise = noisy - tried.expected
    exponents = [-(surprise**2) / 2 / (by_chance + by_noise) for by_chance, by_noise, _ in cases]
    largest = np.maximum(exponents[-2], exponents[-1])
    total, trust, variance = np.zeros((3, *surprise.shape))
    for (by_chance, by_noise, weight), exponent in zip(cases, exponents, strict=True):
        both = by_chance + by_noise
        density = weight * np.exp(exponent - largest) / np.sqrt(both)
        total += density
        trusted = density * by_chance / both
        trust += trusted
        variance += trusted * (by_noise + surprise**2 * by_chance / both)
    change = surprise * trust / total
    variance = np.maximum(variance / total - change**2, 0)
    log_chances = (np.log(total) + largest).sum(axis=1)
    # The bins were taken one by one. Together they must also add up to the candidate's size.
    slack = (_SIZE_SLACK * size) ** 2
    before, after = tried.by_chance.sum(axis=1) + slack, variance.sum(axis=1) + slack
    log_chances += (np.log(before / after) - change.sum(axis=1) ** 2 / after) / 2
    return np.exp(log_chances - log_chances.max()), tried.expected + change, variance


def _interval(chances: Floats, means: Floats, errors: Floats) -> Floats:
    """The central interval of a mixture of normals, inside the axis."""
    centre = float(chances @ means)
    width = float(np.sqrt(chances @ ((means - centre) ** 2 + errors**2))) + 1e-15
    grid = np.linspace(max(centre - 4.5 * width, 0), min(centre + 4.5 * width, 1), 49)
    below = ndtr((grid[:, None] - means) / (errors + 1e-15)) @ chances
    tail = (1 - INTERVAL_LEVEL) / 2
    ends = centre + _WIDENING * (np.interp([tail, 1 - tail], below, grid) - centre)
    return np.asarray(np.clip(ends, [0, centre], [centre, 1]))


def _exact_reading(bins: Floats, axes: Sequence[Axis], index: int) -> Reading:
    position, weights = bin_layout(tuple(axes), index)
    held = bins * weights
    if not held.any():
        return Reading(0.5, 0.0, 1.0, axes[index].spread, SPREAD_DOUBT, 0.0, float(bins.sum()))
    mean, known = float(held @ position / held.sum()), float(bins @ (weights > 0))
    # Sharing a subject between two knots adds a sixth of the squared step to the variance, on average.
    step = 1 / max(axes[index].knots - 1, 1)
    spread = np.sqrt(max(float(_variance(held, position)) - step**2 / 6, 0))
    doubt = SPREAD_DOUBT if step > _COARSEST_STEP * axes[index].spread else 0.0
    return Reading(mean, mean, mean, float(spread), doubt, known, float(bins.sum()))


def _variance(held: Floats, position: Floats) -> Floats:
    total = np.maximum(held.sum(axis=-1), 1e-300)
    return np.asarray(held @ position**2 / total - (held @ position / total) ** 2)
