"""Epsilon as an exact fraction, so that ten spends of 0.1 make exactly 1."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from pmxnoise import checks


def exact(name: str, epsilon: Any) -> Fraction:
    """The fraction that the user wrote.

    Examples
    --------
    >>> exact("epsilon", 0.1)
    Fraction(1, 10)
    """
    value = checks.number(name, epsilon, at_least=1e-6, at_most=1e12)
    return epsilon if isinstance(epsilon, Fraction) else Fraction(repr(value))


def spendable(amount: Fraction) -> float:
    """The nearest float that, written as an epsilon, does not exceed the amount."""
    value = float(amount)
    return value if Fraction(repr(value)) <= amount else math.nextafter(value, 0)


def shares(total: Fraction, weights: Sequence[float]) -> list[float]:
    """Shares in proportion to the weights, rounded down until they add up to no more than the total, however added.

    Examples
    --------
    >>> shares(Fraction(2), [3, 1])
    [1.5, 0.5]
    """
    whole = sum(map(Fraction, weights))
    parts = [float(total * Fraction(weight) / whole) for weight in weights]
    while sum(map(Fraction, parts)) > total or max(sum(parts), np.sum(parts)) > float(total):
        parts = [math.nextafter(part, 0) for part in parts]
    return parts
