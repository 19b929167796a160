"""The speed and memory targets, each as a ratio within this run."""

import subprocess
import sys
from functools import partial

import numpy as np

from benchmarks import workloads as w
from benchmarks.baselines import duckdb_rollup, plain_hash_loop, register
from benchmarks.workloads import peak_megabytes, rxode2_seconds, seconds
from pmxnoise import tables


def report(what, measured, limit):
    w.row(
        what,
        measured,
        f"≤ {limit:g}",
        "not measured" if np.isnan(measured) else "met" if measured <= limit else "MISSED",
    )


def hash_loop(keys):
    return seconds(partial(plain_hash_loop, np.random.default_rng().random(keys)))


def importing(modules):
    return seconds(lambda: subprocess.run([sys.executable, "-c", f"import {modules}"], check=True))


def trials_targets():
    for subjects in (5000, 100_000):
        report(
            f"generate, {subjects:,} subjects / rxode2",
            seconds(partial(w.study, subjects)) / rxode2_seconds(subjects),
            0.125,
        )
    small, large = w.study(5000).data, w.study(100_000).data
    result = large.memory_usage(deep=True).sum() / 1e6
    report("generate's peak memory / its result", peak_megabytes(lambda: w.study(100_000)) / result, 3)
    once = seconds(lambda: w.calibrate(small))
    report("calibrate, 5,000 subjects / rxode2 simulating them", once / rxode2_seconds(5000), 1)
    report("calibrate, time per subject at 100,000 / at 5,000", seconds(lambda: w.calibrate(large)) / once / 20, 1.5)


def perturb_targets():
    small, large = partial(w.perturb, w.cells(10**6)), partial(w.perturb, w.cells(10**7))
    once = seconds(small)
    report("perturb, a million cells / plain hash loop", once / hash_loop(10**6), 1.15)
    report("perturb, time per cell at ten million / at one", seconds(large) / once / 10, 1.5)
    report("perturb, memory per cell at ten million / at one", peak_megabytes(large) / peak_megabytes(small) / 10, 1.5)


def calibration_targets():
    def grid():
        made = tables.calib_dominance(sigma_nu=np.arange(2, 101) / 200)
        return made.data, made.summary()

    report("grid of 99 by 4 with its summary / loop on 10,000 keys", seconds(grid) / hash_loop(10_000), 1)
    report("suggest_n / loop on 4,000 keys", seconds(lambda: tables.suggest_n(w.PARAMS)) / hash_loop(4000), 1)


def tabulate_targets():
    times = {}
    for rows, limit in ((500_000, None), (2_000_000, 1), (5_000_000, 0.5)):
        records = register(rows, seed=None)
        times[rows] = seconds(partial(w.tabulate, records), 12)
        if limit:
            report(
                f"tabulate, {rows:,} records / DuckDB",
                times[rows] / seconds(partial(duckdb_rollup, records), 12),
                limit,
            )
    report("tabulate, time per record at 5,000,000 / at 500,000", times[5_000_000] / times[500_000] / 10, 1.5)
    used = peak_megabytes(lambda: w.tabulate(records)) + records.memory_usage().sum() / 1e6
    report("tabulate, 5,000,000 records: GB with its input", used / 1000, 3)


def run():
    w.header("Measure", "Ratio", "Target", "")
    report(
        "import both engines / pandas and scipy.special",
        importing("pmxnoise.trials, pmxnoise.tables") / importing("pandas, scipy.special"),
        1.3,
    )
    trials_targets()
    perturb_targets()
    calibration_targets()
    tabulate_targets()
