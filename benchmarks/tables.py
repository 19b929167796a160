"""The tables engine's speed and memory, each as a ratio within this run."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.baselines import duckdb_rollup, plain_hash_loop, register
from benchmarks.workloads import header, peak_megabytes, report, row, seconds
from pmxnoise import tables

PARAMS = tables.Params(tau_dominance=0.5).commit_diff().commit_dominance(sigma_nu=0.4, n=4)
SECRET = tables.new_secret()
BY = [["section", "division", "group"], ["region", "district"]]


def published(records, value="turnover", by=BY):
    return tables.tabulate(records, by, value, "firm", SECRET).perturb(PARAMS).publish()


def gigabytes(records, **options):
    return (peak_megabytes(partial(published, records, **options)) + records.memory_usage().sum() / 1e6) / 1000


def noise_per_unit():
    rng, records = np.random.default_rng(), register(5_000_000, seed=None)
    records["wages"] = records["turnover"] * rng.uniform(0.1, 0.5, len(records))
    records["profit"] = records["turnover"] * rng.normal(0.03, 0.2, len(records))
    duckdb, once = seconds(partial(duckdb_rollup, records), 12), seconds(partial(published, records), 8)
    report("tabulate, perturb and publish 5,000,000 records / DuckDB's rollup", once / duckdb, 0.5)
    report("the same for a signed variable", seconds(partial(published, records, "profit"), 8) / duckdb, 0.5)
    for name, kind in (("wages", "positive"), ("profit", "signed")):
        both = seconds(partial(published, records, ["turnover", name]), 8)
        report(f"a further {kind} variable / the first", both / once - 1, 0.5)
    report("5,000,000 records: GB with their input", gigabytes(records), 3)
    small = seconds(partial(published, register(500_000, seed=None)), 3)
    report("time per record at 5,000,000 / at 500,000", once / small / 10, 1.5)
    finished = seconds(lambda: tables.tabulate(records, BY, "turnover", "firm", SECRET).confidential)
    row("a finished table with counts and keys / DuckDB's rollup", finished / duckdb, "", "")

    binary = pd.DataFrame({name: rng.integers(0, 2, 10**6) for name in "abcdefghij"})
    binary = binary.assign(firm=rng.integers(0, 10**5, 10**6), turnover=rng.lognormal(5, 2, 10**6))
    report("ten binary dimensions on 1,000,000 records: GB", gigabytes(binary, by=list("abcdefghij")), 1)


def hash_loop(count):
    return seconds(partial(plain_hash_loop, np.random.default_rng().random(count)), 3)


def noise_per_cell():
    total, rho, key = np.random.default_rng().random((3, 10**6))
    cells = pd.DataFrame({"turnover": total, "x1": total * rho, "ck": key})
    once = seconds(partial(tables.perturb, cells, "turnover", "x1", "ck", PARAMS))
    report("perturb, a million cells / plain hash loop", once / hash_loop(10**6), 1.15)


def calibration():
    def grid():
        made = tables.calib_dominance(sigma_nu=np.arange(2, 101) / 200)
        return made.data, made.summary()

    report("grid of 99 by 4 with its summary / loop on 10,000 keys", seconds(grid) / hash_loop(10_000), 1)
    report("suggest_n / loop on 4,000 keys", seconds(lambda: tables.suggest_n(PARAMS)) / hash_loop(4000), 1)


if __name__ == "__main__":
    header("Measure", "Ratio", "Target", "")
    noise_per_unit()
    noise_per_cell()
    calibration()
