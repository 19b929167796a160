"""Array routines that both engines use."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]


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
