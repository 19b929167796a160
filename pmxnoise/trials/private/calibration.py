"""Spend a privacy budget on correcting a public model."""

from collections.abc import Mapping
from fractions import Fraction

import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError, ReleaseWarning, warn
from pmxnoise.privacy import backend as noise
from pmxnoise.privacy.budget import exact
from pmxnoise.trials.declare.covariates import Covariate, Distribution, checked_covariates
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.events.roles import Roles, headings, resolve
from pmxnoise.trials.private.contributions import contributions, read_subjects
from pmxnoise.trials.private.fingerprints import fingerprints
from pmxnoise.trials.private.ledger import Ledger, require_budget, spend
from pmxnoise.trials.private.mechanism import Mechanism
from pmxnoise.trials.release.file import Contents
from pmxnoise.trials.release.plan import Plan, budgeted, method_named, split_budget
from pmxnoise.trials.release.release import Release
from pmxnoise.trials.synthetic.generation import study_layout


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
    split: Mapping[str, float] | None = None,
    layout: Layout | None = None,
    min_observations: int | None = None,
    backend: str = "opendp",
    public_source: bool = False,
    ledger: Ledger | None = None,
) -> Release:
    """Correct a public model's clearance, volume and variability against a study, under differential privacy.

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
        ``"classic"`` is the published algorithm: the same guarantee, no volume, and several times the error.
    split : dict, optional
        Weights in the budget, by ``"pk"``, ``"pd"`` or a covariate's name. Each has 1, except that ``"pk"`` has 3, or
        as much as all others together if that is more.
    layout : Layout, optional
        The public codes and formats that synthetic studies copy.
    min_observations : int, optional
        A subject with fewer gives no correction. By default 1, and 3 under the classic method.
    backend : {"opendp", "public"}
        ``"public"`` adds no noise, spends nothing and claims nothing. It needs ``public_source=True``.
    ledger : Ledger, optional
        Records the spend, refuses an overspend, and keeps the release.

    Examples
    --------
    >>> from pmxnoise import datasets, trials
    >>> model = trials.StructuralModel("1cmt_oral", {"cl": 6, "v": 70, "ka": 1.5}, source="allometric scaling")
    >>> design = trials.TrialDesign(dose_levels=[320], cohort_sizes=[12], sampling=[1, 4, 24], source="protocol")
    >>> priors = trials.Priors(pk=trials.Prior((1 / 4, 4), source="scaling literature"))
    >>> release = trials.calibrate(datasets.theophylline(), model, design, priors, backend="public", public_source=True)
    >>> round(release.model.typical["cl"], 1), round(release.model.typical["v"])
    (2.7, 32)
    """
    data = checks.frame("data", data)
    spent = _epsilon_to_spend(epsilon, backend, public_source)
    plan = make_plan(data, model, design, priors, spent, roles, covariates, method, split, layout, min_observations)
    if ledger is not None:
        checks.instance("ledger", ledger, Ledger)
    if spent is not None:
        noise.require_acknowledgment()
        if ledger is not None:
            if plan.bootstrapped:
                raise InputError("A ledger cannot account for a bootstrap covariate. Give it a public range or levels.")
            require_budget(ledger, spent)
    mechanism, version = Mechanism(plan), None if spent is None else noise.version()

    subjects = read_subjects(plan, data)
    records = subjects.events.records
    answers = mechanism.exact(contributions(plan, data, subjects))
    observed = {
        name: Distribution.observed(data[name], records.subject, records.n_subjects) for name in plan.bootstrapped
    }

    def draw() -> Release:
        noisy = {name: runs[0] for name, runs in mechanism.answer(answers).items()}
        return Release(Contents(plan, version, noisy, mechanism.estimate(noisy)), observed)

    if spent is None:
        release = draw()
    else:
        purpose = f"{plan.method.name}: {', '.join(plan.shares)}"
        release = spend(spent, purpose, fingerprints(data[plan.roles.id], subjects.events), ledger, draw)
    for message in release.warnings:
        warn(message, ReleaseWarning)
    return release


def make_plan(
    data: pd.DataFrame,
    model: StructuralModel,
    design: TrialDesign,
    priors: Priors,
    epsilon: Fraction | None = None,
    roles: Roles | None = None,
    covariates: Mapping[str, Covariate] | None = None,
    method: str = "simplex",
    split: Mapping[str, float] | None = None,
    layout: Layout | None = None,
    min_observations: int | None = None,
) -> Plan:
    """Check all that can fail before anything is spent. Of the data, only the column names are read."""
    check_pair(model, design)
    chosen = method_named(method)
    priors = chosen.priors(priors)
    if priors.pd is not None and model.pd == "none":
        raise InputError(
            'There is a pd prior, but the model has pd="none". Give the model an effect, or drop the prior.'
        )
    declared = checks.FrozenDict(checked_covariates(covariates))
    required = ["id", "time", "dv", "amt", *(["dvid"] if priors.pd is not None else [])]
    resolved = resolve(data, roles, required, taken=declared)
    for name in declared:
        checks.column(data, name, "a covariate")
    layout = study_layout(
        layout, headings(data, [*resolved.columns.values(), *declared]), model, design, resolved, declared
    )
    least = chosen.min_observations if min_observations is None else min_observations
    least = checks.whole("min_observations", least, at_least=1)
    shares = split_budget(epsilon, chosen.weights(priors, budgeted(declared), split))
    return Plan(model, design, priors, declared, resolved, layout, chosen, least, epsilon, shares)


def _epsilon_to_spend(epsilon: float | None, backend: str, public_source: bool) -> Fraction | None:
    if checks.choice("backend", backend, ("opendp", "public")) == "opendp":
        return exact("epsilon", epsilon)
    if public_source is not True:
        raise InputError('backend="public" adds no noise. Use it only on public data, and say so: public_source=True.')
    if epsilon is not None:
        exact("epsilon", epsilon)
    return None
