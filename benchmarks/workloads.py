"""The inputs that are timed, and how."""

import ctypes
import gc
import re
import shutil
import subprocess
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow

from pmxnoise import tables, trials
from pmxnoise.display import digits

RICH = [0, 0.25, 0.5, 1, 2, 4, 7, 9, 12, 24]
MODEL = trials.StructuralModel("1cmt_oral", {"cl": 6, "v": 35, "ka": 1.5}, "benchmark")
DESIGN = trials.TrialDesign(
    dose_levels=[320], cohort_sizes=[12], n_doses=7, sampling=[RICH, *[None] * 5, RICH], source="benchmark"
)
PRIORS = trials.Priors(pk=trials.Prior((1 / 4, 4), "benchmark"))
PARAMS = tables.Params().commit_diff().commit_dominance(sigma_nu=0.4, n=4)
SECRET = tables.new_secret()


def study(subjects):
    return trials.generate(MODEL.corrected(pk=0.6), DESIGN, subjects)


def calibrate(data):
    return trials.calibrate(data, MODEL, DESIGN, PRIORS, 1)


def cells(count):
    rng = np.random.default_rng()
    total, rho = rng.lognormal(8, 2, count), rng.random(count)
    columns = {"turnover": total, "x1": total * rho, "x2": total * np.minimum(rho, 1 - rho), "ck": rng.random(count)}
    return pd.DataFrame({"stratum": rng.integers(0, 9, count), **columns})


def perturb(table):
    return tables.perturb(table, "turnover", "x1", "ck", PARAMS, x2="x2")


def tabulate(records):
    return tables.tabulate(
        records, [["section", "division", "group"], ["region", "district"]], "turnover", "firm", SECRET
    )


def seconds(work, patience=6.0):
    """The best of up to 20 runs, or of as many as fit in the time allowed."""
    times = []
    while len(times) < 20 and sum(times) < patience:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(work):
    """How far the process's memory rises during the work. Only Linux can say."""
    status = Path("/proc/self/status")
    if not status.exists():
        return float("nan")

    def kilobytes(field):
        return int(re.search(rf"{field}:\s+(\d+)", status.read_text())[1])

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    pyarrow.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    work()
    return (kilobytes("VmHWM") - before) / 1000


@cache
def rxode2_seconds(subjects, script="rxode2_generate.R"):
    """NaN unless Rscript with rxode2 is on the PATH."""
    if not shutil.which("Rscript"):
        return float("nan")
    command = ["Rscript", Path(__file__).parent / "r" / script, str(subjects)]
    found = re.search(r"result \S+ (\S+)", subprocess.run(command, capture_output=True, text=True, check=False).stdout)
    return float(found[1] if found else "nan")


def row(*cells):
    print("|", " | ".join(digits(cell) if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def report(what, value, most, least=0):
    """A row with a measure, its target and the verdict."""
    met = value <= most and (not least or value >= least)
    target = f"{least:g} to {most:g}" if least else f"≤ {most:g}"
    row(what, value, target, "not measured" if np.isnan(value) else "met" if met else "MISSED")


def header(*names):
    row(*names)
    row(*["---"] * len(names))
