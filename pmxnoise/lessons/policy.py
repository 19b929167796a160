"""The noise for tables that a lesson starts from."""

from dataclasses import replace

from pmxnoise import checks
from pmxnoise.tables import Params


def committed(params: Params | None) -> Params:
    """The given params, with the course's noise wherever they have none yet."""
    given = Params(tau_dominance=0.5) if params is None else checks.instance("params", params, Params)
    sigma_eps = given.sigma_eps or given.commit_diff().sigma_eps
    return replace(given, sigma_eps=sigma_eps, sigma_nu=given.sigma_nu or 0.4, n=given.n or 4)
