"""Read a mean from a noisy sum, and counts from noisy counts. This is post-processing: it sees no data."""

from typing import Any, NamedTuple

import numpy as np

from pmxnoise.numerics import Floats

INTERVAL_LEVEL = 0.9


class Estimate(NamedTuple):
    """A mean and the ends of its 90% interval."""

    mean: Floats
    low: Floats
    high: Floats


def ratio_mean(total: Any, count: Any) -> Floats:
    """The published estimator: the noisy sum over the noisy count, clipped."""
    return np.asarray(np.clip(total / np.maximum(count, 1), 0, 1))


def ratio_estimate(total: float, count: float, scale: float) -> Estimate:
    """`ratio_mean`, with the interval of a posterior that is flat in the mean and the count, stretched to hold it."""
    mean = ratio_mean(total, count)
    n_steps = (np.arange(512) + 0.5) / 512
    edges = _edges_around(np.atleast_1d(mean), np.array([scale / max(count, scale)]), cells=512)
    m = (edges[1:] + edges[:-1]) / 2
    # Here the likelihood is exp(-(|total - n m| + |count - n|) / scale), summed over the counts within reach.
    first, last = max(count - 12 * scale, 0), max(count, 0) + 12 * scale
    n = (first + (last - first) * n_steps)[:, None]
    distance = (np.abs(total - n * m) + np.abs(count - n)) / scale
    _, low, high = _summary(edges, m, np.exp(distance.min() - distance).sum(axis=0))
    return Estimate(mean, np.minimum(low, mean), np.maximum(high, mean))


def level_counts(noisy: Floats, scale: float, size: float) -> Floats:
    """The posterior mean of how many of about `size` subjects have each level. Noise alone never empties a level.

    A count's prior falls off as ``(1 + count / even) ** -2``, where `even` is an even split: a heavy tail, so that
    one level may hold nearly everyone.

    Examples
    --------
    >>> level_counts(np.array([29.0, -3.0]), scale=4, size=32).round()
    array([27.,  3.])
    """
    even = max(size, 1) / len(noisy)
    peak = np.maximum(noisy, 0)[:, None]
    from_zero = even * np.expm1(np.log1p((peak + 12 * scale) / even) * np.linspace(0, 1, 100))
    edges = np.sort(np.hstack([from_zero, np.maximum(peak + scale * np.linspace(-12, 12, 97), 0)]))
    counts = (edges[:, 1:] + edges[:, :-1]) / 2
    mass = np.exp(-np.abs(counts - peak) / scale) * (1 + counts / even) ** -2 * np.diff(edges)
    return np.asarray((mass * counts).sum(axis=1) / mass.sum(axis=1))


def _summary(edges: Floats, m: Floats, density: Floats) -> Estimate:
    mass = density * np.diff(edges)
    mass /= mass.sum(axis=-1, keepdims=True)
    tail = (1 - INTERVAL_LEVEL) / 2
    return Estimate((mass * m).sum(axis=-1), _quantile(edges, mass, tail), _quantile(edges, mass, 1 - tail))


def _edges_around(centre: Floats, width: Floats, cells: int) -> Floats:
    """Cells over [0, 1] that are finest at the posterior's peak, however narrow it is."""
    start, stop = np.arcsinh(-centre / width), np.arcsinh((1 - centre) / width)
    return np.asarray(centre + width * np.sinh(start + (stop - start) * np.linspace(0, 1, cells + 1))).clip(0, 1)


def _quantile(edges: Floats, mass: Floats, level: float) -> Floats:
    covered = np.clip((level - (np.cumsum(mass, axis=-1) - mass)) / np.maximum(mass, 1e-300), 0, 1)
    return np.asarray((covered * np.diff(edges)).sum(axis=-1))
