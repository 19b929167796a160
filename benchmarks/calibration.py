"""Noise-free calibration from wrong public values, and the time that calibration takes.

Real studies are read from the folder in PMXNOISE_TEST_DATA, and left out if absent. The time against version 0.1.0
needs PMXNOISE_0_1_0 to name a folder with that version's source.
"""

import itertools
import os
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import workloads as w
from benchmarks.accuracy import DESIGN
from benchmarks.workloads import report
from pmxnoise import PmxnoiseWarning, datasets, trials

OUTSIDE = Path(os.environ.get("PMXNOISE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
WRONG_BY = (1 / 2.5, 1, 2.5)
TIMED = "from benchmarks import workloads as w; w.trials.enable_dp_engines(); d = w.study(12).data\n"
TIMED += "print(w.seconds(lambda: w.calibrate(d)))"


def model(pk="1cmt_oral", **typical):
    return trials.StructuralModel(pk, typical, "benchmark")


def studies():
    """Each study with its reference model: published mixed-effects fits, or the truth of a simulation."""
    yield "theophylline", datasets.theophylline(), model(cl=2.75, v=31.8, ka=1.5)
    for name, reference in (("theo_md", model(cl=2.8, v=31.5, ka=1.5)), ("warfarin", model(cl=0.134, v=8, ka=1))):
        if (OUTSIDE / f"{name}.csv").exists():
            yield name, trials.read_events(OUTSIDE / f"{name}.csv"), reference
    for truth in (w.MODEL, model("1cmt_iv", cl=6, v=35), model("2cmt_oral", cl=6, v=35, ka=1.5, q=4, v2=60)):
        yield f"simulated {truth.pk}", trials.generate(truth, DESIGN, 500).data, truth


def worst_errors(data, reference, volumes=WRONG_BY):
    """The largest relative error of clearance and of volume, over public values that are wrong in every way."""
    ratios = []
    for clearance, volume in itertools.product(WRONG_BY, volumes):
        public = reference.corrected(clearance, volume=volume)
        found = trials.calibrate(data, public, DESIGN, w.PRIORS, backend="public", public_source=True).model
        ratios.append([found.typical[name] / reference.typical[name] for name in ("cl", "v")])
    return np.abs(np.array(ratios) - 1).max(axis=0).tolist()


def seconds_in(source):
    """Twelve subjects, in a fresh process on this version's source."""
    if not source:
        return float("nan")
    command, environment = [sys.executable, "-W", "ignore", "-c", TIMED], {**os.environ, "PYTHONPATH": str(source)}
    return float(subprocess.run(command, cwd=source, env=environment, capture_output=True, check=True).stdout)


def seconds_for(subjects):
    data = w.study(subjects).data
    return w.seconds(lambda: w.calibrate(data))


def run():
    warnings.simplefilter("ignore", PmxnoiseWarning)
    trials.enable_dp_engines()
    w.header("Measure", "Value", "Target", "")
    for name, data, reference in studies():
        for quantity, error in zip(("clearance", "volume"), worst_errors(data, reference), strict=True):
            report(f"{name}, no noise: worst relative error of {quantity}", error, 0.1)
    for clearance in (1, 2.5, 6):
        truth = w.MODEL.corrected(clearance / 6)
        troughs = trials.generate(truth, replace(DESIGN, n_doses=5, sampling=[0]), 500).data
        label = f"troughs alone, half-life {np.log(2) * 35 / clearance:.0f} h: worst relative error of clearance"
        report(label, worst_errors(troughs, truth, volumes=[1])[0], 0.1)
    large = seconds_for(5000)
    report("time for 5,000 subjects / rxode2 simulating them", large / w.rxode2_seconds(5000), 3)
    report("time per subject at 50,000 / at 5,000", seconds_for(50_000) / 10 / large, 1.5)
    now, before = map(seconds_in, (Path(__file__).parents[1], os.environ.get("PMXNOISE_0_1_0")))
    report("time for 12 subjects / 0.1.0's", now / before, 10)


if __name__ == "__main__":
    run()
