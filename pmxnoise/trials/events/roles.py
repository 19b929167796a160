"""Which column of an event table means what."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import label_key
from pmxnoise.display import Card, Shown, Table
from pmxnoise.errors import InputError


class _Usage(NamedTuple):
    meaning: str
    names: str


# The first name is the one that generated studies get. Names after a bar count only when none before it is there.
_ROLES = {
    "id": _Usage("subject", "ID | USUBJID | SUBJECT SUBJ SUBJID SUBJECTID PATIENT | USUBJIDN"),
    "time": _Usage("time", "TIME | AFRLT | T HOURS | DATETIME"),
    "nominal_time": _Usage("planned time", "NTIME | NOMTIME NOMINALTIME | NFRLT"),
    "tad": _Usage("time after dose", "TAD | APRLT | ARRLT"),
    "occasion": _Usage("occasion", "OCC OCCASION | PERIOD | APERIOD"),
    "dv": _Usage("observed value", "DV Y OBSERVATION | OBS CONC CONCENTRATION | AVAL"),
    "amt": _Usage("dose amount", "AMT AMOUNT"),
    "rate": _Usage("infusion rate", "RATE INFUSIONRATE"),
    "duration": _Usage("infusion duration", "DUR TINF INFUSIONDURATION | DURATION"),
    "addl": _Usage("additional doses", "ADDL ADDITIONALDOSES"),
    "ii": _Usage("dosing interval", "II INTERDOSEINTERVAL | TAU"),
    "ss": _Usage("steady state", "SS STEADYSTATE"),
    "evid": _Usage("kind of event", "EVID EVENTID"),
    "cmt": _Usage("compartment", "CMT"),
    "dvid": _Usage("endpoint", "DVID YTYPE OBSID OBSERVATIONID | ENDPOINT"),
    "mdv": _Usage("not an observation", "MDV IGNOREDOBSERVATION"),
    "cens": _Usage("censored", "CENS CENSORING | CENSORED BLQ BQL BLOQ | BLQFL | BLQFN"),
    "assigned_dose": _Usage("assigned dose", "DOSE"),
    "date": _Usage("date or day", "DATE DAT1 DAT2 DAT3 | DAY | STUDYDAY"),
    "route": _Usage("route of a dose", "ROUTE | EXROUTE | ADM ADMID ADMINISTRATIONID"),
    "lloq": _Usage("limit of quantification", "LLOQ | ALLOQ | PCLLOQ | LOQ"),
}
_USUAL_NAMES = {role: usage.names.split()[0] for role, usage in _ROLES.items()}
DEFAULT_COLUMNS = {role: name for role, name in _USUAL_NAMES.items() if role not in ("date", "route", "lloq")}
KNOWN_NAMES = frozenset(name.lower() for usage in _ROLES.values() for name in usage.names.split()) - {"|"}
ANALYTE_NAMES = "ANALYTE PARAMCD PCTESTCD COMPOUND MOIETY PCSPEC MATRIX SPECIMEN"
DRUG_NAMES = "DRUG DRUGNAME EXTRT COMPOUND"
# What read_events, pandas and Polars call a column without a heading.
_NO_HEADING = re.compile(r"column_\d+|Unnamed: \d+|__UNNAMED__\d+")
ROUTES = ("depot", "central", "other")


@dataclass(frozen=True, repr=False, kw_only=True)
class Roles(Shown):
    """The columns of an event table. A role that is not given is found by its usual name, in any letter case.

    Parameters
    ----------
    id, time, dv, amt, evid, cmt, dvid, mdv, rate, duration, addl, ii, ss, cens : str, optional
        Column names, with their NONMEM meanings.
    occasion, nominal_time, tad, assigned_dose : str, optional
        More column names. A new occasion whose time restarts is a fresh start; the others only name output columns.
    date, route, lloq : str, optional
        The columns for the date or study day, the route of each dose, and the limit of quantification.
    endpoints : dict, optional
        The labels in the `dvid` column for ``"cp"`` and ``"pd"``. By default they are those two words. Samples with
        any other label are left out, so this also selects one analyte among many.
    routes : dict, optional
        One label or several for each of ``"depot"``, ``"central"`` and ``"other"``, as they stand on dose rows in
        the `route` column or, without one, in `cmt`. Doses under ``"other"`` are of another drug, and are left out.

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
    date: str | None = None
    route: str | None = None
    lloq: str | None = None
    endpoints: Mapping[str, Any] = field(default_factory=dict)
    routes: Mapping[str, Any] = field(default_factory=dict)
    # Whether the user named the concentration's label, and so knows that other labels are left out.
    selects_analyte: bool = field(init=False, compare=False, default=False)

    def __post_init__(self) -> None:
        owner: dict[str, str] = {}
        for role, name in self.columns.items():
            other = owner.setdefault(checks.text(f"The column for {role}", name), role)
            if other != role and {other, role} not in ({"cmt", "dvid"}, {"cmt", "route"}):
                raise InputError(f"The column {name!r} cannot be both {other} and {role}.")
        labels = {"cp": "cp", "pd": "pd"}
        for endpoint, label in checks.mapping("endpoints", self.endpoints).items():
            checks.choice("A key of endpoints", endpoint, labels)
            labels[endpoint] = as_label(f"The label for {endpoint}", label)
        if label_key(labels["cp"]) == label_key(labels["pd"]):
            raise InputError("The endpoints cp and pd need different labels.")
        routes = _checked_routes(self.routes)
        checks.settle(self, selects_analyte="cp" in self.endpoints, endpoints=labels, routes=routes)

    @property
    def columns(self) -> dict[str, str]:
        """The roles that have a column."""
        return {role: name for role in _ROLES if (name := getattr(self, role)) is not None}

    def as_dict(self) -> dict[str, Any]:
        """The declaration as plain values, from which ``Roles(**values)`` restores it."""
        routes = {"routes": {route: list(labels) for route, labels in self.routes.items()}} if self.routes else {}
        return {**self.columns, "endpoints": dict(self.endpoints), **routes}

    def _card(self) -> Card:
        rows = [(_ROLES[role].meaning.capitalize(), name, role) for role, name in self.columns.items()]
        declared = Table("Declared", pd.DataFrame(rows, columns=["Meaning", "Column", "Keyword"]), len(_ROLES))
        return Card(
            "Column roles",
            "A role that is not declared is found by its usual column name.",
            facts={
                "Label of concentrations": str(self.endpoints["cp"]),
                "Label of effects": str(self.endpoints["pd"]),
                **{f"Labels of {route} doses": checks.listing(labels) for route, labels in self.routes.items()},
            },
            tables=[declared] if rows else [],
        )


def _checked_routes(routes: Any) -> dict[str, tuple[Any, ...]]:
    checked = {
        checks.choice("A key of routes", route, ROUTES): tuple(
            as_label(f"A label for {route}", label) for label in checks.as_list(labels, "routes")
        )
        for route, labels in checks.mapping("routes", routes).items()
    }
    keys = [label_key(label) for labels in checked.values() for label in labels]
    if len(set(keys)) < len(keys) or not all(checked.values()):
        raise InputError("Each route needs at least one label, and no label can stand for two routes.")
    return checked


def as_label(name: str, label: Any) -> Any:
    """A label as plain text, a number or a truth value, so that it can be saved."""
    label = label.item() if hasattr(label, "item") else label
    if isinstance(label, str):
        return checks.text(name, label)
    if not isinstance(label, bool):
        checks.number(name, label)
    return label


def named(names: str, columns: Iterable[Any]) -> list[str]:
    """The columns with one of these names, whatever their letter case, punctuation and units in brackets."""
    wanted = names.split()
    return [column for column in columns if isinstance(column, str) and _plain(column) in wanted]


@lru_cache(4096)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"(?i)[(\[].*|(?<=^DAT.)=DROP", "", name)).upper()


def candidates(role: str, columns: Iterable[Any]) -> list[str]:
    """The columns whose names suggest a role."""
    names = list(dict.fromkeys(columns))
    return next((found for tier in _ROLES[role].names.split("|") if (found := named(tier, names))), [])


def headings(data: pd.DataFrame, declared: Collection[str] = ()) -> list[Any]:
    """The column names that are public.

    Readers number a column that has no heading, and make it only if some row has a cell there. So one subject's stray
    note decides whether it exists, and it counts only if the user has `declared` it.
    """
    return [name for name in data.columns if name in declared or not _NO_HEADING.fullmatch(str(name))]


def is_cdisc(columns: Iterable[Any]) -> bool:
    """Whether these are the columns of a CDISC analysis data set, ADPC or ADPPK."""
    return bool(named("AFRLT PARAMCD", columns))


def resolve(data: pd.DataFrame, roles: Roles | None, required: Collection[str], taken: Collection[str] = ()) -> Roles:
    """Complete the roles from the column names alone. Columns in `taken` have another use."""
    data = checks.frame("data", data)
    roles = Roles() if roles is None else checks.instance("roles", roles, Roles)
    found = roles.columns
    # SAS prints its row numbers first, under the heading Obs.
    spoken_for = [*taken, *found.values(), *named("OBS", headings(data)[:1])]
    free = [name for name in data.columns if name not in spoken_for]
    for role in _ROLES:
        if role in found:
            continue
        names = candidates(role, [*free, roles.dvid, roles.route] if role == "cmt" else free)
        if role == "dvid" and not names and (role in required or roles.endpoints != Roles().endpoints):
            names = named(ANALYTE_NAMES, free)
        if len(names) > 1:
            raise InputError(
                f"Several columns could be the {_ROLES[role].meaning}: {checks.listing(names)}. "
                f"Choose with roles=Roles({role}={names[0]!r})."
            )
        # ADPC has no amount column: its doses are the rows whose PARAMCD is DOSE.
        optional = role not in required or (role == "amt" and "dv" in found and named("PARAMCD", data.columns))
        if names:
            found[role] = names[0]
        elif not optional:
            raise InputError(
                f"No column holds the {_ROLES[role].meaning} (usually {_USUAL_NAMES[role]}). Name it with "
                f"roles=Roles({role}=...). The candidates are {checks.listing(free) or 'none'}."
            )
    for role, name in found.items():
        checks.column(data, name, f"the role {role}")
    return replace(roles, **found)  # type: ignore[arg-type]
