"""Protect tables of sums with noise that grows with dominance, and whose risk and cost are known in closed form."""

from pmxnoise.tables.differencing import DifferencingGrid, calib_diff
from pmxnoise.tables.frontier import Frontier, suggest_n
from pmxnoise.tables.grid import DominanceGrid, calib_dominance
from pmxnoise.tables.keys import draws
from pmxnoise.tables.loss import loss_ci, loss_expectation
from pmxnoise.tables.params import Params
from pmxnoise.tables.perturbation import PerturbedTable, perturb
from pmxnoise.tables.reading import read_hierarchy, read_table
from pmxnoise.tables.risk import risk_diff, risk_dominance, risk_prule, sigma_eps
from pmxnoise.tables.secret import new_secret
from pmxnoise.tables.tabulation import Cells, tabulate

__all__ = [
    "Cells",
    "DifferencingGrid",
    "DominanceGrid",
    "Frontier",
    "Params",
    "PerturbedTable",
    "calib_diff",
    "calib_dominance",
    "draws",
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
