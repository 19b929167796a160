"""Spend a privacy budget on correcting a public model."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import digits
from pmxnoise.errors import InputError, PmxnoiseError, ReleaseWarning, RepeatedFitWarning, warn
from pmxnoise.privacy import backend as noise
from pmxnoise.privacy.budget import equal_share, exact
from pmxnoise.privacy.tally import TALLY
from pmxnoise.trials.declare.covariates import Covariate, Distribution, checked_covariates
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.events.roles import Roles, resolve
from pmxnoise.trials.events.rows import Records
from pmxnoise.trials.private.ledger import Ledger
from pmxnoise.trials.private.queries import METHODS, Plan, exact_answers
from pmxnoise.trials.release.findings import interpret
from pmxnoise.trials.release.release import Release
from pmxnoise.trials.synthetic.generation import output_roles


def calibrate(
    data: pd.DataFrame,
    model: StructuralModel,
    design: TrialDesign,
    priors: Priors,
    epsilon: float | None = None,
    *,
    roles: Roles | None = None,
    covariates: Mapping[str, Covariate] | None = None,
    method: str = "simplex",
    min_observations: int = 3,
    backend: str = "opendp",
    public_source: bool = False,
    ledger: Ledger | None = None,
) -> Release:
    """Correct a public model against a confidential study, under differential privacy.

    Whether it raises or warns depends on public inputs, column names and noisy values, never on a subject's rows.
    Run `validate` first to learn about those.

    Parameters
    ----------
    data : DataFrame
        The study's event table.
    model, design, priors
        The public inputs.
    epsilon : float
        What to spend. Every call spends it again.
    roles : Roles, optional
        Columns that do not have their usual names, and the endpoint labels.
    covariates : dict of Covariate, optional
        Columns to carry into synthetic studies.
    method : {"simplex", "classic"}
        ``"classic"`` is the published algorithm, with the same guarantee and over twice the error.
    min_observations : int
        A subject with fewer gives no correction.
    backend : {"opendp", "public"}
        ``"public"`` adds no noise, spends nothing and claims nothing. It needs ``public_source=True``.
    ledger : Ledger, optional
        Records the spend, refuses an overspend, and keeps the release.

    Examples
    --------
    >>> from pmxnoise import datasets, trials
    >>> model = trials.StructuralModel("1cmt_oral", {"cl": 6, "v": 32, "ka": 1.5}, source="allometric scaling")
    >>> design = trials.TrialDesign(dose_levels=[320], cohort_sizes=[12], sampling=[1, 4, 24], source="protocol")
    >>> priors = trials.Priors(pk=trials.Prior((1 / 4, 4), source="scaling literature"))
    >>> release = trials.calibrate(datasets.theophylline(), model, design, priors, backend="public", public_source=True)
    >>> round(release.model.typical["cl"], 1)
    2.7
    """
    plan = make_plan(data, model, design, priors, roles, covariates, method, min_observations)
    if ledger is not None:
        checks.instance("ledger", ledger, Ledger)
    if checks.choice("backend", backend, ("opendp", "public")) == "opendp":
        release = _private_release(plan, data, exact("epsilon", epsilon), ledger)
    elif public_source is True:
        if epsilon is not None:
            exact("epsilon", epsilon)
        events = plan.events(data)
        answers = {query: values / noise.UNIT for query, values in exact_answers(plan, data, events).items()}
        release = _with_bootstrap(
            Release(plan, None, None, answers, interpret(plan, answers, None)), data, events.records
        )
    else:
        raise InputError('backend="public" adds no noise. Use it only on public data, and say so: public_source=True.')
    for message in release.warnings:
        warn(message, ReleaseWarning)
    return release


def make_plan(
    data: pd.DataFrame,
    model: StructuralModel,
    design: TrialDesign,
    priors: Priors,
    roles: Roles | None,
    covariates: Mapping[str, Covariate] | None,
    method: str,
    min_observations: int,
) -> Plan:
    """Check all that can fail before anything is spent. Of the data, only the column names are read."""
    check_pair(model, design)
    has_effect = checks.instance("priors", priors, Priors).pd is not None
    if has_effect and model.pd == "none":
        raise InputError(
            'There is a pd prior, but the model has pd="none". Give the model an effect, or drop the prior.'
        )
    declared = checked_covariates(covariates)
    required = ["id", "time", "dv", "amt", *(["dvid"] if has_effect else [])]
    resolved = resolve(data, roles, required, taken=declared)
    for name in declared:
        checks.column(data, name, "a covariate")
    output_roles(model, design, resolved, True, declared)
    checks.choice("method", method, METHODS)
    least = checks.whole("min_observations", min_observations, at_least=1)
    return Plan(model, design, priors, checks.FrozenDict(declared), resolved, method, least)


def _private_release(plan: Plan, data: pd.DataFrame, epsilon: Fraction, ledger: Ledger | None) -> Release:
    noise.require_acknowledgment()
    add_noise, version = noise.laplace(equal_share(epsilon, len(plan.dimensions))), noise.version()
    if ledger is not None:
        if len(plan.budgeted) < len(plan.covariates):
            raise InputError("A ledger cannot account for a bootstrap covariate. Give it a public range or levels.")
        ledger._file.require(epsilon)
    events = plan.events(data)
    exact_values = exact_answers(plan, data, events)

    entry = None if ledger is None else ledger._file.spend(epsilon, f"{plan.method}: {', '.join(plan.dimensions)}")
    account = TALLY.record(_fingerprints(events.records), epsilon)
    answers = {query: add_noise(values) for query, values in exact_values.items()}
    release = Release(plan, epsilon, version, answers, interpret(plan, answers, float(epsilon)))
    if ledger is not None and entry is not None:
        try:
            ledger._store(entry, release)
        except PmxnoiseError as error:
            warn(f"The spend is recorded, but the ledger could not keep the release. Save it yourself. {error}")
    elif account.fits > 1:
        warn(
            f"This is fit number {account.fits} on these subjects, and together the fits have spent epsilon "
            f"{digits(float(account.epsilon))}. More synthetic studies are free: use release.generate().",
            RepeatedFitWarning,
        )
    return _with_bootstrap(release, data, events.records)


def _with_bootstrap(release: Release, data: pd.DataFrame, records: Records) -> Release:
    observed = {
        name: Distribution.observed(data[name], records.subject, records.n_subjects) for name in release._bootstrapped
    }
    return replace(release, _observed=observed)


def _fingerprints(records: Records) -> list[int]:
    """A hash of each subject's measurements, whatever their ID and the order of their rows."""
    rows = records.is_measured
    hashes = pd.util.hash_array(pd.util.hash_array(records.time[rows]) + records.value[rows].view(np.uint64))
    totals = np.zeros(records.n_subjects, np.uint64)
    np.add.at(totals, records.subject[rows], hashes)
    return list(totals[totals != 0].tolist())
