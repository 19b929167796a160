"""Which column of an event table means what."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import label_key
from pmxnoise.display import Card, Shown, Table
from pmxnoise.errors import InputError


class _Usage(NamedTuple):
    meaning: str
    usual: str
    informal: str = ""


# The first usual name is the one that generated studies get. An informal name counts only when no usual one is there.
_ROLES = {
    "id": _Usage("subject", "ID", "SUBJECT SUBJ SUBJID SUBJECTID USUBJID PATIENT"),
    "time": _Usage("time", "TIME", "T HOURS"),
    "nominal_time": _Usage("planned time", "NTIME", "NOMTIME NOMINALTIME"),
    "tad": _Usage("time after dose", "TAD"),
    "occasion": _Usage("occasion", "OCC OCCASION", "PERIOD"),
    "dv": _Usage("observed value", "DV Y OBS OBSERVATION", "CONC CONCENTRATION"),
    "amt": _Usage("dose amount", "AMT AMOUNT"),
    "rate": _Usage("infusion rate", "RATE INFUSIONRATE"),
    "duration": _Usage("infusion duration", "DUR TINF INFUSIONDURATION", "DURATION"),
    "addl": _Usage("additional doses", "ADDL ADDITIONALDOSES"),
    "ii": _Usage("dosing interval", "II INTERDOSEINTERVAL", "TAU"),
    "ss": _Usage("steady state", "SS STEADYSTATE"),
    "evid": _Usage("kind of event", "EVID EVENTID"),
    "cmt": _Usage("compartment", "CMT"),
    "dvid": _Usage("endpoint", "DVID YTYPE OBSID OBSERVATIONID", "ENDPOINT"),
    "mdv": _Usage("not an observation", "MDV IGNOREDOBSERVATION"),
    "cens": _Usage("censored", "CENS CENSORING", "CENSORED BLQ BQL BLOQ"),
    "assigned_dose": _Usage("assigned dose", "DOSE"),
}
DEFAULT_COLUMNS = {role: usage.usual.split()[0] for role, usage in _ROLES.items()}
KNOWN_NAMES = frozenset(name.lower() for usage in _ROLES.values() for name in f"{usage.usual} {usage.informal}".split())


@dataclass(frozen=True, repr=False, kw_only=True)
class Roles(Shown):
    """The columns of an event table. A role that is not given is found by its usual name, in any letter case.

    Parameters
    ----------
    id, time, dv, amt, evid, cmt, dvid, mdv, rate, duration, addl, ii, ss, cens : str, optional
        Column names, with their NONMEM meanings.
    occasion, nominal_time, tad, assigned_dose : str, optional
        More column names. A new occasion whose time restarts is a fresh start; the others only name output columns.
    endpoints : dict, optional
        The labels in the `dvid` column for ``"cp"`` and ``"pd"``. By default they are those two words.

    Examples
    --------
    >>> Roles(dv="CONC", dvid="YTYPE", endpoints={"cp": 1, "pd": 2}).endpoints["pd"]
    2
    """

    id: str | None = None
    time: str | None = None
    dv: str | None = None
    amt: str | None = None
    evid: str | None = None
    cmt: str | None = None
    dvid: str | None = None
    mdv: str | None = None
    rate: str | None = None
    duration: str | None = None
    addl: str | None = None
    ii: str | None = None
    ss: str | None = None
    cens: str | None = None
    occasion: str | None = None
    nominal_time: str | None = None
    tad: str | None = None
    assigned_dose: str | None = None
    endpoints: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        owner: dict[str, str] = {}
        for role, name in self.columns.items():
            other = owner.setdefault(checks.text(f"The column for {role}", name), role)
            if other != role and {other, role} != {"cmt", "dvid"}:
                raise InputError(f"The column {name!r} cannot be both {other} and {role}.")
        labels = {"cp": "cp", "pd": "pd"}
        for endpoint, label in checks.mapping("endpoints", self.endpoints).items():
            checks.choice("A key of endpoints", endpoint, labels)
            labels[endpoint] = as_label(f"The label for {endpoint}", label)
        if label_key(labels["cp"]) == label_key(labels["pd"]):
            raise InputError("The endpoints cp and pd need different labels.")
        checks.settle(self, endpoints=labels)

    @property
    def columns(self) -> dict[str, str]:
        """The roles that have a column."""
        return {role: name for role in _ROLES if (name := getattr(self, role)) is not None}

    def _card(self) -> Card:
        rows = [(role, name, _ROLES[role].meaning) for role, name in self.columns.items()]
        return Card(
            "Column roles",
            "A role that is not declared is found by its usual column name.",
            facts={f"Label for {endpoint}": str(label) for endpoint, label in self.endpoints.items()},
            tables=[Table("Declared", pd.DataFrame(rows, columns=["role", "column", "meaning"]), 20)] if rows else [],
        )


def as_label(name: str, label: Any) -> Any:
    """A label as plain text, a number or a truth value, so that it can be saved."""
    label = label.item() if hasattr(label, "item") else label
    if isinstance(label, str):
        return checks.text(name, label)
    if not isinstance(label, bool):
        checks.number(name, label)
    return label


def candidates(role: str, columns: Iterable[Any]) -> list[str]:
    """The columns whose names suggest a role."""
    plain = {
        name: re.sub(r"[\W_]", "", re.sub(r"[(\[].*", "", name)).upper() for name in columns if isinstance(name, str)
    }
    usual, informal = ([name for name in plain if plain[name] in tier.split()] for tier in _ROLES[role][1:])
    return usual or informal


def resolve(data: pd.DataFrame, roles: Roles | None, required: Collection[str], taken: Collection[str] = ()) -> Roles:
    """Complete the roles from the column names alone. Columns in `taken` have another use."""
    checks.instance("data", data, pd.DataFrame)
    roles = Roles() if roles is None else checks.instance("roles", roles, Roles)
    found = roles.columns
    free = [name for name in data.columns if name not in taken and name not in found.values()]
    for role in _ROLES:
        if role in found:
            continue
        names = candidates(role, [*free, roles.dvid] if role == "cmt" else free)
        if len(names) > 1:
            raise InputError(
                f"Several columns could be the {_ROLES[role].meaning}: {checks.listing(names)}. "
                f"Choose with roles=Roles({role}={names[0]!r})."
            )
        if names:
            found[role] = names[0]
        elif role in required:
            raise InputError(
                f"No column holds the {_ROLES[role].meaning} (usually {DEFAULT_COLUMNS[role]}). Name it with "
                f"roles=Roles({role}=...). The candidates are {checks.listing(free) or 'none'}."
            )
    for role, name in found.items():
        checks.column(data, name, f"the role {role}")
    return replace(roles, **found)  # type: ignore[arg-type]
