"""One histogram that holds every subject: their count, and their mean and spread on each of one or two axes.

An axis runs from 0 to 1. It has evenly spaced knots, and a last slot for "unknown". A subject spreads exactly one
unit over the bins, so the L1 sensitivity is one unit however many bins there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pmxnoise.numerics import Floats, Ints
from pmxnoise.privacy.backend import UNIT


class Placed(NamedTuple):
    """Each subject's `position` on one axis, or NaN, and the share of them, from 0 to 1, that is `known` there."""

    position: Floats
    known: Floats


def clipped(values: Floats) -> Floats:
    """Values from 0 to 1. The privacy guarantee rests on this clip."""
    return np.clip(np.where(np.isnan(values), 0, values), 0, 1)


def histogram(knots: Sequence[int], places: Sequence[Placed]) -> Ints:
    """The sum of all subjects' units, with ``knots[i] + 1`` slots on axis i.

    Examples
    --------
    >>> histogram([3], [Placed(np.array([0.125, 7, np.nan]), known=np.ones(3))]) / UNIT
    array([0.75, 0.25, 1.  , 1.  ])
    """
    n_subjects = len(places[0].position)
    # Each axis cuts every piece of a subject's unit in three. A piece is its bin and its size.
    pieces = [(np.zeros(n_subjects, np.int64), np.full(n_subjects, UNIT))]
    for count, place in zip(knots, places, strict=True):
        pieces = [(bins * (count + 1) + slot, part) for bins, size in pieces for slot, part in _cut(size, count, place)]
    shape = [count + 1 for count in knots]
    totals = np.zeros(np.prod(shape), np.int64)
    for bins, size in pieces:
        np.add.at(totals, bins, size)
    return totals.reshape(shape)


def _cut(size: Ints, knots: int, place: Placed) -> list[tuple[Ints | int, Ints]]:
    """Three whole parts that add up to `size`: for the knot below, the knot above, and "unknown"."""
    steps = clipped(place.position) * (knots - 1)
    below = np.floor(steps).astype(np.int64)
    known = np.rint(size * clipped(np.where(np.isnan(place.position), 0, place.known))).astype(np.int64)
    upper = np.rint(known * (steps - below)).astype(np.int64)
    return [(below, known - upper), (np.minimum(below + 1, knots - 1), upper), (knots, size - known)]
