"""The best attacker on a release: one who knows everybody else's records, and asks whether you took part."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import expit

from pmxnoise.numerics import Floats
from pmxnoise.privacy import neighbours
from pmxnoise.privacy.backend import UNIT
from pmxnoise.trials.private.auditing import neighbouring_answers

MOST_QUERIES = 10
_RUNS = 20_000


@cache
def true_counts() -> Floats:
    """The only bin that the audit's extreme subject moves: what it holds without them, and with them."""
    without, with_subject = (study["pk"] / UNIT for study in neighbouring_answers("simplex", False, False))
    moved = np.abs(with_subject - without).argmax()
    return np.array([without[moved], with_subject[moved]])


def log_odds(released: Floats, epsilons: Sequence[float]) -> Floats:
    """How strongly the noisy counts of several queries (the last axis) say that the subject is in the study."""
    without, with_subject = true_counts()[:, None] * np.asarray(epsilons)
    return neighbours.evidence(released * np.asarray(epsilons), without, with_subject)


def accuracy(epsilons: Sequence[float]) -> float:
    """How often that attacker is right in the long run, given one query at each of these epsilons."""
    released = true_counts()[0] + _unit_noise()[:, : len(epsilons)] / np.asarray(epsilons)
    # Averaging each verdict's chance of being right, not counting hits, means that no simulation can pass the bound.
    return float(expit(np.abs(log_odds(released, epsilons))).mean())


@cache
def _unit_noise() -> Floats:
    return np.random.default_rng(0).laplace(size=(_RUNS, MOST_QUERIES))
