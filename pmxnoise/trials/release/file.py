"""What a release holds, and its JSON. The format is described in docs/formats.md."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pmxnoise import checks
from pmxnoise.files.documents import Format
from pmxnoise.numerics import Floats
from pmxnoise.trials.declare.covariates import Covariate, Distribution
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Prior, Priors
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.release.findings import Correction, Findings
from pmxnoise.trials.release.plan import Plan, method_named

FORMAT = Format("pmxnoise release", 2)


@dataclass(frozen=True)
class Contents:
    """Public inputs, noisy values and what was derived from them. Bootstrap distributions are never included."""

    plan: Plan
    opendp_version: str | None
    noisy_values: Mapping[str, Floats]
    findings: Findings

    @property
    def is_preview(self) -> bool:
        """Whether its noise was only simulated."""
        return self.plan.epsilon is not None and self.opendp_version is None

    @property
    def formal_dp(self) -> bool:
        return self.plan.epsilon is not None and not self.is_preview and not self.plan.bootstrapped

    @property
    def accounting(self) -> list[dict[str, Any]]:
        mechanism = "simulated" if self.is_preview else "laplace"
        return [
            {
                "query": query,
                "mechanism": mechanism if share else "none",
                "epsilon": share,
                "delta": 0.0 if share else None,
                "sensitivity": 1.0,
                "dimensions": self.noisy_values[query].size,
            }
            for query, share in self.plan.shares.items()
        ]


def to_document(contents: Contents) -> dict[str, Any]:
    plan, findings = contents.plan, contents.findings
    content = {
        "format": FORMAT.name,
        "version": FORMAT.version,
        "formal_dp": contents.formal_dp,
        "epsilon": None if plan.epsilon is None else str(plan.epsilon),
        "opendp_version": contents.opendp_version,
        "method": plan.method.name,
        "min_observations": plan.min_observations,
        "accounting": contents.accounting,
        "noisy_values": {query: values.tolist() for query, values in contents.noisy_values.items()},
        "n_subjects": findings.n_subjects,
        "corrections": {name: _without(asdict(found), "quantity") for name, found in findings.corrections.items()},
        "variability": dict(findings.variability),
        "covariate_estimates": {name: asdict(found) for name, found in findings.distributions.items()},
        "warnings": findings.warnings,
        "model": asdict(plan.model),
        "design": asdict(plan.design),
        "priors": asdict(plan.priors),
        # A list, because the order of the covariates decides which random numbers each one gets.
        "covariates": [{"name": name, **asdict(covariate)} for name, covariate in plan.covariates.items()],
        "roles": plan.roles.as_dict(),
        "layout": None if plan.layout is None else asdict(plan.layout),
    }
    return {**content, "checksum": _checksum(content)}


def read_document(saved: dict[str, Any]) -> Contents:
    """The estimates are read, not recomputed, so that they never change."""
    document = _from_version_1(saved) if saved["version"] == 1 else saved
    plan = Plan(
        model=StructuralModel.from_saved(document["model"]),
        design=TrialDesign(**document["design"]),
        priors=Priors(**{name: prior and Prior(**prior) for name, prior in document["priors"].items()}),
        covariates={entry["name"]: Covariate(**_without(entry, "name")) for entry in document["covariates"]},
        roles=Roles(**document["roles"]),
        layout=None if document["layout"] is None else Layout(**document["layout"]),
        method=method_named(document["method"]),
        min_observations=document["min_observations"],
        epsilon=None if document["epsilon"] is None else Fraction(document["epsilon"]),
        shares={row["query"]: row["epsilon"] for row in document["accounting"]},
    )
    findings = Findings(
        n_subjects=checks.number("n_subjects", document["n_subjects"], at_least=1),
        corrections={name: Correction(**_with_tuples(document["corrections"][name])) for name in plan.priors.released},
        variability=dict(document["variability"]),
        distributions={
            name: Distribution(**_with_tuples(document["covariate_estimates"][name])) for name in plan.budgeted
        },
        warnings=tuple(document["warnings"]),
    )
    noisy_values = {query: np.array(values, float) for query, values in document["noisy_values"].items()}
    _check_accounting(document["accounting"], plan, noisy_values)
    if saved["checksum"] != _checksum(_without(saved, "checksum")):
        raise ValueError("its content does not match its checksum, so it was changed after it was saved.")
    return Contents(plan, document["opendp_version"], noisy_values, findings)


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 released no volume and no variability, and kept no layout."""
    return {**document, "priors": {**document["priors"], "volume": False}, "variability": {}, "layout": None}


def _check_accounting(rows: list[dict[str, Any]], plan: Plan, noisy_values: Mapping[str, Floats]) -> None:
    called_for = plan.method.weights(plan.priors, plan.budgeted, None)
    if [(row["query"], row["dimensions"]) for row in rows] != [(name, noisy_values[name].size) for name in called_for]:
        raise ValueError("its accounting does not list the queries that its inputs call for.")
    shares = [Fraction(row["epsilon"] or 0) for row in rows]
    total, claimed = sum(shares), plan.epsilon or 0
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
