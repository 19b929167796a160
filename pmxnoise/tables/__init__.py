"""Protect tables of sums with noise that grows with dominance, and whose risk and cost are known in closed form."""

from pmxnoise.tables.cells.reading import read_hierarchy, read_table
from pmxnoise.tables.noise.keys import draws
from pmxnoise.tables.noise.secret import keep_secret, new_secret
from pmxnoise.tables.policy.differencing import DifferencingGrid, calib_diff
from pmxnoise.tables.policy.frontier import Frontier, suggest_n
from pmxnoise.tables.policy.grid import DominanceGrid, calib_dominance
from pmxnoise.tables.policy.loss import loss_ci, loss_expectation
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.policy.risk import risk_diff, risk_dominance, risk_prule, sigma_eps
from pmxnoise.tables.publish.additive import AdditiveTable
from pmxnoise.tables.publish.perturbation import PerturbedTable, perturb
from pmxnoise.tables.publish.tabulation import Cells, tabulate

__all__ = [
    "AdditiveTable",
    "Cells",
    "DifferencingGrid",
    "DominanceGrid",
    "Frontier",
    "Params",
    "PerturbedTable",
    "calib_diff",
    "calib_dominance",
    "draws",
    "keep_secret",
    "loss_ci",
    "loss_expectation",
    "new_secret",
    "perturb",
    "read_hierarchy",
    "read_table",
    "risk_diff",
    "risk_dominance",
    "risk_prule",
    "sigma_eps",
    "suggest_n",
    "tabulate",
]
