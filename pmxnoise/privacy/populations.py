"""The prior through which a noisy histogram is read: candidate populations, and how each would fill the bins.

Subjects are normal around a mean that is uniform over its axis, with a spread near the expected one. There is a real
chance of a second group, such as poor metabolisers, who would otherwise be discounted as noise.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from pmxnoise.numerics import Floats

# The SD of the log of a population's spread.
SPREAD_DOUBT = 0.45
# A group of under a tenth could not be told from noise in the studies where that matters.
_SECOND_GROUP_CHANCE, _SECOND_GROUP_SHARES = 0.18, (0.1, 0.4)
_ALL_UNKNOWN_CHANCE, _SOME_UNKNOWN_CHANCE = 0.03, 0.05
_SCATTER_CHANCE = 0.4
# A subject is shared between knots, so a bin varies less than a count of whole subjects would.
_BIN_VARIANCE = 0.65
# No real population is quite normal.
_MISFIT = 0.1


class Axis(NamedTuple):
    """An axis's knots, and the SD expected between subjects as a share of its length.

    A subject who is unknown on this axis has the weight `if_unknown` in the mean of the other.
    """

    knots: int
    spread: float
    if_unknown: float = 1.0


class Candidates(NamedTuple):
    """One population per row: what each bin holds on average, its variance by chance, and each axis's mean and SD."""

    expected: Floats
    by_chance: Floats
    means: list[Floats]
    spreads: list[Floats]


def axes_for(spreads: Sequence[float], information: float) -> list[Axis]:
    """Choose the knots from public inputs: the expected spreads, and planned subjects times epsilon (or infinity).

    Finer knots confine the subjects more closely, but only while the bins that they fill still stand out of the noise.

    Examples
    --------
    >>> [axis.knots for axis in axes_for([0.106, 0.071], information=12)]
    [4, 4]
    """
    if np.isinf(information):
        return [Axis(33, spread) for spread in spreads]
    if len(spreads) == 1:
        affordable = min(1.6 + information**0.5, 17)
    else:
        affordable = min(2 + 1.2 * np.log1p(information / 2.5) ** 0.7 + min(information / 300, 1), 9)
    # In SDs. Close knots tell the spread better, but under much noise they would thin a second group out of sight.
    step = 2.3 if information < 25 else 2.0 if information < 300 else 1.2
    return [Axis(max(round(min(1 + 1 / (step * spread), affordable)), 2), spread) for spread in spreads]


@cache
def bin_layout(axes: tuple[Axis, ...], index: int) -> tuple[Floats, Floats]:
    """Each bin's position on one axis, and its weight in that axis's mean. The last bin is left out."""
    slots = np.indices([axis.knots + 1 for axis in axes]).reshape(len(axes), -1)[:, :-1]
    weights = np.ones(slots.shape[1])
    for other, axis in enumerate(axes):
        weights[slots[other] == axis.knots] *= 0 if other == index else axis.if_unknown
    return slots[index] / max(axes[index].knots - 1, 1), weights


def knot_shares(knots: int, mean: Floats, spread: Floats) -> Floats:
    """What normal populations, clipped to the axis, put on each knot.

    Examples
    --------
    >>> knot_shares(3, np.array([0.25]), np.array([0.01])).round(2)
    array([[0.5, 0.5, 0. ]])
    """
    z = (mean[:, None] - np.linspace(0, 1, knots)) / spread[:, None]
    mean_excess = spread[:, None] * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
    beyond = -np.diff(mean_excess) * (knots - 1)
    return np.asarray(np.maximum(-np.diff(beyond, prepend=1, append=0), 0))


def draw_candidates(
    noisy: Floats, axes: Sequence[Axis], scale: float, planned: int, draws: Floats, planned_chance: float = 0.8
) -> Candidates:
    """Draw from the prior, leaving out the sizes and means that plain sums of the noisy bins already rule out.

    Each column of the uniform `draws` makes one candidate.
    With `planned_chance`, the study has exactly its `planned` size.
    """
    uniform, count = iter(draws), draws.shape[1]
    reach = 3 * scale * np.sqrt(2 * len(noisy))
    fewest, most = max(noisy.sum() - reach, 0.5), max(noisy.sum(), 1) + reach
    size = fewest * (most / fewest) ** next(uniform)
    size[(next(uniform) < planned_chance) & (fewest <= planned <= most)] = planned
    second = np.interp(next(uniform), [0, _SECOND_GROUP_CHANCE], _SECOND_GROUP_SHARES, right=0)
    groups, means, spreads = np.array([1 - second, second])[..., None], [], []
    for index, axis in enumerate(axes):
        low, high = _plausible_means(noisy, axes, index, scale)
        mean = low + (high - low) * next(uniform)
        spread = axis.spread * np.exp(SPREAD_DOUBT * ndtri(next(uniform)))
        # A second group stands apart on the first axis, and half the time on the other. It may lie beyond an end.
        apart = np.where(next(uniform) < (0.5 if index else 1), 1.5 * next(uniform) - 0.25, mean)
        gap = (np.clip(apart, 0, 1) - mean) / (1 - second)
        unknown = _unknown_share(next(uniform))[:, None] * (len(axes) > 1)
        slots = [
            np.hstack([(1 - unknown) * knot_shares(axis.knots, centre, spread), unknown])
            for centre in (mean - second * gap, apart)
        ]
        groups = (groups[..., None] * np.array(slots)[:, :, None, :]).reshape(2, count, -1)
        means.append(mean)
        spreads.append(np.sqrt(spread**2 + second * (1 - second) * gap**2))
    # Some candidates scatter a share of subjects, mostly a small one, so that a large study of any shape is believed.
    odd = _sometimes(next(uniform), _SCATTER_CHANCE)
    scatter = np.where(odd > 0, 1e-3 ** (odd**0.25), 0)[:, None]
    shares = groups.sum(axis=0)[:, :-1] + 1e-12
    expected = size[:, None] * ((1 - scatter) * shares / shares.sum(axis=1, keepdims=True) + scatter / len(noisy))
    by_chance = _BIN_VARIANCE * expected + (_MISFIT * expected) ** 2 + (scatter * size[:, None]) ** 2 / len(noisy)
    return Candidates(expected, by_chance, means, spreads)


def _plausible_means(noisy: Floats, axes: Sequence[Axis], index: int, scale: float) -> tuple[float, float]:
    position, weights = bin_layout(tuple(axes), index)
    means = np.linspace(0, 1, 201)
    offsets = weights * (position - means[:, None])
    within_noise = 3.5 * scale * np.sqrt(2 * (offsets**2).sum(axis=1))
    fits = means[np.abs(offsets @ noisy) <= within_noise + weights @ noisy * means[1]]
    margin = axes[index].spread / 4
    return (max(fits[0] - margin, 0), min(fits[-1] + margin, 1)) if len(fits) else (0, 1)


def _unknown_share(draws: Floats) -> Floats:
    return np.where(draws > 1 - _ALL_UNKNOWN_CHANCE, 1, _sometimes(draws, _SOME_UNKNOWN_CHANCE))


def _sometimes(draws: Floats, chance: float) -> Floats:
    """Uniform with this chance, and otherwise 0."""
    return np.where(draws < chance, draws / chance, 0)


@cache
def even_draws(count: int) -> Floats:
    """Rows of uniform draws that fill their space evenly, and are the same every time (a Kronecker sequence)."""
    primes = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43]
    return np.asarray(np.outer(np.sqrt(primes), np.arange(1, count + 1)) % 1)
