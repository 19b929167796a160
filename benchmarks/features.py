"""Every public feature through each interface, on a small and a large input."""

import itertools
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import altair as alt
import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import vl_convert

from benchmarks import workloads as w
from benchmarks.baselines import duckdb_rollup, plain_hash_loop, register
from pmxnoise import PmxnoiseWarning, lessons, tables, trials


class Case(NamedTuple):
    """`baseline` is a name and its seconds."""

    name: str
    work: Any
    baseline: tuple[str, float] | None = None


def timed(name, work):
    return name, w.seconds(work, 1)


def plain_chart():
    rows = pd.DataFrame({"x": np.arange(200), "y": np.random.default_rng().random(200)})
    return vl_convert.vegalite_to_svg(alt.Chart(rows).mark_line().encode(x="x", y="y").to_dict())


def views(**things):
    baseline = timed("one plain Altair line", plain_chart)
    return [Case(f"view: {name}", thing._repr_html_, baseline) for name, thing in things.items()]


def moves(name, explorer, control):
    slider = explorer.controls[control]
    values = itertools.cycle([value for _, value in slider.options][::-1])
    return Case(
        f"explorer: {name}", lambda: setattr(slider, "value", next(values)), timed("one plain Altair line", plain_chart)
    )


def files(name, export, read, frame, folder, endings):
    pandas_io = {
        "csv": (pd.DataFrame.to_csv, pd.read_csv),
        "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
        "xlsx": (pd.DataFrame.to_excel, pd.read_excel),
    }
    for ending in endings:
        path, (pandas_write, pandas_read) = folder / f"file.{ending}", pandas_io[ending]
        yield Case(
            f"write {name} .{ending}",
            lambda p=path: export(p),
            timed("pandas", lambda p=folder / f"plain.{ending}", f=pandas_write: f(frame, p, index=False)),
        )
        yield Case(
            f"read {name} .{ending}", lambda p=path: read(p), timed("pandas", lambda p=path, f=pandas_read: f(p))
        )


def trials_cases(size, folder):
    study, simulating = w.study(size), ("rxode2", w.rxode2_seconds(size))
    data, release = study.data, w.calibrate(study.data)
    yield Case("generate", lambda: w.study(size), simulating)
    yield Case("calibrate", lambda: w.calibrate(data), simulating)
    yield Case("predict", lambda: w.MODEL.predict(data), simulating)
    yield Case("validate", lambda: trials.validate(data, model=w.MODEL, design=w.DESIGN, priors=w.PRIORS), simulating)
    yield Case("compare", lambda: study.compare(data), simulating)
    yield from views(release=release, study=study, validation=trials.validate(data), comparison=study.compare(data))
    yield moves("release", release.explore(), "seed")
    endings = ("csv", "parquet", "xlsx")[: 3 if size < 1000 else 2]
    yield from files("study", study.export, trials.read_events, data, folder, endings)
    pyreadstat.write_xport(data, transport := str(folder / "study.xpt"))
    reading = timed("pyreadstat", lambda: pyreadstat.read_xport(transport))
    yield Case("read study .xpt", lambda: trials.read_events(transport), reading)


def closed_forms(rho):
    noise = 0.4, tables.sigma_eps(0.05, 0.95), 4
    losses = tables.loss_expectation(rho, *noise), tables.loss_ci(rho, *noise)
    risks = tables.risk_dominance(rho, *noise, 0.2), tables.risk_prule(rho, 1 - rho, *noise, 0.1)
    return *losses, *risks, tables.risk_diff(rho, 0.05)


def table_cases(size, folder):
    cells = w.cells(size)
    table, hashing = w.perturb(cells), timed("hash loop", lambda: plain_hash_loop(cells["ck"].to_numpy()))
    yield Case("perturb", lambda: w.perturb(cells), hashing)
    yield Case("draws", lambda: tables.draws(cells["ck"], w.PARAMS, "turnover", secret=w.SECRET), hashing)
    yield Case("closed forms", lambda: closed_forms(cells["ck"].to_numpy()), hashing)
    hierarchy = folder / "codes.hrc"
    hierarchy.write_text("".join(f"{'@' * (code % 3)}{code}\n" for code in range(size)))
    yield Case("read_hierarchy", lambda: tables.read_hierarchy(hierarchy), hashing)
    yield Case("publish", lambda: table.publish("stratum"), hashing)
    yield Case("assess_utility", lambda: table.assess_utility("stratum"), hashing)
    yield Case("assess_risk", lambda: table.assess_risk("II", by="stratum"), hashing)
    yield Case("plot_impact", lambda: table.plot_impact()._repr_html_(), hashing)
    yield from views(table=table, assessment=table.assess_utility("stratum"))
    endings = ("csv", "parquet", "xlsx")[: 3 if size <= 100_000 else 2]
    yield from files(
        "table",
        lambda path: table.export(path, "stratum", force=True),
        tables.read_table,
        table.publish("stratum"),
        folder,
        endings,
    )


def register_cases(size, folder):
    records = register(size, seed=None)
    cells = w.tabulate(records)
    table, rollup = cells.perturb(w.PARAMS), timed("DuckDB rollup", lambda: duckdb_rollup(records))
    yield Case("tabulate", lambda: w.tabulate(records), rollup)
    yield Case("noise per unit", lambda: cells.perturb(w.PARAMS), rollup)
    yield Case("report and its view", lambda: table.report()._repr_html_(), rollup)
    yield Case("pivot and its view", lambda: table.pivot("division", "region")._repr_html_(), rollup)
    yield Case("linked risk", lambda: table.assess_risk("linked"), rollup)
    yield Case(
        "two_promises", lambda: lessons.two_promises(records, "group", "turnover", "firm", w.PARAMS, 1, 1e4), rollup
    )
    yield from views(cells=cells, table=table)


def grid_cases(size, folder):
    candidates = np.linspace(0.05, 0.5, size)
    grid, hashing = (
        tables.calib_dominance(w.PARAMS, candidates),
        timed("hash loop, 100 keys each", lambda: plain_hash_loop(np.repeat(candidates, 100))),
    )
    yield Case("calib_dominance", lambda: tables.calib_dominance(w.PARAMS, candidates).data, hashing)
    yield Case("suggest_n", lambda: tables.suggest_n(w.PARAMS, candidates), hashing)
    yield Case("calib_diff", lambda: tables.calib_diff(tau=candidates), hashing)
    yield from views(
        grid=grid, frontier=tables.suggest_n(w.PARAMS, candidates), differencing=tables.calib_diff(tau=candidates)
    )
    yield moves("grid", grid.explore(), "plot")


def importing(modules):
    return lambda: subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)


def fixed_cases(size, folder):
    libraries = timed("pandas and scipy.special", importing("pandas, scipy.special"))
    yield Case("import both engines", importing("pmxnoise.trials, pmxnoise.tables"), libraries)
    release, ledger = w.calibrate(w.study(12).data), trials.Ledger(folder / "ledger", 100)
    sizes = itertools.count(12)
    yield Case("preflight and its view", lambda: trials.preflight(w.PRIORS, 1, next(sizes))._repr_html_())
    yield Case("commit", lambda: tables.Params().commit_diff().commit_dominance(0.4, 4))
    yield Case("audit", trials.audit)
    yield Case(
        "calibrate with a ledger",
        lambda: trials.calibrate(w.study(12).data, w.MODEL, w.DESIGN, w.PRIORS, 1, ledger=ledger),
    )
    for name, thing in (("release", release), ("params", w.PARAMS)):
        yield Case(f"save and load {name}", lambda t=thing, p=folder / f"{name}.json": (t.save(p), t.load(p)))
    yield from views(model=w.MODEL, design=w.DESIGN, priors=w.PRIORS, params=w.PARAMS, ledger=ledger)
    yield Case("save a figure as .png", lambda: w.PARAMS.plot().save(folder / "a.png"))
    yield moves("differencing", tables.calib_diff().explore(), "loss")
    yield moves("priors", w.PRIORS.explore(), "epsilon")
    yield moves("model", w.MODEL.explore(w.DESIGN), "factor")
    yield moves("params", w.PARAMS.explore(), "n")
    yield moves("promises", lessons.explore_promises(w.PARAMS), "size")


GROUPS = {
    "subjects": (trials_cases, (12, 5000)),
    "cells": (table_cases, (100, 300_000)),
    "records": (register_cases, (1000, 1_000_000)),
    "values of sigma_nu": (grid_cases, (6, 500)),
    "": (fixed_cases, (1,)),
}


def run():
    for unit, (cases, sizes) in GROUPS.items():
        results = {}
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                for name, work, baseline in cases(size, Path(folder)):
                    peak, took = w.peak_megabytes(work), w.seconds(work, 0.5)
                    against, ratio = (baseline[0], f" ({took / baseline[1]:.2f}×)") if baseline else ("", "")
                    results.setdefault(name, [against]).append(f"{w.digits(1000 * took, 2)} ms{ratio}, {peak:.0f} MB")
        w.header("Feature", "Baseline", *(f"{size:,} {unit}" if unit else "Time and memory" for size in sizes))
        for name, cells in results.items():
            w.row(name, *cells, *[""] * (len(sizes) + 1 - len(cells)))
        print()


if __name__ == "__main__":
    warnings.simplefilter("ignore", PmxnoiseWarning)
    duckdb.sql("SET enable_progress_bar = false")
    trials.enable_dp_engines()
    run()
