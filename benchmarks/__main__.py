"""python -m benchmarks [targets] [features] [repaint] [accuracy]: every figure in docs/performance.md."""

import sys
import warnings
from importlib import import_module

import duckdb

from pmxnoise import PmxnoiseWarning, trials

PARTS = ("targets", "features", "repaint", "accuracy")

warnings.simplefilter("ignore", PmxnoiseWarning)
duckdb.sql("SET enable_progress_bar = false")
trials.enable_dp_engines()
if set(sys.argv[1:]) - set(PARTS):
    sys.exit(__doc__)
for part in sys.argv[1:] or PARTS:
    print(f"\n## {part}\n", flush=True)
    import_module(f"benchmarks.{part}").run()
