"""Units of time, dose and concentration. Volumes are in litres, so these three fix every parameter's unit."""

import math
from collections.abc import Mapping
from typing import Any

from pmxnoise import checks
from pmxnoise.display import digits
from pmxnoise.errors import InputError
from pmxnoise.trials.events.moments import hours_in

_POWERS = {"k": 3, "": 0, "d": -1, "m": -3, "u": -6, "µ": -6, "μ": -6, "mc": -6, "n": -9, "p": -12}
_AMOUNTS = {prefix + base: (base, power) for prefix, power in _POWERS.items() for base in ("g", "mol", "IU", "U")}
_VOLUMES = {prefix + litre: power for prefix, power in _POWERS.items() for litre in "Ll"}
_PATTERNS = {
    **dict.fromkeys(("cl", "q"), "{volume}/{time}"),
    **dict.fromkeys(("v", "v2"), "{volume}"),
    **dict.fromkeys(("ka", "kout", "rate"), "per {time}"),
    **dict.fromkeys(("time", "lag"), "{time}"),
    **dict.fromkeys(("concentration", "ec50"), "{concentration}"),
    **dict.fromkeys(("effect", "baseline", "plateau"), "{effect}"),
    "slope": "{effect} per {time}",
    "dose": "{dose}",
    "exposure": "{time}·{concentration}",
}


def checked_units(units: Any) -> dict[str, str]:
    """The ``units`` argument. The effect's unit is only a label, and so is a dose's or a concentration's alone."""
    kinds = ("time", "dose", "concentration", "effect")
    checked = {
        checks.choice("A key of units", kind, kinds): checks.text(f"The unit of {kind}", unit).strip()
        for kind, unit in checks.mapping("units", units).items()
    }
    hours(checked)
    concentration_scale(checked)
    return checked


def unit_of(quantity: str, units: Mapping[str, str]) -> str:
    """A parameter's or a measure's unit, or nothing where the declared units do not fix it."""
    try:
        return _PATTERNS[quantity].format_map({**units, "volume": "L"} if _converts(units) else units)
    except KeyError:
        return ""


def with_unit(value: float, unit: str) -> str:
    """A number as people read it, with its unit if it has one."""
    return digits(value) if not unit or math.isnan(value) else f"{digits(value)}{'' if unit == '%' else ' '}{unit}"


def hours(units: Mapping[str, str]) -> float:
    """The hours in one unit of time."""
    return hours_in(units.get("time", "h"))


def concentration_scale(units: Mapping[str, str]) -> float:
    """One unit of dose in a litre, as a concentration.

    Examples
    --------
    >>> concentration_scale({"dose": "mg", "concentration": "ng/mL"})
    1000.0
    """
    if not _converts(units):
        return 1.0
    dose, concentration = units["dose"], units["concentration"]
    spelled_out = concentration[:-1] + "mol/L" if concentration.endswith("M") else concentration
    amount, _, volume = spelled_out.replace(" ", "").partition("/")
    if dose not in _AMOUNTS:
        hint = " For a dose per kg, give the design dose_per." * ("/" in dose)
        raise InputError(f"The unit of dose must be an amount, such as 'mg', 'ug' or 'nmol', not {dose!r}.{hint}")
    if amount not in _AMOUNTS or volume not in _VOLUMES:
        raise InputError(
            f"The unit of concentration must be an amount per volume, such as 'mg/L', 'ng/mL' or 'nM', "
            f"not {concentration!r}."
        )
    (given, given_power), (measured, measured_power) = _AMOUNTS[dose], _AMOUNTS[amount]
    if given != measured:
        raise InputError(
            f"Doses in {dose} cannot be converted to concentrations in {concentration} without knowing the drug. "
            f"Leave the unit of dose out, and state volumes and clearances so that dose / volume is in {concentration}."
        )
    return 10.0 ** (given_power - measured_power + _VOLUMES[volume])


def _converts(units: Mapping[str, str]) -> bool:
    return "dose" in units and "concentration" in units
