"""Numbers as people read them."""

import math
from collections.abc import Iterable

NOISY_START, NOISY_END = "\ue000", "\ue001"


def digits(value: float, significant: int = 3) -> str:
    """A number with sensible digits.

    Examples
    --------
    >>> digits(0.025510), digits(12345.6), digits(2e-9)
    ('0.0255', '12,346', '2e-09')
    """
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 10**significant - 0.5 <= abs(value) < 1e15 else f"{value + 0.0:.{significant}g}"


def percent(share: float) -> str:
    """A share as a percentage that never rounds to a false 0% or 100%."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{digits(100 * share, 3 if share >= 0.1 else 2)}%"


def counted(count: int, noun: str) -> str:
    """A count with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def series(values: Iterable[float], most: int = 12) -> str:
    """A list of numbers, cut short when it is long."""
    shown = list(values)
    if len(shown) > most:
        return f"{len(shown):,} values from {digits(min(shown), 4)} to {digits(max(shown), 4)}"
    return ", ".join(digits(value, 4) for value in shown)


def noisy(text: str) -> str:
    """Mark text that differs from run to run, as all that depends on privacy noise does."""
    return f"{NOISY_START}{text}{NOISY_END}"
