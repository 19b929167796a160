"""The public inputs of a calibration, and how they divide its budget."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.privacy.budget import shares
from pmxnoise.privacy.populations import Axis, axes_for
from pmxnoise.trials.declare.covariates import Covariate
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Prior, Priors
from pmxnoise.trials.events.roles import Roles

COUNT = "subject_count"
# The parameter whose variability between subjects goes with each correction.
VARYING = {"pk": "cl", "volume": "v", "pd": "baseline"}
_LEAST_SPREAD = 0.15
_KINETICS_WEIGHT = 3


def covariate_query(name: str) -> str:
    """The name of a covariate's query, which no correction can have."""
    return f"covariate:{name}"


def log_variance(cv: float) -> float:
    """The variance of the log of a lognormal with this coefficient of variation."""
    return math.log1p(cv**2)


def cv_of(variance: float) -> float:
    """The inverse of `log_variance`, kept within reason."""
    return math.sqrt(math.expm1(min(max(variance, 0), 4)))


def correction_axes(priors: Mapping[str, Prior], iiv: Mapping[str, float], information: float) -> list[Axis]:
    """The axes of one query's histogram. `information` is planned subjects times the query's epsilon."""
    spreads = [
        max(math.sqrt(log_variance(iiv.get(VARYING[name], 0)) + shared_variance(name, iiv)), _LEAST_SPREAD) / prior.span
        for name, prior in priors.items()
    ]
    axes = axes_for(spreads, information)
    # An unreleased volume keeps a single knot, which counts the subjects whose samples could tell it.
    return [*axes, Axis(1, 1.0)] if list(priors) == ["pk"] else axes


def shared_variance(name: str, iiv: Mapping[str, float]) -> float:
    """A fit cannot see bioavailability, so its variability shows in both clearance and volume."""
    return 0.0 if name == "pd" else log_variance(iiv.get("f", 0))


@dataclass(frozen=True)
class Method:
    """What sets a method apart before any query is asked.

    Attributes
    ----------
    asks_count
        Whether the count is a query of its own. Only subjects who give every correction are then counted.
    whole_curve
        Whether volume is corrected too, and the budget may be split unevenly.
    least_information
        Up to this many subjects times the first query's epsilon, the noise is as wide as the prior.
    """

    name: str
    asks_count: bool
    whole_curve: bool
    min_observations: int
    least_information: float

    def priors(self, priors: Priors) -> Priors:
        """The priors as this method uses them."""
        if checks.instance("priors", priors, Priors).volume and not self.whole_curve:
            raise InputError(f"The {self.name} method corrects no volume. Drop the volume prior, or use the default.")
        return priors if self.whole_curve else replace(priors, volume=False)

    def weights(self, priors: Priors, covariates: Collection[str], split: Any) -> dict[str, float]:
        """Each query's weight in the budget. By default the kinetics get three parts, and at least half."""
        queries = {name: name for name in priors.declared} | {covariate_query(name): name for name in covariates}
        if not self.whole_curve:
            if split is not None:
                raise InputError(f"The {self.name} method splits its budget evenly. Drop split, or use the default.")
            return dict.fromkeys([COUNT, *queries], 1.0)
        chosen = {"pk": float(max(_KINETICS_WEIGHT, len(queries) - 1))}
        for name, weight in checks.mapping("split", {} if split is None else split).items():
            checks.choice("A key of split", name, list(queries.values()))
            chosen[name] = checks.number(f"The weight of {name} in split", weight, at_least=1e-3, at_most=1e3)
        return {query: chosen.get(name, 1.0) for query, name in queries.items()}


SIMPLEX = Method("simplex", asks_count=False, whole_curve=True, min_observations=1, least_information=2)
CLASSIC = Method("classic", asks_count=True, whole_curve=False, min_observations=3, least_information=1)
_METHODS = {method.name: method for method in (SIMPLEX, CLASSIC)}


def method_named(name: Any) -> Method:
    return _METHODS[checks.choice("method", name, _METHODS)]


def budgeted(covariates: Mapping[str, Covariate]) -> dict[str, Covariate]:
    """The covariates that cost a share."""
    return {name: covariate for name, covariate in covariates.items() if not covariate.from_data}


def split_budget(epsilon: Fraction | None, weights: Mapping[str, float]) -> dict[str, float | None]:
    """Each query's epsilon; None without noise."""
    if epsilon is None:
        return dict.fromkeys(weights)
    return dict(zip(weights, shares(epsilon, list(weights.values())), strict=True))


@dataclass(frozen=True)
class Plan:
    """All that is public about a calibration. `shares` has each query's epsilon, which is None without noise."""

    model: StructuralModel
    design: TrialDesign
    priors: Priors
    covariates: Mapping[str, Covariate]
    roles: Roles
    layout: Layout | None
    method: Method
    min_observations: int
    epsilon: Fraction | None
    shares: Mapping[str, float | None]

    @property
    def budgeted(self) -> dict[str, Covariate]:
        return budgeted(self.covariates)

    def n_planned(self, correction: str) -> int:
        """How many of the design's subjects can give this correction. Those on placebo show only the effect."""
        sizes = enumerate(self.design.cohort_sizes)
        return sum(size for cohort, size in sizes if correction == "pd" or self.design.amounts(cohort).any())

    @property
    def bootstrapped(self) -> list[str]:
        """The covariates that come from the data without noise."""
        return [name for name, covariate in self.covariates.items() if covariate.from_data]
