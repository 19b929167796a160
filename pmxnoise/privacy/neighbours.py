"""The attack that epsilon limits: tell from a release whether one subject was in the study."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, expit

from pmxnoise.numerics import Floats


class Attack(NamedTuple):
    """How often a test said "in" when the subject was in and when they were out, and what that proves."""

    hit_rate: float
    false_alarm_rate: float
    epsilon_at_least: float


def evidence(releases: Floats, without: Floats, with_subject: Floats) -> Floats:
    """The Laplace log likelihood ratio of each release (a row), up to the noise scale. No test does better."""
    # Rounding keeps releases with equal evidence on one side of any threshold.
    return np.asarray((np.abs(releases - without) - np.abs(releases - with_subject)).sum(axis=-1).round(9))


def best_accuracy(epsilon: Any) -> Floats:
    """The most that any attacker can score on a fair coin between two neighbouring studies.

    Examples
    --------
    >>> round(float(best_accuracy(1)), 3)
    0.731
    """
    return np.asarray(expit(epsilon))


def attack(evidence_without: Floats, evidence_with: Floats, error_rate: float) -> Attack:
    """A lower bound on epsilon that is too high with probability at most `error_rate`.

    Epsilon-DP promises ``hit rate <= exp(epsilon) * false alarm rate``. A quarter of the runs choose the threshold,
    and the rest, untouched by that choice, bound both rates (Clopper and Pearson).
    """
    trial = len(evidence_with) // 4
    thresholds = np.unique(np.quantile(evidence_with[:trial], np.linspace(0, 0.995, 200), method="lower"))
    # The choice proves nothing, so it may be as bold as the larger share of the runs will allow.
    _, _, promise = _bounds(evidence_without[:trial], evidence_with[:trial], thresholds, error_rate ** (1 / 3))
    promise[thresholds <= evidence_without[:trial].min()] = -np.inf
    best = thresholds[[np.argmax(promise)]]
    hits, alarms, bound = _bounds(evidence_without[trial:], evidence_with[trial:], best, error_rate)
    return Attack(float(hits[0]), float(alarms[0]), max(float(bound[0]), 0.0))


def _bounds(out: Floats, inside: Floats, thresholds: Floats, error_rate: float) -> tuple[Floats, Floats, Floats]:
    runs = len(inside)
    hits, alarms = (runs - np.searchsorted(np.sort(scores), thresholds) for scores in (inside, out))

    def rate_at_least(count: Any) -> Any:
        return np.where(count > 0, betaincinv(np.maximum(count, 1), runs - count + 1, error_rate / 2), 1e-300)

    return hits / runs, alarms / runs, np.log(rate_at_least(hits) / (1 - rate_at_least(runs - alarms)))
