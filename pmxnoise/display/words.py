"""Numbers and labels as people read them."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

# Unicode keeps these two for a program's own use, so no label holds them.
NOISY_START, NOISY_END = "\ufdd0", "\ufdd1"

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_BREAKS = re.compile(r"[\v\f\x1c-\x1f\x85\u2028\u2029]")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


def digits(value: float, significant: int = 3) -> str:
    """A number with sensible digits.

    Examples
    --------
    >>> digits(0.025510), digits(12345.6), digits(0.00002), digits(2e-9)
    ('0.0255', '12,346', '0.00002', '2×10⁻⁹')
    """
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 10**significant - 0.5 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    rounded = f"{value + 0.0:.{significant}g}"
    mantissa, _, power = rounded.partition("e")
    if not power or -6 <= int(power) < 15:
        return f"{Decimal(rounded):f}"
    return f"{mantissa}×10{str(int(power)).translate(_RAISED)}"


def percent(share: float) -> str:
    """A share as a percentage that never rounds to a false 0% or 100%."""
    if math.isnan(share):
        return "–"
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{digits(100 * share, 3 if abs(share) >= 0.1 else 2)}%"


def at_most(share: float) -> str:
    """An upper bound on a share.

    Examples
    --------
    >>> at_most(0.12), at_most(0.0002), at_most(0.9995)
    ('at most 12%', 'at most 0.1%', 'up to 100%')
    """
    if share > 0.999:
        return f"up to {percent(max(share, 1))}"
    return f"at most {percent(0.001 if 0 < share < 0.001 else share)}"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two shares as percentages, with enough digits to differ if the shares do.

    Examples
    --------
    >>> apart(0.95004, 0.95), apart(0.7, 0.5)
    (('95.004%', '95%'), ('70%', '50%'))
    """
    pair = percent(first), percent(second)
    for significant in range(3, 18):
        if pair[0] != pair[1] or first == second:
            break
        pair = f"{digits(100 * first, significant)}%", f"{digits(100 * second, significant)}%"
    return pair


def off_by(factor: float) -> str:
    """The size of an error that multiplies or divides by `factor`, to follow the words "off by".

    Examples
    --------
    >>> off_by(1.004), off_by(1.123), off_by(1.84)
    ('0.4%', '12%', 'a factor of 1.8')
    """
    if 0 < factor < 1:
        return off_by(1 / factor)
    if factor >= 1.5:
        return f"a factor of {digits(factor, 2)}"
    return percent(round(factor - 1, 2) if factor >= 1.1 else factor - 1)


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


def unmarked(text: str) -> str:
    """Text without the marks of `noisy`."""
    return text.replace(NOISY_START, "").replace(NOISY_END, "")


def legible(text: str) -> str:
    """Text without the characters that HTML, SVG or a terminal would choke on or obey."""
    return _UNPRINTABLE.sub("\ufffd", _BREAKS.sub(" ", text))


def all_legible(value: Any) -> Any:
    """Nested lists and dictionaries, with all their text made legible."""
    if isinstance(value, dict):
        return {all_legible(key): all_legible(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [all_legible(inner) for inner in value]
    return legible(value) if isinstance(value, str) else value
