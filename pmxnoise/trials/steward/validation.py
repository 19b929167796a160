"""The data steward's check before spending. Unlike `calibrate`, it speaks about values, so it is confidential."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.trials.declare.covariates import Covariate, checked_covariates
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.events.cells import Cells
from pmxnoise.trials.events.roles import Roles, headings, resolve
from pmxnoise.trials.events.rows import Dosing
from pmxnoise.trials.events.timeline import order_events
from pmxnoise.trials.private.calibration import make_plan
from pmxnoise.trials.release.plan import method_named
from pmxnoise.trials.steward import model_checks, table_checks
from pmxnoise.trials.steward.proposal import as_code, propose_layout
from pmxnoise.trials.steward.report import Finding, Validation


def validate(
    data: Any,
    roles: Roles | None = None,
    model: StructuralModel | None = None,
    *,
    design: TrialDesign | None = None,
    priors: Priors | None = None,
    covariates: Mapping[str, Covariate] | None = None,
    layout: Layout | None = None,
    method: str = "simplex",
    min_observations: int | None = None,
) -> Validation:
    """Report what `calibrate` would pass over in silence. The report is confidential.

    It says "Ready to calibrate" only if it was given the model, the design and the priors. A wrong argument is an
    error, as it is for `calibrate`.

    Parameters
    ----------
    data : DataFrame
        The study's event table, from pandas, Polars or Arrow.
    roles, method, min_observations
        As for `calibrate`.
    model : StructuralModel, optional
        Adds checks for routes that the model lacks, wrong units and a log scale.
    design : TrialDesign, optional
        Gives the duration of infusions that have none in the table, and is compared with the study.
    priors : Priors, optional
        Adds a check that the study lies inside them. It needs the model.
    covariates : dict of Covariate, optional
        Adds a check of their ranges and levels.
    layout : Layout, optional
        Is checked against the table's columns. Without one, the report proposes one.

    Examples
    --------
    >>> from pmxnoise import datasets, trials
    >>> model = trials.StructuralModel("1cmt_oral", {"cl": 30, "v": 35, "ka": 1.5}, source="allometric scaling")
    >>> priors = trials.Priors(pk=trials.Prior((1 / 4, 4), source="scaling literature"))
    >>> validate(datasets.theophylline()).valid, validate(datasets.theophylline(), model=model, priors=priors).valid
    (True, False)
    """
    data, declared, chosen = checks.frame("data", data), checked_covariates(covariates), method_named(method)
    least = chosen.min_observations if min_observations is None else min_observations
    least = checks.whole("min_observations", least, at_least=1)
    roles = Roles() if roles is None else checks.instance("roles", roles, Roles)
    _check_arguments(data, roles, model, design, priors, declared, layout)
    priors = None if priors is None else chosen.priors(priors)
    inputs = {"model": model, "design": design, "priors": priors}
    unchecked = tuple(name for name, value in inputs.items() if value is None)

    # With no model either, nothing is computed from a duration that the table leaves to the design, so any will do.
    duration = design.duration if design else float(model is None)
    dosing = model.dosing(duration) if model else Dosing("any", duration)
    required = ["id", "time", "dv", "amt", *(["dvid"] if priors and priors.pd else [])]
    try:
        resolved = resolve(data, roles, required, taken=declared)
        events = order_events(data, resolved, dosing)
    except InputError as error:
        return Validation.of(data, [Finding("columns", "problem", str(error))], unchecked)
    if model and design and priors:
        make_plan(data, model, design, priors, roles=roles, covariates=declared, method=method, layout=layout)

    cells, records = Cells(data, resolved), events.records
    fitted = model_checks.Fitted(model.subjects(data, events), model, priors, chosen, least) if model else None
    findings = [
        *table_checks.faults(cells, records),
        *model_checks.usable_subjects(records, least, fitted),
        *table_checks.identities(cells, events),
        *table_checks.pooling(cells, events, dosing.route),
        *table_checks.doubled_doses(events),
        *table_checks.endpoints(cells, records, chosen=roles.selects_analyte),
        *table_checks.times(cells, records),
        *table_checks.values(cells, records),
        *table_checks.missing_codes(cells, records, all_matter=priors is None),
        *(model_checks.corrections(fitted) if fitted else ()),
        *(model_checks.hidden_analytes(cells, fitted) if fitted else ()),
        *(model_checks.weights(fitted) if fitted else ()),
        *model_checks.covariates(cells, records, declared),
        *(model_checks.design_fit(records, design) if design else ()),
    ]
    proposes = layout is None and len(events.rows) > 0
    headed = data.loc[:, data.columns.isin(headings(data, [*resolved.columns.values(), *declared]))]
    code = as_code(propose_layout(headed, resolved, events, declared, design)) if proposes else ""
    return Validation.of(data, findings, unchecked, code)


def _check_arguments(
    data: pd.DataFrame,
    roles: Roles,
    model: StructuralModel | None,
    design: TrialDesign | None,
    priors: Priors | None,
    covariates: Mapping[str, Covariate],
    layout: Layout | None,
) -> None:
    for role, name in roles.columns.items():
        checks.column(data, name, f"the role {role}")
    for name in covariates:
        checks.column(data, name, "a covariate")
    if layout is not None:
        checks.instance("layout", layout, Layout)
    if design is not None:
        checks.instance("design", design, TrialDesign)
    if model is None:
        if priors is not None:
            raise InputError("Priors are ranges around a model's values, so pass the model too.")
        return
    checks.instance("model", model, StructuralModel)
    if design is not None:
        check_pair(model, design)
    if priors is not None and checks.instance("priors", priors, Priors).pd and model.pd == "none":
        raise InputError('There is a pd prior, but the model has pd="none". Give it an effect, or drop the prior.')
