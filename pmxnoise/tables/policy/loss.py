"""What the noise costs. A total Y is published as Y (1 + Z), with Z = rho^n nu + eps and rho = X1 / Y.

The functions broadcast like NumPy's. Numbers of propositions are those that the dominoise manual cites.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pmxnoise.checks import bounded


def noise_sd(rho: ArrayLike, sigma_nu: ArrayLike, sigma_eps: ArrayLike, n: ArrayLike) -> Any:
    """The standard deviation of Z."""
    rho = bounded("rho", rho, at_least=0, at_most=1)
    sigma_nu, sigma_eps = bounded("sigma_nu", sigma_nu, at_least=0), bounded("sigma_eps", sigma_eps, at_least=0)
    n = bounded("n", n, above=0)
    return np.sqrt(rho ** (2 * n) * sigma_nu**2 + sigma_eps**2)


def loss_expectation(rho: ArrayLike, sigma_nu: ArrayLike, sigma_eps: ArrayLike, n: ArrayLike) -> Any:
    """The mean absolute relative loss, E|Z| (Proposition 3).

    Examples
    --------
    >>> round(float(loss_expectation(rho=1, sigma_nu=0.3, sigma_eps=0.03, n=6)), 4)
    0.2406
    """
    return np.sqrt(2 / np.pi) * noise_sd(rho, sigma_nu, sigma_eps, n)


def loss_ci(rho: ArrayLike, sigma_nu: ArrayLike, sigma_eps: ArrayLike, n: ArrayLike, level: ArrayLike = 0.95) -> Any:
    """The L for which Z lies within [-L, L] with probability `level` (Definition 4).

    Examples
    --------
    >>> round(float(loss_ci(rho=1, sigma_nu=0.3, sigma_eps=0.03, n=6)), 4)
    0.5909
    """
    level = bounded("level", level, above=0, below=1)
    return ndtri((1 + level) / 2) * noise_sd(rho, sigma_nu, sigma_eps, n)
