"""The only functions of the data that leave a study. Adding or removing a subject moves each by at most `UNIT`.

The argument, query by query, is in docs/privacy.md.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pmxnoise.columns import as_numbers, matching
from pmxnoise.numerics import Floats, Ints
from pmxnoise.privacy.backend import UNIT
from pmxnoise.trials.declare.covariates import Covariate, first_rows
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.events.rows import MISSING_CODES, Dosing, Records
from pmxnoise.trials.events.timeline import Events, order_events
from pmxnoise.trials.private import corrections

METHODS = ("simplex", "classic")
COUNT = "subject_count"


def covariate_query(name: str) -> str:
    """The name of a covariate's query, which no correction can have."""
    return f"covariate:{name}"


@dataclass(frozen=True)
class Plan:
    """The public inputs of a calibration."""

    model: StructuralModel
    design: TrialDesign
    priors: Priors
    covariates: Mapping[str, Covariate]
    roles: Roles
    method: str
    min_observations: int

    @property
    def budgeted(self) -> dict[str, Covariate]:
        """The covariates that cost a share."""
        return {name: covariate for name, covariate in self.covariates.items() if not covariate.from_data}

    @property
    def dimensions(self) -> dict[str, int]:
        """The queries, each with the number of values that it releases."""
        simplex = self.method == "simplex"
        sizes = dict.fromkeys(self.priors.declared, 3 if simplex else 1)
        for name, covariate in self.budgeted.items():
            sizes[covariate_query(name)] = len(covariate.levels) + simplex if covariate.levels else 3 if simplex else 1
        return sizes if simplex else {COUNT: 1, **sizes}

    def events(self, data: pd.DataFrame) -> Events:
        return order_events(data, self.roles, Dosing(self.model.route, self.design.duration))


def exact_answers(plan: Plan, data: pd.DataFrame, events: Events) -> dict[str, Ints]:
    """Every query's un-noised answer, in which one subject counts as `UNIT`."""
    positions = _prior_positions(plan, events)
    simplex = plan.method == "simplex"
    counted = np.logical_and.reduce([~np.isnan(position) for position in positions.values()]) | simplex
    summed: Callable[[Floats], Ints] = simplex_histogram if simplex else bounded_sum
    answers = {} if simplex else {COUNT: np.array([counted.sum() * UNIT])}
    answers |= {name: summed(position[counted]) for name, position in positions.items()}
    for name, covariate in plan.budgeted.items():
        if covariate.levels:
            histogram = level_histogram(_levels(data[name], covariate, events.records)[counted], len(covariate.levels))
            answers[covariate_query(name)] = histogram if simplex else histogram[:-1]
        elif covariate.range:
            answers[covariate_query(name)] = summed(
                _range_positions(data[name], *covariate.range, events.records)[counted]
            )
    return answers


def clipped_units(positions: Floats) -> Ints:
    """Each subject's value as an integer from 0 to `UNIT`. The privacy guarantee rests on this clip."""
    return np.rint(np.clip(positions, 0, 1) * UNIT).astype(np.int64)


def simplex_histogram(positions: Floats) -> Ints:
    """A subject adds (u, 1 - u, 0), or (0, 0, 1) if they have no value."""
    usable = clipped_units(positions[~np.isnan(positions)])
    return np.array([usable.sum(), (UNIT - usable).sum(), (len(positions) - len(usable)) * UNIT])


def bounded_sum(positions: Floats) -> Ints:
    """A subject adds u. One without a value is in the count all the same, so they add a neutral half."""
    return np.array([clipped_units(np.where(np.isnan(positions), 0.5, positions)).sum()])


def level_histogram(levels: Ints, n_levels: int) -> Ints:
    """A subject adds 1 to their level's bin, or to a last bin for anything else."""
    return np.bincount(np.where(levels < 0, n_levels, levels), minlength=n_levels + 1) * UNIT


def _prior_positions(plan: Plan, events: Events) -> dict[str, Floats]:
    positions = {}
    for name, prior in plan.priors.declared.items():
        if name == "pd":
            logs = corrections.log_effect_ratios(events, plan.model, plan.min_observations)
        elif plan.method == "simplex":
            logs = corrections.log_clearance_multipliers(events, plan.model, prior, plan.min_observations)
        else:
            logs = corrections.log_area_ratios(events, plan.model, plan.min_observations)
        positions[name] = prior.position(logs)
    return positions


def _range_positions(cells: pd.Series, low: float, high: float, records: Records) -> Floats:
    values = as_numbers(cells)
    present = np.isfinite(values) & ~(np.isin(values, MISSING_CODES) & (values < low))
    first: Floats = np.append(values, np.nan)[first_rows(present, records.subject, records.n_subjects)]
    # The bounds only keep the division from overflowing.
    return np.asarray((first.clip(-1e100, 1e100) - low) / (high - low))


def _levels(cells: pd.Series, covariate: Covariate, records: Records) -> Ints:
    levels = matching(cells, covariate.levels)
    return np.append(levels, -1)[first_rows(levels != -2, records.subject, records.n_subjects)]
