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
from pmxnoise.tables.views.grid_figures import legible

_PLOTS = {
    "loss": ("Risk against loss", {"type": "tradeoff"}),
    "rho": ("Risk against dominance", {"type": "profile"}),
    "sigma_nu": ("Worst case by sigma_nu", {"type": "worst"}),
    "n": ("Worst case by n", {"type": "worst", "x_axis": "n"}),
}
# One row, so that the controls stay on the screen.
_MOST_PANELS = 4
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
        notices = chosen.overshoot_notices() or [Notice("All three risks are within their ceilings.", "good")]
        return Scene(chosen, f"The loss is {chosen.loss_text()}.", chosen.plot(), notices)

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
        kept = Kept(**{name: None if value == "all" else value for name, value in filters.items()})
        shown, note = legible(grid, kept, plot, _MOST_PANELS)
        figure = shown.plot(**_PLOTS[plot][1])
        figure = replace(figure, note=f"{figure.note} {note}")
        chosen = kept.of(grid)
        worst = chosen.thinned(sigma_nu=2, sigma_eps=2, n=2, beta=2).summary()["risk_max"]
        low, high = percent(worst.min()), percent(worst.max())
        reading = f"is {low}" if low == high else f"runs from {low} to {high} between the corners"
        return Scene(
            figure, f"With {counted(chosen.n_settings(), 'setting')} kept, the worst-case risk {reading}.", figure
        )

    def values(present: Floats) -> dict[str, Any]:
        return {"all": "all", **{digits(v, 4): v for v in present[spread(len(present), 100)].tolist()}}

    def betas(scenario: str) -> dict[str, Any]:
        present = [betas for each, betas in grid.betas.items() if scenario in (each.name, "all")]
        return values(np.unique(np.concatenate(present)))

    controls = {
        "plot": menu("Plot", {label: plot for plot, (label, _) in _PLOTS.items()}),
        "scenario": menu("Scenario", {scenario.name: scenario.name for scenario in grid.betas} | {"all": "all"}),
        "sigma_nu": menu("sigma_nu", values(grid.sigma_nu)),
        "n": menu("n", values(grid.n)),
        "beta": menu("beta", betas),
        "sigma_eps": menu("sigma_eps", values(grid.sigma_eps)),
    }
    return Explorer("How do risk and loss move across the grid?", scene, controls)
