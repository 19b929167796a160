"""The rows to draw for params."""

import numpy as np
import pandas as pd

from pmxnoise.display.figure import Figure
from pmxnoise.tables.policy.loss import loss_expectation
from pmxnoise.tables.policy.params import SCENARIO_NAMES, Params
from pmxnoise.tables.seam import VIEWS
from pmxnoise.tables.views import policy_layouts


@VIEWS.register
def risks_and_loss(params: Params) -> Figure:
    rho = np.linspace(0, 1, 51)
    losses = pd.DataFrame({"rho": rho, "loss": loss_expectation(rho, *params.noise)})
    risks = pd.DataFrame([{**case, "scenario": SCENARIO_NAMES[case["scenario"]]} for case in params.worst_cases()])
    return Figure("Risk and loss", policy_layouts.risks_and_loss, {"risks": risks, "losses": losses})
