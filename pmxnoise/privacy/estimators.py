"""Read a mean in [0, 1] from noisy sums. This is post-processing: it sees no data and spends nothing."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import exprel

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
    """`ratio_mean`, with the interval of the same posterior as below, stretched to hold it."""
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


def posterior_estimate(upper: Any, lower: Any, scale: Any, cells: int = 1024) -> Estimate:
    """The posterior of a mean m, from noisy sums of u (`upper`) and of 1 - u (`lower`).

    With m uniform on [0, 1] and a flat prior on the count n, the density is proportional to the integral over
    n > 0 of ``exp(-(|upper - n m| + |lower - n (1 - m)|) / scale)``.

    Examples
    --------
    >>> [round(float(x), 2) for x in posterior_estimate(30, 70, scale=1)]
    [0.3, 0.28, 0.32]
    """
    # A negative sum changes the likelihood only by a constant factor.
    a, b = (np.maximum(np.asarray(noisy) / scale, 0)[..., None] for noisy in (upper, lower))
    edges = _edges_around(centre=(a + 1e-9) / (a + b + 2e-9), width=1 / np.maximum(a + b, 1), cells=cells)
    m = np.clip((edges[..., 1:] + edges[..., :-1]) / 2, 1e-15, 1 - 1e-15)
    return _summary(edges, m, _likelihood(a, b, m))


def _summary(edges: Floats, m: Floats, density: Floats) -> Estimate:
    mass = density * np.diff(edges)
    mass /= mass.sum(axis=-1, keepdims=True)
    tail = (1 - INTERVAL_LEVEL) / 2
    return Estimate((mass * m).sum(axis=-1), _quantile(edges, mass, tail), _quantile(edges, mass, 1 - tail))


def _likelihood(a: Floats, b: Floats, m: Floats) -> Floats:
    """The integral over n, in closed form: its exponent is linear before, between and after two kinks."""
    between = np.abs(a / m - b / (1 - m))
    at_one_kink, at_other = np.exp(-between * m), np.exp(-between * (1 - m))
    middle = between * np.maximum(at_one_kink, at_other) * exprel(-between * np.abs(1 - 2 * m))
    return np.asarray(at_one_kink + at_other - np.exp(-a - b) + middle)


def _edges_around(centre: Floats, width: Floats, cells: int) -> Floats:
    """Cells over [0, 1] that are finest at the posterior's peak, however narrow it is."""
    start, stop = np.arcsinh(-centre / width), np.arcsinh((1 - centre) / width)
    return np.asarray(centre + width * np.sinh(start + (stop - start) * np.linspace(0, 1, cells + 1))).clip(0, 1)


def _quantile(edges: Floats, mass: Floats, level: float) -> Floats:
    covered = np.clip((level - (np.cumsum(mass, axis=-1) - mass)) / np.maximum(mass, 1e-300), 0, 1)
    return np.asarray((covered * np.diff(edges)).sum(axis=-1))
