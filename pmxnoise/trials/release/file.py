"""A release as JSON. The format is described in docs/formats.md."""

import hashlib
import json
import math
from dataclasses import asdict
from fractions import Fraction
from typing import Any

import numpy as np

from pmxnoise import checks
from pmxnoise.files.documents import Format
from pmxnoise.trials.declare.covariates import Covariate, Distribution
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Prior, Priors
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.private.queries import METHODS, Plan
from pmxnoise.trials.release.findings import Correction, Findings
from pmxnoise.trials.release.release import Release

FORMAT = Format("pmxnoise release", 1)


def to_document(release: Release) -> dict[str, Any]:
    """Public inputs, noisy values and what was derived from them. Bootstrap distributions are never included."""
    plan = release._plan
    accounting = release.accounting.astype(object)
    content = {
        "format": FORMAT.name,
        "version": FORMAT.version,
        "formal_dp": release.formal_dp,
        "epsilon": None if release._epsilon is None else str(release._epsilon),
        "opendp_version": release._opendp_version,
        "method": plan.method,
        "min_observations": plan.min_observations,
        "accounting": accounting.where(accounting.notna(), None).to_dict("records"),
        "noisy_values": {query: values.tolist() for query, values in release._answers.items()},
        "n_subjects": release.n_subjects,
        "corrections": {name: asdict(found) for name, found in release.corrections.items()},
        "covariate_estimates": {name: asdict(found) for name, found in release.covariates.items()},
        "warnings": release.warnings,
        "model": asdict(plan.model),
        "design": asdict(plan.design),
        "priors": {name: asdict(prior) for name, prior in plan.priors.declared.items()},
        # A list, because the order of the covariates decides which random numbers each one gets.
        "covariates": [{"name": name, **asdict(covariate)} for name, covariate in plan.covariates.items()],
        "roles": {**plan.roles.columns, "endpoints": plan.roles.endpoints},
    }
    return {**content, "checksum": _checksum(content)}


def from_document(document: dict[str, Any]) -> Release:
    """Rebuild a release. The estimates are read, not recomputed, so that they never change."""
    plan = Plan(
        model=StructuralModel(**document["model"]),
        design=TrialDesign(**document["design"]),
        priors=Priors(**{name: Prior(**prior) for name, prior in document["priors"].items()}),
        covariates={entry["name"]: Covariate(**_without(entry, "name")) for entry in document["covariates"]},
        roles=Roles(**document["roles"]),
        method=checks.choice("method", document["method"], METHODS),
        min_observations=document["min_observations"],
    )
    findings = Findings(
        n_subjects=checks.number("n_subjects", document["n_subjects"], at_least=1),
        corrections={name: Correction(**_with_tuples(document["corrections"][name])) for name in plan.priors.declared},
        distributions={
            name: Distribution(**_with_tuples(document["covariate_estimates"][name])) for name in plan.budgeted
        },
        warnings=tuple(document["warnings"]),
    )
    epsilon = None if document["epsilon"] is None else Fraction(document["epsilon"])
    answers = {query: np.array(document["noisy_values"][query], float) for query in plan.dimensions}
    _check_accounting(document["accounting"], plan, epsilon)
    if document["checksum"] != _checksum(_without(document, "checksum")):
        raise ValueError("its content does not match its checksum, so it was changed after it was saved.")
    return Release(plan, epsilon, document["opendp_version"], answers, findings)


def _check_accounting(rows: list[dict[str, Any]], plan: Plan, epsilon: Fraction | None) -> None:
    if [(row["query"], row["dimensions"]) for row in rows] != list(plan.dimensions.items()):
        raise ValueError("its accounting does not list the queries that its inputs call for.")
    shares = [Fraction(row["epsilon"] or 0) for row in rows]
    total, claimed = sum(shares), epsilon or 0
    if total > claimed or not math.isclose(total, claimed) or (claimed and min(shares) <= 0):
        raise ValueError(f"its accounting adds up to epsilon {float(total):.15g}, but it claims {float(claimed):.15g}.")


def _checksum(content: dict[str, Any]) -> str:
    """It catches accidents. It is no signature: anyone can compute it."""
    # Numbers are compared as floats, so that a tool which rewrites 1.0 as 1 does no harm.
    canonical = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()


def _without(entry: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name != key}


def _with_tuples(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in entry.items()}
