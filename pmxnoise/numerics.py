"""Array routines that both engines use."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]


def crossing(rising: Callable[[Floats], Floats], low: Floats, high: Floats, tolerance: float = 1e-10) -> Floats:
    """Where each element of an increasing function crosses zero, or the nearer end if it never does.

    This is Chandrupatla's method. An element stops as soon as it has converged, so its answer never depends
    on the others. SciPy's version costs more in set-up than these problems take to solve.

    Examples
    --------
    >>> crossing(lambda x: x**2 - np.array([2, 99]), np.zeros(2), np.full(2, 3.0)).round(6)
    array([1.414214, 3.      ])
    """
    new, kept = low, high
    f_new, f_kept = rising(new), rising(kept)
    root = np.where(f_new >= 0, low, high)
    searching = (f_new < 0) & (f_kept > 0)
    step: Any = 0.5
    for _ in range(100):
        if not searching.any():
            break
        trial = np.where(searching, new + step * (kept - new), root)
        f_trial = rising(trial)
        same_side = (f_trial < 0) == (f_new < 0)
        old, f_old = np.where(same_side, new, kept), np.where(same_side, f_new, f_kept)
        kept, f_kept = np.where(same_side, kept, new), np.where(same_side, f_kept, f_new)
        new, f_new = trial, f_trial
        root = np.where(searching, np.where(np.abs(f_new) < np.abs(f_kept), new, kept), root)
        with np.errstate(all="ignore"):
            least = tolerance / np.abs(kept - new)
            searching &= (least < 0.5) & (f_new != 0)
            xi, phi = (new - kept) / (old - kept), (f_new - f_kept) / (f_old - f_kept)
            quadratic = (f_new / (f_kept - f_new)) * (f_old / (f_kept - f_old))
            quadratic += (old - new) / (kept - new) * (f_new / (f_old - f_new)) * (f_kept / (f_old - f_kept))
            step = np.where((phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi), quadratic, 0.5)
            step = np.where(searching, np.clip(step, least, 1 - least), 0.5)
    return root


def run_starts(*keys: NDArray[Any]) -> Mask:
    """Mark the first element of each run of equal keys."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def previous(values: NDArray[Any]) -> NDArray[Any]:
    """Each element's predecessor; the first stands in for its own."""
    return np.concatenate([values[:1], values[:-1]])


def unfold(counts: Ints) -> tuple[Ints, Ints]:
    """Repeat each index by its count, and number the repeats from zero."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def spread(count: int, most: int) -> Ints:
    """At most `most` evenly spaced indices below `count`, both ends included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
