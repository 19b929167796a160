"""What noisy answers say. This is post-processing: only public inputs and noisy values come in."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pmxnoise.display import Card, Notice, Shown, digits, noisy
from pmxnoise.numerics import Floats
from pmxnoise.privacy.estimators import level_counts, ratio_estimate, ratio_mean
from pmxnoise.privacy.populations import Axis
from pmxnoise.privacy.posterior import Reading, read
from pmxnoise.trials.declare.covariates import Covariate, Distribution
from pmxnoise.trials.declare.priors import QUANTITIES, Prior
from pmxnoise.trials.release.plan import VARYING, Plan, cv_of, shared_variance

_BOUNDARY = 0.02
_NEAR_BOUNDARY = 0.25
# A Laplace noise exceeds this many scales less than once in a hundred draws.
_BEYOND_NOISE = 5
# A spread replaces the declared one only if the SD of its log is under this, from at least this many subjects.
_SPREAD_TOLD, _FEWEST_FOR_SPREAD = 0.3, 5
# Once the public volume is off by this factor, a subject who was fitted with it keeps only this weight.
_WRONG_VOLUME, _WEIGHT_AT_WRONG_VOLUME = 1.3, 0.001
# Over fewer half-lives than this, a fit cannot tell a slow drug from a slower one, and stops short of the truth.
_FEWEST_HALF_LIVES = 1 / 3
_ADVICE = "trials.validate(data) shows the data steward why."


@dataclass(frozen=True, repr=False)
class Correction(Shown):
    """The factor for one quantity. Its 90% `interval` covers privacy noise only, not sampling error."""

    factor: float
    interval: tuple[float, float]
    at_prior_boundary: bool
    quantity: str = field(default="", compare=False)

    def text(self) -> str:
        """The factor and its interval in words."""
        low, high = map(digits, self.interval)
        spread = "" if self.interval[0] == self.interval[1] else f" (90% interval {noisy(low)} to {noisy(high)})"
        return f"{noisy(digits(self.factor))} times the public value{spread}"

    def _card(self) -> Card:
        notice = Notice("It lies at the boundary of its prior.", noisy=True)
        return Card(
            f"{self.quantity} correction".strip(), f"{self.text()}.", notices=[notice] if self.at_prior_boundary else []
        )


@dataclass(frozen=True)
class Findings:
    """What one query says, or all of them together. `variability` has the CVs that replace the declared ones."""

    n_subjects: float
    corrections: Mapping[str, Correction] = field(default_factory=dict)
    variability: Mapping[str, float] = field(default_factory=dict)
    distributions: Mapping[str, Distribution] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def combined(plan: Plan, parts: Iterable[Findings]) -> Findings:
    """All the queries' findings. The count is that of the first query."""
    first, *_ = parts = list(parts)
    corrections = {name: found for part in parts for name, found in part.corrections.items()}
    warnings = [*_noise_warnings(plan, first.n_subjects), *(text for part in parts for text in part.warnings)]
    warnings += [
        f"The {QUANTITIES[name].lower()} correction is at the boundary of its prior, so synthetic studies may reflect "
        "the boundary rather than the study. The prior may be too narrow, or the units may differ. "
        "In a small study, noise alone can do this."
        for name, found in corrections.items()
        if found.at_prior_boundary
    ]
    return Findings(
        max(float(first.n_subjects), 1.0),
        corrections,
        {name: cv for part in parts for name, cv in part.variability.items()},
        {name: found for part in parts for name, found in part.distributions.items()},
        tuple(warnings),
    )


def of_corrections(plan: Plan, priors: Mapping[str, Prior], axes: list[Axis], bins: Floats, scale: float) -> Findings:
    """Read the histogram of clearance and volume, or of the effect."""
    first = next(iter(priors))
    planned = plan.n_planned(first)
    found = read(bins, axes, scale, planned)
    readings = dict(zip(priors, found, strict=False))
    count = found[0].placed + max(bins.flat[-1], 0)
    on_placebo = min(plan.design.n_subjects - planned, count - found[0].placed)
    warnings = _unusable_warnings(f"the {first} correction", found[0].placed, count - on_placebo, scale)
    warnings += [
        _untold_warning(name, released=name in priors and _is_told(reading))
        for name, reading in zip(("pk", "volume"), found, strict=False)
        if reading.known < reading.placed / 2
    ]
    corrections = {name: _correction(priors[name], reading) for name, reading in readings.items()}
    if "volume" in readings and _misleads(readings["volume"], corrections["volume"]):
        discounted = [axes[0], axes[1]._replace(if_unknown=_WEIGHT_AT_WRONG_VOLUME)]
        readings[first] = read(bins, discounted, scale, planned)[0]
        corrections[first] = _correction(priors[first], readings[first])
    if first == "pk" and _may_stop_short(plan, priors["pk"], corrections):
        corrections["pk"] = replace(corrections["pk"], interval=(priors["pk"].range[0], corrections["pk"].interval[1]))
        warnings.append(
            "Sampling ends too early to tell how slowly this drug is cleared. The clearance is at most the released "
            "one, and may be well below it."
        )
    variability = {
        VARYING[name]: cv_of((reading.spread * priors[name].span) ** 2 - shared_variance(name, plan.model.iiv))
        for name, reading in readings.items()
        # An effect's ratio mixes the variability of several parameters, and a pile at a boundary hides the spread.
        if name != "pd" and _tells_spread(reading) and not corrections[name].at_prior_boundary
    }
    return Findings(count, corrections, variability, warnings=tuple(warnings))


def of_continuous(plan: Plan, name: str, axes: list[Axis], bins: Floats, scale: float) -> Findings:
    """Read the histogram of a continuous covariate."""
    (found,) = read(bins, axes, scale, plan.design.n_subjects)
    count = found.known + max(bins[-1], 0)
    low, high = limits = plan.covariates[name].range or (0, 1)
    sd = found.spread * (high - low) if _tells_spread(found) else None
    warnings = _unusable_warnings(f"the covariate {name}", found.known, count, scale)
    distribution = Distribution(limits, low + found.mean * (high - low), sd=sd)
    return Findings(count, distributions={name: distribution}, warnings=tuple(warnings))


def of_levels(plan: Plan, name: str, bins: Floats, scale: float) -> Findings:
    """Read the histogram of a categorical covariate."""
    known = float(bins[:-1].sum())
    counts = level_counts(bins[:-1], scale, max(known, plan.design.n_subjects)) if scale else bins[:-1]
    warnings = _unusable_warnings(f"the covariate {name}", known, bins.sum(), scale * np.sqrt(len(bins) / 3))
    distribution = Distribution.of_counts(plan.covariates[name].levels or (), counts)
    return Findings(float(bins.sum()), distributions={name: distribution}, warnings=tuple(warnings))


def of_classic_count(plan: Plan, count: float, scale: float) -> Findings:
    few = count + _BEYOND_NOISE * scale < plan.n_planned(next(iter(plan.priors.declared))) / 2
    return Findings(count, warnings=(f"Most of the design's subjects seem to be absent or unusable. {_ADVICE}",) * few)


def of_classic_sum(name: str, scaled_by: Prior | Covariate, total: float, count: float, scale: float) -> Findings:
    """The published estimate of a correction, or of a continuous covariate's mean."""
    exact = float(ratio_mean(total, count)) if count else 0.5
    mean, low, high = map(float, ratio_estimate(total, count, scale)) if scale else (exact, exact, exact)
    if isinstance(scaled_by, Prior):
        interval = float(scaled_by.factor(low)), float(scaled_by.factor(high))
        return Findings(
            count, {name: Correction(float(scaled_by.factor(mean)), interval, min(mean, 1 - mean) <= _BOUNDARY)}
        )
    least, most = limits = scaled_by.range or (0, 1)
    return Findings(count, distributions={name: Distribution(limits, least + mean * (most - least))})


def _correction(prior: Prior, found: Reading) -> Correction:
    if not _is_told(found):
        return Correction(float(np.clip(1, *prior.range)), prior.range, False)
    factor, low, high = prior.factor(np.array(found[:3])).tolist()
    # The interval must reach an end and also stay near it, or noise alone could explain the values.
    reaches = min(found.low, 1 - found.high) <= _BOUNDARY and min(found.high, 1 - found.low) <= _NEAR_BOUNDARY
    return Correction(factor, (low, high), reaches or min(found.mean, 1 - found.mean) <= _BOUNDARY)


def _misleads(volume: Reading, correction: Correction) -> bool:
    """Whether the public volume is clearly wrong, and more than a few subjects were fitted with it."""
    low, high = correction.interval
    is_wrong = not low <= 1 <= high and abs(math.log(correction.factor)) > math.log(_WRONG_VOLUME)
    return is_wrong and volume.known < 0.95 * volume.placed


def _may_stop_short(plan: Plan, prior: Prior, corrections: Mapping[str, Correction]) -> bool:
    """Whether the fits came down from their start to a clearance that is too low for the design to measure."""
    clearance = corrections["pk"]
    if clearance.interval[1] >= prior.factor(0.5):
        return False
    typical = plan.model.typical
    volume = (typical["v"] + typical.get("v2", 0)) * (corrections["volume"].factor if "volume" in corrections else 1)
    half_life = math.log(2) * volume / (typical["cl"] * clearance.factor)
    return plan.design.follow_up < _FEWEST_HALF_LIVES * half_life


def _is_told(found: Reading) -> bool:
    """A fifth of the subjects must tell it, or in a large study a twentieth and five more. Chance picks fewer."""
    return found.known > min(found.placed / 5, found.placed / 20 + 5)


def _tells_spread(found: Reading) -> bool:
    return _is_told(found) and found.spread_doubt < _SPREAD_TOLD and found.known >= _FEWEST_FOR_SPREAD


def _untold_warning(name: str, released: bool) -> str:
    quantity = QUANTITIES[name].lower()
    outcome = f"The {quantity} rests on the few that can." if released else f"The {quantity} stays at its public value."
    if name == "pk":
        return f"Most subjects' samples cannot tell clearance from volume, as when sampling ends early. {outcome}"
    caveat = "" if released else " The clearance may be right only if that value is."
    return f"Most subjects' samples cannot tell volume from clearance, as with troughs alone. {outcome}{caveat}"


def _unusable_warnings(what: str, known: float, count: float, scale: float) -> list[str]:
    mostly = (count - known) - known > _BEYOND_NOISE * scale or not (scale or count)
    return [f"Most subjects seem to be unusable for {what}. {_ADVICE}"] if mostly else []


def _noise_warnings(plan: Plan, count: float) -> list[str]:
    share = next(iter(plan.shares.values()))
    if share is None:
        return []
    # Heavy noise can inflate the count and hide itself, so the design's size stands unless the count rules it out.
    planned = plan.n_planned(next(iter(plan.priors.declared)))
    credible = count if count > plan.design.n_subjects + 2 * _BEYOND_NOISE / share else min(count, planned)
    if max(credible, 1) * share > plan.method.least_information:
        return []
    return [
        "The noise is as wide as the prior, so this release says next to nothing beyond what was assumed. "
        "Prior-only generation costs no privacy, and preflight shows this before anything is spent."
    ]
