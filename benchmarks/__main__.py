"""python -m benchmarks [PART ...]: every figure in docs/performance.md. Each part gets a process of its own."""

import subprocess
import sys

PARTS = ("accuracy", "calibration", "generation", "tables", "reading", "views", "repaint", "lessons", "features")

if set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"{__doc__}\nThe parts are: {', '.join(PARTS)}.")
for part in sys.argv[1:] or PARTS:
    print(f"\n## {part}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
