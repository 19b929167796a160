"""Live views of the tables engine. None of them reads data."""

from dataclasses import replace
from typing import Any

import numpy as np

from pmxnoise.display import Notice, counted, digits, percent
from pmxnoise.display.explorer import Explorer, Scene, menu, slider, steps
from pmxnoise.numerics import Floats, spread
from pmxnoise.tables.policy.differencing import DifferencingGrid
from pmxnoise.tables.policy.grid import DominanceGrid, Kept
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.seam import VIEWS

_PLOTS = {
    "Risk against loss": {"type": "tradeoff"},
    "Risk against dominance": {"type": "profile"},
    "Worst case against sigma_nu": {"type": "worst"},
    "Worst case against n": {"type": "worst", "x_axis": "n"},
}
_COSTS = {
    "CI": ("Loss bound", "how far most cells move at the least"),
    "EZ": ("Mean loss", "how far cells move on average at the least"),
    "sigma_eps": ("sigma_eps", "the noise that every cell gets"),
}


def noise_sliders(params: Params) -> dict[str, Any]:
    """Sliders that start on the params' own values, or on a reasonable choice."""
    return {
        "sigma_eps": slider(
            "sigma_eps", steps(0.005, 0.15, 0.005), params.sigma_eps or params.commit_diff().sigma_eps or 0
        ),
        "sigma_nu": slider("sigma_nu", steps(0.02, 0.8, 0.02), params.sigma_nu or 0.4),
        "n": slider("n", steps(1, 20, 0.5), params.n or 4),
    }


@VIEWS.register
def explore_params(params: Params) -> Explorer:
    def scene(**noise: float) -> Scene:
        chosen = replace(params, **noise)
        notices = chosen._overshoot_notices() or [Notice("All three risks are within their ceilings.", "good")]
        return Scene(chosen, f"The loss is {chosen._loss_text()}.", chosen.plot(), notices)

    return Explorer("Which noise meets the policy, and at what cost?", scene, noise_sliders(params))


@VIEWS.register
def explore_differencing(grid: DifferencingGrid) -> Explorer:
    def scene(loss: str) -> Scene:
        figure = grid.plot(loss)
        return Scene(
            figure, f"A lower ceiling or a wider beta needs more noise. The x axis is {_COSTS[loss][1]}.", figure
        )

    controls = {"loss": menu("Cost", {label: loss for loss, (label, _) in _COSTS.items()})}
    return Explorer("What does a differencing ceiling cost?", scene, controls)


@VIEWS.register
def explore_grid(grid: DominanceGrid) -> Explorer:
    def scene(plot: str, **filters: Any) -> Scene:
        kept: dict[str, Any] = {name: None if value == "all" else value for name, value in filters.items()}
        figure = grid.plot(**_PLOTS[plot], **kept)
        chosen = Kept(**kept).of(grid)
        worst = chosen._thinned(sigma_nu=2, sigma_eps=2, n=2, beta=2).summary()["risk_max"]
        low, high = percent(worst.min()), percent(worst.max())
        reading = f"is {low}" if low == high else f"runs from {low} to {high} between the corners"
        return Scene(
            figure, f"With {counted(chosen._n_settings(), 'setting')} kept, the worst-case risk {reading}.", figure
        )

    def values(name: str, present: Floats) -> Any:
        return menu(name, {"all": "all", **{digits(v, 4): v for v in present[spread(len(present), 100)].tolist()}})

    controls = {
        "plot": menu("Plot", {name: name for name in _PLOTS}),
        "scenario": menu("Scenario", {scenario.name: scenario.name for scenario in grid.betas} | {"all": "all"}),
        "sigma_nu": values("sigma_nu", grid.sigma_nu),
        "n": values("n", grid.n),
        "beta": values("beta", np.unique(np.concatenate(list(grid.betas.values())))),
        "sigma_eps": values("sigma_eps", grid.sigma_eps),
    }
    return Explorer("How do risk and loss move across the grid?", scene, controls)
