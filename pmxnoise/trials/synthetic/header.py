"""Which columns a synthetic study has, and whether its declarations agree. Only names are looked at."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pmxnoise import checks
from pmxnoise.display import counted
from pmxnoise.errors import InputError
from pmxnoise.trials.declare.covariates import Covariate
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.formulas import columns_in
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.times import runs_through_periods, shows_day, usual_form
from pmxnoise.trials.events.roles import DEFAULT_COLUMNS, Roles, candidates, named

_USUAL = [role for role in DEFAULT_COLUMNS if role not in ("duration", "addl", "ii", "ss")]
# These describe the protocol, and no prediction reads them.
DESCRIPTIVE = ("assigned_dose", "nominal_time", "tad", "occasion")
_DOSE_CODES = (1, *range(101, 1000, 100))


def output_roles(
    model: StructuralModel, design: TrialDesign, roles: Roles | None, layout: Layout, censoring: bool
) -> Roles:
    """The declared columns, plus those without which the output would be misread."""
    needed = _USUAL if roles is None else ["id", "time", "dv"]
    roles = Roles() if roles is None else checks.instance("roles", roles, Roles)
    crossover, declared = design.periods > 1, roles.columns
    is_adpc = needed is not _USUAL and dose_flag(roles, layout) is not None
    unmarked_doses = not is_adpc and (design.has_placebo or roles.amt is None)
    unmarked_periods = crossover and ((layout.resets and not roles.occasion) or time_runs_on(roles, layout))
    optional = {
        "amt": not is_adpc,
        "evid": unmarked_doses or unmarked_periods,
        "occasion": crossover and not layout.resets,
        "rate": design.duration > 0 and roles.duration is None,
        "cmt": model.route == "mixed" and roles.route is None,
        "addl": design.addl,
        "ii": design.addl or design.steady_state,
        "ss": design.steady_state,
        "cens": censoring and not isinstance(layout.on_censored.get(roles.dv or DEFAULT_COLUMNS["dv"]), str),
        "dvid": model.pd != "none",
    }
    added = [*needed, *(role for role, wanted in optional.items() if wanted)]
    names: dict[str, Any] = {role: DEFAULT_COLUMNS[role] for role in added if role not in declared}
    return replace(roles, **names) if names else roles


def dose_flag(roles: Roles, layout: Layout) -> str | None:
    """ADPC's PARAMCD. That table has no amount column: a dose is the value of a row where this says DOSE."""
    return None if roles.amt else next(iter(named("PARAMCD", layout.columns or ())), None)


def time_runs_on(roles: Roles, layout: Layout) -> bool:
    """Whether the time column follows the calendar, so that only a reset can mark a new period."""
    form = layout.times.get(roles.time or DEFAULT_COLUMNS["time"])
    return form is not None and runs_through_periods(form)


def time_forms(roles: Roles, layout: Layout) -> dict[str, str]:
    """The columns that show the time in a form. A date column does even if the layout is silent."""
    undeclared = roles.date and roles.date not in (*layout.filled, *layout.coded)
    return {**({roles.date: usual_form(roles.date)} if roles.date and undeclared else {}), **layout.times}


def with_designed(roles: Roles, covariates: Collection[str]) -> Roles:
    """The roles, with those that a covariate such as DOSE stands in for. The design fills these columns."""
    free = [name for name in covariates if name not in roles.columns.values()]
    names: dict[str, Any] = {role: found[0] for role in DESCRIPTIVE if (found := candidates(role, free))}
    return replace(roles, **{role: name for role, name in names.items() if role not in roles.columns})


def check_covariates(design: TrialDesign, roles: Roles, covariates: Mapping[str, Covariate]) -> None:
    """Refuse a covariate that would be drawn at random where the design already fixes it."""
    doses = set(design.dose_levels or ())
    for name, covariate in covariates.items():
        if any(candidates(role, [name]) for role in DESCRIPTIVE):
            raise InputError(
                f"The covariate {name!r} could contradict the design. Leave it out: the design fills that column, "
                "at no cost."
            )
        if name in roles.columns.values():
            raise InputError(f"The covariate {name!r} has the name of a column that the study needs. Rename it.")
        # Codes such as 0, 1 and 2 may match the doses by chance.
        if len(doses) > 1 and max(doses) > len(doses) and set(covariate.levels or ()) == doses:
            raise InputError(
                f"The covariate {name!r} has the design's doses as its levels, and could contradict AMT. "
                f"Declare it at no cost instead: layout=Layout(by_cohort={{{name!r}: [...]}})."
            )


def check_layout(
    model: StructuralModel, design: TrialDesign, roles: Roles, layout: Layout, covariates: Collection[str]
) -> None:
    """Refuse a layout that would overwrite what the study says, or that speaks of columns it will not have."""
    role_of = {name: role for role, name in roles.columns.items()}
    free_roles = {*DESCRIPTIVE, "lloq", "date"} - ({"occasion"} if design.periods > 1 else set())
    for name in layout.filled:
        role = role_of.get(name)
        rewritten = role in free_roles and (name in layout.derived or role not in ("assigned_dose", "tad"))
        if name in covariates or (role and not rewritten):
            source = "it is a covariate" if name in covariates else "the design fills it"
            raise InputError(f"The layout cannot set the whole column {name!r}, because {source}.")
    for name, values in layout.by_cohort.items():
        if len(values) != len(design.cohort_sizes):
            cohorts = counted(len(design.cohort_sizes), "cohort")
            raise InputError(f"by_cohort gives {counted(len(values), 'value')} for {name!r}, but there are {cohorts}.")
    _check_codes(roles, layout)
    _check_times(roles, layout, covariates)

    known = {*role_of, *covariates, *layout.constants, *layout.by_cohort}
    for name, formula in layout.derived.items():
        if unknown := [column for column in columns_in(formula) if column not in known]:
            raise InputError(
                f"The formula for {name!r} reads {checks.listing(unknown)}, which nothing before it fills. "
                "Declare that as a covariate, or earlier in the layout."
            )
        known.add(name)
    known |= {*(layout.columns or ()), *layout.coded, *layout.times}
    if unknown := [name for name in layout.decimals if name not in known]:
        raise InputError(f"decimals names {checks.listing(unknown)}, but the study has no such column.")
    personal = {*covariates, *layout.constants, *layout.by_cohort, *layout.derived_from(covariates)}
    for size, purpose in ((model.allometry, "the model's allometry"), (design.dose_per, "the design's dose_per")):
        if size is not None and size not in personal:
            raise InputError(
                f"Synthetic subjects need a {size!r} for {purpose}. Declare covariates={{{size!r}: "
                f"Covariate(range=...)}}, or give all the same at no cost: layout=Layout(constants={{{size!r}: ...}})."
            )


def _check_codes(roles: Roles, layout: Layout) -> None:
    always = roles.id, roles.time
    for argument, codes, fixed in (
        ("on_doses", layout.on_doses, (*always, roles.amt or roles.dv, roles.addl, roles.ii, roles.ss)),
        ("on_samples", layout.on_samples, (*always, roles.dv, roles.dvid)),
        ("on_censored", layout.on_censored, (*always, roles.amt, roles.dvid)),
    ):
        if clash := [name for name in codes if name in fixed]:
            hint = " Its labels are declared in Roles(endpoints=...)." * (clash[0] == roles.dvid)
            raise InputError(f"{argument} cannot set {clash[0]!r}, which holds the study itself.{hint}")
    flag = dose_flag(roles, layout)
    if flag and (flag in layout.filled or str(layout.on_doses.get(flag, "DOSE")).upper() != "DOSE"):
        raise InputError(f"Without an amount column, {flag} must say DOSE on doses. Set it only in on_samples.")
    for argument, kind, allowed in (("on_doses", "dose", _DOSE_CODES), ("on_samples", "sample", (0,))):
        given = getattr(layout, argument).get(roles.evid)
        for code in given.values() if isinstance(given, Mapping) else [given]:
            if code is not None and code not in allowed:
                raise InputError(f"{argument} sets {roles.evid} to {code!r}, which would not be read as a {kind}.")


def _check_times(roles: Roles, layout: Layout, covariates: Collection[str]) -> None:
    taken = {*roles.columns.values(), *covariates} - {roles.time, roles.date}
    if clash := [name for name in layout.times if name in taken]:
        raise InputError(f"times cannot set {clash[0]!r}, which holds something other than the row's time.")
    forms = time_forms(roles, layout)
    if time_runs_on(roles, layout) and not any(
        shows_day(forms.get(name or "", "")) for name in (roles.time, roles.date)
    ):
        raise InputError(
            f"{roles.time} would start again at midnight, and no date column shows the day. Write it as 'clock', "
            "which runs on past 24:00, or name the date column with Roles(date=...)."
        )
