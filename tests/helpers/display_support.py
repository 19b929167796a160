"""One everyday example of each view, for the tests that hold them all to the same rules."""

import base64
import html
import re
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
from support import PARAMS, PRIOR, PRIORS, design, model, private

from pmxnoise import datasets, lessons, tables, trials
from pmxnoise.display.explorer import Explorer
from pmxnoise.display.figure import Figure
from pmxnoise.trials.private.rehearsal import Rehearsal

_FOLDER = tempfile.TemporaryDirectory()
TURNOVER = {"cl": 0.13, "v": 8, "ka": 1, "lag": 0.5, "baseline": 100, "kout": 0.05, "emax": -1, "ec50": 1}
UNITS = {"time": "h", "dose": "mg", "concentration": "mg/L"}
WEIGHT = trials.Covariate(range=(40, 120), source="protocol")


@cache
def ledger():
    return trials.Ledger(Path(_FOLDER.name, "study.ledger"), 5)


@cache
def release():
    return private(datasets.theophylline(), 2, covariates={"WT": WEIGHT}, ledger=ledger())


@cache
def cells():
    by = {"routes": [["time_zone", "destination"], "origin"], "seasons": ["origin", "quarter"]}
    return tables.tabulate(datasets.airline_miles(), by, ["miles", "minutes"], "carrier", tables.new_secret())


def finished_table():
    one = tables.tabulate(datasets.airline_miles(), "destination", "miles", "carrier", tables.new_secret())
    return tables.perturb(one.confidential, "miles", "x1", "ck", PARAMS)


@cache
def table():
    return cells().perturb(PARAMS)


@cache
def rehearsal():
    return Rehearsal(datasets.theophylline(), model(), design(), PRIORS, public_source=True)


def grid():
    return tables.calib_dominance(PARAMS, scenario=["I", "IIa", "IIb"])


CARDS = {
    "model": model,
    "model with an effect": lambda: trials.StructuralModel("1cmt_oral", TURNOVER, "test", pd="turnover", units=UNITS),
    "design": design,
    "crossover design": lambda: design(periods=2, routes=["iv", "oral"], sampling={"cp": [1, 8], "pd": [-1, 24]}),
    "layout": lambda: trials.Layout(on_doses={"EVID": 101}, derived={"BMI": "WT / HT**2"}, source="specification"),
    "prior": lambda: PRIOR,
    "priors": lambda: PRIORS,
    "covariate": lambda: WEIGHT,
    "roles": lambda: trials.Roles(id="ID"),
    "preflight": lambda: trials.preflight(PRIORS, 1, 12),
    "backend": trials.backend_status,
    "release": release,
    "release curves": lambda: release().plot_curves(),
    "rehearsal": rehearsal,
    "preview": lambda: rehearsal().preview(1),
    "correction": lambda: release().corrections["pk"],
    "ledger": lambda: release() and ledger(),
    "synthetic study": lambda: release().generate(12, seed=1),
    "comparison": lambda: release().generate(12, seed=1).compare(datasets.theophylline()),
    "compared subjects": lambda: release().generate(12, seed=1).compare(datasets.theophylline()).plot_profiles(),
    "validation": lambda: trials.validate(datasets.theophylline(), model=model()),
    "audit": lambda: trials.audit(runs=100),
    "new params": tables.Params,
    "params": lambda: PARAMS,
    "differencing grid": tables.calib_diff,
    "frontier": lambda: tables.suggest_n(PARAMS),
    "grid": lambda: tables.calib_dominance(PARAMS),
    "grid profile": lambda: grid().plot("profile"),
    "grid worst case": lambda: grid().plot_risk_max("n", tau=0.5),
    "cells": cells,
    "table": table,
    "finished table": finished_table,
    "pivot": lambda: table().pivot("destination", "origin"),
    "report": lambda: table().report(),
    "linked risk": lambda: table().assess_risk("linked"),
    "utility": lambda: table().assess_utility("origin"),
    "risk": lambda: table().assess_risk("I"),
    "impact": lambda: table().plot_impact(colour_by="origin"),
    "two promises": lambda: lessons.two_promises(
        datasets.airline_miles(), "destination", "miles", "carrier", PARAMS, 1, 5e7
    ),
}
EXPLORERS = {
    "priors explorer": PRIORS.explore,
    "release explorer": lambda: release().explore(),
    "model explorer": lambda: model("2cmt_infusion", "constant", baseline=3).explore(design(duration=1, n_doses=3)),
    "params explorer": tables.Params().explore,
    "grid explorer": lambda: grid().explore(),
    "differencing explorer": lambda: tables.calib_diff().explore(),
    "table explorer": lambda: table().explore(),
    "neighbours game": lessons.neighbours_game,
    "largest firm game": lessons.largest_firm_game,
    "margins game": lessons.margins_game,
    "known month game": lessons.known_month_game,
    "number question": lambda: lessons.question("Which?", 7, hint="Odd.", explanation="Prime.", unit="h"),
    "choice question": lambda: lessons.question("Which?", "a", choices=["a", "b"], hint="First.", explanation="So."),
    "study tradeoff": lessons.tradeoff,
    "table tradeoff": lessons.table_tradeoff,
    "promises explorer": lambda: lessons.explore_promises(PARAMS),
}
VIEWS = CARDS | EXPLORERS


def bars(rows):
    import altair as alt

    return alt.Chart(rows).mark_bar().encode(x=alt.X("sales:Q", title="Sales"), y="firm:N").properties(width=300)


def small_figure(labels=("A", "B"), **options):
    rows = pd.DataFrame({"firm": pd.Series(labels, dtype=object), "sales": [1234567.0, 0.25], "_order": [1, 2]})
    return Figure("Sales by firm", bars, {"rows": rows}, **options)


def pictures(page):
    return [base64.b64decode(data).decode() for data in re.findall(r"base64,([^\"]+)", page)]


def tips(page):
    return [html.unescape(tip) for tip in re.findall(r'data-tip="([^"]*)"', page)]


def words(thing):
    """All that a reader can see: the text of the card and of its pictures, and the hover text."""
    page = thing._repr_html_()
    marked_up = " ".join([re.sub(r"<style>.*?</style>", "", each) for each in [page, *pictures(page)]])
    return "\n".join([html.unescape(re.sub(r"<[^>]*>", " ", marked_up)), *tips(page)])


def move(explorer: Explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value
    return explorer.value
