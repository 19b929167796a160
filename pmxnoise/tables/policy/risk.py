"""The chance that an attacker's estimate of the largest contribution is within a share beta of it.

The functions broadcast like NumPy's. Numbers of propositions are those that the dominoise manual cites.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pmxnoise.checks import bounded
from pmxnoise.tables.policy.loss import noise_sd


def risk_dominance(rho: ArrayLike, sigma_nu: ArrayLike, sigma_eps: ArrayLike, n: ArrayLike, beta: ArrayLike) -> Any:
    """Scenario I: an outsider takes the published total for the largest contribution (Proposition 5).

    Examples
    --------
    >>> round(float(risk_dominance(rho=0.85, sigma_nu=0.3, sigma_eps=0.03, n=6, beta=0.2)), 4)
    0.5647
    """
    return risk_prule(rho, 0, sigma_nu, sigma_eps, n, beta)


def risk_prule(
    rho: ArrayLike, rho2: ArrayLike, sigma_nu: ArrayLike, sigma_eps: ArrayLike, n: ArrayLike, beta: ArrayLike
) -> Any:
    """Scenario II: the second contributor, whose share is `rho2`, first subtracts their own value (Proposition 5).

    Examples
    --------
    >>> round(float(risk_prule(0.5, 0.5, sigma_nu=0.4, sigma_eps=0.031, n=4, beta=0.1)), 4)
    0.7907
    """
    sd = noise_sd(rho, sigma_nu, sigma_eps, n)
    rho, rho2, beta = bounded("rho", rho), bounded("rho2", rho2), bounded("beta", beta, above=0)
    return normal_between((1 - beta) * rho + rho2 - 1, (1 + beta) * rho + rho2 - 1, sd)


def risk_diff(sigma_eps: ArrayLike, beta: ArrayLike) -> Any:
    """The upper bound on the risk of differencing two cells (Proposition 7).

    Examples
    --------
    >>> round(float(risk_diff(sigma_eps=0.1, beta=0.2)), 4)
    0.9545
    """
    beta = bounded("beta", beta, above=0)
    return normal_between(-beta, beta, bounded("sigma_eps", sigma_eps, at_least=0))


def sigma_eps(beta: ArrayLike, tau: ArrayLike) -> Any:
    """The smallest `sigma_eps` that keeps the differencing risk at or under `tau` (Proposition 7).

    Examples
    --------
    >>> round(float(sigma_eps(beta=0.05, tau=0.95)), 4)
    0.0255
    """
    return bounded("beta", beta, above=0) / ndtri((1 + bounded("tau", tau, above=0, below=1)) / 2)


def normal_between(low: Any, high: Any, sd: Any) -> Any:
    """The probability that a centred normal lies between two bounds. Its `sd` may be zero."""
    sd = np.maximum(sd, 1e-150)
    return ndtr(high / sd) - ndtr(low / sd)
