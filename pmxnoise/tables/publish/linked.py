"""The risk from a margin minus a cell's siblings, which the per-cell promise does not cover."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pmxnoise.numerics import Floats, Ints
from pmxnoise.tables.cells.dimensions import Layout
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.policy.risk import normal_between, risk_dominance
from pmxnoise.tables.publish.assessment import Assessment, Outcome, risk_report


def linked_risk(
    frame: pd.DataFrame, outcome: Outcome, layout: Layout, params: Params, by: list[pd.Series], beta: float
) -> Assessment:
    """For each published cell with rho of at least 1 - beta, the worst of its margins."""
    rows = np.flatnonzero(outcome.rho >= 1 - beta)
    largest = (outcome.rho * outcome.total)[rows]
    key = pd.factorize(outcome.draw)[0]
    risks, hits, margins = [], [], []
    for index, dimension in enumerate(layout.dimensions):
        parent = layout.parents(index)
        mean, sd, estimate = _margin_minus_siblings(outcome, params, parent, key, rows)
        risks.append(
            np.nan_to_num(normal_between((1 - beta) * largest - mean, (1 + beta) * largest - mean, sd), nan=-1)
        )
        hits.append(np.abs(estimate - largest) < beta * largest)
        margins.append(np.array(["", *dimension.columns], object)[dimension.depth[layout.nodes[index][rows]]])
    worst = np.argmax(risks, axis=0), np.arange(len(rows))
    has_margin = np.array(risks)[worst] >= 0
    rows, risk, hit, margin = (
        v[has_margin] for v in (rows, *(np.array(each)[worst] for each in (risks, hits, margins)))
    )
    measures = {
        "rho": outcome.rho[rows],
        "margin_over": margin,
        "risk_direct": risk_dominance(outcome.rho[rows], *params.noise, beta),
        "risk_linked": risk,
        "observed": hit,
    }
    cells = (
        frame[layout.columns].iloc[rows].assign(**measures).sort_values("risk_linked", ascending=False, kind="stable")
    )
    return replace(risk_report(outcome, hit, risk, by, rows, "linked", beta), cells=cells)


def _margin_minus_siblings(
    outcome: Outcome, params: Params, parent: Ints, key: Ints, rows: Ints
) -> tuple[Floats, Floats, Floats]:
    """The estimate's mean, its standard deviation and its realised value. NaN where there is no published margin.

    A withheld sibling is not subtracted. Cells with one key share their draws, so their noise adds up before squaring.
    """
    sigma_nu, sigma_eps, n = params.noise
    size = len(parent)
    published = ~np.isnan(outcome.rho)
    children = np.flatnonzero(published & (parent >= 0) & published[parent])
    margins = np.unique(parent[children])
    members, family = np.concatenate([margins, children]), np.concatenate([margins, parent[children]])
    sign = np.repeat([1, -1], [len(margins), len(children)])

    def without_own(values: Floats) -> Floats:
        return np.asarray(np.bincount(family, sign * values[members], size)[parent[rows]] + values[rows])

    draw, draws = pd.factorize(family * size + key[members])
    own_draw = np.zeros(size, np.int64)
    own_draw[children] = draw[len(margins) :]
    variance = np.zeros(len(rows))
    for weight in (sigma_nu * outcome.total * outcome.rho**n, sigma_eps * outcome.total):
        net = np.append(np.bincount(draw, sign * weight[members]), 0)
        own = net[own_draw[rows]]
        variance += np.bincount(draws // size, net[:-1] ** 2, size)[parent[rows]] - own**2 + (own + weight[rows]) ** 2
    usable = np.where(np.isin(rows, children), 1, np.nan)
    return usable * without_own(outcome.total), np.sqrt(np.maximum(variance, 0)), usable * without_own(outcome.noisy)
