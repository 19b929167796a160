"""An attacker's bench that shares no code with the package: it sees published frames, and pandas gives it the truth.

A register is published many times in one call, as copies with other identifiers and so with other draws.
"""

import warnings
from itertools import product

import numpy as np
import pandas as pd

from pmxnoise import PmxnoiseWarning, tables

SECRET = "d41f7a09c3be6258e97a0b4c1d83f625b0c9e7143a5d8f26c70e9b3158a4d6f2"
STRICT = tables.Params(tau_dominance=0.5).commit_diff().commit_dominance(sigma_nu=0.4, n=4)


def lenient(**policy):
    with warnings.catch_warnings(action="ignore", category=PmxnoiseWarning):
        return tables.Params(**policy).commit_diff().commit_dominance(0.4, 4)


def flat(by):
    return [name for nested in by for name in nested]


def truth(records, by, value):
    """Each cell's total, x1, x2, sum of absolute stakes and number of units."""
    parts = []
    for depths in product(*(range(len(nested) + 1) for nested in by)):
        summed = {name: "Total" for nested, depth in zip(by, depths, strict=True) for name in nested[depth:]}
        labelled = records.astype(dict.fromkeys(flat(by), str)).assign(**summed)
        parts.append(labelled.groupby([*flat(by), "firm"], as_index=False)[value].sum())
    stakes = pd.concat(parts).assign(size=lambda frame: frame[value].abs()).sort_values("size", ascending=False)
    place = stakes.groupby(flat(by)).cumcount().to_numpy()
    stakes = stakes.assign(x1=stakes[value] * (place == 0), x2=stakes[value] * (place == 1), units=1)
    return stakes.groupby(flat(by))[[value, "x1", "x2", "size", "units"]].sum().rename(columns={value: "total"})


def copies(records, count):
    """Firms are whole numbers under a million."""
    many = records.iloc[np.tile(np.arange(len(records)), count)]
    copy = np.repeat(np.arange(count), len(records))
    return many.assign(copy=copy, firm=many.firm + copy * 10**6)


def perturbed(records, by, value, count, params=STRICT):
    return tables.tabulate(copies(records, count), [["copy"], *by], value, "firm", SECRET).perturb(params)


def published(records, by, values, count, params=STRICT, digits=4):
    """For each variable, a row for each cell and a column for each copy."""
    frame = perturbed(records, by, values, count, params).publish(digits=digits).query("copy != 'Total'")
    return {value: frame.pivot(index=flat(by), columns="copy", values=f"{value}_pert") for value in values}


def published_per_cell(records, by, value, count, params=STRICT):
    cells = tables.tabulate(copies(records, count), [["copy"], *by], value, "firm", SECRET).confidential
    frame = tables.perturb(cells, value, "x1", "ck", params, secret=SECRET).confidential.query("copy != 'Total'")
    return frame.pivot(index=flat(by), columns="copy", values=f"{value}_pert")


def hit_rate(guesses, true, scenario="I"):
    beta, known = (0.2, 0) if scenario == "I" else (0.1, true.x2)
    misses = guesses.reindex(true.index).sub(known + true.x1, axis=0).abs()
    return misses.lt(beta * true.x1.abs(), axis=0).mean(axis=1)


def clearly_over(guesses, true, params=STRICT):
    """The number of cells that are over a ceiling by more than 3.5 standard errors."""
    over = False
    for scenario, tau in (("I", params.tau_dominance), ("II", params.tau_prule)):
        over |= hit_rate(guesses, true, scenario) > tau + 3.5 * np.sqrt(tau * (1 - tau) / guesses.shape[1])
    return int(over.sum())


def summing_matrix(index):
    """Which of the finest cells each cell sums."""
    labels = index.to_frame().to_numpy(str)
    finest = labels[(labels != "Total").all(axis=1)]
    return ((labels[:, None] == finest) | (labels[:, None] == "Total")).all(axis=2)


def least_squares(values):
    """The additive table nearest to the published one, with each cell weighted by its usual precision."""
    sums, weight = summing_matrix(values.index), 1 / (values.std(axis=1).to_numpy()[:, None] + 1e-9)
    fitted = np.linalg.lstsq(sums * weight, values.to_numpy() * weight, rcond=None)[0]
    return pd.DataFrame(sums @ fitted, values.index, values.columns)


def mean_loss(values, true):
    return (values.reindex(true.index).sub(true.total, axis=0).abs().mean(axis=1) / true.total.abs()).mean()


def simulated(seed, firms=120):
    """Heavy-tailed firms, some with several sites, over twelve months, with four components and a signed profit."""
    rng = np.random.default_rng(seed)
    firm = np.concatenate([np.arange(firms), rng.integers(0, firms, firms // 3)])
    sites = pd.DataFrame({"firm": firm, "place": rng.zipf(1.3, len(firm)) % 12, "kind": rng.integers(0, 4, len(firm))})
    sites = sites.assign(size=rng.lognormal(5, 1.5, firms)[firm] * rng.lognormal(0, 0.5, len(firm)))
    records = sites.assign(margin=rng.normal(0.02, 0.1, len(firm))).merge(
        pd.DataFrame({"month": range(1, 13)}), "cross"
    )
    parts = {part: records["size"] * rng.lognormal(0, 0.1, len(records)) for part in "abcd"}
    sales = sum(parts.values())
    return records.assign(**parts, sales=sales, profit=sales * (records.margin + rng.normal(0, 0.02, len(records))))
