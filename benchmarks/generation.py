"""`generate` against rxode2, which needs an Rscript that has it on the PATH. Run: python -m benchmarks.generation"""

import math
import re
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.workloads import DESIGN, MODEL, header, peak_megabytes, row, seconds
from pmxnoise import trials

SIZES = (12, 5000, 100_000)
EFFECT = {"baseline": 100, "kout": 0.05, "emax": -0.9, "ec50": 2}
# Each workload's model, its R script, and how many times as fast as rxode2 a large study must be.
WORKLOADS = {
    "concentrations": (MODEL, "rxode2_generate.R", 8),
    "with turnover": (replace(MODEL, pd="turnover", typical={**MODEL.typical, **EFFECT}), "rxode2_turnover.R", 2),
}


def rxode2_seconds(script):
    """By number of subjects; empty without R."""
    if not shutil.which("Rscript"):
        return {}
    command = ["Rscript", Path(__file__).parent / "r" / script, *map(str, SIZES)]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return {int(float(size)): float(time) for size, time in re.findall(r"result (\S+) (\S+)", printed)}


def main():
    header("generate", "Subjects", "Seconds", "rxode2's", "Times as fast", "Target")
    for name, (model, script, target) in WORKLOADS.items():
        theirs = rxode2_seconds(script)
        for size in SIZES:
            ours, peer = seconds(partial(trials.generate, model, DESIGN, size)), theirs.get(size, math.nan)
            row(name, f"{size:,}", ours, peer, peer / ours, f"≥ {target if size > SIZES[0] else 2}")
    print()
    header("generate", "Peak memory over its result", "Target")
    for name, (model, _, _) in WORKLOADS.items():
        work = partial(trials.generate, model, DESIGN, SIZES[-1])
        row(name, peak_megabytes(work) / (work().data.memory_usage(deep=True).sum() / 1e6), "≤ 3")


if __name__ == "__main__":
    main()
