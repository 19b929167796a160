"""`generate` against rxode2, which needs an Rscript that has it on the PATH. Run: python -m benchmarks.generation"""

from dataclasses import replace
from functools import partial

from benchmarks.workloads import DESIGN, MODEL, header, peak_megabytes, row, rxode2_seconds, seconds
from pmxnoise import trials

SIZES = (12, 5000, 100_000)
EFFECT = {"baseline": 100, "kout": 0.05, "emax": -0.9, "ec50": 2}
# Each workload's model, its R script, and how many times as fast as rxode2 a large study must be.
WORKLOADS = {
    "concentrations": (MODEL, "rxode2_generate.R", 8),
    "with turnover": (replace(MODEL, pd="turnover", typical={**MODEL.typical, **EFFECT}), "rxode2_turnover.R", 2),
}


def main():
    header("generate", "Subjects", "Seconds", "rxode2's", "Times as fast", "Target")
    for name, (model, script, target) in WORKLOADS.items():
        for size in SIZES:
            ours, peer = seconds(partial(trials.generate, model, DESIGN, size)), rxode2_seconds(size, script)
            row(name, f"{size:,}", ours, peer, peer / ours, f"≥ {target if size > SIZES[0] else 2}")
    print()
    header("generate", "Peak memory over its result", "Target")
    for name, (model, _, _) in WORKLOADS.items():
        work = partial(trials.generate, model, DESIGN, SIZES[-1])
        row(name, peak_megabytes(work) / (work().data.memory_usage(deep=True).sum() / 1e6), "≤ 3")


if __name__ == "__main__":
    main()
