"""Epsilon as an exact fraction, so that ten spends of 0.1 make exactly 1."""

import math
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


def equal_share(total: Fraction, parts: int) -> float:
    """One of `parts` equal shares, rounded down until they add up to no more than the total, however they are added."""
    share = float(total / parts)
    while Fraction(share) * parts > total or max(sum([share] * parts), np.full(parts, share).sum()) > float(total):
        share = math.nextafter(share, 0)
    return share
