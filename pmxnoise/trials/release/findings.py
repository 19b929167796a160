"""What noisy answers say. This is post-processing: only public inputs and noisy values come in."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pmxnoise.display import Card, Notice, Shown, digits, noisy
from pmxnoise.numerics import Floats
from pmxnoise.privacy.estimators import Estimate, posterior_estimate, ratio_estimate, ratio_mean
from pmxnoise.trials.declare.covariates import Distribution
from pmxnoise.trials.declare.priors import QUANTITIES, Prior
from pmxnoise.trials.private.queries import COUNT, Plan, covariate_query
from pmxnoise.trials.release.preflight import noise_share

_BOUNDARY = 0.02
_NEAR_BOUNDARY = 0.25
# A Laplace noise exceeds this many scales less than once in a hundred draws.
_BEYOND_NOISE = 5


@dataclass(frozen=True, repr=False)
class Correction(Shown):
    """The factor for one quantity. Its 90% `interval` covers privacy noise only, not sampling error."""

    factor: float
    interval: tuple[float, float]
    at_prior_boundary: bool

    def _text(self) -> str:
        low, high = self.interval
        spread = "" if low == high else f" (90% interval {noisy(digits(low))} to {noisy(digits(high))})"
        return f"{noisy(digits(self.factor))} times the public value{spread}"

    def _card(self) -> Card:
        notice = Notice("It lies at the boundary of its prior.", noisy=True)
        return Card("Correction", f"{self._text()}.", notices=[notice] if self.at_prior_boundary else [])


@dataclass(frozen=True)
class Findings:
    """Everything that is derived from the noisy answers."""

    n_subjects: float
    corrections: Mapping[str, Correction]
    distributions: Mapping[str, Distribution]
    warnings: tuple[str, ...]


def interpret(plan: Plan, answers: Mapping[str, Floats], epsilon: float | None) -> Findings:
    """Estimate each quantity, and say where the release conveys little. `epsilon` is None without noise."""
    scale = len(answers) / epsilon if epsilon else 0.0
    simplex = plan.method == "simplex"
    count = float(np.mean([bins.sum() for bins in answers.values()]) if simplex else answers[COUNT][0])

    def estimate(query: str) -> Estimate:
        values = answers[query]
        if scale:
            return (
                posterior_estimate(values[0], values[1], scale) if simplex else ratio_estimate(values[0], count, scale)
            )
        usable = values[:2].sum() if simplex else count
        mean = ratio_mean(values[0], usable) if usable else np.asarray(0.5)
        return Estimate(mean, mean, mean)

    corrections = {name: _correction(prior, estimate(name), simplex) for name, prior in plan.priors.declared.items()}
    distributions = {}
    for name, covariate in plan.budgeted.items():
        query = covariate_query(name)
        if covariate.range:
            low, high = covariate.range
            distributions[name] = Distribution(covariate.range, low + float(estimate(query).mean) * (high - low))
        elif covariate.levels:
            distributions[name] = Distribution.of_counts(covariate.levels, answers[query][: len(covariate.levels)])
    warnings = [*_noise_warnings(plan, count, epsilon, scale), *_unusable_warnings(plan, answers, count, scale)]
    warnings += [_boundary_warning(name, simplex) for name, found in corrections.items() if found.at_prior_boundary]
    return Findings(max(count, 1.0), corrections, distributions, tuple(warnings))


def _correction(prior: Prior, estimate: Estimate, simplex: bool) -> Correction:
    mean, low, high = map(float, estimate)
    at_boundary = min(mean, 1 - mean) <= _BOUNDARY
    if simplex:
        # The interval must reach an end and also stay near it, or noise alone could explain the values.
        at_boundary |= min(low, 1 - high) <= _BOUNDARY and min(high, 1 - low) <= _NEAR_BOUNDARY
    return Correction(float(prior.factor(mean)), (float(prior.factor(low)), float(prior.factor(high))), at_boundary)


def _noise_warnings(plan: Plan, count: float, epsilon: float | None, scale: float) -> list[str]:
    if epsilon is None:
        return []
    # Heavy noise can inflate the count and hide itself, so the design's size stands unless the count rules it out.
    planned = plan.design.n_subjects
    credible = count if count > planned + 2 * _BEYOND_NOISE * scale else min(count, planned)
    if noise_share(1 + len(plan.priors.declared) + len(plan.budgeted), epsilon, max(credible, 1)) < 1:
        return []
    return [
        "The noise is as wide as the prior, so this release says next to nothing beyond what was assumed. "
        "Prior-only generation costs no privacy, and preflight shows this before anything is spent."
    ]


def _unusable_warnings(plan: Plan, answers: Mapping[str, Floats], count: float, scale: float) -> list[str]:
    advice = "trials.validate(data) shows the data steward why."
    if plan.method == "classic":
        few = count + _BEYOND_NOISE * scale < plan.design.n_subjects / 2
        return [f"Most of the design's subjects seem to be absent or unusable. {advice}"] if few else []
    names = {name: f"the {name} correction" for name in plan.priors.declared}
    names |= {covariate_query(name): f"the covariate {name}" for name in plan.budgeted}
    return [
        f"Most subjects seem to be unusable for {names[query]}. {advice}"
        for query, bins in answers.items()
        if bins[-1] - bins[:-1].sum() > _BEYOND_NOISE * scale * np.sqrt(len(bins) / 3) or not (scale or bins.any())
    ]


def _boundary_warning(name: str, simplex: bool) -> str:
    return (
        f"The {QUANTITIES[name].lower()} correction is at the boundary of its prior, so synthetic studies may reflect "
        "the boundary rather than the study. The prior may be too narrow, or the units may differ. "
        f"Noise alone does this {'now and then' if simplex else 'often'} in a small study."
    )
